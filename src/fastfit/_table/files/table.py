"""A file, folder or glob as one table that is read in batches."""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fastfit._common.types import Array
from fastfit._table.column_names import find_columns, normal_name
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.plain_columns import PlainColumns
from fastfit._table.columns.survey import Survey
from fastfit._table.columns.text import named
from fastfit._table.files.csv_file import CsvFile
from fastfit._table.files.listing import Keys, Listing
from fastfit._table.files.options import ReadOptions
from fastfit._table.files.table_file import ROW, TableFile
from fastfit._table.polars import pl
from fastfit._validation.saved_index import saved_indexes

_INTEGER = r"0|-?[1-9][0-9]{0,17}"


class Table:
    def __init__(self, listing: Listing, options: ReadOptions, expected: Sequence[str]) -> None:
        """Read the headers. The `expected` names tell a header from a title above it."""
        self.source, self.paths = listing.source, list(listing.files)
        self.options = options
        self.refuses_misshapen = True  # Unless its reader sets those rows aside.
        keys = _typed_keys(listing.keys_with(expected))
        self.files: list[TableFile]
        if listing.format == "npy":
            raise ValueError(f"{listing.source} is an array, and has no named columns.")
        if listing.format == "csv":
            self.files = [CsvFile(path, options, keys[path], expected) for path in self.paths]
        else:
            from fastfit._table.files.typed_readers import typed_file  # PyArrow is slow to import.

            self.files = [typed_file(path, options, keys[path]) for path in self.paths]
        # The columns that the first file lacks, each with the file that first has it.
        self.later_columns = _later_columns(self.files)
        self.columns = [*self.files[0].columns, *self.later_columns]
        marked = {name for file in self.files for name in file.index_names}
        self.indexes = saved_indexes(self.columns, marked)
        self.survey = Survey(
            lambda name: (batch.columns[name] for batch in self.batches([name], [name]))
        )

    def resolve(self, names: Sequence[str]) -> list[str]:
        """Return the table's own spelling of each name."""
        source = str(self.source if self.later_columns else self.paths[0])
        advice = self.files[0].advice
        positions = [find_columns(self.columns, [name], source, advice)[0] for name in names]
        return [self.columns[j] for j in positions]

    def can_read(self, names: Sequence[str]) -> bool:
        """Tell whether every file has these columns, in types that can be read."""
        with contextlib.suppress(ValueError):
            for file in self.files:
                file.scan(file.positions(names))
            return True
        return False

    def row_count(self) -> int | None:
        counts = [file.row_count() for file in self.files]
        return None if None in counts else sum(filter(None, counts))

    def batches(
        self,
        names: Sequence[str],
        text: Sequence[str],
        files: Sequence[TableFile] | None = None,
        plain: PlainColumns | None = None,
    ) -> Iterator[Batch]:
        """Read these columns, of which `text` are not to show how numbers are written."""
        for file in files or self.files:
            reader = BatchReader(file, self, names, text)
            for frame in reader.frames(plain.names if plain else ()):
                batch = reader.read(frame).batch
                if batch.rows:
                    yield plain.as_floats(batch) if plain else batch

    def correct_scans(self, names: Sequence[str]) -> bool:
        """After a scan failed, raise for the file at fault, or return whether to scan again."""
        before = [file.scan_corrections for file in self.files]
        for file in self.files:
            for _ in _explained(file, file.frames(file.positions(names))):
                pass
        return [file.scan_corrections for file in self.files] != before


class Rows(NamedTuple):
    batch: Batch
    kept: dict[str, pl.Series]
    misshapen: Array | None  # Marks those with too many fields or too few.


class BatchReader:
    """Makes batches of one file. It knows where that has the columns, and how it writes them."""

    def __init__(
        self,
        file: TableFile,
        table: Table,
        names: Sequence[str],
        text: Sequence[str],
        kept: Sequence[str] = (),
        hints: Sequence[str] = (),
    ) -> None:
        """`hints` are those of `text` that may show the decimal mark where the others do not."""
        self.file, self._table = file, table
        self._used = dict(zip(names, file.positions(names), strict=True))
        self.kept_positions = dict(zip(kept, file.positions(kept), strict=True))
        self.positions = [*self._used.values(), *self.kept_positions.values()]
        numbers = [j for name, j in self._used.items() if name not in text]
        self._notation = file.notation(numbers)
        if hints and self._notation.decimal is None:
            self._notation = file.notation(numbers + [self._used[name] for name in hints])

    @functools.cached_property
    def scan(self) -> pl.LazyFrame:
        return self.file.scan(self.positions)

    @functools.cached_property
    def empty_frame(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.scan.collect_schema())

    def prefer_types(self, types: dict[str, pl.DataType]) -> None:
        """Let the scan give columns, by name, in these types. A kept column stays as it is."""
        kept = self.kept_positions.values()
        wanted = {
            j: types[name] for name, j in self._used.items() if name in types and j not in kept
        }
        self.scan = self.file.typed_scan(self.positions, wanted, self._notation)

    def frames(self, numbers: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Give those of the scan. The columns in `numbers` may come as floats."""
        as_text = {j for name, j in self._used.items() if name not in numbers}
        floats = [j for j in self._used.values() if j not in as_text]
        return _explained(
            self.file, self.file.frames_with_floats(self.positions, floats, self._notation)
        )

    def read(self, frame: pl.DataFrame) -> Rows:
        """Take a frame of the scan, less its empty rows."""
        file = self.file
        frame = file.nonempty_rows(frame)
        misshapen = file.misshapen_rows(frame)
        if misshapen is not None and self._table.refuses_misshapen:
            raise file.explain(ValueError("a row does not fit the header"))
        columns = {name: named(file.cells(frame, j), name) for name, j in self._used.items()}
        survey = self._table.survey
        batch = Batch(
            columns, frame.get_column(ROW), self._notation, str(file.path), file.place, survey
        )
        kept = {name: file.kept_cells(frame, j) for name, j in self.kept_positions.items()}
        return Rows(batch, kept, misshapen)


def _explained(file: TableFile, frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    try:
        yield from frames
    except (pl.exceptions.PolarsError, OSError) as error:
        raise file.explain(error) from None


def _later_columns(files: Sequence[TableFile]) -> dict[str, Path]:
    known = set(files[0].columns)
    later: dict[str, Path] = {}
    for file in files[1:]:
        respelled = set(map(normal_name, known.difference(file.columns)))
        new = [
            name
            for name in file.columns
            if name not in known and normal_name(name) not in respelled
        ]
        later |= dict.fromkeys(new, file.path)
        known.update(new)
    return later


def _typed_keys(texts: dict[Path, Keys]) -> dict[Path, dict[str, pl.Series]]:
    """Make integers of the keys that are such in every folder. Polars would turn 007 into 7."""
    types: dict[str, type[pl.DataType]] = {}
    for keys in texts.values():
        for key, value in keys.items():
            if value is not None and not re.fullmatch(_INTEGER, value):
                types[key] = pl.String

    def typed(key: str, value: str | None) -> pl.Series:
        return pl.Series([value], dtype=pl.String).cast(types.get(key, pl.Int64))

    return {path: {key: typed(key, keys[key]) for key in keys} for path, keys in texts.items()}
