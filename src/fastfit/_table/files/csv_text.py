"""The lines and records of delimited text, cut where Polars cuts them."""

import concurrent.futures
import contextlib
import csv
import functools
import io
import itertools
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from fastfit._common.arguments import argument
from fastfit._common.output_files import scratch_file
from fastfit._common.runtime import get_num_threads, on_this_thread
from fastfit._table.files.formats import READ_ERRORS, compression_of, open_bytes
from fastfit._table.files.options import ReadOptions
from fastfit._table.files.table_file import unreadable

SAMPLE_CHARACTERS = 1 << 20
_BLOCK_BYTES = 1 << 19  # It stays in the processor's cache.
_LEAST_PART_BYTES = 1 << 23  # A millisecond of reading, which repays a thread.
_MOST_FIELD_CHARACTERS = 100_000_000  # So that a quote left open does not fill the memory.
_ZLIB_STARTS = (b"x^", b"x\x01", b"x\xda")  # Polars takes such text for compressed data.
_FIELD_LIMIT_LOCK = threading.Lock()
# To the module csv any carriage return ends a line. It is given this noncharacter for the others.
_INNER_RETURN, _PLACEHOLDER = re.compile(r"\r(?=[^\r\n])|\r(?=\r+[^\r\n])"), "\uffff"


class CsvText:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.line_end = "\n"
        self.lines_above_footer: int | None = None  # It is set before `for_polars` is read.
        with self.open() as file:
            sample = file.read(SAMPLE_CHARACTERS)
        unquoted = re.sub('"[^"]*"', "x", sample) if "\r" in sample else ""
        # Python's csv module writes this on Windows, to a file opened as text.
        self._doubles_returns = "\r\r\n" in unquoted
        unquoted = unquoted.replace("\r\r\n", "\n").replace("\r\n", "\n")
        if unquoted.count("\r") > unquoted.count("\n"):
            self.line_end = "\r"
        self._needs_copy = (
            not options.is_utf8
            or compression_of(path) not in ("", ".gz", ".zst")
            or sample[:2].encode().startswith(_ZLIB_STARTS)
            or self._doubles_returns
            or bool(options.skip_footer)
        )
        self.is_compressed_for_polars = bool(compression_of(path)) and not self._needs_copy

    @contextlib.contextmanager
    def open(self) -> Iterator[io.TextIOWrapper]:
        encoding = "utf-8-sig" if self.options.is_utf8 else self.options.encoding
        with open_bytes(self.path) as raw:
            try:
                yield io.TextIOWrapper(raw, encoding, newline=self.line_end)
            except UnicodeError:
                *others, last = self.options.other_encodings
                raise ValueError(
                    f"{self.path} is not {self.options.encoding} text. Pass its "
                    f"{argument('encoding')}, such as {', '.join(others)} or {last}."
                ) from None
            except READ_ERRORS as error:
                raise unreadable(self.path, error) from None

    @functools.cached_property
    def for_polars(self) -> tuple[Path, int]:
        """A file that Polars reads rightly, and how many lines it has above this one's first."""
        if not self._needs_copy:
            return self.path.absolute(), 0  # Polars takes a name such as file:x for a URL.
        path = scratch_file(self, ".csv")
        with open(path, "w", encoding="utf-8", newline="") as copy:
            copy.write(self.line_end)  # Whatever follows, it is not taken for compressed.
            for lines in self._blocks():
                copy.write(lines.replace("\r\r\n", "\r\n") if self._doubles_returns else lines)
        return path, 1

    def byte_blocks(self, first_line: int) -> Iterator[bytes]:
        """Give what Polars reads from this line on, counted from 0, in blocks of whole lines."""
        path, added_lines = self.for_polars
        try:
            with io.BufferedReader(open_bytes(path)) as file:
                for _ in range(added_lines + first_line):
                    self._rest_of_line(file)
                while block := file.read(_BLOCK_BYTES):
                    yield block + self._rest_of_line(file)
        except READ_ERRORS as error:
            raise unreadable(self.path, error) from None

    def all_blocks_pass(self, first_line: int, test: Callable[[memoryview], bool]) -> bool:
        """Test the lines of `byte_blocks` on all threads. A line longer than a block fails.

        The file must not be compressed. To map it would take longer than to copy it.
        """
        path, added_lines = self.for_polars

        def part_passes(start: int, stop: int) -> bool:
            block = bytearray(_BLOCK_BYTES)
            with open(path, "rb", buffering=0) as file, on_this_thread():
                while start < stop:
                    file.seek(start)
                    end = file.readinto(memoryview(block)[: stop - start])
                    if start + end < stop:
                        end = block.rfind(self.line_end.encode(), 0, end) + 1
                    if not end or not test(memoryview(block)[:end]):
                        return False
                    start += end
            return True

        with open(path, "rb") as file:
            for _ in range(added_lines + first_line):
                self._rest_of_line(file)
            starts, size = [file.tell()], file.seek(0, io.SEEK_END)
            count = min(get_num_threads(), size // _LEAST_PART_BYTES)
            for k in range(1, count):
                file.seek(max(starts[-1], size * k // count))
                self._rest_of_line(file)
                starts.append(file.tell())
        if len(starts) == 1:
            return part_passes(starts[0], size)
        with concurrent.futures.ThreadPoolExecutor(count) as threads:
            return all(threads.map(part_passes, starts, [*starts[1:], size]))

    def check_encoding(self) -> None:
        for _ in self._blocks():
            pass

    def _rest_of_line(self, file: IO[bytes]) -> bytes:
        if self.line_end == "\n":
            return file.readline()
        end = self.line_end.encode()
        return b"".join(itertools.takewhile(end.__ne__, iter(lambda: file.read(1), b""))) + end

    def _blocks(self) -> Iterator[str]:
        with self.open() as file:
            if self.lines_above_footer is not None:
                yield from itertools.islice(file, self.lines_above_footer)
                return
            while lines := file.read(SAMPLE_CHARACTERS) + file.readline():
                yield lines


class Records:
    """Gives the fields of each record, as ``csv.reader`` does."""

    def __init__(self, lines: Iterable[str], separator: str, strict: bool = False) -> None:
        masked = (_INNER_RETURN.sub(_PLACEHOLDER, line) for line in lines)
        self._reader = csv.reader(masked, delimiter=separator, strict=strict)

    @property
    def lines_read(self) -> int:
        return self._reader.line_num

    def __iter__(self) -> "Records":
        return self

    def __next__(self) -> list[str]:
        with _FIELD_LIMIT_LOCK:  # The limit is the whole process's.
            before = csv.field_size_limit(_MOST_FIELD_CHARACTERS)
            try:
                return next(self._reader)
            finally:
                csv.field_size_limit(before)

    def names(self) -> list[str]:
        """Read the next record as a header."""
        return [name.replace(_PLACEHOLDER, "\r") for name in next(self)]
