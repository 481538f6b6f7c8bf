"""The calls of Polars and of PyArrow that read a Parquet or an Arrow IPC file."""

import abc
import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastfit._table.columns.arrow_types import pa
from fastfit._table.files.formats import input_format
from fastfit._table.files.table_file import unreadable
from fastfit._table.polars import pl


class Reader(abc.ABC):
    """`unit` is that in which Parquet's INT96 timestamps are read."""

    has_footer = True

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()  # Polars takes a name such as file:x for a URL.
        self._name = path
        try:
            self.schema = self.read_schema("ns")
            self.names: list[str] = self.schema.names
        except (pa.ArrowException, OSError, TypeError):
            # PyArrow lacks integers of 128 bits, and fails on pandas' categories of intervals.
            self.schema = None
            with self._naming_file():
                self.names = self.by_polars().collect_schema().names()

    @abc.abstractmethod
    def read_schema(self, unit: str) -> Any: ...

    @abc.abstractmethod
    def by_polars(self) -> pl.LazyFrame: ...

    @abc.abstractmethod
    def by_arrow(self, positions: list[int], unit: str) -> Iterator[Any]:
        """Give record batches of these columns, whose positions ascend."""

    @abc.abstractmethod
    def polars_misreads(self, position: int) -> bool:
        """Tell whether Polars, which opens the file, may get this column wrong."""

    def fits_nanoseconds(self, position: int) -> bool:
        return True

    @contextlib.contextmanager
    def _naming_file(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pa.ArrowException, OSError) as error:
            raise unreadable(self._name, error) from None


def reader_of(path: Path) -> Reader:
    return _ParquetReader(path) if input_format(path) == "parquet" else _IpcReader(path)


class _IpcReader(Reader):
    def __init__(self, path: Path) -> None:
        with open(path, "rb") as file:
            self.has_footer = file.read(6) == b"ARROW1"  # The stream format has none.
        super().__init__(path)

    def read_schema(self, unit: str) -> Any:
        with pa.OSFile(str(self._path)) as file:
            return (pa.ipc.open_file if self.has_footer else pa.ipc.open_stream)(file).schema

    def by_polars(self) -> pl.LazyFrame:
        if self.has_footer:
            return pl.scan_ipc(self._path, glob=False, hive_partitioning=False)
        with open(self._path, "rb") as file:
            return pl.read_ipc_stream(file).lazy()

    def by_arrow(self, positions: list[int], unit: str) -> Iterator[Any]:
        options = pa.ipc.IpcReadOptions(included_fields=positions)
        with self._naming_file(), pa.OSFile(str(self._path)) as file:
            if self.has_footer:
                reader = pa.ipc.open_file(file, options=options)
                yield from map(reader.get_batch, range(reader.num_record_batches))
            else:
                yield from pa.ipc.open_stream(file, options=options)

    def polars_misreads(self, position: int) -> bool:
        """Under a missing category pandas leaves the code -1, which Polars refuses."""
        stored = self.schema.field(position).type
        return bool(
            pa.types.is_dictionary(stored) and pa.types.is_signed_integer(stored.index_type)
        )


class _ParquetReader(Reader):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._fitting: dict[int, bool] = {}

    def read_schema(self, unit: str) -> Any:
        with self._open(unit) as file:
            return file.schema_arrow

    def by_polars(self) -> pl.LazyFrame:
        return pl.scan_parquet(self._path, glob=False, hive_partitioning=False)

    def by_arrow(self, positions: list[int], unit: str) -> Iterator[Any]:
        names = [self.names[j] for j in positions]
        with self._naming_file(), self._open(unit) as file:
            for batch in file.iter_batches(columns=names):
                yield batch.select(names)  # The name a.b also finds the field b of a column a.

    def polars_misreads(self, position: int) -> bool:
        """Polars wraps an INT96 timestamp that is out of range, and adds a time to a date64."""
        if pa.types.is_date(self.schema.field(position).type):
            return self.by_polars().collect_schema().dtypes()[position] != pl.Date
        return not self.fits_nanoseconds(position)

    def fits_nanoseconds(self, position: int) -> bool:
        """Read an INT96 column in both units, since a time out of range raises no error."""
        if self.schema.field(position).type == self._coarse_schema.field(position).type:
            return True
        if position not in self._fitting:
            pairs = zip(*(self.by_arrow([position], unit) for unit in ("ns", "us")), strict=True)
            self._fitting[position] = all(
                fine.cast(coarse.schema, safe=False).equals(coarse) for fine, coarse in pairs
            )
        return self._fitting[position]

    @functools.cached_property
    def _coarse_schema(self) -> Any:
        return self.read_schema("us")

    @contextlib.contextmanager
    def _open(self, unit: str) -> Iterator[Any]:
        import pyarrow.parquet as pq

        with pa.OSFile(str(self._path)) as file:
            yield pq.ParquetFile(file, coerce_int96_timestamp_unit=unit, pre_buffer=False)
