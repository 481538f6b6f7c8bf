"""Arrow's types that Polars lacks. Their values go through Polars in another type, unchanged."""

import functools
from collections.abc import Callable
from typing import Any

from fastfit._common.optional import needs_extra
from fastfit._table.columns.text import uuid_text
from fastfit._table.polars import pl

with needs_extra("io"):
    import pyarrow as pa

__all__ = [
    "from_held_type",
    "pa",
    "polars_opens",
    "to_polars",
    "to_stored_type",
    "type_for_polars",
]

_USUAL_TYPES = {
    *(pa.bool_(), pa.float32(), pa.float64(), pa.date32()),
    *(pa.int8(), pa.int16(), pa.int32(), pa.int64()),
    *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
    *(pa.string(), pa.large_string(), pa.string_view()),
    *map(pa.timestamp, ("ms", "us", "ns")),
}


def type_for_polars(stored: Any) -> Any:
    """Return the type in which Polars holds values of this one. Mostly that is the same."""
    return _with_leaves(stored, _leaf_for_polars)


@functools.lru_cache
def polars_opens(stored: Any) -> bool:
    """Tell whether Polars can open a file with such a column, if only to read the others."""
    if stored in _USUAL_TYPES:  # The probe imports pyarrow.compute, which takes 35 ms.
        return True
    # Only the values of a wide decimal make Polars panic, and here they would.
    probe = _with_leaves(stored, lambda leaf: pa.null() if pa.types.is_decimal256(leaf) else leaf)
    try:
        pl.from_arrow(pa.nulls(0, probe))
    except (pl.exceptions.PolarsError, pa.ArrowException):
        return False
    return True


def to_polars(cells: Any, field: Any) -> pl.Series:
    """Convert an array. Its field has the name and, if pandas is not loaded, pandas' own type."""
    held_type = type_for_polars(field.type)
    if not polars_opens(held_type):
        raise ValueError(f"Column {field.name!r} has the unusable type {field.type}.")
    if held_type != field.type:
        cells, field = cells.cast(held_type), pa.field("", held_type)
    table = pa.table([cells], schema=pa.schema([field.with_name("cells")]))
    return pl.DataFrame(table).to_series()


def from_held_type(cells: pl.Series, stored: Any) -> pl.Series:
    """Make numbers of the wide decimals that Polars holds as text, and text of a UUID's bytes."""
    if stored == pa.uuid():
        return uuid_text(cells)
    is_text = pa.types.is_decimal256(stored) and cells.dtype == pl.String
    return cells.cast(pl.Float64) if is_text else cells


def to_stored_type(cells: pl.Series, stored: Any) -> Any:
    array = cells.to_arrow(compat_level=pl.CompatLevel.oldest())
    return array.cast(getattr(stored, "storage_type", stored)).cast(stored)


def _leaf_for_polars(leaf: Any) -> Any:
    if pa.types.is_timestamp(leaf) and leaf.tz and (leaf.tz[0] in "+-" or not polars_opens(leaf)):
        return pa.timestamp(leaf.unit, "UTC")
    if pa.types.is_decimal256(leaf):
        fits = leaf.precision <= 38
        return pa.decimal128(leaf.precision, leaf.scale) if fits else pa.large_string()
    if pa.types.is_date64(leaf):
        return pa.date32()
    return pa.large_binary() if leaf == pa.uuid() else leaf


def _with_leaves(stored: Any, replace: Callable[[Any], Any]) -> Any:
    def inner(field: Any) -> Any:
        return field.with_type(_with_leaves(field.type, replace))

    if pa.types.is_struct(stored):
        return pa.struct(map(inner, stored))
    if pa.types.is_map(stored):
        return pa.map_(inner(stored.key_field), inner(stored.item_field), stored.keys_sorted)
    if pa.types.is_list(stored) or pa.types.is_fixed_size_list(stored):
        return pa.list_(inner(stored.value_field), getattr(stored, "list_size", -1))
    if pa.types.is_large_list(stored):
        return pa.large_list(inner(stored.value_field))
    if pa.types.is_dictionary(stored):
        values = _with_leaves(stored.value_type, replace)
        return stored if values == stored.value_type else values
    return replace(stored)
