"""The columns and tables of pandas, Polars and Arrow, as arrays that show every missing cell."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike

_TOO_WIDE = ("Int128", "UInt128")  # Polars' integers that NumPy lacks.


def as_numpy(values: ArrayLike) -> Array:
    """Convert as `np.asanyarray` does, but for the types that it misreads or refuses."""
    convert = _BY_LIBRARY.get(_library(values), np.asanyarray)
    return convert(values)


def is_lazy_dask(values: ArrayLike) -> bool:
    """Tell whether they are rows that Dask has yet to compute."""
    return _library(values) == "dask" and all(hasattr(type(values), a) for a in ("ndim", "shape"))


def is_missing(value: Any) -> bool:
    """Tell whether a label or a key is None, NaN, NaT or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def is_arrow_text(stored: Any) -> bool:
    import pyarrow as pa

    types = pa.types
    return bool(
        types.is_large_string(stored) or types.is_string(stored) or types.is_string_view(stored)
    )


def _from_texts(column: Any, dtype: type) -> Array:
    """Make a string for each distinct text, and not for each row. The column has no null."""
    codes, texts = core.number_arrow_texts(column)
    return np.array(texts, dtype).take(codes)


def _from_arrow(values: Any) -> Array:
    import pyarrow as pa

    if isinstance(values, pa.Table | pa.RecordBatch) and values.num_columns:
        return _stacked(values.columns)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return np.asarray(values)
    # Arrow converts an encoded column without its nulls, so a missing cell takes another's value.
    if pa.types.is_run_end_encoded(values.type):
        import pyarrow.compute as pc

        return _from_arrow(pc.run_end_decode(values))
    if pa.types.is_dictionary(values.type):
        chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
        return np.concatenate([_from_dictionary(chunk) for chunk in chunks] or [np.empty(0)])
    if is_arrow_text(values.type) and not values.null_count:
        is_chunked = isinstance(values, pa.ChunkedArray)
        return _from_texts(values if is_chunked else pa.chunked_array([values]), object)
    return np.asarray(values)


def _from_dictionary(chunk: Any) -> Array:
    if chunk.indices.null_count or chunk.dictionary.null_count:
        cells = chunk.to_pylist()
        return np.array(cells, object if None in cells else None)
    return _from_arrow(chunk.dictionary).take(np.asarray(chunk.indices))


def _from_pandas(values: Any) -> Array:
    if getattr(values, "ndim", 1) == 2:
        # As a whole, pandas casts a missing category to the integers of the other columns.
        if not all(isinstance(dtype, np.dtype) for dtype in values.dtypes):
            return _stacked([column for _, column in values.items()])
    elif _is_arrow(getattr(values, "dtype", None)):
        return _from_arrow(getattr(values, "array", values).__arrow_array__())
    elif type(values).__name__ == "Series" and isinstance(values.dtype, np.dtype):
        return np.asarray(values.to_numpy())  # NumPy's own probing takes five times as long.
    elif _is_text_in_arrow(getattr(values, "dtype", None)):
        texts = getattr(values, "array", values).__arrow_array__()
        if not texts.null_count:  # pandas has its own values for a null.
            return _from_texts(texts, object)
    return np.asarray(values)


def _is_arrow(dtype: Any) -> bool:
    return type(dtype).__name__ == "ArrowDtype"


def _is_text_in_arrow(dtype: Any) -> bool:
    return type(dtype).__name__ == "StringDtype" and dtype.storage.startswith("pyarrow")


def _from_polars(values: Any) -> Array:
    if type(values).__name__ == "DataFrame":
        # As a whole, Polars casts a date to the integers of the other columns.
        kinds = {type(dtype).__name__ for dtype in values.dtypes}
        is_mixed = len(kinds) > 1 or not kinds.isdisjoint(_TOO_WIDE)
        return _stacked(values.get_columns()) if is_mixed else np.asarray(values)
    kind = type(getattr(values, "dtype", None)).__name__
    if kind in ("String", "Categorical", "Enum") and len(values) and not values.has_nulls():
        return _from_texts(values.cast(str), str if kind == "String" else object)
    if kind in _TOO_WIDE:
        narrow = values.cast(int, strict=False)
        if narrow.null_count() > values.null_count():
            return np.array(values.to_list(), object)  # Floats would merge large labels.
        values = narrow
    return values.to_numpy() if kind.startswith(("Float", "Int", "UInt")) else np.asarray(values)


def _stacked(columns: list[Any]) -> Array:
    return np.column_stack([as_numpy(column) for column in columns])


def _from_narwhals(values: Any) -> Array:
    native = values.to_native()
    return as_numpy(native) if _library(native) in _BY_LIBRARY else np.asarray(values)


def _from_dask(values: Any) -> Array:
    return as_numpy(values.compute())  # Its own conversion drops a mask.


def _library(values: Any) -> str:
    return type(values).__module__.partition(".")[0]


_BY_LIBRARY = {
    "dask": _from_dask,
    "narwhals": _from_narwhals,
    "pandas": _from_pandas,
    "polars": _from_polars,
    "pyarrow": _from_arrow,
}
