"""The typed columns of a pandas, Polars or Arrow frame, or of a list of dicts."""

import contextlib
import functools
import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit._table.column_names import find_columns
from fastfit._table.columns.notation import Notation
from fastfit._table.libraries import Arrow, Dictionary, Library, Objects, Pandas, Polars, Storage
from fastfit._validation.columns import as_numpy
from fastfit._validation.frames import (
    NamedArray,
    as_frame,
    column_at,
    column_labels,
    is_arrow,
    is_pandas,
    is_polars,
    need_conversion,
    stored_columns,
)

if TYPE_CHECKING:
    from fastfit._table.columns.batch import Batch


def has_levels(X: ArrayLike) -> bool:
    """Tell whether X is a frame with levels or durations, which need an encoder."""
    native = _native(X)
    return native is not None and native[1].has_levels(native[0])


def frame_names(X: ArrayLike) -> list[str]:
    if (labels := column_labels(X)) is None:
        raise TypeError(f"X must be a data frame; got {type(X).__name__}.")
    return list(map(str, labels))


def is_records(X: ArrayLike) -> bool:
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], Mapping)


class Frame:
    """Some columns of X, each in its own library's type. `Cells` says what they mean."""

    notation = Notation()

    def __init__(self, X: ArrayLike, names: Sequence[str]) -> None:
        self._library: Library | type[Objects] = Objects
        if is_records(X):
            self._columns = _columns_of_records(X, names)
        elif type(X) is NamedArray:
            positions = find_columns(X.names, names, "X")
            self._columns = {n: X.array[:, j] for n, j in zip(names, positions, strict=True)}
        else:
            positions = find_columns(frame_names(X), names, "X")
            X, self._library = _native(X)  # type: ignore[misc]
            self._frame, self._positions = X, positions
            self._columns = dict(zip(names, stored_columns(X, positions), strict=True))
        self.rows = len(X)
        self.numbers: dict[str, Array] = dict(self._columns)  # Those that the core reads as stored.
        self._storage: dict[str, Storage] = {}
        for name in itertools.compress(self._columns, need_conversion(self._columns.values())):
            self._storage[name] = self._library.storage(self.numbers.pop(name))

    def storage(self, name: str) -> Storage:
        return self._storage.get(name, "number")

    def array(self, name: str) -> Array:
        """Return the values as they are stored, with NaN for a null."""
        if name in self.numbers:
            return self.numbers[name]
        cells = self._columns[name]
        values = as_numpy(cells)
        if values.dtype == object:
            return np.where(self._library.nulls(cells), math.nan, values)
        return values

    def dictionary(self, name: str, nan_is_level: bool) -> Dictionary:
        """Keep Polars' NaN apart from its null only for an old model, which has it as a level."""
        cells = self._series(name) if name in self.numbers else self._columns[name]
        if nan_is_level and self._library is Polars and self.storage(name) == "number":
            cells = cells.cast(str)
        try:
            return self._library.dictionary(cells)
        except (TypeError, NotImplementedError) as error:
            raise TypeError(f"Column {name!r} of X cannot be read as levels: {error}.") from None

    def in_polars(self, name: str) -> "Batch":
        from fastfit._table.columns.batch import batch_of

        return batch_of(self._series(name), name)

    def cell_error(self, name: str, rows: Array, problem: str, cause: str = "") -> ValueError:
        return ValueError(f"X, row {rows.argmax()}, column {name!r}: {problem}")

    @functools.cached_property
    def _position_of(self) -> dict[str, int]:
        return dict(zip(self._columns, self._positions, strict=True))

    def _series(self, name: str) -> Any:
        """Return a column as its library gives it to users."""
        if self._library is Objects:
            return self._columns[name]
        return column_at(self._frame, self._position_of[name])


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


def _columns_of_records(X: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
    """Every record must have every field: a key that is left out may be a mistake."""
    rows: list[Sequence[Any]] = []
    if set(map(type, X)) == {dict} and len(names) > 1:  # A subclass may invent a missing key.
        with contextlib.suppress(KeyError):
            rows = list(map(operator.itemgetter(*names), X))
    rows = rows or [_fields(record, names, row) for row, record in enumerate(X)]
    return dict(zip(names, map(_column_of_cells, zip(*rows, strict=True)), strict=True))


def _column_of_cells(cells: Sequence[Any]) -> Array:
    column = np.fromiter(cells, object, len(cells))
    are_plain = set(map(type, cells)) <= {float, int, bool, str, type(None)}
    column[column != column if are_plain else list(map(_is_missing, cells))] = None
    return column


def _fields(record: Any, names: Sequence[str], row: int) -> list[Any]:
    if not isinstance(record, Mapping):
        raise TypeError(f"X is a list of dicts, but its row {row} is a {type(record).__name__}.")
    if all(name in record for name in names):
        return [record[name] for name in names]
    keys = list(record)
    advice = " Give None for a missing value."
    positions = find_columns(list(map(str, keys)), names, f"Row {row} of X", advice)
    return [record[keys[j]] for j in positions]


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")
