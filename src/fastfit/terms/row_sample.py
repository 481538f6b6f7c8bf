"""Some rows of a table as a spec reads them, from which a profile or its drift is found."""

import functools
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._validation.features import Features
from fastfit.terms.functions import Values
from fastfit.terms.spec import ModelSpec

SAMPLE_ROWS = 5000  # Their noise adds about 0.002 to a PSI.
# A fit of more takes no sample, as each column's profile adds to every pickle's time and size.
_MOST_COLUMNS = 1000
_MOST_CELLS = 2_000_000


def is_sampled(columns: int) -> bool:
    return 0 < columns <= _MOST_COLUMNS


class RowSample(NamedTuple):
    # By each column's key: levels' positions, or numbers with NaN for gaps.
    values: dict[Any, Array]
    rows: int

    @classmethod
    def of(
        cls, spec: ModelSpec, values: Values, count: int, filled: Collection[str], rows: Array
    ) -> "RowSample":
        """Take these of `count` rows. `filled` has the columns in which some cells were missing."""
        keys = (*spec.inputs, *(own.key for own in spec.clocks))
        taken = {
            key: values[key].copy() if len(rows) == count else values[key][rows] for key in keys
        }
        for own in (own for own in spec.numbers if own.name in filled) if filled else ():
            taken[own.name] = np.where(taken[own.name] == own.fill, np.nan, taken[own.name])
        return cls(taken, len(rows))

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


def sample_size(columns: int) -> int:
    return min(SAMPLE_ROWS, max(_MOST_CELLS // columns, 200))


def spread_rows(count: int, most: int) -> Array:
    """Return all the rows, or one at random from each of so many runs, which no period misleads."""
    if count <= most:
        return np.arange(count)
    return (_places(most) * (count / most)).astype(np.intp)


@functools.lru_cache(maxsize=4)
def _places(count: int) -> Floats:
    return np.arange(count) + np.random.default_rng(0).random(count)
