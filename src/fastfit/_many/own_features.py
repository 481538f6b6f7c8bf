"""The features of groups that each use only some of the columns."""

from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Factor
from fastfit._validation.features import Features, take_rows
from fastfit.optimize.by_feature import ByFeature


class OwnFeatures(NamedTuple):
    """The columns are cut into runs. A group has the first few of each, and zeros in the others."""

    padded: Features  # With a part for each run, if any group lacks a column.
    starts: Array  # With the end of the last run.
    sizes: Array  # Groups × runs.
    penalties: ByFeature | None = None  # Its arrays are groups × columns.

    @classmethod
    def all_of(cls, features: Features, groups: int) -> "OwnFeatures":
        return cls(features, np.array([0, features.cols]), np.full((groups, 1), features.cols))

    def positions(self, group: int) -> Array:
        sizes = self.sizes[group]
        skipped = self.starts[:-1] - (np.cumsum(sizes) - sizes)
        return np.asarray(np.arange(sizes.sum()) + skipped.repeat(sizes))

    def penalty_of(self, group: int, used: Array) -> ByFeature | None:
        """Return the penalty's values for some of a group's columns."""
        if self.penalties is None:
            return None
        factors, lower, upper, labels = (
            values[group, used] if len(values) else values for values in self.penalties[:4]
        )
        if len(labels):
            labels = np.unique(labels, return_inverse=True)[1]
        blocks = [(int(used.searchsorted(first)), q) for first, q in self.penalties.blocks]
        return ByFeature(factors, lower, upper, labels, blocks)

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
