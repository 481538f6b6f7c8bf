"""Which rows the window that ends at each row holds, and their totals."""

import dataclasses
import functools

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Floats


@dataclasses.dataclass(frozen=True)
class Windows:
    """Rows and windows are numbered by their place, with one series after another."""

    rows: Array  # The row of X at each place.
    series_starts: Array  # With the end of the last.
    longest: int

    @classmethod
    def of(cls, series: core.Groups | None, rows: int, longest: int) -> "Windows":
        if series is None:
            return cls(np.arange(rows), np.array([0, rows]), longest)
        return cls(series.rows, series.starts.astype(np.intp), longest)

    @functools.cached_property
    def order(self) -> Array | slice:
        """An index like `rows`, which copies nothing where there is one series."""
        return self.rows if len(self.series_starts) > 2 else slice(len(self.rows))

    @functools.cached_property
    def series_begins(self) -> Array:
        return self.series_starts[:-1].repeat(np.diff(self.series_starts))

    @functools.cached_property
    def lengths(self) -> Array:
        places = np.arange(1, len(self.rows) + 1)
        return np.asarray(np.minimum(places - self.series_begins, self.longest), np.int32)

    def count(self, marks: Array) -> Array:
        """Count the marked rows of each window."""
        totals = np.zeros(len(marks) + 1, np.int32)
        np.cumsum(marks, dtype=np.int32, out=totals[1:])
        return np.asarray(totals[1:] - totals[np.arange(1, len(totals)) - self.lengths])

    def count_alike(self, codes: Array) -> Array:
        """Count the rows of each window that have the code of its last."""
        keys = codes.astype(np.int64) * len(codes) + np.arange(len(codes))
        ordered = np.sort(keys)
        begins = ordered.searchsorted(keys - self.lengths + 1)
        return np.asarray(ordered.searchsorted(keys, "right") - begins)

    def least(self, values: Floats) -> Floats:
        """Return each window's minimum, ignoring NaN. Each step doubles the rows that it covers."""
        places, covered, longest = np.arange(len(values)), 1, int(self.lengths.max())
        while step := min(covered, longest - covered):
            values = np.fmin(values, values[np.maximum(places - step, self.series_begins)])
            covered += step
        return values

    def members(self, ends: Array, lengths: Array) -> tuple[Array, Array]:
        """List the places of some windows one after another, and for each its window among them."""
        windows = np.arange(len(ends), dtype=np.int32).repeat(lengths)
        return np.arange(len(windows)) + (ends + 1 - np.cumsum(lengths))[windows], windows
