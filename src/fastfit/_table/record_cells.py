"""A list of dicts as a table, with no frame library."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike
from fastfit._table.column_names import find_columns
from fastfit._table.frame_cells import FrameCells
from fastfit._table.libraries import Dictionary, Storage, storage_of_types
from fastfit._table.spelling import spell


def is_records(X: ArrayLike) -> bool:
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], Mapping)


class RecordCells(FrameCells):
    """Every record must have every field: a key that is left out may be a slip."""

    def __init__(self, X: Sequence[Any], names: Sequence[str], automatic: bool) -> None:
        columns = {name: np.empty(len(X), object) for name in names}
        for row, record in enumerate(X):
            for name, cell in zip(names, _fields(record, names, row), strict=True):
                columns[name][row] = None if _is_missing(cell) else cell
        self._set_columns(columns, _Objects, len(X), automatic)

    def by_polars(self, name: str) -> Any:
        from fastfit._table.batch_cells import BatchCells
        from fastfit._table.columns.batch import batch_of, texts_of_objects

        return BatchCells(batch_of(texts_of_objects(self._columns[name]), name))


class _Objects:
    """What `FrameCells` asks of a library, for an array of objects with None for the missing."""

    @staticmethod
    def storage(cells: Array) -> Storage:
        storage = storage_of_types(set(map(type, cells)))
        return "text" if storage == "other" else storage

    @staticmethod
    def dictionary(cells: Array) -> Dictionary:
        hash(tuple(cells))  # A list is no level.
        # Spelled first, since Python finds True equal to 1.
        texts = np.array([spell(cell) for cell in cells], object)
        codes, rows = core.number_values(texts)
        return Dictionary(codes, len(rows), lambda used: texts[rows[used]].tolist())

    @staticmethod
    def nulls(cells: Array) -> Array:
        return np.array([cell is None for cell in cells])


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
