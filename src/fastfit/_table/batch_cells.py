"""A batch as the encoder reads it: by Polars, with numbers and dates in its file's notation."""

import math
from collections.abc import Sequence

import numpy as np

from fastfit._common.types import Array
from fastfit._table.cells import ABSENT, UNSEEN, Cells, Coded, Style, find_texts
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.cells import (
    all_plain_numbers,
    count_kinds,
    named,
    refuse_any,
    to_days,
    to_durations,
    to_numbers,
    to_text,
)
from fastfit._table.columns.counts import Counts
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.styles import in_style, style_of
from fastfit._table.columns.survey import Examples
from fastfit._table.known_levels import known_levels, untidied_text
from fastfit._table.libraries import Polars
from fastfit._table.polars import pl
from fastfit._table.spelling import Level, LevelIndex

_READERS = {"number": to_numbers, "date": to_days, "duration": to_durations}


class BatchCells(Cells):
    """If `strict`, missing cells and unseen levels are refused, and otherwise they go in `counts`.

    Without `check_finite`, NaN and infinity are left for the kernel to notice, which saves a pass.
    """

    def __init__(
        self,
        batch: Batch,
        counts: Counts | None = None,
        strict: bool = False,
        check_finite: bool = True,
    ) -> None:
        self._batch, self._counts, self.rows = batch, counts or Counts(), batch.rows
        self._strict, self._check_finite = strict, check_finite
        self.styles = {}

    def kind(self, name: str, weights: Array | None = None) -> str:
        return count_kinds(self._batch.columns[name], self._batch.notation, weights).kind()

    def text(self, name: str) -> pl.Series:
        return to_text(self._batch.columns[name], self._batch.notation.missing_levels)

    def numbers(
        self, name: str, kind: str, learnt: Style | None = None
    ) -> tuple[Array, Array | None]:
        values, self.styles[name] = _read(self._batch, name, kind, learnt or {}, self._check_finite)
        return values.to_numpy(), values.is_null().to_numpy() if values.has_nulls() else None

    def filled_numbers(self, name: str, kind: str, fill: float | None, learnt: Style) -> Array:
        if fill is None or self._strict:
            return super().filled_numbers(name, kind, fill, learnt)
        values, _ = _read(self._batch, name, kind, learnt, self._check_finite)
        if missing := values.null_count():
            self._counts.filled[name] += missing
            floats = values if values.dtype == pl.Float64 else values.cast(pl.Float64)
            values = floats.fill_null(fill)
        return values.to_numpy()

    def coded(self, name: str) -> Coded:
        return Coded.of(Polars.dictionary(self.text(name)))

    def positions(self, name: str, index: LevelIndex, verbatim: bool) -> Array:
        cells, notation = self._batch.columns[name], self._batch.notation
        codes = known_levels(index).positions(cells)
        if not notation.has_nulls and "" in index.exact:
            self._settle_empty_cells(name, index, codes)
        # Only the cells that are not spelled as a level is come to Python, and each text once.
        if codes.min(initial=0) < 0 and len(rows := np.flatnonzero(codes == UNSEEN)):
            others = Coded.of(Polars.dictionary(untidied_text(cells.gather(rows))))
            missing = notation.missing_levels if verbatim else notation.missing
            missing = missing if notation.has_nulls else [*missing, ""]
            tidy = index.are_tidied or notation.padded
            codes[rows] = others.by_row(find_texts(others.texts, index, missing, tidy))
        return codes

    def _settle_empty_cells(self, name: str, index: LevelIndex, codes: Array) -> None:
        """Give the level "" to the empty fields of a CSV file that stand for it.

        Polars quotes empty text and leaves a null bare, but pandas writes the two alike.
        """
        level = index.exact[""]
        if not (empty := (codes == ABSENT) | (codes == level)).any():
            return
        found = self._batch.examples(name, _ways_to_be_missing)
        if None in found and "" in found:
            return
        if index.missing >= 0 and all(text is None or text in index.exact for text in found):
            self.refuse(
                name,
                empty,
                "an empty field may be the level '' or a missing value, and the model has both. "
                "Write missing values as NA, or score a Parquet file.",
            )
        codes[empty] = level

    def report_missing(self, name: str, rows: Array, outcome: str) -> None:
        if self._strict or outcome == "refused":
            self.refuse(name, rows, "the value is missing.")
        self._counts.filled[name] += int(np.count_nonzero(rows))

    def report_unseen(
        self,
        names: Sequence[str],
        rows: Array,
        problem: str = "the level {} was not seen in the fit.",
    ) -> None:
        name = ":".join(names)
        if self._strict:
            texts = (to_text(self._batch.columns[column], ()) for column in names)
            level = ":".join(f"{text[int(rows.argmax())]!r:.60}" for text in texts)
            self.refuse(name, rows, problem.format(level))
        self._counts.unseen[name] += int(np.count_nonzero(rows))

    def refuse(self, name: str, rows: Array, problem: str) -> None:
        place = self._batch.place(self._batch.numbers[int(rows.argmax())])
        raise ValueError(f"{place}, column {name!r}: {problem}")


def cells_of_texts(name: str, texts: list[Level]) -> BatchCells:
    """Return a column's distinct texts as cells, which have no rows of their own to name."""
    columns = {name: named(pl.Series(texts, dtype=pl.String), name)}
    numbers = pl.int_range(len(texts), eager=True)
    return BatchCells(Batch(columns, numbers, Notation(), "X", lambda _: "X"))


def read_numbers(batch: Batch, name: str) -> pl.Series:
    """Return finite numbers, and null for the missing."""
    return _read(batch, name, "number", {}, check_finite=True)[0]


def _read(
    batch: Batch, name: str, kind: str, learnt: Style, check_finite: bool
) -> tuple[pl.Series, Style]:
    cells = batch.columns[name]
    with batch.naming_cells():
        values = all_plain_numbers(cells, batch.notation) if kind == "number" else None
        style = style_of(batch, name, kind, learnt) if values is None else {}
        if values is None:
            notation = in_style(batch.notation, style) if style else batch.notation
            values = _READERS[kind](cells, notation)
        if not check_finite or not values.dtype.is_float() or math.isfinite(values.sum()):
            return values, style
        refuse_any(values.is_infinite(), cells, "{} is infinite.")
    return values.fill_nan(None), style


def _ways_to_be_missing(cells: pl.Series, notation: Notation) -> Examples:
    texts = cells.cast(pl.String).unique()
    return dict.fromkeys(texts.filter(texts.is_in(["", *notation.missing]).fill_null(True)), "")
