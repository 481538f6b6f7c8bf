"""The columns that are copied to the output, each in one type whatever the files store."""

import contextlib
from pathlib import Path
from typing import Any

from fastfit._table.columns.batch import Batch
from fastfit._table.columns.pandas_types import without_extension
from fastfit._table.columns.text import is_text, named, uuid_text
from fastfit._table.files.table import BatchReader
from fastfit._table.polars import pl


class KeptColumns:
    def __init__(self, readers: list[BatchReader], output_format: str) -> None:
        self.names = list(readers[0].kept_positions)
        self._for_csv = output_format == "csv"
        self._types: dict[str, pl.DataType] = {}
        self.arrow_types: dict[str, Any] = {}  # Those that Polars lacks, where all files agree.
        empty = {reader.file.path: reader.read(reader.empty_frame).kept for reader in readers}
        for name in self.names:
            types = {path: kept[name].dtype for path, kept in empty.items()}
            self._types[name] = _common_type(name, types)
            first, *others = (r.file.arrow_only_type(r.kept_positions[name]) for r in readers)
            if first is not None and all(other == first for other in others):
                self.arrow_types[name] = first

    def convert(self, kept: dict[str, pl.Series], batch: Batch) -> dict[str, pl.Series]:
        kept = {name: _widened(kept[name], self._types[name], name, batch) for name in kept}
        if self._for_csv:
            return {name: _for_csv(kept[name], name, self.arrow_types.get(name)) for name in kept}
        return kept


def _common_type(name: str, types: dict[Path, pl.DataType]) -> pl.DataType:
    """Return the widest type. Numbers stay numbers, text stays text, and so on."""
    examples = {dtype: path for path, dtype in reversed(types.items()) if dtype != pl.Null}
    if len(examples) <= 1:
        return next(iter(examples), pl.Null())
    if all(map(is_text, examples)):
        return pl.String()
    if len({"number" if dtype.is_numeric() else dtype.base_type() for dtype in examples}) == 1:
        empty = [pl.DataFrame(schema={"": _in_microseconds(dtype)}) for dtype in examples]
        with contextlib.suppress(pl.exceptions.PolarsError):
            return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    found = " and ".join(f"{dtype} in {path}" for dtype, path in reversed(examples.items()))
    raise ValueError(f"The kept column {name!r} has incompatible types: {found:.400}.")


def _widened(cells: pl.Series, dtype: pl.DataType, name: str, batch: Batch) -> pl.Series:
    """Cast a batch's kept column, unless that would change a value."""
    if cells.dtype == dtype:
        return cells
    wide = cells.cast(dtype, strict=False)
    if cells.dtype == pl.Null:
        return wide
    changed = wide.cast(cells.dtype, strict=False).ne_missing(cells)
    if changed.any():
        raise ValueError(
            f"{batch.place(batch.numbers[changed.arg_true()[0]])}, column {name!r}: the value "
            f"would change in {dtype}, the type that this kept column needs for the other files."
        )
    return wide


def _for_csv(cells: pl.Series, name: str, arrow_type: Any) -> pl.Series:
    """Return a kept column in a type that Polars writes to CSV as its values were."""
    cells = without_extension(named(cells, name))
    if arrow_type is not None and cells.dtype == pl.Binary:  # A UUID.
        return uuid_text(cells)
    if arrow_type is not None and cells.dtype == pl.Datetime and arrow_type.tz[0] in "+-":
        offset = arrow_type.tz.replace(":", "")
        local = cells.dt.offset_by(f"{offset[:3]}h{offset[3:] or 0}m".lstrip("+"))
        return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + arrow_type.tz)
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        raise ValueError(
            f"CSV cannot hold the kept column {name!r}, of type {cells.dtype}. Write Parquet or "
            "Arrow."
        )
    return cells


def _in_microseconds(dtype: pl.DataType) -> pl.DataType:
    """Of two units Polars takes the coarser, and nanoseconds reach only to 2262."""
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    return pl.Duration("us") if dtype == pl.Duration else dtype
