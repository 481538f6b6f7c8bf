"""A batch as the encoder reads it: by Polars, with numbers and dates in its file's notation."""

import functools
import math
import re
import threading
import weakref
from collections.abc import Sequence

import numpy as np

from fastfit import _fastfit_core as core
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
_SHORT_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
_SURROGATE = re.compile("[\ud800-\udfff]")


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
        codes = known.positions(cells)
        # Only the cells that are not spelled as a level is come to Python, and each text once.
        if codes.min(initial=0) < 0 and len(rows := np.flatnonzero(codes == UNSEEN)):
            others = Coded.of(Polars.dictionary(_untidied_text(cells.gather(rows))))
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


def _untidied_text(cells: pl.Series) -> pl.Series:
    is_text = (
        cells.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum) or cells.dtype.is_integer()
    )
    return cells.cast(pl.String) if is_text else to_text(cells, ())


class _Known:
    """A column's levels, in the forms that batches are compared with."""

    def __init__(self, index: LevelIndex) -> None:
        try:
            levels = pl.Series(index.levels, dtype=pl.String)
        except UnicodeEncodeError:  # No file holds half a surrogate pair, so it is never found.
            kept = [None if text and _SURROGATE.search(text) else text for text in index.levels]
            levels = pl.Series(kept, dtype=pl.String)
        self._table, self._commonest = core.LevelTable(levels), levels[:MOST_EXAMINED]

    def positions(self, cells: pl.Series) -> Array:
        """Find the cells that are spelled as a level is."""
        if cells.dtype.base_type() in (pl.Categorical, pl.Enum):
            if (positions := self._positions_by_code(cells)) is not None:
                return positions
        elif cells.dtype in _SHORT_INTEGERS:
            positions = self._table.find_integers(cells.cast(pl.Int64).fill_null(0).to_numpy())
            if cells.has_nulls():
                positions[cells.is_null().to_numpy()] = ABSENT
            return positions
        return self._table.find_texts(_untidied_text(cells), ABSENT)

    def _positions_by_code(self, cells: pl.Series) -> Array | None:
        """Look each category up once, unless they outnumber the rows."""
        physical = cells.to_physical()
        present = physical.cast(pl.Int32).fill_null(-1) if cells.has_nulls() else physical
        codes = present.to_numpy()
        codes = codes.view(np.int32) if codes.itemsize == 4 else codes.astype(np.int32)
        if (size := int(codes.max(initial=0)) + 1) > len(codes):
            return None
        every_code = pl.int_range(size).cast(physical.dtype)
        texts = pl.select(every_code.cat.to(cells.dtype, strict=False).cast(pl.String)).to_series()
        by_code = np.append(self._table.find_texts(texts, UNSEEN), np.int32(ABSENT))
        positions = np.empty(len(codes), np.int32)
        core.map_codes(codes, by_code, positions)
        return positions

    @functools.cached_property
    def by_form(self) -> dict[str | None, str]:
        by_form = {plain_form(text): text for text in self._commonest.drop_nulls().reverse()}
        by_form.pop(None, None)
        return by_form


_KNOWN: weakref.WeakKeyDictionary[LevelIndex, _Known] = weakref.WeakKeyDictionary()
_KNOWN_LOCK = threading.Lock()  # Several batches are scored at once.


def _known(index: LevelIndex) -> _Known:
    with _KNOWN_LOCK:
        if index not in _KNOWN:
            _KNOWN[index] = _Known(index)
        return _KNOWN[index]
