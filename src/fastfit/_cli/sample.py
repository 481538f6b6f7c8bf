"""The rows that a fit takes, and the joining of batches of them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastfit._common.types import Array
from fastfit._table.cells import Cells
from fastfit._validation.features import Features
from fastfit._validation.parts import joined
from fastfit.terms.functions import Values
from fastfit.terms.row_sample import RowSample, sample_size
from fastfit.terms.spec import ModelSpec


class Reservoir:
    """Keeps a sample of some batches' rows, in which each is as likely as any other."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._size = spec, sample_size(len(spec.inputs))
        self._random, self._keys = np.random.default_rng(0), np.empty(0)
        self.sample: RowSample | None = None

    def add(self, values: Values, cells: Cells, offsets: Array | None) -> None:
        keys = np.append(self._keys, self._random.random(cells.rows))
        kept = keys <= np.partition(keys, min(self._size, len(keys)) - 1)[: self._size].max()
        old, new = np.split(kept, [len(self._keys)])
        added = RowSample.of(self._spec, values, cells, np.flatnonzero(new), offsets)
        self.sample = RowSample.joined([self.sample.where(old), added] if self.sample else [added])
        self._keys = keys[kept]


class Sample(NamedTuple):
    X: Features
    y: Array
    weights: Array | None

    @classmethod
    def of(cls, batches: Iterable["Sample"]) -> "Sample":
        features, targets, weights = zip(*batches, strict=True)
        X = features[0]._replace(
            data=list(map(joined, zip(*(part.data for part in features), strict=True))),
            rows=sum(part.rows for part in features),
            offset=joined([part.offset for part in features]),
            exposure=joined([part.exposure for part in features]),
        )
        return cls(X, joined(targets), joined(weights))
