"""Some rows of a table, with what is needed to read their cells and to name a bad one."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fastfit._typing import ArrayLike
from fastfit._validation.frames import is_arrow
from fastfit.io._columns.cells import CellError, named
from fastfit.io._columns.notation import Notation
from fastfit.io._polars import pl


class Batch(NamedTuple):
    columns: dict[str, pl.Series]
    numbers: pl.Series  # Of the rows, in their file.
    notation: Notation
    source: str  # Names the file or frame.
    place: Callable[[int], str]  # Names a row, by its number.

    @property
    def rows(self) -> int:
        return len(self.numbers)

    def where(self, kept: pl.Series) -> "Batch":
        columns = {name: cells.filter(kept) for name, cells in self.columns.items()}
        return self._replace(columns=columns, numbers=self.numbers.filter(kept))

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
        from fastfit.io._columns.arrow_types import pa

        column = pa.chunked_array([column])
    cells = named(_to_polars(nw.from_native(column, series_only=True), name), name)
    numbers = pl.int_range(len(cells), eager=True)
    return Batch({name: cells}, numbers, Notation(), "X", "X, row {}".format)


def _to_polars(cells: Any, name: str) -> Any:
    if cells.implementation.is_polars():
        return cells.to_native()
    from fastfit.io._columns.arrow_types import pa, to_polars, wide_decimals_as_floats

    try:
        array = cells.to_native() if cells.implementation.is_pyarrow() else cells.to_arrow()
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        # pandas allows a mix of types, which is read as text is.
        pairs = zip(cells.to_list(), cells.is_null().to_list(), strict=True)
        texts = [None if missing else str(cell) for cell, missing in pairs]
        return pl.Series(texts, dtype=pl.String)
    return wide_decimals_as_floats(to_polars(array, pa.field(name, array.type)), array.type)
