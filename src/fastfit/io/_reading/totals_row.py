"""Notices a spreadsheet's closing row of totals, which would outweigh every other in a fit."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from fastfit._signals import warn
from fastfit._typing import Array
from fastfit.io._columns.batch import Batch
from fastfit.io._columns.cells import to_numbers
from fastfit.io._columns.notation import Notation
from fastfit.io._polars import pl
from fastfit.io._reading.table import Table

_TAIL_ROWS = 64  # An ordinary last value is seldom twice the largest of so many.


class TotalsRowCheck:
    """Looks at each file's last batch. Only a last value that stands out has its column summed."""

    def __init__(self, table: Table, names: Sequence[str], text: Sequence[str]) -> None:
        """Check `names`, in this order. The table is read with `text` as its batches were."""
        self._table, self._names, self._text = table, names, text
        self._latest: Batch | None = None
        self._read_names: list[str] = []
        # By file: the last row seen, and its values that stand out.
        self._last_rows: dict[str, tuple[int, dict[str, float]]] = {}

    def add(self, batch: Batch) -> None:
        """Take the batches in any order."""
        if not batch.rows:
            return
        if self._latest is not None and self._latest.source != batch.source:
            self._close_latest()
        if self._latest is None or batch.numbers[-1] > self._latest.numbers[-1]:
            self._latest = batch

    def report(self) -> None:
        self._close_latest()
        files = self._table.files
        for file in files:
            row, values = self._last_rows.get(str(file.path), (0, {}))
            # The last file's total may be that of them all.
            scopes = [[file], files] if file is files[-1] and len(files) > 1 else [[file]]
            for name, last in values.items():
                passes = (
                    self._table.batches(self._read_names, self._text, some) for some in scopes
                )
                if any(_is_total(batches, name, last) for batches in passes):
                    warn(
                        f"{file.place(row)}: the last row's {name!r}, {last:.12g}, is the sum of "
                        "those above it. If that is a row of totals, remove it: it was read as "
                        "data.",
                        UserWarning,
                    )
                    break

    def _close_latest(self) -> None:
        batch, self._latest = self._latest, None
        if batch is None or batch.numbers[-1] < self._last_rows.get(batch.source, (0,))[0]:
            return
        self._read_names = list(batch.columns)  # Together they show the decimal mark.
        outstanding = {}
        for name in self._names:
            if value := _outstanding_last(batch.columns[name], batch.notation):
                outstanding[name] = value
        self._last_rows[batch.source] = batch.numbers[-1], outstanding


def _outstanding_last(cells: pl.Series, notation: Notation) -> float:
    """Return the last value if it is over twice the size of any other, and otherwise 0."""
    for some in (cells.tail(_TAIL_ROWS), cells):
        values = _numbers(some, notation)
        if not abs(values[-1]) / 2 > abs(values[:-1]).max(initial=0):
            return 0.0
    return float(values[-1])


def _is_total(batches: Iterable[Batch], name: str, last: float) -> bool:
    total, large = 0.0, 0
    for batch in batches:
        values = _numbers(batch.columns[name], batch.notation)
        large += int((abs(values) >= abs(last) / 2).sum())
        if large > 1:
            return False
        total += (values / last).sum()
    # Cells may be saved with fewer digits than their total was summed from.
    return math.isclose(total - 1, 1, rel_tol=1e-3)


def _numbers(cells: pl.Series, notation: Notation) -> Array:
    """Return the numbers with 0 for the missing, or only zeros if the column holds other things."""
    try:
        values = to_numbers(cells, notation).cast(pl.Float64).to_numpy()
    except ValueError:
        return np.zeros(len(cells))
    return np.where(np.isfinite(values), values, 0)
