"""The features of groups that each use only some of the columns."""

from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Factor, Floats
from fastfit._validation.features import Features, take_rows


class OwnFeatures(NamedTuple):
    """The columns are cut into runs. A group has the first few of each, and zeros in the others."""

    padded: Features  # With a part for each run, if any group lacks a column.
    starts: Array  # With the end of the last run.
    sizes: Array  # Groups × runs.
    penalty_factors: Floats | None = None  # Groups × columns.

    @classmethod
    def all_of(cls, features: Features, groups: int) -> "OwnFeatures":
        return cls(features, np.array([0, features.cols]), np.full((groups, 1), features.cols))

    def positions(self, group: int) -> Array:
        sizes = self.sizes[group]
        skipped = self.starts[:-1] - (np.cumsum(sizes) - sizes)
        return np.asarray(np.arange(sizes.sum()) + skipped.repeat(sizes))

    def take(self, group: int, rows: Array) -> Features:
        parts: Any = take_rows(self.padded, rows)
        if (cols := int(self.sizes[group].sum())) == self.padded.cols:
            return self.padded._replace(data=parts, rows=len(rows))
        data = [
            part._replace(levels=size) if isinstance(part, Factor) else part
            for part, size in zip(parts, self.sizes[group].tolist(), strict=True)
            if size
        ]
        # Beside a column of zeros, the intercept is fitted alone.
        return Features(data or [np.zeros(len(rows))], len(rows), max(cols, 1), None)
