"""Some rows of a table, with what is needed to read their cells and to name a bad one."""

import contextlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from fastfit._typing import ArrayLike
from fastfit._validation.features import as_frame, list_some
from fastfit.io._cells import CellError, Notation, named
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
        name: named(frame.get_column(labels[j]).to_polars(), name)
        for name, j in zip(names, positions, strict=True)
    }
    return Batch(columns, pl.int_range(len(frame), eager=True), Notation(), "X, row {}".format)


def loose(name: str) -> str:
    """Return a name without the differences of case, space and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_columns(
    present: Sequence[str], names: Sequence[str], source: str, advice: str = ""
) -> list[int]:
    """Find each name exactly or, failing that, loosely."""
    exactly: dict[str, list[int]] = {}
    loosely: dict[str, list[int]] = {}
    for j, name in enumerate(present):
        exactly.setdefault(name, []).append(j)
        loosely.setdefault(loose(name), []).append(j)
    found = {name: exactly.get(name) or loosely.get(loose(name), []) for name in names}
    if lacking := [name for name, at in found.items() if not at]:
        raise ValueError(
            f"{source} has no column {list_some(lacking, 5)}. It has "
            f"{list_some(present):.400}.{advice}"
        )
    for name, at in found.items():
        # Where both x and X are wanted, neither may stand in for the other.
        stolen = present[at[0]] != name and present[at[0]] in found
        if len(at) > 1 or stolen:
            raise ValueError(
                f"{source} has no single column for {name!r}, but "
                f"{list_some([present[j] for j in at])}."
            )
    return [found[name][0] for name in names]
