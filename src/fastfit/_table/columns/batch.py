"""Some rows of a table, with what is needed to read their cells and to name a bad one."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import ArrayLike
from fastfit._table.columns.cells import CellError, named
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.survey import Examples, Finder, Survey
from fastfit._table.polars import pl
from fastfit._table.spelling import spell
from fastfit._validation.frames import is_arrow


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

    def where(self, kept: pl.Series) -> "Batch":
        columns = {name: cells.filter(kept) for name, cells in self.columns.items()}
        return self._replace(columns=columns, numbers=self.numbers.filter(kept))

    def examples(self, name: str, find: Finder) -> Examples:
        """Search a column in all the table's rows, so that no answer depends on the batch."""
        if self.survey is None:
            return find(self.columns[name], self.notation)
        return self.survey.examples(name, find, self.notation)

    @contextlib.contextmanager
    def naming_cells(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            place = self.place(self.numbers[error.row])
            raise ValueError(f"{place}, column {error.column!r}: {error.problem}") from None


def batch_of(column: ArrayLike, name: str) -> Batch:
    """View a column of a pandas, Polars or Arrow frame."""
    import narwhals.stable.v2 as nw

    is_chunk = is_arrow(column) and not hasattr(column, "chunks")
    if is_chunk:  # Of a record batch. narwhals takes only a table's columns.
        from fastfit._table.columns.arrow_types import pa

        column = pa.chunked_array([column])
    cells = named(_to_polars(nw.from_native(column, series_only=True), name), name)
    numbers = pl.int_range(len(cells), eager=True)
    return Batch({name: cells}, numbers, Notation(), "X", "X, row {}".format)


def texts_of_objects(cells: Iterable[Any]) -> pl.Series:
    """Text holds any mix of numbers, dates and zones, and the readers know them all as text."""

    def text(cell: Any) -> str | None:
        if isinstance(cell, np.datetime64):
            return spell(cell.astype("M8[us]").item())
        return spell(float(cell) if isinstance(cell, np.floating) else cell)

    return pl.Series(list(map(text, cells)), dtype=pl.String)


def _to_polars(cells: Any, name: str) -> Any:
    native = cells.to_native()
    if cells.implementation.is_polars():
        return texts_of_objects(native) if native.dtype == pl.Object else native
    from fastfit._table.columns.arrow_types import from_held_type, pa, to_polars

    array = native if cells.implementation.is_pyarrow() else _pandas_to_arrow(cells)
    if array is None:
        return texts_of_objects(np.where(native.isna(), None, native.astype(object)))
    return from_held_type(to_polars(array, pa.field(name, array.type)), array.type)


def _pandas_to_arrow(cells: Any) -> Any:
    """Return None for a mix of types, which Arrow refuses or else cuts down to the first cell's."""
    native = cells.to_native()
    if native.dtype == object:
        types = set(map(type, native.dropna()))
        if len(types) > 1 or types & {np.datetime64, np.timedelta64}:  # Each has its own unit.
            return None
    with contextlib.suppress(ValueError, TypeError, OverflowError, NotImplementedError):
        return cells.to_arrow()
    return None
