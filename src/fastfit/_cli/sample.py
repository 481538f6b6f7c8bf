"""The rows that a fit takes, and the joining of batches of them."""

from collections.abc import Iterable
from typing import NamedTuple

from fastfit._common.types import Array
from fastfit._validation.features import Features
from fastfit._validation.parts import joined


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
