"""The columns of a pandas, Polars or Arrow frame."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike
from fastfit._table.cells import Cells, Coded, Style, find_texts
from fastfit._table.column_names import find_columns
from fastfit._table.libraries import Arrow, Dictionary, Library, Pandas, Polars
from fastfit._table.spelling import MISSING, LevelIndex
from fastfit._validation.arrays import to_numbers
from fastfit._validation.columns import as_numpy
from fastfit._validation.frames import (
    as_frame,
    column_at,
    column_labels,
    columns_at,
    finite_float_columns,
    is_arrow,
    is_pandas,
    is_polars,
)

_MANY_COLUMNS = 20  # Reading them together costs as much as fetching this many.


def has_levels(X: ArrayLike) -> bool:
    """Tell whether X is a frame with levels or durations, which need an encoder."""
    native = _native(X)
    return native is not None and native[1].has_levels(native[0])


def frame_names(X: ArrayLike) -> list[str]:
    if (labels := column_labels(X)) is None:
        raise TypeError(f"X must be a data frame; got {type(X).__name__}.")
    return list(map(str, labels))


class FrameCells(Cells):
    """Some columns of a frame.

    If `automatic`, values are taken as they are. Otherwise text is tidied, and is read as numbers
    or dates where those are asked for. An unseen level of a `closed` column is refused. Infinity is
    refused too, unless `keeps_infinity` has it marked as a gap and left among the values.
    """

    _floats: dict[str, Array]  # Columns that were read together, and not fetched one by one.
    _closed: Collection[str] = ()
    _keeps_infinity = False

    def __init__(
        self,
        X: ArrayLike,
        names: Sequence[str],
        automatic: bool,
        closed: Collection[str] = (),
        keeps_infinity: bool = False,
    ) -> None:
        self._closed, self._keeps_infinity = closed, keeps_infinity
        positions = find_columns(frame_names(X), names, "X")
        frame, library = _native(X)  # type: ignore[misc]
        self._frame, self._positions = frame, dict(zip(names, positions, strict=True))
        floats = finite_float_columns(frame) if len(names) > _MANY_COLUMNS else {}
        others = {name: j for name, j in self._positions.items() if j not in floats}
        columns = dict(zip(others, columns_at(frame, list(others.values())), strict=True))
        self._set_columns(columns, library, len(frame), automatic)
        self._floats = {name: floats[j] for name, j in self._positions.items() if j in floats}
        self.storage |= dict.fromkeys(self._floats, "number")

    def _set_columns(
        self, columns: dict[str, Any], library: Any, rows: int, automatic: bool
    ) -> None:
        self._columns, self._automatic = columns, automatic
        self._library: Library = library
        self.storage = {name: library.storage(cells) for name, cells in columns.items()}
        self._floats, self.styles = {}, {}
        self.rows = rows
        self.unseen: dict[str, None] = {}  # The names of columns, in order.

    def kind(self, name: str) -> str:
        """Return "number", "date", "duration" or "text". What texts hold is judged later."""
        storage = self.storage[name]
        if storage in ("text", "category"):
            return "text"
        if storage == "duration":
            return "duration"
        if storage == "number" or self._automatic:
            return "number"
        return str(self.by_polars(name).kind(name))

    def numbers(
        self, name: str, kind: str, learnt: Style | None = None
    ) -> tuple[Array, Array | None]:
        if kind == "number" and name in self._floats:
            return self._floats[name], None
        cells, storage = self._column(name), self.storage[name]
        if kind == "duration" or not (self._automatic or storage == kind == "number"):
            batch: Cells = self.by_polars(name)
            found = batch.numbers(name, kind, learnt)
            self.styles |= batch.styles
            return found
        if storage == "date":
            raise TypeError(
                f"Column {name!r} of X holds dates. Convert them, or fit with "
                "`encoder=TableEncoder()`, which counts them in days."
            )
        values = as_numpy(cells)
        if values.dtype == object:
            values = np.where(self._library.nulls(cells), math.nan, values)
        values = to_numbers(values, "X", name)
        if values.dtype.kind != "f" or not values.size or core.all_finite(values):
            return values, None
        if not self._keeps_infinity and (infinite := np.isinf(values)).any():
            raise ValueError(f"X contains infinity at row {infinite.argmax()}, column {name!r}.")
        gaps = ~np.isfinite(values)
        return values, gaps if gaps.any() else None

    def coded(self, name: str) -> Coded:
        return Coded.of(self._dictionary(name), tidy=not self._automatic)

    def positions(self, name: str, index: LevelIndex, verbatim: bool) -> Array:
        dictionary = self._dictionary(name)
        if self._library is Polars and self.storage[name] == "number" and "NaN" in index.exact:
            # A model of format 1 or 2 may have learnt Polars' NaN as a level beside its null.
            dictionary = Polars.dictionary(self._column(name).cast(str))
        coded = Coded.of(dictionary)
        missing = () if verbatim else MISSING
        return coded.by_row(find_texts(coded.texts, index, missing, tidy=not self._automatic))

    def report_missing(self, name: str, rows: Array, outcome: str) -> None:
        if outcome == "refused":
            raise ValueError(
                f"X contains NaN (a missing value) at row {rows.argmax()}, column {name!r}. Fill "
                "it, or fit with `encoder=TableEncoder()`, which puts the column's mean there."
            )
        if outcome == "unseen":
            self.report_unseen([name], rows)

    def report_unseen(self, names: Sequence[str], rows: Array) -> None:
        name, row = ":".join(names), int(rows.argmax())
        self.unseen[name] = None
        if name in self._closed:
            levels = ":".join(f"{self._text_at(column, row)!r:.60}" for column in names)
            raise ValueError(
                f"X has a new level at row {row}, column {name!r}: {levels}. The levels were "
                "fixed by the rows that the encoder learnt from."
            )

    def refuse(self, name: str, rows: Array, problem: str) -> None:
        raise ValueError(f"X, row {rows.argmax()}, column {name!r}: {problem}")

    def by_polars(self, name: str) -> Any:
        """Return one column as a batch, whose readers know numbers and dates as text."""
        from fastfit._table.batch_cells import BatchCells
        from fastfit._table.columns.batch import batch_of

        return BatchCells(batch_of(self._column(name), name))

    def _column(self, name: str) -> Any:
        if name in self._columns:
            return self._columns[name]
        return column_at(self._frame, self._positions[name])

    def _dictionary(self, name: str) -> Dictionary:
        if self.storage[name] in ("date", "other") and not self._automatic:
            return Polars.dictionary(self.by_polars(name).text(name))
        try:
            return self._library.dictionary(self._column(name))
        except (TypeError, NotImplementedError) as error:
            raise TypeError(f"Column {name!r} of X cannot be read as levels: {error}.") from None

    def _text_at(self, name: str, row: int) -> str | None:
        coded = self.coded(name)
        return coded.texts[coded.entries[coded.codes[row]]]  # type: ignore[no-any-return]


def _native(X: ArrayLike) -> tuple[Any, Library] | None:
    """Return a frame in one of the three libraries, and that library; or None if X is no frame."""
    if type(X) is np.ndarray or not hasattr(type(X), "columns"):
        return None
    if is_pandas(X):
        return X, Pandas
    if is_polars(X):
        return X, Polars
    if is_arrow(X):
        return X, Arrow
    if (frame := as_frame(X)) is None:
        return None
    native = frame.to_native()
    return _native(native if is_pandas(native) or is_polars(native) else frame.to_arrow())
