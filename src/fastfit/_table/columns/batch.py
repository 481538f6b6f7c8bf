"""Some rows of a table, with what is needed to read their cells and to name a bad one."""

import contextlib
import datetime
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.survey import Examples, Finder, Survey
from fastfit._table.columns.text import CellError, named, refuse_any, to_text, untidied_text
from fastfit._table.libraries import Dictionary, Polars, Storage
from fastfit._table.polars import pl
from fastfit._table.spelling import spell
from fastfit._validation.frames import is_arrow


class RowsError(ValueError):
    """Some rows of a batch cannot be read. Finding a line is slow, so the message is lazy."""

    column: str | None
    rows: pl.Series
    cause: str
    place: Callable[[], str]

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"{self.place()}{column}: {self.args[0]}"

    def __reduce__(self) -> tuple[Any, ...]:
        return ValueError, (str(self),)


class Batch(NamedTuple):
    columns: dict[str, pl.Series]
    numbers: pl.Series  # Of the rows, in their file.
    notation: Notation
    source: str  # Names the file or frame.
    place: Callable[[int], str]  # Names a row, by its number.
    survey: Survey | None = None  # Of its table, unless the batch is all of that.

    @property
    def rows(self) -> int:
        return len(self.numbers)

    def storage(self, name: str) -> Storage:
        return Polars.storage(self.columns[name])

    def dictionary(self, name: str, rows: Array | None = None) -> Dictionary:
        cells = self.columns[name]
        return Polars.dictionary(untidied_text(cells if rows is None else cells.gather(rows)))

    def text(self, name: str) -> pl.Series:
        return to_text(self.columns[name], self.notation.missing_levels)

    def in_polars(self, name: str) -> "Batch":
        return self

    def cell_error(self, name: str | None, rows: Array, problem: str, cause: str = "") -> RowsError:
        """`problem` is that of the first of the rows. A `cause` has ``{}`` for each one's cell."""
        error = RowsError(problem)
        error.column, error.rows = name, pl.Series(rows)
        error.cause = (cause or problem).replace("{}", "the cell", 1).partition(". ")[0].rstrip(".")
        error.place = functools.cache(
            functools.partial(self.place, self.numbers[int(rows.argmax())])
        )
        return error

    def where(self, kept: pl.Series) -> "Batch":
        columns = {name: cells.filter(kept) for name, cells in self.columns.items()}
        return self._replace(columns=columns, numbers=self.numbers.filter(kept))

    def examples(self, name: str, find: Finder) -> Examples:
        """Search a column in all the table's rows, so that no answer depends on the batch."""
        if self.survey is None:
            return find(self.columns[name], self.notation)
        return self.survey.examples(name, find, self.notation)

    def refuse_any(self, bad: pl.Series, cells: pl.Series, problem: str) -> None:
        """Raise for the first bad cell, whose value stands for ``{}`` in `problem`."""
        try:
            refuse_any(bad, cells, problem)
        except CellError as error:
            raise self.cell_error(*error.args) from None


def batch_of(column: ArrayLike, name: str) -> Batch:
    """View a column of a pandas, Polars or Arrow frame, or an array of objects."""
    cells = named(_to_polars(column, name), name)
    numbers = pl.int_range(len(cells), eager=True)
    return Batch({name: cells}, numbers, Notation(), "X", "X, row {}".format)


def _to_polars(column: Any, name: str) -> pl.Series:
    if isinstance(column, pl.Series) and column.dtype != pl.Object:
        return column
    if isinstance(column, np.ndarray) and _are_plain_dates(column):
        return pl.Series(column.tolist())  # Parsing them from text would take milliseconds.
    if isinstance(column, pl.Series | np.ndarray):
        return _texts_of_objects(column)
    from fastfit._table.columns.arrow_types import from_held_type, pa, to_polars

    array = column if is_arrow(column) else None
    if array is None and not _mixes_types(column):
        with contextlib.suppress(ValueError, TypeError, OverflowError, NotImplementedError):
            array = pa.Array.from_pandas(column)
    if array is None:
        return _texts_of_objects(np.where(column.isna(), None, column.astype(object)))
    return from_held_type(to_polars(array, pa.field(name, array.type)), array.type)


def _are_plain_dates(cells: Array) -> bool:
    """Tell whether all that are not None are dates, or all are datetimes with no time zone."""
    types = set(map(type, cells)) - {type(None)}
    if types == {datetime.datetime}:
        return all(cell is None or cell.tzinfo is None for cell in cells)
    return types == {datetime.date}


def _mixes_types(column: Any) -> bool:
    """Arrow refuses such a column of pandas, or cuts its cells down to the first one's type."""
    types = set(map(type, column.dropna())) if column.dtype == object else set()
    return len(types) > 1 or bool(types & {np.datetime64, np.timedelta64})  # Each has its own unit.


def _texts_of_objects(cells: Iterable[Any]) -> pl.Series:
    """Text holds any mix of numbers, dates and zones, and the readers know them all as text."""

    def text(cell: Any) -> str | None:
        if isinstance(cell, np.datetime64):
            return spell(cell.astype("M8[us]").item())
        return spell(float(cell) if isinstance(cell, np.floating) else cell)

    return pl.Series(list(map(text, cells)), dtype=pl.String)
