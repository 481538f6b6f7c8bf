"""Some rows of a table as a spec reads them, from which a profile or its drift is found."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._table.cells import Cells
from fastfit._validation.features import Features
from fastfit.terms.functions import Values
from fastfit.terms.spec import ModelSpec

_MOST_ROWS = 5000  # Their noise adds about 0.002 to a PSI.
# A wider fit takes no sample, as each column's profile adds to every pickle's time and size.
_MOST_COLUMNS = 1000
_MOST_CELLS = 2_000_000
OFFSETS = ("offsets",)  # Their key among the values, which no column has.


def is_sampled(columns: int) -> bool:
    return 0 < columns <= _MOST_COLUMNS


class RowSample(NamedTuple):
    # By each column's key: levels' positions, or numbers with NaN where they are missing.
    values: dict[Any, Array]
    rows: int

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        values: Values,
        cells: Cells,
        rows: Array,
        offsets: Floats | None = None,
    ) -> "RowSample":
        """Take these rows of the values that the spec read of the cells."""
        keys = [*spec.inputs, *(own.key for own in spec.clocks)]
        is_whole = len(rows) == cells.rows
        taken = {key: values[key].copy() if is_whole else values[key][rows] for key in keys}
        for name, gaps in cells.filled.items():
            taken[name] = np.where(np.asarray(gaps[rows]), np.nan, taken[name])
        return cls(taken if offsets is None else taken | {OFFSETS: offsets[rows]}, len(rows))

    @classmethod
    def of_columns(cls, features: Features) -> "RowSample":
        """Take those of a frame of numbers, whose columns are the features."""
        data: Any = features.data
        rows = spread_rows(features.rows, sample_size(features.cols))
        columns = [own[rows] for own in data] if isinstance(data, list) else data[rows].T
        return cls(dict(zip(features.names or (), columns, strict=True)), len(rows))

    @classmethod
    def joined(cls, parts: Iterable["RowSample"]) -> "RowSample":
        listed = [own.values for own in parts]
        values = {key: np.concatenate([own[key] for own in listed]) for key in listed[0]}
        return cls(values, len(next(iter(values.values()))))

    def with_offsets(self, offsets: Floats) -> "RowSample":
        """Add those of the same rows, from all the table's."""
        own = offsets[spread_rows(len(offsets), self.rows)]
        return self._replace(values={**self.values, OFFSETS: own})

    def where(self, kept: Array) -> "RowSample":
        return RowSample({key: own[kept] for key, own in self.values.items()}, int(kept.sum()))

    def as_read(self, spec: ModelSpec) -> Values:
        """Return all that `ModelSpec.read` would."""
        values, gaps = dict(self.values), {}
        for own in spec.numbers:
            if own.fill is not None and (missing := np.isnan(values[own.name])).any():
                values[own.name], gaps[own.name] = (
                    np.where(missing, own.fill, values[own.name]),
                    missing,
                )
        return spec.with_derived(values, gaps)


class Reservoir:
    """Keeps a uniform random sample of the rows of some batches."""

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


def sample_size(columns: int) -> int:
    return min(_MOST_ROWS, max(_MOST_CELLS // columns, 200))


def spread_rows(count: int, most: int) -> Array:
    """Return all rows, or a random one from each of `most` runs, which suits periodic data."""
    if count <= most:
        return np.arange(count)
    return (_places(most) * (count / most)).astype(np.intp)


@functools.lru_cache(maxsize=4)
def _places(count: int) -> Floats:
    return np.arange(count) + np.random.default_rng(0).random(count)
