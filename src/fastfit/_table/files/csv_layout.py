"""Where the records of delimited text are, and which of them do not fit the header.

Polars knows neither. It numbers rows and not lines, and it reads an absent field as an empty one.
"""

import collections
import contextlib
import csv
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.arguments import argument
from fastfit._common.types import Array
from fastfit._table.files.csv_quotes import first_bad_quote
from fastfit._table.files.csv_text import CsvText, Records
from fastfit._table.polars import pl

_MOST_FOOTER_ROWS = 20
_QUOTE = ord('"')


class _Block(NamedTuple):
    """Whole records. The arrays have an entry for each."""

    text: bytes
    first_row: int
    starts: Array  # In the text, with one more for its end.
    lines: Array  # In the file, counted from 1.
    fields: Array


class CsvLayout:
    def __init__(self, text: CsvText, separator: str, first_line: int, columns: int) -> None:
        """`first_line` lines come before the first record."""
        self._text, self._separator = text, separator
        self._first_line, self._columns = first_line, columns
        self._least_fields = 0 if text.options.short_rows else columns
        self._doubts_empty_extras = False  # A long row is then at fault if its last cell is filled.
        self._misshapen: dict[int, pl.Series] = {}

    def learn_width(self, sample: list[list[str]]) -> int:
        """Return how many fields a row may have, to judge by the first rows.

        Rows may end in separators that the header lacks. But where most do not, and the last cell
        is often empty, one that does may have been shifted by a separator inside a value.
        """
        lasts = [row[-1] for row in sample if len(row) == self._columns and "".join(row).strip()]
        self._doubts_empty_extras = 2 * len(lasts) > len(sample) and not all(lasts)
        widths = [] if self._doubts_empty_extras else map(len, sample)
        return max([self._columns, *widths])

    def line_finder(self) -> Callable[[Array], Array]:
        """Return what gives the lines of rows. All rows must come in order."""
        blocks = self._blocks()
        first, lines = 0, np.empty(0, np.int64)

        def find(rows: Array) -> Array:
            nonlocal first, lines
            found = []
            while True:
                here = np.searchsorted(rows, first + len(lines))
                found.append(lines[rows[:here] - first])
                if not len(rows := rows[here:]):
                    return np.concatenate(found)
                if (block := next(blocks, None)) is None:
                    raise ValueError(f"{self._text.path} changed while it was read.")
                first, lines = block.first_row, block.lines

        return find

    def misshapen_rows(self, width: int) -> pl.Series:
        """Return the rows that have too few fields, or values and over `width` fields."""
        if width not in self._misshapen:
            rows = (row for row, _, _ in self._misshapen_records(width))
            self._misshapen[width] = pl.Series(np.fromiter(rows, np.int64))
        return self._misshapen[width]

    def shape_error(self, advice: str) -> ValueError | None:
        """Describe the first row that does not fit the header. `advice` is about a misread one."""
        for _, line, fields in self._misshapen_records(self._columns):
            if fields > self._columns:
                advice = f"Quote any value that holds a {self._separator!r}.{advice}"
            else:
                option = argument("short_rows", True)
                advice = f"Remove it, or pass {option} if its last values are missing."
            rest = len(list(itertools.islice(self._filled_lines(line), _MOST_FOOTER_ROWS + 1)))
            if rest <= _MOST_FOOTER_ROWS:
                footer = rest + (self._text.options.skip_footer or 0)
                advice += f" If the table ends above it, pass {argument('skip_footer', footer)}."
            return ValueError(
                f"{self._text.path}, line {line} has {fields} fields, the header {self._columns}. "
                f"{advice}"
            )
        return None

    def lines_above(self, rows: int) -> int:
        """Count the lines above the last `rows` that are not empty."""
        footer = collections.deque(self._filled_lines(self._first_line + 1, strict=True), rows)
        return footer[0] - 1 if footer else self._first_line

    @functools.cached_property
    def quote_error(self) -> ValueError | None:
        if self._all_blocks_pass(core.are_quotes_delimiters):
            return None
        found = first_bad_quote(self._text.byte_blocks(self._first_line), self._separator)
        if found is None:
            return None
        line, left = self._first_line + 1, found.offset
        for block in self._text.byte_blocks(self._first_line):
            line += block.count(self._text.line_end.encode(), 0, left)
            if (left := left - len(block)) <= 0:
                break
        if found.is_unclosed:
            return ValueError(
                f"{self._text.path}, after line {line - 1}: a quote opens on line {line}, and is "
                "not closed."
            )
        return self._misplaced_quote(line)

    @functools.cached_property
    def has_no_leading_zero(self) -> bool:
        return self._all_blocks_pass(lambda *text: not core.any_field_leads_with_zero(*text))

    def _all_blocks_pass(self, test: Callable[[memoryview, str], bool]) -> bool:
        """Clear most files quickly. A compressed or unreadable one is left to the slow way."""
        with contextlib.suppress(OSError):
            return not self._text.is_compressed_for_polars and self._text.all_blocks_pass(
                self._first_line, lambda block: test(block, self._separator)
            )
        return False

    def _misplaced_quote(self, line: int) -> ValueError:
        return ValueError(
            f"{self._text.path}, line {line} has a quote inside a value, or one that is not "
            'closed. Put the value in quotes and double the quotes inside it, as in "12"" pipe". '
            "A backslash does not escape a quote."
        )

    def _misshapen_records(self, width: int) -> Iterator[tuple[int, int, int]]:
        """Give the row, the line and the number of fields of each. Only suspects are parsed."""
        for block in self._blocks():
            is_suspect = (block.fields < self._least_fields) | (block.fields > width)
            for k in np.flatnonzero(is_suspect).tolist():
                text = block.text[block.starts[k] : block.starts[k + 1]].decode(errors="replace")
                if not text.strip():
                    continue
                if self.quote_error:
                    raise self.quote_error
                fields = next(Records([text], self._separator))
                first_extra = self._columns - self._doubts_empty_extras
                if "".join(fields[first_extra:] if len(fields) > width else fields).strip():
                    yield block.first_row + k, int(block.lines[k]), len(fields)

    def _blocks(self) -> Iterator[_Block]:
        """Find the line ends and separators that have an even number of quotes before them."""
        end, separator = ord(self._text.line_end), ord(self._separator)
        row, line, rest = 0, self._first_line + 1, b""
        for text in self._text.byte_blocks(self._first_line):
            text = rest + text + (b"" if text[-1] == end else bytes([end]))
            codes = np.frombuffer(text, np.uint8)
            places = np.flatnonzero((codes == end) | (codes == separator) | (codes == _QUOTE))
            marks = codes[places]
            line_ends = places[marks == end]
            if _QUOTE in text:
                is_quote = marks == _QUOTE
                is_outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
                places, marks = places[is_outside], marks[is_outside]
            last_fields = np.flatnonzero(marks == end)
            starts = np.append(0, places[last_fields] + 1)
            is_plain = len(line_ends) == len(last_fields)
            lines = np.arange(len(starts)) if is_plain else np.searchsorted(line_ends, starts)
            yield _Block(text, row, starts, line + lines[:-1], np.diff(last_fields, prepend=-1))
            row, line, rest = row + len(last_fields), line + int(lines[-1]), text[starts[-1] :]
            if rest and self.quote_error:  # The rest would otherwise grow to the file's end.
                raise self.quote_error

    def _filled_lines(self, line: int, strict: bool = False) -> Iterator[int]:
        """Give the first line of each record that is not empty, from the one on this line."""
        above = line - 1
        with self._text.open() as file:
            lines = itertools.islice(file, above, self._text.lines_above_footer)
            reader = Records(lines, self._separator, strict)
            try:
                for fields in reader:
                    if "".join(fields).strip():
                        yield line
                    line = above + reader.lines_read + 1
            except csv.Error:
                raise self._misplaced_quote(line) from None
