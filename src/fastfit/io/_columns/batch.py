"""Some rows of a table, with what is needed to read their cells and to name a bad one."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from fastfit._typing import ArrayLike
from fastfit._validation.features import as_frame
from fastfit.io._columns.cells import CellError, named
from fastfit.io._columns.names import find_columns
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


def frame_of(X: ArrayLike) -> Any:
    if (frame := as_frame(X)) is None:
        raise TypeError(f"X must be a data frame; got {type(X).__name__}.")
    return frame


def batch_of(X: ArrayLike, names: Sequence[str]) -> Batch:
    """View some columns of a pandas, Polars or Arrow frame."""
    frame = frame_of(_without_other_repeats(X, names))
    labels = frame.columns
    present = [str(label) for label in labels]
    positions = find_columns(present, names, "X")
    columns = {
        name: named(_to_polars(frame.get_column(labels[j]), name), name)
        for name, j in zip(names, positions, strict=True)
    }
    numbers = pl.int_range(len(frame), eager=True)
    return Batch(columns, numbers, Notation(), "X", "X, row {}".format)


def _without_other_repeats(X: Any, names: Sequence[str]) -> Any:
    """Where a pandas or Arrow frame repeats a label, which narwhals refuses, take only `names`."""
    is_arrow = hasattr(type(X), "column_names")
    is_pandas = hasattr(type(X), "iloc") and hasattr(type(X), "columns")
    if not (is_arrow or is_pandas):
        return X
    present = list(map(str, X.column_names if is_arrow else X.columns))
    if len(set(present)) == len(present):
        return X
    positions = find_columns(present, names, "X")
    return X.select(positions) if is_arrow else X.iloc[:, positions]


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
