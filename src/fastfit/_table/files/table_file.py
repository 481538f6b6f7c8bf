"""One file of a table. Columns go by position, as Polars takes some names for patterns."""

import abc
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fastfit._common.types import Array
from fastfit._table.column_names import find_columns
from fastfit._table.columns.notation import Notation
from fastfit._table.files.options import ReadOptions
from fastfit._table.polars import pl

ROW = "row"  # The column of a scan that numbers its rows.


class TableFile(abc.ABC):
    names: list[str]  # Of the columns that the file itself holds.
    index_names: Sequence[str] = ()  # Those that its writer marked as an index.
    scan_corrections = 0  # How often `frames` has found that `scan` had to change.

    def __init__(self, path: Path, options: ReadOptions, keys: dict[str, pl.Series]) -> None:
        """Each of `keys` has the one value that the file's folder gives to all its rows."""
        self.path, self.options, self._keys = path, options, keys

    @property
    def columns(self) -> list[str]:
        return self.names + [key for key in self._keys if key not in self.names]

    @property
    def advice(self) -> str:
        """The end of the message about a column that is not found."""
        return ""

    def positions(self, names: Sequence[str]) -> list[int]:
        return find_columns(self.columns, names, str(self.path), self.advice)

    @functools.cached_property
    def text_positions(self) -> list[int]:
        """Those of the file's own columns that are stored as text."""
        return list(range(len(self.names)))

    def row_count(self) -> int | None:
        """Return None if that would take a pass."""
        return None

    @abc.abstractmethod
    def scan(self, positions: Sequence[int]) -> pl.LazyFrame:
        """Return `ROW` and at least these of the file's own columns, named by their positions."""

    def typed_scan(
        self, positions: Sequence[int], types: dict[int, pl.DataType], notation: Notation
    ) -> pl.LazyFrame:
        """Return `scan`, with those of the types that make it quicker. It may fail on a cell."""
        return self.scan(positions)

    @abc.abstractmethod
    def frames(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Give the rows of `scan`, a batch at a time."""

    def frames_with_floats(
        self, positions: Sequence[int], numbers: Sequence[int], notation: Notation
    ) -> Iterator[pl.DataFrame]:
        """Do as `frames`, but give any of `numbers` as floats where that loses nothing."""
        return self.frames(positions)

    def kept_cells(self, frame: pl.DataFrame, position: int) -> pl.Series:
        """Return any of `columns` for a batch of the scan, with nothing lost."""
        if position < len(self.names):
            return frame.get_column(str(position))
        return self._keys[self.columns[position]].new_from_index(0, len(frame))

    def cells(self, frame: pl.DataFrame, position: int) -> pl.Series:
        """Return the same column, to compute with."""
        return self.kept_cells(frame, position)

    def arrow_only_type(self, position: int) -> Any:
        """Return the column's Arrow type, if Polars has none like it."""
        return None

    def check_header(self) -> None:  # noqa: B027
        """Refuse names that look like a row of data."""

    def notation(self, positions: Sequence[int]) -> Notation:
        """Return how text in these columns writes numbers and dates."""
        return Notation(self.options.decimal, False, self.options.date_format, self.options.missing)

    def nonempty_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Drop what only looks like a row from a batch of the scan."""
        return frame

    def place(self, row: int) -> str:
        return f"{self.path}, row {row + 1}"

    def line_finder(self) -> Callable[[Array], Array]:
        """Return what gives the lines of rows. All rows must come in order."""
        return lambda rows: rows + 1

    def misshapen_rows(self, frame: pl.DataFrame) -> Array | None:
        """Mark those of `nonempty_rows` that have too many fields or too few, if any has."""
        return None

    def explain(self, error: Exception) -> ValueError:
        """Turn a failure to read into an error that names the file."""
        return unreadable(self.path, error)


def unreadable(path: Path, error: Exception) -> ValueError:
    reason = str(error).partition("\n")[0]
    return ValueError(f"Cannot read {path}: {reason:.200}")
