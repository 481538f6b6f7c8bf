"""Refuses a spreadsheet's closing row of totals, which would outweigh every other in a fit."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.types import Array
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.numbers import to_numbers
from fastfit._table.files.table import Table
from fastfit._table.files.table_file import ROW, TableFile
from fastfit._table.polars import pl

_LABEL = (
    r"(?i)^\W*((grand|sub)\W?)?(totals?|sum|all|overall|totale|totaal|summe|gesamt)\b"
    r"|\btotals?\W*$"
)
_SUMMARY_ROWS = 5  # A total may have a mean, a count, a least and a greatest below it.
_TAIL_ROWS = 1000  # An ordinary value is seldom twice the largest of so many.
_ROUNDING = 1e-3  # Cells may be saved with fewer digits than their total was summed from.
# Small counts are each other's sums by chance, as in 1, 2, 3 and 1, 1, 1, 3. So a row with no label
# must hold sums of three terms or more that exceed their largest terms by this many times in all:
# the first if most of its numbers are such sums, and otherwise the second.
_LEAST_EXCESS, _LEAST_LONE_EXCESS = 2, 10


class _Above(NamedTuple):
    """By column, what the rows above some row come to."""

    total: Array
    largest: Array
    terms: Array

    @classmethod
    def of(cls, values: Array) -> "_Above":
        return cls(values.sum(0), abs(values).max(0, initial=0), np.count_nonzero(values, axis=0))

    def and_then(self, values: Array) -> "_Above":
        more = _Above.of(values)
        largest = np.maximum(self.largest, more.largest)
        return _Above(self.total + more.total, largest, self.terms + more.terms)

    def are_summed_in(self, row: Array) -> Array:
        return np.asarray((row != 0) & (abs(row - self.total) <= _ROUNDING * abs(row)))

    def are_dwarfed_by(self, row: Array) -> Array:
        return np.asarray((self.terms > 0) & (abs(row) / 2 > self.largest))


class TotalsRowCheck:
    """Looks at each file's last batch, and reads the file again only if a row there stands out."""

    def __init__(
        self, table: Table, names: Sequence[str], text: Sequence[str], needed: str | None = None
    ) -> None:
        """Check `names`. The table is read with `text` as its batches were.

        A row that lacks the column `needed` is passed over, as the caller skips it.
        """
        self._table, self._text, self._needed = table, text, needed
        self._names = list(dict.fromkeys(names)) if table.options.skip_footer != 0 else []
        self._latest: Batch | None = None
        self._read_names: list[str] = []
        # By file: the last row seen, and whether any row near it stands out.
        self._ends: dict[str, tuple[int, bool]] = {}

    def add(self, batch: Batch) -> None:
        """Take the batches in any order."""
        if not batch.rows or not self._names:
            return
        if self._latest is not None and self._latest.source != batch.source:
            self._close_latest()
        if self._latest is None or batch.numbers[-1] > self._latest.numbers[-1]:
            self._latest = batch

    @contextlib.contextmanager
    def refusing(self) -> Iterator[None]:
        """Check at the end of the block, also if it fails: 'Total' may be the cell that it met."""
        try:
            yield
        except ValueError:
            self._check()
            raise
        self._check()

    @np.errstate(all="ignore")
    def _check(self) -> None:
        self._close_latest()
        files = self._table.files
        for file in files:
            if self._ends.get(str(file.path), (0, False))[1]:
                self._check_end([file])
                if file is files[-1] and len(files) > 1:  # Its total may be that of them all.
                    self._check_end(files)

    @np.errstate(all="ignore")
    def _close_latest(self) -> None:
        batch, self._latest = self._latest, None
        if batch is None or batch.numbers[-1] < self._ends.get(batch.source, (0,))[0]:
            return
        self._read_names = list(batch.columns)  # Together they show the decimal mark.
        sizes = sorted({min(_TAIL_ROWS, batch.rows), batch.rows})
        stands_out = all(_any_stands_out(self._values(batch, size)) for size in sizes)
        self._ends[batch.source] = batch.numbers[-1], stands_out

    def _values(self, batch: Batch, rows: int) -> Array:
        columns = (batch.columns[name].tail(rows) for name in self._names)
        return np.array([_numbers(cells, batch.notation) for cells in columns]).T

    def _check_end(self, files: Sequence[TableFile]) -> None:
        """Raise if one of the last rows that have numbers is a total of those above it."""
        file, last = files[-1], np.empty((0, len(self._names)))
        above = _Above.of(last)
        places: list[tuple[int, int] | None] = []  # Each row's number, and the rows before it.
        count = 0
        for batch in self._table.batches(self._read_names, self._text, files):
            values = self._values(batch, batch.rows)
            with_numbers = np.flatnonzero(values.any(axis=1))
            last = np.vstack([last, values[with_numbers]])
            above, last = above.and_then(last[:-_SUMMARY_ROWS]), last[-_SUMMARY_ROWS:]
            for k in with_numbers[-_SUMMARY_ROWS:].tolist():
                is_checked = batch.source == str(file.path) and not self._is_skipped(batch, k)
                places.append((batch.numbers[k], count + k) if is_checked else None)
            places = places[-_SUMMARY_ROWS:]
            count += batch.rows
        for k, place in enumerate(places):
            if place is not None:
                is_last = k == len(places) - 1
                found = _evidence(file, place[0], last[k], above.and_then(last[:k]), is_last)
                if found is not None:
                    column, relation = found
                    reason = f"its {self._names[column]!r}, {last[k, column]:.12g}, is {relation}"
                    raise self._refusal(file.place(place[0]), reason, count - place[1])

    def _is_skipped(self, batch: Batch, k: int) -> bool:
        if self._needed is None:
            return False
        cell = batch.columns[self._needed][k]
        return cell is None or str(cell).strip() in ("", "nan", *batch.notation.missing)

    def _refusal(self, place: str, reason: str, rows: int) -> ValueError:
        rows += self._table.options.skip_footer or 0
        if_all = ", if every file ends with one," if len(self._table.files) > 1 else ""
        return ValueError(
            f"{place} looks like a row of totals: {reason}. Remove it or{if_all} pass "
            f"{argument('skip_footer', rows)}. If it is data, pass {argument('skip_footer', 0)}."
        )


def _any_stands_out(values: Array) -> bool:
    """Tell whether one of the last rows may be a total, whatever rows came before all these."""
    is_short, values = len(values) < _TAIL_ROWS, values[values.any(axis=1)]
    start = len(values) - _SUMMARY_ROWS
    if start <= 0:
        return is_short or len(values) > 0
    above = _Above.of(values[:start])
    size = abs(values[:start]).sum(0)
    for row in values[start:]:
        exceeds = (size > 0) & (abs(row) >= size)
        if (exceeds | above.are_summed_in(row) | above.are_dwarfed_by(row)).any():
            return True
        above, size = above.and_then(row[None]), size + abs(row)
    return False


def _evidence(
    file: TableFile, number: int, row: Array, above: _Above, is_last: bool
) -> tuple[int, str] | None:
    """Return a column that shows the row to be a total, and how it does."""
    summed, dwarfed = above.are_summed_in(row), above.are_dwarfed_by(row)
    if not (summed | dwarfed).any():
        return None
    first_sum = int(summed.argmax()), "the sum of those above it"
    long_sums = summed & (above.terms >= 3)
    excess = (abs(row[long_sums]) / above.largest[long_sums] - 1).sum()
    are_most = 2 * long_sums.sum() >= np.count_nonzero(row)
    if is_last and excess > (_LEAST_EXCESS if are_most else _LEAST_LONE_EXCESS):
        return first_sum
    is_labelled, lacks_label = _labels(file, number)
    if is_labelled:
        return first_sum if summed.any() else (int(dwarfed.argmax()), "far beyond those above it")
    return first_sum if is_last and lacks_label and (summed & (above.terms >= 2)).any() else None


def _labels(file: TableFile, number: int) -> tuple[bool, bool]:
    """Tell whether a row is called a total, and whether it lacks a name that those above have."""
    near = pl.col(ROW).is_between(max(number - _TAIL_ROWS, 0), number)
    frames = (file.nonempty_rows(frame.filter(near)) for frame in file.frames(file.text_positions))
    is_labelled = lacks_label = False
    if file.text_positions:
        for cells in pl.concat(frames).drop(ROW).cast(pl.String):
            names, own = cells.head(-1), cells.tail(1).fill_null("").str.strip_chars()
            is_labelled |= own.str.contains(_LABEL).item()
            lacks_label |= not own.item() and names.fill_null("").str.contains(r"\p{L}").all()
    return is_labelled, lacks_label


def _numbers(cells: pl.Series, notation: Notation) -> Array:
    """Return the numbers, with 0 for missing cells and for words, or zeros if it has no numbers."""
    try:
        if cells.dtype == pl.String:
            cells = cells.set(cells.str.contains(r"\p{L}{2}").fill_null(False), None)
        values = to_numbers(cells, notation).cast(pl.Float64).to_numpy()
    except ValueError:
        return np.zeros(len(cells))
    return np.where(np.isfinite(values), values, 0)
