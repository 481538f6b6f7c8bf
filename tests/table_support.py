"""What the tests of tables share. They run in a folder of their own."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import os
import warnings
from pathlib import Path
from unittest import mock

import polars as pl
import pyarrow as pa

from fastfit import LinearRegression, score_file
from fastfit._cli import main

FORMATS = {"csv": "csv", "parquet": "parquet", "arrow": "ipc"}
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
# Predicts a + 10 b.
SUM = LinearRegression().fit(pl.DataFrame({"a": [0, 1, 0], "b": [0, 0, 1]}), [0, 1, 10])


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def write_table(name, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    getattr(pl.DataFrame(columns), f"write_{FORMATS[Path(name).suffix[1:]]}")(name)


def scored(source, model=SUM, **options):
    score_file(model, source, "out.parquet", **options)
    return pl.read_parquet("out.parquet")


def predictions(source, model=SUM, **options):
    return scored(source, model, **options)["prediction"].round(9).to_list()


def scores_of(text, model=SUM, **options):
    write("in.csv", text)
    return scored("in.csv", model, **options)


def command(line, status=0):
    """Runs the command in this process, and returns its JSON result and its complaints."""
    out, errors = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with (
        mock.patch.dict(os.environ),
        warnings.catch_warnings(action="always"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
    ):
        found = main([*line.split(), "--json"])
    assert found == status, errors.getvalue()
    return json.loads(out.buffer.getvalue() or "null"), errors.getvalue()
