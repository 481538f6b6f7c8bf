"""Delimited text as people save it: where its header is, and how Polars scans the rest."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.types import Array
from fastfit._table.column_names import normal_name
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.numbers import (
    all_plain_numbers,
    decimal_mark,
    has_infinity,
    is_number_like,
)
from fastfit._table.files.csv_layout import CsvLayout
from fastfit._table.files.csv_quotes import first_bad_quote
from fastfit._table.files.csv_text import SAMPLE_CHARACTERS, CsvText, Records
from fastfit._table.files.options import ReadOptions
from fastfit._table.files.table_file import ROW, TableFile
from fastfit._table.polars import pl

# A header that has several is split at the first: names have commas more often than tabs.
_SEPARATORS = "\t;,|"
_USUAL_MARKS = {";": ",", ",": "."}
_MOST_TITLE_LINES = 100
_MOST_HEADER_LINES = 100
_SAMPLE_ROWS = 1000
# Polars' own batches have about 3 MB of text, and Python's work on each would take as long as
# reading it.
_BATCH_CELLS = 1_000_000
_BATCH_CHARACTERS = 20_000_000  # As many cells of numbers have these. Long texts make fewer rows.
_LEAST_JOINED_BYTES = 10_000_000  # For files of 3 MB, a query to join batches adds a fifth.
_OPEN_QUOTE = re.compile(rf'(?:^|[{_SEPARATORS}])"(?:[^"]|"")*\Z')


class CsvFile(TableFile):
    """Every column is read as text, so that ids keep their zeros."""

    @property
    def advice(self) -> str:
        options = f"{argument('separator')} or {argument('skip_rows')}"
        return f" If the header was misread, pass {options}."

    def __init__(
        self, path: Path, options: ReadOptions, keys: dict[str, pl.Series], expected: Sequence[str]
    ) -> None:
        super().__init__(path, options, keys)
        self._text = CsvText(path, options)
        with self._text.open() as file:
            sample = file.read(SAMPLE_CHARACTERS)
        encoded = io.BytesIO(sample.encode())
        lines = io.TextIOWrapper(encoded, "utf-8", newline=self._text.line_end).readlines()
        is_cut = len(sample) == SAMPLE_CHARACTERS
        if is_cut:
            lines.pop()
        start = _header_line(lines, expected) if options.skip_rows is None else options.skip_rows
        if not sample.strip():
            raise ValueError(f"{path} is empty.")
        if not "".join(lines[start:]).strip():
            after = f" after line {start}" if start else ""
            within = f" in its first {SAMPLE_CHARACTERS:,} characters" if is_cut else ""
            raise ValueError(f"{path} has no header{after}{within}.")
        self._separator = options.separator or _separator_of(_whole_record(lines, start))
        reader = Records(lines[start:], self._separator)
        try:
            header = reader.names()
            self._first_line = start + reader.lines_read
            if reader.lines_read > 1:  # A misplaced quote would make a name of the first rows.
                Records(lines[start:], self._separator, strict=True).names()
        except csv.Error as error:
            raise ValueError(f"{path}, line {start + 1}: {error}. Is a quote left open?") from None
        self.names = [name.strip() for name in header]
        self._is_padded = self.names != header
        while self.names and not self.names[-1]:
            self.names.pop()
        self._layout = CsvLayout(self._text, self._separator, self._first_line, len(self.names))
        if options.skip_footer:
            self._text.lines_above_footer = self._layout.lines_above(options.skip_footer)
        lines = lines[self._first_line : self._text.lines_above_footer]
        try:
            self._sample = list(itertools.islice(Records(lines, self._separator), _SAMPLE_ROWS))
        except csv.Error as error:
            raise self.explain(error) from None
        # To decompress a file twice would take half as long again. So its quotes are checked only
        # if its first lines give cause, or when a cell has a line break, as merged rows would.
        self._checks_quotes_late = self._text.is_compressed_for_polars and not first_bad_quote(
            ["".join(lines).encode()], self._separator
        )
        self._width = self._layout.learn_width(self._sample)
        self._cuts_long_rows = False  # Until a scan has failed, as finding them takes a pass.

    def check_header(self) -> None:
        numbered = [str(j) for j in range(len(self.names))]  # As pandas saves an array.
        numbers = [name for name in self.names if is_number_like(name)]
        holds_data = 2 * len(numbers) >= len(self.names) and numbers != numbered[: len(numbers)]
        if holds_data and self.options.skip_rows is None:
            raise ValueError(
                f"{self.path}, line {self._first_line} holds numbers, not names. Add a header "
                f"line or, if that is one, pass {argument('skip_rows', self._first_line - 1)}."
            )

    def notation(self, positions: Sequence[int]) -> Notation:
        plain = super().notation(positions)._replace(has_nulls=False, padded=self._is_padded)
        if self.options.decimal:
            return plain
        absent = {"", *self.options.missing}
        stripped = (map(str.strip, self._sample_cells(j)) for j in positions)
        columns = [list(itertools.filterfalse(absent.__contains__, cells)) for cells in stripped]
        decimal, ambiguous_point = decimal_mark(columns, _USUAL_MARKS.get(self._separator))
        return plain._replace(decimal=decimal, ambiguous_point=ambiguous_point)

    def _sample_cells(self, position: int) -> list[str]:
        return [row[position] for row in self._sample if position < len(row)]

    def scan(self, positions: Sequence[int]) -> pl.LazyFrame:
        return self._scan_with(floats=())

    def typed_scan(
        self, positions: Sequence[int], types: dict[int, pl.DataType], notation: Notation
    ) -> pl.LazyFrame:
        """Give large batches, and parse the columns of numbers that are plain in the first rows."""
        if len(self.names) == 1:  # As a number, "" could not be told from an empty line.
            return self.scan(positions)
        numbers = [j for j in types if types[j] == pl.Float64]
        scan = self._scan_with(self._plain_at_first(numbers, notation))
        if self.path.stat().st_size < _LEAST_JOINED_BYTES:
            return scan
        schema = scan.collect_schema()
        return pl.io.plugins.register_io_source(lambda *_: self._batches_of(scan), schema=schema)

    def _plain_at_first(self, positions: Sequence[int], notation: Notation) -> list[int]:
        def is_plain(j: int) -> bool:
            cells = pl.Series([cell or None for cell in self._sample_cells(j)], dtype=pl.String)
            numbers = all_plain_numbers(cells, notation)
            return numbers is not None and numbers.null_count() == cells.null_count()

        return [j for j in positions if j < len(self.names) and is_plain(j)]

    def _batches_of(self, scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        characters = sum(map(len, map("".join, self._sample))) // max(len(self._sample), 1)
        rows = min(_BATCH_CELLS // max(self._width, 1), _BATCH_CHARACTERS // max(characters, 1))
        # Polars opens the sources of all files at once, and each would otherwise read ahead.
        return scan.collect_batches(chunk_size=rows + 1, lazy=True, engine="streaming")

    def _scan_with(self, floats: Collection[int]) -> pl.LazyFrame:
        """Take all columns, which is what tells an empty row from one with missing features."""
        if not self._checks_quotes_late and self._layout.quote_error:
            raise self._layout.quote_error
        path, added_lines = self._text.for_polars
        return pl.scan_csv(
            path,
            has_header=False,
            schema={str(j): pl.Float64 if j in floats else pl.String for j in range(self._width)},
            separator=self._separator,
            eol_char=self._text.line_end,
            skip_lines=added_lines + self._first_line,
            missing_columns="insert",
            truncate_ragged_lines=self._cuts_long_rows,
            raise_if_empty=False,
            glob=False,
        ).with_row_index(ROW)

    def frames(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        return self._frames(floats=())

    def frames_with_floats(
        self, positions: Sequence[int], numbers: Sequence[int], notation: Notation
    ) -> Iterator[pl.DataFrame]:
        """To parse as the file is read takes half the time, but hides a code such as 007."""
        floats = self._plain_at_first(numbers, notation) if len(self.names) > 1 else []
        return self._frames(floats if floats and self._layout.has_no_leading_zero else ())

    def _frames(self, floats: Collection[int]) -> Iterator[pl.DataFrame]:
        """From a batch where one of `floats` has a cell that is not plain, all columns are text."""
        done = 0
        while True:
            was_cut = self._cuts_long_rows
            try:
                for frame in self._batches_of(self._scan_with(floats)):
                    if any(has_infinity(frame[str(j)]) for j in floats):
                        break  # Its refusal quotes the text.
                    end = frame[ROW][-1] + 1 if len(frame) else 0
                    if end > done:
                        yield frame.tail(end - done)
                        done = end
                else:
                    return
            except pl.exceptions.PolarsError:
                if not floats:
                    if was_cut:
                        raise
                    self._cuts_long_rows = True
                    self.scan_corrections += 1
            floats = ()

    def nonempty_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        def blank(j: int) -> pl.Expr:
            if frame[str(j)].dtype != pl.String:
                return pl.col(str(j)).is_null()
            if len(self.names) == 1 and j == 0:  # pandas writes a lone missing cell as "".
                return pl.col("0").str.contains(r"^\s+$").fill_null(True)
            return (pl.col(str(j)).str.strip_chars() == "").fill_null(True)

        if self._checks_quotes_late and self._has_line_break(frame) and self._layout.quote_error:
            raise self._layout.quote_error
        has_full_column = any(
            cells.dtype == pl.Float64 and not cells.has_nulls() for cells in frame
        )
        if not has_full_column and frame.select(blank(0).any()).item():
            is_filled = ~pl.all_horizontal(map(blank, range(self._width)))
            return frame.filter(
                is_filled | self._is_misshapen() if self._cuts_long_rows else is_filled
            )
        return frame

    def misshapen_rows(self, frame: pl.DataFrame) -> Array | None:
        extra = [
            pl.col(str(j)).str.strip_chars() != "" for j in range(len(self.names), self._width)
        ]
        if self._cuts_long_rows or self._may_have_short_row(frame):
            extra.append(self._is_misshapen())
        if not extra:
            return None
        found = frame.select(pl.any_horizontal(extra).fill_null(False)).to_series()
        return found.to_numpy() if found.any() else None

    def _is_misshapen(self) -> pl.Expr:
        return pl.col(ROW).is_in(self._layout.misshapen_rows(self._width).implode())

    def _may_have_short_row(self, frame: pl.DataFrame) -> bool:
        return not self.options.short_rows and frame[str(len(self.names) - 1)].has_nulls()

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.line_finder()(np.array([row]))[0]}"

    def line_finder(self) -> Callable[[Array], Array]:
        return self._layout.line_finder()

    def explain(self, error: Exception) -> ValueError:
        if self._layout.quote_error:
            return self._layout.quote_error
        self._text.check_encoding()
        return self._layout.shape_error(self.advice) or super().explain(error)

    def _has_line_break(self, frame: pl.DataFrame) -> bool:
        texts = (cells.str.join("") for cells in frame if cells.dtype == pl.String)
        return any(text.str.contains(self._text.line_end, literal=True).item() for text in texts)


def _whole_record(lines: list[str], start: int) -> str:
    """Return a line, with those that a quoted value runs on into."""
    record = ""
    for line in lines[start : start + _MOST_HEADER_LINES]:
        record += line
        if not (record.count('"') % 2 and _OPEN_QUOTE.search(record)):
            return record
    return lines[start]


def _header_line(lines: list[str], expected: Sequence[str]) -> int:
    """Return the first of the lines that have the most of the expected names."""
    wanted = set(map(normal_name, expected))

    def likeness(number: int) -> tuple[int, int]:
        fields = re.split(f"[{_SEPARATORS}]", _whole_record(lines, number))
        words = {normal_name(field.strip().strip('"')) for field in fields} - {""}
        return len(words & wanted), min(len(words), 2)

    return max(range(min(len(lines), _MOST_TITLE_LINES + 1)), key=likeness, default=0)


def _separator_of(header: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(re.sub('"[^"]*"|\'', "x", header), _SEPARATORS).delimiter
    except csv.Error:  # There is one column, whose commas can only be decimal marks.
        return "\t"
