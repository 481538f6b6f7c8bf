"""Reads a file's numeric columns that are not features: offsets, weights and targets."""

from fastfit._common.types import Floats
from fastfit._table.columns.batch import Batch, RowsError
from fastfit._table.columns.numbers import number_advice
from fastfit._table.columns.styles import read_numbers
from fastfit._table.polars import pl
from fastfit.terms.offset_column import OffsetColumn


def read_offsets(batch: Batch, column: OffsetColumn | None) -> Floats | None:
    return None if column is None else column.offsets(read_column(batch, column))


def read_column(batch: Batch, column: OffsetColumn) -> Floats:
    return read_required(batch, column.name, column.kind, f"Every row needs its {column.kind}.")


def read_required(batch: Batch, name: str, role: str, advice: str) -> Floats:
    """Read offsets, exposures or weights. A guess at a missing one would change the result."""
    values = read_floats(batch, name, advice)
    batch.refuse_any(values.is_null(), values, f"the {role} is missing.")
    if role != "offset":
        batch.refuse_any(values < 0, values, f"{{}} is a negative {role}.")
    return values.to_numpy()


def read_floats(batch: Batch, name: str, advice: str) -> pl.Series:
    """Read a column that is not a feature, with its own advice for a bad cell."""
    try:
        return read_numbers(batch, name).cast(pl.Float64)
    except RowsError as error:
        error.args = (error.args[0].replace(number_advice(), advice),)
        raise
