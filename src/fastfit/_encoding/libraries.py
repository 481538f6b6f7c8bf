"""What the encoder asks of a column of pandas, Polars or Arrow, each by its own means alone."""

import decimal
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Array

Storage: TypeAlias = Literal["number", "text", "category", "date", "other"]

_FEW_ROWS = 256  # Listing their values is quicker than the millisecond that Polars' steps take.


class Dictionary(NamedTuple):
    """A column as codes. Some may be unused, and two may stand for one value."""

    codes: Array  # Of a signed integer type, with -1 for a null.
    size: int
    values: Callable[[Array], Sequence[Any]]  # Of the given codes, all of which are in use.
    are_distinct: bool = False  # Whether they are known to be, as levels, with none missing.


class Pandas:
    @staticmethod
    def has_levels(frame: Any) -> bool:
        # Fetching each column of a broad frame of numbers would cost more than a small fit.
        others = (j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf")
        return any(Pandas.storage(frame.iloc[:, j]) in ("text", "category") for j in others)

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
        if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
            return "date"
        if dtype != np.dtype(object) and not isinstance(dtype, pd.SparseDtype):
            return "other"
        objects = np.asarray(cells)
        if len(objects) and isinstance(objects[0], str):
            return "text"
        types = set(map(type, objects)) - {type(None), type(pd.NA), type(pd.NaT)}
        if any(issubclass(kind, str) for kind in types):
            return "text"
        if all(issubclass(kind, numbers.Real | decimal.Decimal | np.bool_) for kind in types):
            return "number"
        return "date" if pd.api.types.infer_dtype(objects).startswith("date") else "other"

    @staticmethod
    def dictionary(cells: Any) -> Dictionary:
        import pandas as pd

        are_distinct = False
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes, values = cells.array.codes, cells.dtype.categories
            are_distinct = values.dtype.kind in "iu" or isinstance(values.dtype, pd.StringDtype)
        elif isinstance(cells.array, pd.arrays.ArrowExtensionArray):
            return Arrow.dictionary(cells.array.__arrow_array__())
        elif cells.dtype == object or isinstance(cells.dtype, pd.StringDtype):
            objects = np.asarray(cells.array, object)
            codes, rows = core.number_values(objects)
            values = objects[rows]
            values[pd.isna(values)] = None
        else:
            codes, values = cells.array.factorize()
        return Dictionary(codes, len(values), lambda used: _listed(values.take(used)), are_distinct)

    @staticmethod
    def nulls(cells: Any) -> Array:
        return np.asarray(cells.isna())


class Polars:
    @staticmethod
    def has_levels(frame: Any) -> bool:
        return any(type(t).__name__ in ("String", "Categorical", "Enum") for t in frame.dtypes)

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
        return "text" if dtype == pl.String else "other"

    @staticmethod
    def dictionary(cells: Any) -> Dictionary:
        import polars as pl

        if cells.dtype.is_nested():
            raise TypeError(f"it has the type {cells.dtype}")
        if len(cells) <= _FEW_ROWS:
            return Dictionary(np.arange(len(cells)), len(cells), lambda _: _listed(cells))
        if cells.dtype.base_type() not in (pl.Categorical, pl.Enum):
            return _dictionary_of_texts(cells.cast(pl.String))
        codes = cells.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        size = int(codes.max(initial=-1)) + 1
        return Dictionary(codes, size, lambda used: _listed(cells[_rows_of(codes, size)[used]]))

    @staticmethod
    def nulls(cells: Any) -> Array:
        return np.asarray(cells.is_null())


class Arrow:
    @staticmethod
    def has_levels(frame: Any) -> bool:
        import pyarrow as pa

        others = (stored for stored in frame.schema.types if not pa.types.is_primitive(stored))
        return any(Arrow.storage_of_type(stored) in ("text", "category") for stored in others)

    @staticmethod
    def storage(cells: Any) -> Storage:
        return Arrow.storage_of_type(cells.type)

    @staticmethod
    def storage_of_type(stored: Any) -> Storage:
        import pyarrow as pa

        types = pa.types
        if types.is_dictionary(stored) or types.is_run_end_encoded(stored):
            values = Arrow.storage_of_type(stored.value_type)
            return "category" if values == "text" and types.is_dictionary(stored) else values
        if stored in (pa.string(), pa.large_string(), pa.string_view()):
            return "text"
        if types.is_timestamp(stored) or types.is_date(stored):
            return "date"
        tests = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean
        return "number" if types.is_null(stored) or any(test(stored) for test in tests) else "other"

    @staticmethod
    def dictionary(cells: Any) -> Dictionary:
        import pyarrow as pa
        import pyarrow.compute as pc

        if pa.types.is_run_end_encoded(cells.type):
            cells = pc.run_end_decode(cells)
        if cells.type in (pa.string(), pa.large_string(), pa.string_view()):
            return _dictionary_of_texts(
                pa.chunked_array(getattr(cells, "chunks", [cells]), cells.type)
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


Library: TypeAlias = type[Pandas] | type[Polars] | type[Arrow]


def _dictionary_of_texts(cells: Any) -> Dictionary:
    codes, texts = core.number_arrow_texts(cells)
    return Dictionary(codes, len(texts), lambda _: texts, are_distinct=True)


def _listed(values: Any) -> Sequence[Any]:
    """Return Python's values, but for short floats: as a double, 0.1 would gain digits."""
    is_arrow = hasattr(values, "to_pylist")
    if str(values.type if is_arrow else values.dtype).lower() in ("float", "float32"):
        return list(np.asarray(values, np.float32))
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
