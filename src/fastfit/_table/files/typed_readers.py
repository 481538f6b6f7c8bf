"""The calls of Polars and of PyArrow that read a Parquet or an Arrow IPC file."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fastfit._table.columns.arrow_types import pa
from fastfit._table.columns.notation import Notation
from fastfit._table.files.formats import input_format
from fastfit._table.files.options import ReadOptions
from fastfit._table.files.typed_file import TypedFile
from fastfit._table.polars import pl


def typed_file(path: Path, options: ReadOptions, keys: dict[str, pl.Series]) -> TypedFile:
    return (_ParquetFile if input_format(path) == "parquet" else _IpcFile)(path, options, keys)


class _IpcFile(TypedFile):
    def __init__(self, path: Path, options: ReadOptions, keys: dict[str, pl.Series]) -> None:
        with open(path, "rb") as file:
            self.has_footer = file.read(6) == b"ARROW1"  # The stream format has none.
        super().__init__(path, options, keys)

    def read_schema(self, unit: str) -> Any:
        with pa.OSFile(str(self._absolute)) as file:
            return (pa.ipc.open_file if self.has_footer else pa.ipc.open_stream)(file).schema

    def by_polars(self) -> pl.LazyFrame:
        if self.has_footer:
            return pl.scan_ipc(self._absolute, glob=False, hive_partitioning=False)
        with open(self._absolute, "rb") as file:
            return pl.read_ipc_stream(file).lazy()

    def by_arrow(self, positions: list[int], unit: str) -> Iterator[Any]:
        options = pa.ipc.IpcReadOptions(included_fields=positions)
        with self._naming_file(), pa.OSFile(str(self._absolute)) as file:
            if self.has_footer:
                reader = pa.ipc.open_file(file, options=options)
                yield from map(reader.get_batch, range(reader.num_record_batches))
            else:
                yield from pa.ipc.open_stream(file, options=options)

    def polars_misreads(self, position: int) -> bool:
        """Under a missing category pandas leaves the code -1, which Polars refuses."""
        stored = self._schema.field(position).type
        return bool(
            pa.types.is_dictionary(stored) and pa.types.is_signed_integer(stored.index_type)
        )


class _ParquetFile(TypedFile):
    def __init__(self, path: Path, options: ReadOptions, keys: dict[str, pl.Series]) -> None:
        super().__init__(path, options, keys)
        self._fitting: dict[int, bool] = {}

    def typed_scan(
        self, positions: Sequence[int], types: dict[int, pl.DataType], notation: Notation
    ) -> pl.LazyFrame:
        """Parquet stores text as a dictionary and codes, so a cast to categories is nearly free."""
        scan = self.scan(positions)
        stored = scan.collect_schema()
        return scan.with_columns(
            pl.col(str(j)).cast(dtype)
            for j, dtype in types.items()
            if isinstance(dtype, pl.Categorical) and stored.get(str(j)) == pl.String
        )

    def read_schema(self, unit: str) -> Any:
        with self._open(unit) as file:
            return file.schema_arrow

    def by_polars(self) -> pl.LazyFrame:
        return pl.scan_parquet(self._absolute, glob=False, hive_partitioning=False)

    def by_arrow(self, positions: list[int], unit: str) -> Iterator[Any]:
        names = [self.names[j] for j in positions]
        with self._naming_file(), self._open(unit) as file:
            for batch in file.iter_batches(columns=names):
                yield batch.select(names)  # The name a.b also finds the field b of a column a.

    def polars_misreads(self, position: int) -> bool:
        """Polars wraps an INT96 timestamp that is out of range, and adds a time to a date64."""
        if pa.types.is_date(self._schema.field(position).type):
            return self.by_polars().collect_schema().dtypes()[position] != pl.Date
        return not self.fits_nanoseconds(position)

    def fits_nanoseconds(self, position: int) -> bool:
        """Read an INT96 column in both units, since a time out of range raises no error."""
        if self._schema.field(position).type == self._coarse_schema.field(position).type:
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

        with pa.OSFile(str(self._absolute)) as file:
            yield pq.ParquetFile(file, coerce_int96_timestamp_unit=unit, pre_buffer=False)
