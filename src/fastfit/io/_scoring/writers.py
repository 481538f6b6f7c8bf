"""Writes scores in each format."""

import contextlib
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fastfit._typing import Array
from fastfit.io._columns.cells import named
from fastfit.io._columns.pandas_types import without_extension
from fastfit.io._output import PathLike, replacing
from fastfit.io._polars import pl
from fastfit.io._reading.formats import output_format


class SinkError(OSError):
    """Polars failed, in writing or else in reading."""


def write_table(frame: pl.LazyFrame, destination: PathLike, foreign: dict[str, Any]) -> None:
    """Write a frame. In a typed format, the `foreign` columns get back these Arrow types."""
    kind = output_format(destination)
    with replacing(destination) as aside:
        try:
            if kind == "csv":
                is_tabbed = Path(destination).suffix.lower() == ".tsv"
                frame.sink_csv(aside, separator="\t" if is_tabbed else ",")
            elif foreign:
                _write_by_arrow(frame, aside, kind, foreign)
            elif kind == "ipc":
                frame.sink_ipc(aside)
            else:
                frame.sink_parquet(aside)
        except pl.exceptions.PolarsError as error:
            raise SinkError(str(error).partition("\n")[0]) from None
        except OSError as error:
            if error.errno or "os error" in str(error):
                raise
            raise SinkError(error) from None  # Not the system's, but a decompressor's.


def for_csv(cells: pl.Series, name: str, foreign: Any) -> pl.Series:
    """Return a kept column in a type that Polars writes to CSV as its values were."""
    cells = without_extension(named(cells, name))
    if foreign is not None and cells.dtype == pl.Binary:  # A UUID.
        groups = r"(.{8})(.{4})(.{4})(.{4})(.{12})"
        return cells.bin.encode("hex").str.replace(groups, "${1}-${2}-${3}-${4}-${5}")
    if foreign is not None and cells.dtype == pl.Datetime and foreign.tz[0] in "+-":
        offset = foreign.tz.replace(":", "")
        local = cells.dt.offset_by(f"{offset[:3]}h{offset[3:] or 0}m".lstrip("+"))
        return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + foreign.tz)
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        raise ValueError(
            f"CSV cannot hold the kept column {name!r}, of type {cells.dtype}. Write Parquet or "
            "Arrow."
        )
    return cells


def write_array(nothing: Array, parts: Iterable[Array], rows: int, destination: PathLike) -> None:
    """Write the parts as one array, which is like the empty `nothing`."""
    header = np.lib.format.header_data_from_array_1_0(nothing)
    header["shape"] = (rows, *nothing.shape[1:])
    # NumPy has no public writer for version 3, which differs from 2 in allowing UTF-8.
    text = repr(header).encode()
    magic = np.lib.format.magic(2 if text.isascii() else 3, 0)
    text += b" " * (-(len(magic) + 4 + len(text) + 1) % np.lib.format.ARRAY_ALIGN) + b"\n"
    with replacing(destination) as aside, open(aside, "wb") as file:
        file.write(magic + struct.pack("<I", len(text)) + text)
        for part in parts:
            file.write(part.tobytes())


def _write_by_arrow(frame: pl.LazyFrame, path: Path, kind: str, foreign: dict[str, Any]) -> None:
    import pyarrow.parquet as pq

    from fastfit.io._columns.arrow_types import from_carrier, pa

    def restored(batch: pl.DataFrame) -> Any:
        if kind == "ipc":  # Its file format allows a column only one dictionary.
            batch = batch.cast({pl.Categorical: pl.String})
        table = batch.to_arrow(compat_level=pl.CompatLevel.oldest())
        for name, stored in foreign.items():
            cells = from_carrier(batch.get_column(name), stored)
            table = table.set_column(batch.columns.index(name), name, cells)
        return table

    schema = restored(pl.DataFrame(schema=frame.collect_schema())).schema
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(pa.OSFile(str(path), "w"))
        writer = stack.enter_context(
            pa.ipc.new_file(file, schema)
            if kind == "ipc"
            else pq.ParquetWriter(file, schema, compression="zstd")
        )
        frame.sink_batches(lambda batch: writer.write_table(restored(batch)))
