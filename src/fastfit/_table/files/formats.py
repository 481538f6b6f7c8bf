"""What a file's suffix says of its format."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastfit._common.optional import needs_extra
from fastfit._common.output_files import PathLike

_WRITTEN = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".ipc", ".feather"), "ipc"),
    ".npy": "npy",
}
_READ = _WRITTEN | {".arrows": "ipc"}
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)  # Of a file from `open_bytes`.


def _open_zstd(path: Path, mode: str) -> Any:
    with needs_extra("io"):
        import pyarrow as pa

    return pa.input_stream(path, compression="zstd")


_DECOMPRESSORS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".zst": _open_zstd,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def output_format(path: PathLike) -> str:
    if found := _WRITTEN.get(Path(path).suffix.lower()):
        return found
    raise ValueError(f"{path} must end in one of {', '.join(_WRITTEN)}, which gives its format.")


def input_format(path: Path) -> str | None:
    """Return None for a file that cannot be read. Only text may be compressed as a whole."""
    found = _READ.get(without_compression(path).suffix.lower())
    return found if found == "csv" or not compression_of(path) else None


def input_suffixes() -> str:
    return f"{', '.join(_READ)}, or for CSV also {', '.join(_DECOMPRESSORS)} after that"


def compression_of(path: Path) -> str:
    suffix = path.suffix.lower()
    return suffix if suffix in _DECOMPRESSORS else ""


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if compression_of(path) else path


def open_bytes(path: Path) -> Any:
    return _DECOMPRESSORS.get(compression_of(path), open)(path, "rb")
