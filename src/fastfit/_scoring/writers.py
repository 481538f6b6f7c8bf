"""Writes scores in each format."""

import functools
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fastfit._common.output_files import PathLike, replacing
from fastfit._common.types import Array
from fastfit._table.files.formats import output_format
from fastfit._table.polars import pl

# Polars' own level, 3, searches scores for repeats that they lack. It takes half as long again, and
# its files of ids, scores and reasons are no smaller.
_ZSTD_LEVEL = 1


class SinkError(OSError):
    """Polars failed, in writing or else in reading."""


class Destination:
    def __init__(self, path: PathLike, escape_formulas: bool) -> None:
        self.path, self.format = path, output_format(path)
        self.escapes = escape_formulas and self.format == "csv"


def write_table(
    frame: pl.LazyFrame, destination: Destination, temporary: Path, arrow_types: dict[str, Any]
) -> None:
    """Write a frame to the file that will replace the destination.

    In a typed format, the columns in `arrow_types` get back those types.
    """
    kind = destination.format
    try:
        if kind == "csv":
            is_tabbed = Path(destination.path).suffix.lower() == ".tsv"
            frame.sink_csv(temporary, separator="\t" if is_tabbed else ",")
        elif arrow_types:
            _write_by_arrow(frame, temporary, kind, arrow_types)
        elif kind == "ipc":
            frame.sink_ipc(temporary)
        else:
            frame.sink_parquet(temporary, compression_level=_ZSTD_LEVEL)
    except pl.exceptions.PolarsError as error:
        raise SinkError(str(error).partition("\n")[0]) from None
    except OSError as error:
        if error.errno or "os error" in str(error):
            raise
        raise SinkError(error) from None  # Not the system's, but a decompressor's.


def write_array(empty: Array, parts: Iterable[Array], rows: int, destination: PathLike) -> None:
    """Write the parts as one array, which is like `empty` but for its rows."""
    header = np.lib.format.header_data_from_array_1_0(empty)
    header["shape"] = (rows, *empty.shape[1:])
    # NumPy has no public writer for version 3, which differs from 2 in allowing UTF-8.
    text = repr(header).encode()
    magic = np.lib.format.magic(2 if text.isascii() else 3, 0)
    unpadded = len(magic) + 4 + len(text) + 1  # With the length before it and the line's end.
    text += b" " * (-unpadded % np.lib.format.ARRAY_ALIGN) + b"\n"
    with replacing(destination) as temporary, open(temporary, "wb") as file:
        file.write(magic + struct.pack("<I", len(text)) + text)
        for part in parts:
            file.write(part.tobytes())


def _write_by_arrow(frame: pl.LazyFrame, path: Path, kind: str, types: dict[str, Any]) -> None:
    import pyarrow.parquet as pq

    from fastfit._table.columns.arrow_types import pa, to_stored_type

    def restored(batch: pl.DataFrame) -> Any:
        if kind == "ipc":  # Its file format allows a column only one dictionary.
            batch = batch.cast({pl.Categorical: pl.String})
        table = batch.to_arrow(compat_level=pl.CompatLevel.oldest())
        for name, stored in types.items():
            cells = to_stored_type(batch.get_column(name), stored)
            table = table.set_column(batch.columns.index(name), name, cells)
        return table

    schema = restored(pl.DataFrame(schema=frame.collect_schema())).schema
    new_parquet = functools.partial(pq.ParquetWriter, compression="zstd")
    new_writer = pa.ipc.new_file if kind == "ipc" else new_parquet
    with pa.OSFile(str(path), "w") as file, new_writer(file, schema) as writer:
        frame.sink_batches(lambda batch: writer.write_table(restored(batch)))
