"""Notices a spreadsheet's closing row of totals, which would outweigh every other in a fit."""

import math

from fastfit._signals import warn
from fastfit.io._polars import pl


class TotalsWatch:
    """Follows a column's values, batch by batch."""

    def __init__(self) -> None:
        self._sum = self._largest = 0.0  # Of the values before the last.
        self._last = 0.0

    def add(self, column: pl.Series) -> None:
        values = column.cast(pl.Float64, strict=False).fill_null(0).fill_nan(0).to_numpy()
        self._sum += self._last + values[:-1].sum()
        self._largest = max(self._largest, abs(self._last), abs(values[:-1]).max(initial=0))
        self._last = values[-1]

    def report(self, name: str) -> None:
        # Cells may be saved with fewer digits than their total was summed from.
        if abs(self._last) > 2 * self._largest and math.isclose(
            self._last, self._sum, rel_tol=1e-3
        ):
            warn(
                f"The last row's {name!r}, {self._last:.12g}, is the sum of those above it. If "
                "that is a row of totals, remove it: it was read as data.",
                UserWarning,
            )
