"""Some rows of a table, with what is needed to read their cells and to name a bad one."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from fastfit._typing import ArrayLike
from fastfit._validation.features import as_frame
from fastfit.io._cells import CellError, Notation, named
from fastfit.io._names import find_columns
from fastfit.io._polars import pl

# Counts by what happened and in which column.
Tally: TypeAlias = Counter[tuple[str, str]]


class Batch(NamedTuple):
    columns: dict[str, pl.Series]
    numbers: pl.Series  # Of the rows, in their file.
    notation: Notation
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


def batch_of(X: ArrayLike, names: Sequence[str] | None = None) -> Batch:
    """View some or all columns of a pandas, Polars or Arrow frame."""
    if (frame := as_frame(X)) is None:
        raise TypeError(f"X must be a data frame; got {type(X).__name__}.")
    labels = frame.columns
    present = [str(label) for label in labels]
    names = present if names is None else names
    positions = find_columns(present, names, "X")
    columns = {
        name: named(_to_polars(frame.get_column(labels[j])), name)
        for name, j in zip(names, positions, strict=True)
    }
    return Batch(columns, pl.int_range(len(frame), eager=True), Notation(), "X, row {}".format)


def counts_of(tally: Tally, what: str) -> dict[str, int]:
    return {name: count for (kind, name), count in sorted(tally.items()) if kind == what and count}


def _to_polars(cells: Any) -> Any:
    try:
        return cells.to_polars()
    except (ValueError, TypeError):  # pandas allows a mix of types, which is read as text is.
        pairs = zip(cells.to_list(), cells.is_null().to_list(), strict=True)
        return pl.Series(
            [None if missing else str(cell) for cell, missing in pairs], dtype=pl.String
        )
