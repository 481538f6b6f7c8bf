"""A Polars column as text, and the error for a bad cell of one."""

from collections.abc import Iterable

import numpy as np

from fastfit._table.columns.pandas_types import without_extension
from fastfit._table.polars import pl
from fastfit._table.spelling import spell_all


class CellError(ValueError):
    """A column, a mask of its bad rows, the first one's problem, and what all of them have."""

    def among(self, positions: pl.Series, rows: int) -> "CellError":
        """Return the error of a whole column, of which this one saw the cells at `positions`."""
        column, own, *problems = self.args
        bad = np.zeros(rows, bool)
        bad[positions.to_numpy()] = own
        return CellError(column, bad, *problems)


def named(cells: pl.Series, name: str) -> pl.Series:
    """Attach a column's name, behind a mark that keeps Polars from taking it for a pattern."""
    return cells.alias(":" + name)


def refuse_any(bad: pl.Series, cells: pl.Series, problem: str) -> None:
    """Raise for the first bad cell, whose value stands for ``{}`` in `problem`."""
    if bad.any():
        row = bad.arg_true()[0]
        first = problem.replace("{}", f"{cells[row]!r:.60}", 1)
        raise CellError(cells.name[1:], bad.fill_null(False).to_numpy(), first, problem)


def is_text(dtype: pl.DataType) -> bool:
    return dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)


def uuid_text(cells: pl.Series) -> pl.Series:
    return cells.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")


def untidied_text(cells: pl.Series) -> pl.Series:
    is_spelled = is_text(cells.dtype) or cells.dtype.is_integer()
    return cells.cast(pl.String) if is_spelled else to_text(cells, ())


def to_text(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Trim the cells, and make the missing ones null."""
    cells = without_extension(cells)
    if cells.dtype == pl.Duration:
        distinct = cells.drop_nulls().unique()
        texts = pl.Series(spell_all(distinct.to_list()), dtype=pl.String)
        cells = cells.to_physical().replace_strict(distinct.to_physical(), texts, default=None)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise ValueError(f"Column {cells.name[1:]!r} has the unusable type {cells.dtype}.")
    text = cells.cast(pl.String).str.strip_chars().str.normalize("NFC")
    text = text.str.replace_all("\u00a0", " ", literal=True)
    if cells.dtype.is_float():  # Integers become floats in a column with missing values.
        text, missing = text.str.strip_suffix(".0"), [*missing, "NaN"]
    return text.set(text.is_in(["", *missing]).fill_null(False), None)
