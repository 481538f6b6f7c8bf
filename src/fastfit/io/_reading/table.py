"""A file, folder or glob as one table that is read in batches."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from fastfit._validation.saved_index import saved_indexes
from fastfit.io._columns.batch import Batch
from fastfit.io._columns.cells import named
from fastfit.io._columns.names import find_columns, loose
from fastfit.io._polars import pl
from fastfit.io._reading.csv_file import CsvFile
from fastfit.io._reading.listing import Keys, Listing
from fastfit.io._reading.options import ReadOptions
from fastfit.io._reading.table_file import ROW, TableFile
from fastfit.io._scoring.kept_columns import common_type, widened

_INTEGER = r"0|-?[1-9][0-9]{0,17}"
# Takes a batch, its kept columns, and the count of empty rows skipped.
_Mapping: TypeAlias = Callable[[Batch, dict[str, pl.Series], int], pl.DataFrame]


class Table:
    def __init__(self, listing: Listing, options: ReadOptions, expected: Sequence[str]) -> None:
        """Read the headers. The `expected` names tell a header from a title above it."""
        self.source, self.paths = listing.source, list(listing.files)
        keys = _typed_keys(listing.keys_with(expected))
        self.files: list[TableFile]
        if listing.format == "npy":
            raise ValueError(f"{listing.source} is an array, and has no named columns.")
        if listing.format == "csv":
            self.files = [CsvFile(path, options, keys[path], expected) for path in self.paths]
        else:
            from fastfit.io._reading.typed_file import TypedFile  # PyArrow is slow to import.

            self.files = [TypedFile(path, options, keys[path]) for path in self.paths]
        # The columns that the first file lacks, each with the file that first has it.
        self.later_columns = _later_columns(self.files)
        self.columns = [*self.files[0].columns, *self.later_columns]
        marked = {name for file in self.files for name in file.index_names}
        self.indexes = saved_indexes(self.columns, marked)

    def resolve(self, names: Sequence[str]) -> list[str]:
        """Return the table's own spelling of each name."""
        source = self.source if self.later_columns else self.paths[0]
        find = functools.partial(
            find_columns, self.columns, source=str(source), advice=self.files[0].advice
        )
        return [self.columns[j] for name in names for j in find([name])]

    def can_read(self, names: Sequence[str]) -> bool:
        """Tell whether every file has these columns, in types that can be read."""
        with contextlib.suppress(ValueError):
            for file in self.files:
                file.scan(_positions(file, names))
            return True
        return False

    def check_headers(self) -> None:
        """Refuse a first row of data, where no expected name shows that it is no header."""
        for file in self.files:
            if problem := file.header_problem():
                raise ValueError(problem)

    def row_count(self) -> int | None:
        counts = [file.row_count() for file in self.files]
        return None if None in counts else sum(filter(None, counts))

    def foreign_types(self, names: Sequence[str]) -> dict[str, Any]:
        """Return the Arrow types that Polars lacks, of the columns where all files agree."""
        stored = [map(file.foreign_type, _positions(file, names)) for file in self.files]
        return {
            name: types[0]
            for name, *types in zip(names, *stored, strict=True)
            if types[0] is not None and all(other == types[0] for other in types)
        }

    def batches(
        self, names: Sequence[str], text: Sequence[str], files: Sequence[TableFile] | None = None
    ) -> Iterator[Batch]:
        """Read these columns, of which `text` are not to show how numbers are written."""
        for file in files or self.files:
            plan = _Plan(file, names, text, ())
            for frame in _frames(file, plan.positions):
                if (batch := plan.split(frame).batch).rows:
                    yield batch

    def mapped(
        self, names: Sequence[str], text: Sequence[str], kept: Sequence[str], function: _Mapping
    ) -> pl.LazyFrame:
        """Return `function` of all batches, in order.

        It is called from several threads, and first on no rows, for its schema.
        """
        plans = [_Plan(file, names, text, kept) for file in self.files]
        scans = [plan.file.scan(plan.positions) for plan in plans]
        empty = {
            plan.file.path: plan.split(pl.DataFrame(schema=scan.collect_schema()))
            for plan, scan in zip(plans, scans, strict=True)
        }
        types = {
            name: common_type(name, {path: rows.kept[name].dtype for path, rows in empty.items()})
            for name in kept
        }

        def apply(rows: _Rows) -> pl.DataFrame:
            same = {name: widened(rows.kept[name], types[name], name, rows.batch) for name in kept}
            return function(rows.batch, same, rows.skipped)

        def part(plan: _Plan, scan: pl.LazyFrame) -> pl.LazyFrame:
            schema = apply(empty[plan.file.path]).schema
            return scan.map_batches(
                lambda frame: apply(plan.split(frame)), schema=schema, streamable=True
            )

        return pl.concat(map(part, plans, scans))

    def recover(self, names: Sequence[str]) -> bool:
        """After `mapped` failed, return whether to try again, or raise for a file at fault."""
        before = [file.corrections for file in self.files]
        for file in self.files:
            for _ in _frames(file, _positions(file, names)):
                pass
        return [file.corrections for file in self.files] != before


class _Rows(NamedTuple):
    batch: Batch
    kept: dict[str, pl.Series]
    skipped: int  # Rows that were empty.


class _Plan:
    """Where one file has the wanted columns, and how it writes them."""

    def __init__(
        self, file: TableFile, names: Sequence[str], text: Sequence[str], kept: Sequence[str]
    ) -> None:
        self.file = file
        self._used = dict(zip(names, _positions(file, names), strict=True))
        self._kept = dict(zip(kept, _positions(file, kept), strict=True))
        self.positions = [*self._used.values(), *self._kept.values()]
        self._notation = file.notation([j for name, j in self._used.items() if name not in text])

    def split(self, read: pl.DataFrame) -> _Rows:
        file = self.file
        frame = file.filled_rows(read)
        columns = {name: named(file.cells(frame, j), name) for name, j in self._used.items()}
        batch = Batch(columns, frame.get_column(ROW), self._notation, str(file.path), file.place)
        kept = {name: file.kept_cells(frame, j) for name, j in self._kept.items()}
        return _Rows(batch, kept, len(read) - len(frame))


def _frames(file: TableFile, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
    try:
        yield from file.frames(positions)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise file.explain(error) from None


def _positions(file: TableFile, names: Sequence[str]) -> list[int]:
    return find_columns(file.columns, names, str(file.path), file.advice)


def _later_columns(files: Sequence[TableFile]) -> dict[str, Path]:
    known = set(files[0].columns)
    later: dict[str, Path] = {}
    for file in files[1:]:
        respelled = set(map(loose, known.difference(file.columns)))
        new = [name for name in file.columns if name not in known and loose(name) not in respelled]
        later |= dict.fromkeys(new, file.path)
        known.update(new)
    return later


def _typed_keys(texts: dict[Path, Keys]) -> dict[Path, dict[str, pl.Series]]:
    """Make integers of the keys that are such in every folder. Polars would turn 007 into 7."""
    words = {
        key
        for keys in texts.values()
        for key, value in keys.items()
        if not re.fullmatch(_INTEGER, "0" if value is None else value)
    }
    return {
        path: {
            key: pl.Series([value], dtype=pl.String).cast(pl.String if key in words else pl.Int64)
            for key, value in keys.items()
        }
        for path, keys in texts.items()
    }
