"""Offsets that are read from a column of a file."""

from fastfit._common.types import Floats
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.numbers import number_advice
from fastfit._table.columns.styles import read_numbers
from fastfit._table.files.table import Table
from fastfit._table.polars import pl
from fastfit.terms.offset_column import OffsetColumn


def check_has_column(table: Table, column: OffsetColumn | None) -> None:
    if column is None:
        return
    try:
        for file in table.files:
            file.positions([column.name])
    except ValueError as error:
        raise ValueError(f"{column.purpose}. {error}") from None


def read_offsets(batch: Batch, column: OffsetColumn | None) -> Floats | None:
    return None if column is None else column.offsets(read_column(batch, column))


def read_column(batch: Batch, column: OffsetColumn) -> Floats:
    """Nothing is filled in, since a guess would change the row's prediction in proportion."""
    try:
        values = read_numbers(batch, column.name).cast(pl.Float64)
    except ValueError as error:
        advice = f"Every row needs its {column.kind}."
        raise ValueError(str(error).replace(number_advice(), advice)) from None
    batch.refuse_any(values.is_null(), values, f"the {column.kind} is missing.")
    if column.kind == "exposure":
        batch.refuse_any(values < 0, values, "the exposure {} is negative.")
    return values.to_numpy()
