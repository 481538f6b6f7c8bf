"""Steps on a Dask frame whose results stay paired with its rows."""

from typing import Any

from dask.dataframe.api import are_co_aligned, new_collection

from fastfit._dask_graph import internals

ROW_BY_ROW = "fastfit_by_row"  # Names the tasks of `map_rows`.


def map_rows(frame: Any, *arguments: Any, meta: Any) -> Any:
    """Return ``frame.map_partitions(...)``, for a function that keeps the rows and their index."""
    mapped = frame.map_partitions(*arguments, meta=meta, token=ROW_BY_ROW)
    return new_collection(internals.MapAllColumns(*mapped.expr.operands))


def reading_only(frame: Any, columns: list[Any]) -> Any:
    """Return a frame whose other columns are not read or computed, and so cannot fail."""
    in_memory = isinstance(frame.expr, internals.IN_MEMORY_STEPS)
    return frame[columns] if not in_memory and set(columns) < set(frame.columns) else frame


def can_assign(frame: Any, column: Any) -> bool:
    """Tell whether it is a series whose values `assign` is sure to put in their own rows."""
    is_series = hasattr(column, "expr") and column.ndim == 1
    # Dask may run a shuffle once for the frame and again for the series, with the rows reordered.
    ordered = (*internals.REPEATABLE_STEPS, *internals.READING_STEPS)
    return (
        is_series
        and are_co_aligned(frame.expr, column.expr)
        and all(isinstance(step, ordered) for step in frame.expr.walk())
    )
