"""The columns and tables of pandas, Polars and Arrow, as arrays that show every missing cell."""

from typing import Any

import numpy as np

from fastfit._typing import Array, ArrayLike


def as_numpy(values: ArrayLike) -> Array:
    """Convert as `np.asarray` does, but for the types that it misreads or refuses."""
    library = type(values).__module__.partition(".")[0]
    convert = _BY_LIBRARY.get(library, np.asarray)
    return convert(values)


def _from_arrow(values: Any) -> Array:
    import pyarrow as pa  # type: ignore[import-untyped]

    if isinstance(values, pa.Table | pa.RecordBatch) and values.num_columns:
        return _stacked(values.columns)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return np.asarray(values)
    # Arrow converts an encoded column without its nulls, so a missing cell takes another's value.
    if pa.types.is_run_end_encoded(values.type):
        import pyarrow.compute as pc  # type: ignore[import-untyped]

        return _from_arrow(pc.run_end_decode(values))
    if pa.types.is_dictionary(values.type):
        chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
        return np.concatenate([_from_dictionary(chunk) for chunk in chunks] or [np.empty(0)])
    return np.asarray(values)


def _from_dictionary(chunk: Any) -> Array:
    if chunk.indices.null_count or chunk.dictionary.null_count:
        cells = chunk.to_pylist()
        return np.array(cells, object if None in cells else None)
    return _from_arrow(chunk.dictionary).take(np.asarray(chunk.indices))


def _from_pandas(values: Any) -> Array:
    if getattr(values, "ndim", 1) == 2:
        if any(map(_is_arrow, values.dtypes)):
            return _stacked([column for _, column in values.items()])
    elif _is_arrow(getattr(values, "dtype", None)):
        return _from_arrow(getattr(values, "array", values).__arrow_array__())
    return np.asarray(values)


def _is_arrow(dtype: Any) -> bool:
    return type(dtype).__name__ == "ArrowDtype"


def _from_polars(values: Any) -> Array:
    import polars as pl

    too_wide = ("Int128", "UInt128")
    if isinstance(values, pl.DataFrame) and any(str(dtype) in too_wide for dtype in values.dtypes):
        return _stacked(values.get_columns())
    if isinstance(values, pl.Series) and str(values.dtype) in too_wide:
        narrow = values.cast(pl.Int64, strict=False)
        if narrow.null_count() > values.null_count():
            return np.array(values.to_list(), object)  # Floats would merge large labels.
        values = narrow
    return np.asarray(values)


def _stacked(columns: list[Any]) -> Array:
    return np.column_stack([as_numpy(column) for column in columns])


_BY_LIBRARY = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
