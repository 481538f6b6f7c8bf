"""A file, folder or glob as one table that is read in batches."""

import functools
import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from fastfit.io._batch import Batch
from fastfit.io._cells import named
from fastfit.io._csv_file import CsvFile
from fastfit.io._names import find_columns
from fastfit.io._options import ReadOptions
from fastfit.io._output import PathLike
from fastfit.io._polars import pl
from fastfit.io._table_file import TableFile

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".ipc", ".feather"), "ipc"),
    ".npy": "npy",
}
_ROW = "row"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = r"0|-?[1-9][0-9]{0,17}"


def format_of(path: PathLike) -> str:
    if found := _FORMATS.get(Path(path).suffix.lower()):
        return found
    raise ValueError(f"{path} must end in one of {', '.join(_FORMATS)}, which gives its format.")


def find_files(source: PathLike) -> list[Path]:
    """List the files, with part-2 before part-10. A name that exists is never a pattern."""
    name = os.path.expanduser(source)
    if os.path.isfile(name):
        return [Path(name)]
    if os.path.isdir(name):
        found = [
            Path(name, path)
            for path in glob.glob("**/*", root_dir=name, recursive=True)
            if Path(path).suffix.lower() in _FORMATS
            and not any(part[0] == "_" for part in Path(path).parts)
        ]
    else:
        found = list(map(Path, glob.glob(name, recursive=True)))
    if not (files := [path for path in found if path.is_file()]):
        raise FileNotFoundError(f"No table was found at {source}.")
    if len(formats := sorted(set(map(format_of, files)))) > 1:
        raise ValueError(f"{source} mixes {' and '.join(formats)} files; choose some with a glob.")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda m: m[0].zfill(20), str(path)))


class Table:
    def __init__(self, source: PathLike, options: ReadOptions, expected: Sequence[str]) -> None:
        """Read the headers. The `expected` names tell a header from a title above it."""
        self.paths = find_files(source)
        kind = format_of(self.paths[0])
        keys = _folder_keys(source, self.paths)
        if kind == "npy":
            raise ValueError(f"{source} is an array, and has no named columns.")
        self.files = [
            CsvFile(path, options, expected)
            if kind == "csv"
            else TableFile(path, options, kind == "parquet", keys[path])
            for path in self.paths
        ]
        self.columns = self.files[0].columns

    def resolve(self, names: Sequence[str]) -> list[str]:
        """Return the first file's own spelling of each name."""
        return [self.columns[j] for name in names for j in _positions(self.files[0], [name])]

    def check_headers(self) -> None:
        """Refuse a first row of data, where no expected name shows that it is no header."""
        for file in self.files:
            file.check_header()

    def row_count(self) -> int | None:
        counts = [file.row_count() for file in self.files]
        return None if None in counts else sum(filter(None, counts))

    def batches(self, names: Sequence[str], text: Sequence[str]) -> Iterator[Batch]:
        """Read these columns, of which `text` are known not to hold numbers."""
        for file in self.files:
            scan, to_batch = _plan(file, names, text, ())
            try:
                for frame in file.frames(scan):
                    if (batch := to_batch(frame)[0]).rows:
                        yield batch
            except pl.exceptions.PolarsError as error:
                raise file.explain(error) from None

    def mapped(
        self,
        names: Sequence[str],
        text: Sequence[str],
        kept: Sequence[str],
        function: Callable[[Batch, list[pl.Series], int], pl.DataFrame],
    ) -> pl.LazyFrame:
        """Return function(batch, kept columns, empty rows skipped) over all rows, in order.

        It is called from several threads, and first on no rows, for its schema.
        """
        parts: list[pl.LazyFrame] = []
        for file in self.files:
            scan, to_batch = _plan(file, names, text, kept)
            apply = functools.partial(lambda read, frame: function(*read(frame)), to_batch)
            schema = apply(pl.DataFrame(schema=scan.collect_schema())).schema
            if parts and schema != parts[0].collect_schema():
                raise ValueError(
                    f"The kept columns have other types in {file.path} than in {self.paths[0]}."
                )
            parts.append(scan.map_batches(apply, schema=schema, streamable=True))
        return pl.concat(parts)

    def check_readable(self) -> None:
        """Raise for the file, if any, that is behind a failure of `mapped`."""
        for file in self.files:
            try:
                for _ in file.frames(file.scan(range(len(file.columns)))):
                    pass
            except pl.exceptions.PolarsError as own:
                raise file.explain(own) from None


def _folder_keys(source: PathLike, paths: list[Path]) -> dict[Path, dict[str, pl.Expr]]:
    """Read the columns that Hive's ``key=value`` folders hold. Polars would turn 007 into 7."""
    folder = os.path.expanduser(source)
    texts: dict[Path, dict[str, str | None]] = {path: {} for path in paths}
    for path in paths if os.path.isdir(folder) else ():
        for key, _, value in (
            part.partition("=") for part in path.relative_to(folder).parent.parts if "=" in part
        ):
            texts[path][unquote(key)] = None if value == _HIVE_NULL else unquote(value)
    words = {
        key
        for keys in texts.values()
        for key, value in keys.items()
        if not re.fullmatch(_INTEGER, value or "0")
    }
    return {
        path: {
            key: pl.lit(value, pl.String).cast(pl.String if key in words else pl.Int64)
            for key, value in keys.items()
        }
        for path, keys in texts.items()
    }


def _positions(file: TableFile, names: Sequence[str]) -> list[int]:
    return find_columns(file.columns, names, str(file.path), file.advice)


def _plan(
    file: TableFile, names: Sequence[str], text: Sequence[str], kept: Sequence[str]
) -> tuple[pl.LazyFrame, Callable[[pl.DataFrame], tuple[Batch, list[pl.Series], int]]]:
    positions, kept_positions = _positions(file, names), _positions(file, kept)
    notation = file.notation(
        [j for j, name in zip(positions, names, strict=True) if name not in text]
    )

    def to_batch(read: pl.DataFrame) -> tuple[Batch, list[pl.Series], int]:
        frame = file.filled_rows(read)
        columns = {
            name: named(frame.get_column(str(j)), name)
            for name, j in zip(names, positions, strict=True)
        }
        batch = Batch(columns, frame.get_column(_ROW), notation, file.place)
        return batch, [frame.get_column(str(j)) for j in kept_positions], len(read) - len(frame)

    return file.scan(positions + kept_positions).with_row_index(_ROW), to_batch
