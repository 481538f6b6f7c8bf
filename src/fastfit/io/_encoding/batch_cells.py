"""A batch as the encoder reads it: by Polars, with numbers and dates in its file's notation."""

import math
import threading
import weakref
from collections.abc import Sequence

import numpy as np

from fastfit._encoding.cells import ABSENT, UNSEEN, Cells, Coded, find_texts
from fastfit._encoding.column_warnings import MOST_EXAMINED, plain_form
from fastfit._encoding.libraries import Polars
from fastfit._encoding.spelling import Level, LevelIndex, tidied
from fastfit._signals import warn
from fastfit._typing import Array
from fastfit.io._columns.batch import Batch
from fastfit.io._columns.cells import (
    count_kinds,
    kind_by_counts,
    named,
    refuse_any,
    to_days,
    to_numbers,
    to_text,
)
from fastfit.io._columns.counts import Counts
from fastfit.io._columns.notation import Notation
from fastfit.io._polars import pl

_READERS = {"number": to_numbers, "date": to_days}
# The table of a column's levels also gains each other text that it is asked for, so memory stays
# level only if it is built anew at some point. So many take some 50 MB.
_MOST_OTHER_TEXTS = 1_000_000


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

    def kind(self, name: str, weights: Array | None = None) -> str:
        counts = count_kinds(self._batch.columns[name], self._batch.notation, weights)
        return kind_by_counts(*counts[1:]) if counts[0] else "number"

    def text(self, name: str) -> pl.Series:
        return to_text(self._batch.columns[name], self._batch.notation.missing_levels)

    def numbers(self, name: str, kind: str) -> tuple[Array, Array | None]:
        values = read_numbers(self._batch, name, kind, self._check_finite)
        return values.to_numpy(), values.is_null().to_numpy() if values.has_nulls() else None

    def coded(self, name: str) -> Coded:
        return Coded.of(Polars.dictionary(self.text(name)))

    def positions(self, name: str, index: LevelIndex, verbatim: bool) -> Array:
        cells, notation, known = self._batch.columns[name], self._batch.notation, _known(index)
        is_text = cells.dtype in (pl.String, pl.Categorical, pl.Enum) or cells.dtype.is_integer()
        text = cells.cast(pl.String) if is_text else to_text(cells, ())
        codes = known.positions(text)
        # Only the cells that are not spelled as a level is come to Python, and each text once.
        rows = np.flatnonzero(codes == UNSEEN)
        if len(rows):
            others = Coded.of(Polars.dictionary(text.gather(rows)))
            missing = notation.missing_levels if verbatim else notation.missing
            positions = find_texts(others.texts, index, missing, tidy=True)
            codes[rows] = others.by_row(positions)
            unseen = np.flatnonzero(positions == UNSEEN)[:MOST_EXAMINED]
            self._note_lookalike(name, [others.texts[k] for k in unseen], known)
        return codes

    def report_missing(self, name: str, rows: Array, outcome: str) -> None:
        if self._strict or outcome == "refused":
            self._refuse(name, rows, "the value is missing.")
        self._counts.filled[name] += int(np.count_nonzero(rows))

    def report_unseen(self, names: Sequence[str], rows: Array) -> None:
        name = ":".join(names)
        if self._strict:
            texts = (to_text(self._batch.columns[column], ()) for column in names)
            level = ":".join(f"{text[int(rows.argmax())]!r:.60}" for text in texts)
            self._refuse(name, rows, f"the level {level} was not seen in the fit.")
        self._counts.unseen[name] += int(np.count_nonzero(rows))

    def _refuse(self, name: str, rows: Array, problem: str) -> None:
        place = self._batch.place(self._batch.numbers[int(rows.argmax())])
        raise ValueError(f"{place}, column {name!r}: {problem}")

    def _note_lookalike(self, name: str, unseen: list[Level], known: "_Known") -> None:
        for text in filter(None, tidied(unseen)):
            if level := known.by_form.get(plain_form(text)):
                self._counts.lookalikes[f"column {name!r}, {text!r:.60} is not {level!r:.60}"] += 1
                return


def cells_of_texts(name: str, texts: list[Level]) -> BatchCells:
    """Return a column's distinct texts as cells, which have no rows of their own to name."""
    columns = {name: named(pl.Series(texts, dtype=pl.String), name)}
    numbers = pl.int_range(len(texts), eager=True)
    return BatchCells(Batch(columns, numbers, Notation(), "X", lambda _: "X"))


def read_numbers(
    batch: Batch, name: str, kind: str = "number", check_finite: bool = True
) -> pl.Series:
    """Return finite numbers or days, and null for the missing."""
    cells = batch.columns[name]
    with batch.naming_cells():
        values = _READERS[kind](cells, batch.notation)
        if not check_finite or not values.dtype.is_float() or math.isfinite(values.sum()):
            return values
        refuse_any(values.is_infinite(), cells, "{} is infinite.")
    return values.fill_nan(None)


def warn_of_lookalikes(counts: Counts, source: object) -> None:
    for found in sorted(counts.lookalikes)[:5]:
        warn(f"In {source}, {found}: it is a level not seen in the fit.", UserWarning)


class _Known:
    """Looks texts up in one table of Polars'. Each cast to an Enum would build it again."""

    def __init__(self, index: LevelIndex) -> None:
        levels = pl.Series(index.levels, dtype=pl.String)
        self._type = pl.Categorical(pl.Categories.random())
        self._levels = levels.drop_nulls().cast(self._type)  # The table lasts as long as they do.
        # By code: one for a null, those of the levels, and one for all later texts.
        self._positions = np.full(len(self._levels) + 2, UNSEEN, np.int32)
        self._positions[0] = ABSENT
        self._positions[self._codes(self._levels)] = levels.is_not_null().arg_true().to_numpy()
        self.is_overgrown = False
        commonest = levels[:MOST_EXAMINED].drop_nulls().reverse()
        self.by_form = {plain_form(text): text for text in commonest}
        self.by_form.pop(None, None)

    def positions(self, text: pl.Series) -> Array:
        codes = self._codes(text.cast(self._type))
        self.is_overgrown |= codes.max(initial=0) > 2 * len(self._levels) + _MOST_OTHER_TEXTS
        return self._positions.take(codes, mode="clip")

    @staticmethod
    def _codes(categories: pl.Series) -> Array:
        return (categories.to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()


_KNOWN: weakref.WeakKeyDictionary[LevelIndex, _Known] = weakref.WeakKeyDictionary()
_KNOWN_LOCK = threading.Lock()  # Several batches are scored at once.


def _known(index: LevelIndex) -> _Known:
    with _KNOWN_LOCK:
        if index not in _KNOWN or _KNOWN[index].is_overgrown:
            _KNOWN[index] = _Known(index)
        return _KNOWN[index]
