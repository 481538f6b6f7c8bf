"""The type, codes and nulls of a column of pandas, Polars or Arrow, each by its own means alone."""

import datetime
import decimal
import numbers
import uuid
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._table.spelling import spell_all
from fastfit._validation.columns import is_arrow_text

Storage: TypeAlias = Literal["number", "text", "category", "date", "duration", "other"]

_ENCODED = ("text", "category", "duration")  # What a fit encodes without being asked to.

_FEW_ROWS = 256  # Listing their values is quicker than the millisecond that Polars' steps take.


class Dictionary(NamedTuple):
    """A column as codes. Some may be unused, and two may stand for one value."""

    codes: Array  # Of a signed integer type, with -1 for a null.
    size: int
    values: Callable[[Array], Sequence[Any] | Array]  # Of the given codes, which are all in use.
    are_distinct: bool = False  # Whether they are known to be, as levels, with none missing.


class Pandas:
    """A column is a series, or the array that one holds."""

    @staticmethod
    def has_levels(frame: Any) -> bool:
        # Fetching each column of a wide numeric frame would cost more than a small fit.
        others = (j for j, dtype in enumerate(frame.dtypes.tolist()) if dtype.kind not in "biuf")
        return any(Pandas.storage(frame.iloc[:, j]) in _ENCODED for j in others)

    @staticmethod
    def storage(cells: Any) -> Storage:
        import pandas as pd

        dtype = cells.dtype
        if isinstance(dtype, pd.ArrowDtype):
            return Arrow.storage_of_type(dtype.pyarrow_dtype)
        if isinstance(dtype, pd.CategoricalDtype):
            return "category"
        if isinstance(dtype, pd.StringDtype):
            return "text"
        if dtype.kind in "biuf":
            return "number"
        if dtype.kind == "m":
            return "duration"
        if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
            return "date"
        if dtype != np.dtype(object) and not isinstance(dtype, pd.SparseDtype):
            return "other"
        objects = np.asarray(cells)
        if len(objects) and isinstance(objects[0], str):
            return "text"
        return storage_of_types(set(map(type, objects[~pd.isna(objects)])))

    @staticmethod
    def dictionary(cells: Any) -> Dictionary:
        import pandas as pd

        array, dtype, are_distinct = getattr(cells, "array", cells), cells.dtype, False
        if isinstance(dtype, pd.CategoricalDtype):
            codes, values = array.codes, dtype.categories
            are_distinct = values.dtype.kind in "iu" or isinstance(values.dtype, pd.StringDtype)
            if are_distinct and len(values) <= _FEW_ROWS:  # Listing all is quicker than a take.
                values = np.array(values.tolist(), object)
        elif isinstance(array, pd.arrays.ArrowExtensionArray):
            return Arrow.dictionary(array.__arrow_array__())
        elif cells.dtype == object or isinstance(dtype, pd.StringDtype):
            objects = np.asarray(array, object)
            codes, rows = core.number_values(objects)
            values = objects[rows]
            values[pd.isna(values)] = None
            if cells.dtype == object and not {0, 1}.isdisjoint(values):
                # Python finds True equal to 1, so whichever came first would spell them both.
                objects = np.array(
                    spell_all(np.where(pd.isna(objects), np.array(None), objects)), object
                )
                codes, rows = core.number_values(objects)
                values = objects[rows]
        else:
            codes, values = (
                pd.Series(array).array if type(array) is np.ndarray else array
            ).factorize()
        return Dictionary(codes, len(values), lambda used: _listed(values.take(used)), are_distinct)

    @staticmethod
    def nulls(cells: Any) -> Array:
        import pandas as pd

        return np.asarray(pd.isna(cells))


class Polars:
    @staticmethod
    def has_levels(frame: Any) -> bool:
        kinds: list[Any] = list(map(type, frame.dtypes))
        numeric = {kind for kind in set(kinds) if kind.is_numeric()}
        others = (j for j, kind in enumerate(kinds) if kind not in numeric)
        return any(Polars.storage(frame.to_series(j)) in _ENCODED for j in others)

    @staticmethod
    def storage(cells: Any) -> Storage:
        import polars as pl

        dtype = cells.dtype
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return "number"
        if dtype.base_type() in (pl.Categorical, pl.Enum):
            return "category"
        if dtype in (pl.Date, pl.Datetime):
            return "date"
        if dtype == pl.Duration:
            return "duration"
        if dtype == pl.Object:
            return storage_of_types(set(map(type, cells)))
        return "text" if dtype == pl.String else "other"

    @staticmethod
    def dictionary(cells: Any) -> Dictionary:
        import polars as pl

        if cells.dtype.is_nested():
            raise TypeError(f"it has the type {cells.dtype}")
        if cells.dtype == pl.String:
            return _dictionary_of_texts(cells)
        if len(cells) <= _FEW_ROWS or cells.dtype in (pl.Object, pl.Binary):
            return Dictionary(np.arange(len(cells)), len(cells), lambda _: _listed(cells))
        if cells.dtype.is_integer():
            return _dictionary_of_texts(cells.cast(pl.String))
        if cells.dtype.base_type() in (pl.Categorical, pl.Enum):
            codes = cells.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        else:  # Polars' text only tells the values apart. They are spelled as those of few rows.
            codes = _dictionary_of_texts(cells.to_physical().cast(pl.String)).codes
        size = int(codes.max(initial=-1)) + 1
        return Dictionary(codes, size, lambda used: _listed(cells[_rows_of(codes, size)[used]]))

    @staticmethod
    def nulls(cells: Any) -> Array:
        return np.asarray(cells.is_null())


class Arrow:
    @staticmethod
    def has_levels(frame: Any) -> bool:
        import pyarrow as pa

        numeric = {own.id for own in (pa.float64(), pa.float32(), pa.int64(), pa.int32())}
        others = (own for own in frame.schema.types if own.id not in numeric)
        return any(Arrow.storage_of_type(stored) in _ENCODED for stored in others)

    @staticmethod
    def storage(cells: Any) -> Storage:
        return Arrow.storage_of_type(cells.type)

    @staticmethod
    def storage_of_type(stored: Any) -> Storage:
        import pyarrow as pa

        types = pa.types
        if is_arrow_text(stored):
            return "text"
        if types.is_dictionary(stored) or types.is_run_end_encoded(stored):
            values = Arrow.storage_of_type(stored.value_type)
            return "category" if values == "text" and types.is_dictionary(stored) else values
        if stored == pa.uuid():
            return "text"
        if types.is_duration(stored):
            return "duration"
        if types.is_timestamp(stored) or types.is_date(stored):
            return "date"
        tests = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean
        return "number" if types.is_null(stored) or any(test(stored) for test in tests) else "other"

    @staticmethod
    def dictionary(cells: Any) -> Dictionary:
        import pyarrow as pa

        if pa.types.is_run_end_encoded(cells.type):
            import pyarrow.compute as pc

            cells = pc.run_end_decode(cells)
        if is_arrow_text(cells.type):
            return _dictionary_of_texts(
                cells if hasattr(cells, "chunks") else pa.chunked_array([cells])
            )
        if cells.type == pa.uuid():
            stored = Arrow.dictionary(cells.cast(cells.type.storage_type))
            return stored._replace(
                values=lambda used: [raw and uuid.UUID(bytes=raw) for raw in stored.values(used)]
            )
        if not pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_encode()
        # Chunks may each have a dictionary. They go end to end, but for one that is repeated.
        dictionaries: list[Any] = []
        codes, row, size = np.empty(len(cells), np.int32), 0, 0
        for chunk in getattr(cells, "chunks", [cells]):
            if not (dictionaries and _same_memory(chunk.dictionary, dictionaries[-1])):
                dictionaries.append(chunk.dictionary)
                size += len(chunk.dictionary)
            first = size - len(chunk.dictionary)
            own = chunk.indices.cast(pa.int32()).fill_null(-1 - first)
            np.add(own.to_numpy(), first, out=codes[row : row + len(chunk)])
            row += len(chunk)
        values = pa.chunked_array(dictionaries, cells.type.value_type)
        if values.type == pa.string_view():  # Arrow cannot take from views.
            values = values.cast(pa.large_string())
        return Dictionary(codes, size, lambda used: _listed(values.take(used)))

    @staticmethod
    def nulls(cells: Any) -> Array:
        return np.asarray(cells.is_null())


class Objects:
    """A column of records: an array of objects, with None for the missing."""

    @staticmethod
    def storage(cells: Array) -> Storage:
        storage = storage_of_types(set(map(type, cells)))
        return "text" if storage == "other" else storage

    @staticmethod
    def dictionary(cells: Array) -> Dictionary:
        hash(tuple(cells))  # A list is no level.
        # Spelled first, since Python finds True equal to 1.
        texts = np.array(spell_all(cells), object)
        codes, rows = core.number_values(texts)
        return Dictionary(codes, len(rows), lambda used: texts[rows[used]].tolist())

    @staticmethod
    def nulls(cells: Array) -> Array:
        return np.array([cell is None for cell in cells])


Library: TypeAlias = type[Pandas] | type[Polars] | type[Arrow]


def storage_of_types(types: set[type]) -> Storage:
    """Judge a column of objects by the types of all its cells."""
    types = types - {type(None)}

    def are(wanted: Any) -> list[bool]:
        return [issubclass(kind, wanted) for kind in types]

    if any(are(str | uuid.UUID)):
        return "text"
    if any(durations := are(datetime.timedelta | np.timedelta64)):  # NumPy's is an integer too.
        return "duration" if all(durations) else "other"
    if all(are(numbers.Real | decimal.Decimal | np.bool_)):
        return "number"
    return "date" if all(are(datetime.date | np.datetime64)) else "other"


def _dictionary_of_texts(cells: Any) -> Dictionary:
    codes, texts = core.number_arrow_texts(cells)
    return Dictionary(codes, len(texts), lambda _: texts, are_distinct=True)


def _listed(values: Any) -> Sequence[Any] | Array:
    """Return Python's values, but for those that are spelled better from NumPy's."""
    is_arrow = hasattr(values, "to_pylist")
    if type(values) is np.ndarray and values.dtype == object:
        return list(values)
    stored = str(values.type if is_arrow else values.dtype).lower()
    if stored in ("float", "float32"):  # As a double, 0.1 would gain digits.
        return list(np.asarray(values, np.float32))
    if stored in ("int32", "int64") and (integers := np.asarray(values)).dtype.kind == "i":
        return integers  # With a null they would have become floats.
    method = "to_pylist" if is_arrow else "to_list" if hasattr(values, "to_list") else "tolist"
    listed: list[Any] = getattr(values, method)()
    return listed


def _rows_of(codes: Array, size: int) -> Array:
    """Return a row that has each code."""
    rows = np.empty(size + 1, np.min_scalar_type(len(codes)))
    rows[codes] = np.arange(len(codes), dtype=rows.dtype)
    return rows


def _same_memory(one: Any, other: Any) -> bool:
    def place(array: Any) -> list[Any]:
        return [array.offset, len(array), *(part and part.address for part in array.buffers())]

    return place(one) == place(other)
