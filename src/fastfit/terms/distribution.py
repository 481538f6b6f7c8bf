"""What a term learns of a column's values, in a form that adds up over the parts of a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Floats


class Distribution(NamedTuple):
    """Distinct values and their counts. Above 8,192 values, each stands for a range of them."""

    values: Floats
    counts: Floats
    dropped_bits: int
    greatest: float
    time_zone: str | None = None  # That of the clock that the values were read from.

    @classmethod
    def of(cls, values: Array, counts: Array | None) -> "Distribution":
        """Pass over the missing values."""
        return cls(*core.count_values(values, counts, 0))

    @classmethod
    def merged(cls, parts: Sequence["Distribution"], name: str) -> "Distribution":
        values, counts, bits, greatest, zones = zip(*parts, strict=True)
        if others := set(zones) - {zones[0]}:
            raise ValueError(
                f"Column {name!r} is in the time zone {zones[0]} in one part of X, and "
                f"{others.pop()} in another. Give its term a `time_zone`."
            )
        found = core.count_values(np.concatenate(values), np.concatenate(counts), max(bits))
        return cls(*found[:3], max(greatest), zones[0])

    def quantiles(self, count: int) -> Floats:
        """Return up to so many of the values, evenly spaced in rank from the least to the last."""
        if len(self.values) <= count:
            return self.values
        ends = np.cumsum(self.counts)
        ranks = np.linspace(0, ends[-1] - 1, count)[:-1].round()
        return np.unique(np.append(self.values[ends.searchsorted(ranks, "right")], self.greatest))

    def cuts(self, count: int) -> Floats:
        """Return the edges that split the rows most evenly into at most `count` bins."""
        ends, gaps = np.cumsum(self.counts), np.arange(len(self.values) - 1)
        if len(self.values) > count:
            wanted = ends[-1] * np.arange(1, count) / count
            gaps = np.unique(np.interp(wanted, ends[:-1], gaps).round()).astype(np.intp)
        below, above = self.values[gaps], self.values[gaps + 1]
        # Halfway, so that no rounding of a value that the fit saw moves it to another side.
        return np.maximum(below / 2 + above / 2, np.nextafter(below, above))
