"""One type for a kept column that the files of a table store in several."""

from pathlib import Path

from fastfit.io._columns.batch import Batch
from fastfit.io._polars import pl


def common_type(name: str, types: dict[Path, pl.DataType]) -> pl.DataType:
    """Return the widest type. Numbers stay numbers, text stays text, and so on."""
    examples = {dtype: path for path, dtype in reversed(types.items()) if dtype != pl.Null}
    if len(examples) <= 1:
        return next(iter(examples), pl.Null())
    if all(dtype in (pl.String, pl.Categorical, pl.Enum) for dtype in examples):
        return pl.String()
    if len({"number" if dtype.is_numeric() else dtype.base_type() for dtype in examples}) == 1:
        empty = [pl.DataFrame(schema={"": _in_microseconds(dtype)}) for dtype in examples]
        try:
            return pl.concat(empty, how="vertical_relaxed").dtypes[0]
        except pl.exceptions.PolarsError:
            pass
    found = " and ".join(f"{dtype} in {path}" for dtype, path in reversed(examples.items()))
    raise ValueError(f"The kept column {name!r} has types that do not go together: {found:.400}.")


def widened(cells: pl.Series, dtype: pl.DataType, name: str, batch: Batch) -> pl.Series:
    """Cast a batch's kept column, unless that would change a value."""
    if cells.dtype == dtype:
        return cells
    wide = cells.cast(dtype, strict=False)
    if (
        cells.dtype != pl.Null
        and (changed := wide.cast(cells.dtype, strict=False).ne_missing(cells)).any()
    ):
        raise ValueError(
            f"{batch.place(batch.numbers[changed.arg_true()[0]])}, column {name!r}: the value "
            f"would change in {dtype}, the type that this kept column needs for the other files."
        )
    return wide


def _in_microseconds(dtype: pl.DataType) -> pl.DataType:
    """Of two units Polars takes the coarser, and nanoseconds reach only to 2262."""
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    return pl.Duration("us") if dtype == pl.Duration else dtype
