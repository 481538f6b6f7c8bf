"""A Parquet or Arrow IPC file. Polars, which is faster, reads what it can, and PyArrow the rest."""

import abc
import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fastfit._table.columns import arrow_types
from fastfit._table.columns.arrow_types import pa, polars_opens, to_polars, type_for_polars
from fastfit._table.columns.text import is_text
from fastfit._table.files.options import ReadOptions
from fastfit._table.files.table_file import ROW, TableFile
from fastfit._table.polars import pl
from fastfit._validation.saved_index import marked_as_index

_BATCH_CELLS = 10_000_000


class TypedFile(TableFile):
    """`unit` is that in which Parquet's INT96 timestamps are read."""

    has_footer = True

    def __init__(self, path: Path, options: ReadOptions, keys: dict[str, pl.Series]) -> None:
        super().__init__(path, options, keys)
        self._absolute = path.absolute()  # Polars takes a name such as file:x for a URL.
        try:
            self._schema = self.read_schema("ns")
            self.names = self._schema.names
        except (pa.ArrowException, OSError, TypeError):
            # PyArrow lacks integers of 128 bits, and fails on pandas' categories of intervals.
            self._schema = None
            with self._naming_file():
                self.names = self.by_polars().collect_schema().names()
        self.index_names = marked_as_index(self._schema)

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
            raise self.explain(error) from None

    @functools.cached_property
    def text_positions(self) -> list[int]:
        def holds_text(j: int) -> bool:
            with contextlib.suppress(ValueError):
                return is_text(self.scan([j]).collect_schema()[str(j)])
            return False

        return list(filter(holds_text, range(len(self.names))))

    def row_count(self) -> int | None:
        footer = self.options.skip_footer or 0
        if self._polars_opens:
            stored = self.by_polars().select(pl.len()).collect().item()
        elif footer:
            stored = sum(map(len, self.by_arrow([0], "us")))
        else:
            return None
        return max(int(stored) - footer, 0)

    def scan(self, positions: Sequence[int]) -> pl.LazyFrame:
        positions = self._own(positions)
        if self._polars_reads(positions):
            columns = (pl.nth(j).alias(str(j)) for j in positions)
            scan = self.by_polars().select(columns).with_row_index(ROW)
            return scan if self._end is None else scan.head(self._end)
        schema = self.read_schema(self._unit(positions))
        fields = [schema.field(j) for j in positions]
        empty = [pa.nulls(0, field.type) for field in fields]
        return pl.io.plugins.register_io_source(
            lambda *_: self._arrow_frames(positions),
            schema=self._frame(empty, fields, positions, 0).schema,
        )

    def frames(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Read by slices, since Polars' own batches run far ahead of a slow reader."""
        scan, positions = self.scan(positions), self._own(positions)
        if not self._polars_reads(positions):
            yield from self._arrow_frames(positions)
            return
        step = _BATCH_CELLS // (len(positions) + 1) + 1
        for start in range(0, self.row_count() or 0, step):
            yield scan.slice(start, step).collect()

    def cells(self, frame: pl.DataFrame, position: int) -> pl.Series:
        cells, stored = self.kept_cells(frame, position), self.arrow_only_type(position)
        return cells if stored is None else arrow_types.from_held_type(cells, stored)

    def arrow_only_type(self, position: int) -> Any:
        return self._arrow_only_types.get(position)

    @functools.cached_property
    def _end(self) -> int | None:
        """The first row of any footer."""
        return self.row_count() if self.options.skip_footer else None

    @functools.cached_property
    def _arrow_only_types(self) -> dict[int, Any]:
        types = () if self._schema is None else self._schema.types
        return {j: stored for j, stored in enumerate(types) if type_for_polars(stored) != stored}

    @functools.cached_property
    def _polars_opens(self) -> bool:
        return self._schema is None or (
            self.has_footer
            and len(set(self.names)) == len(self.names)
            and all(map(polars_opens, self._schema.types))
        )

    def _own(self, positions: Sequence[int]) -> list[int]:
        """Leave out the folders' keys. Some column must be read, to give the rows."""
        return sorted({j for j in positions if j < len(self.names)}) or [0]

    def _polars_reads(self, positions: list[int]) -> bool:
        return self._schema is None or (
            self._polars_opens
            and self._arrow_only_types.keys().isdisjoint(positions)
            and not any(map(self.polars_misreads, positions))
        )

    def _unit(self, positions: list[int]) -> str:
        """Return the unit for INT96 timestamps. Nanoseconds reach only from 1677 to 2262."""
        return "ns" if all(map(self.fits_nanoseconds, positions)) else "us"

    def _arrow_frames(self, positions: list[int]) -> Iterator[pl.DataFrame]:
        start = 0
        for batch in self.by_arrow(positions, self._unit(positions)):
            rows = batch if self._end is None else batch.slice(0, self._end - start)
            yield self._frame(rows.columns, rows.schema, positions, start)
            start += len(rows)

    def _frame(self, arrays: Any, fields: Any, positions: list[int], start: int) -> pl.DataFrame:
        try:
            columns = dict(zip(map(str, positions), map(to_polars, arrays, fields), strict=True))
        except ValueError as error:
            raise self.explain(error) from None
        return pl.DataFrame(columns).with_row_index(ROW, start)
