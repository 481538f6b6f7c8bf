"""Each engine as a function from a model and a Polars frame to a matrix of scores."""

import contextlib
import functools
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import psycopg
import pytest

from fastfit._table.spelling import spell
from fastfit.export import to_onnx, to_polars, to_sql

POSTGRESQL_TYPES = {
    pl.Float64: "float8",
    pl.Float32: "real",
    **dict.fromkeys((pl.Int8, pl.UInt8, pl.Int16), "smallint"),
    **dict.fromkeys((pl.UInt16, pl.Int32), "integer"),
    **dict.fromkeys((pl.UInt32, pl.Int64), "bigint"),
    **dict.fromkeys((pl.UInt64, pl.Int128, pl.Decimal), "numeric"),
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Time: "time",
    pl.Duration: "interval",
}


def listed(found):
    return list(found.values()) if isinstance(found, dict) else [found]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def select(database, model, dialect):
    query = f"SELECT {', '.join(listed(to_sql(model, dialect)))} FROM t"
    rows = database.execute(query).fetchall()
    return np.array(rows, object if any(isinstance(row[0], str) for row in rows) else float)


def in_polars(model, frame):
    expressions = listed(to_polars(model))
    scores = frame.select(expressions).to_numpy()
    # A lazy query is optimized otherwise, and may run a branch on rows that do not take it.
    streamed = frame.lazy().select(expressions).collect(engine="streaming").to_numpy()
    np.testing.assert_array_equal(streamed, scores)
    return scores


@functools.cache
def _duckdb():
    # Tests write other tables to the same path within one tick of the clock.
    return duckdb.connect(config={"enable_external_file_cache": False, "threads": 1})


def duckdb_session():
    """Return a connection with its own settings and TEMP tables. A new database takes 20 ms."""
    return _duckdb().cursor()


def in_duckdb(model, frame, collation=None, types=None):
    """`types` has SQL's type for any columns that are to be converted."""
    types = dict.fromkeys(frame.columns, f"VARCHAR COLLATE {collation}") if collation else types
    with duckdb_session() as database:
        database.execute("SET SESSION TimeZone = 'Asia/Kolkata'")  # No score may depend on it.
        given = [c.cast(pl.Decimal(38, 0)) if c.dtype == pl.Int128 else c for c in frame]
        database.register("given", pl.DataFrame([c.alias(f"c{j}") for j, c in enumerate(given)]))
        if types:
            stored = dict(zip(frame.columns, database.table("given").types, strict=True)) | types
            database.execute(f"CREATE TEMP TABLE t ({definitions(stored)})")
            database.execute("INSERT INTO t FROM given")
        else:
            names = ", ".join(map(quoted, frame.columns))
            database.execute(f"CREATE TEMP TABLE t ({names}) AS FROM given")
        return select(database, model, "duckdb")


def in_sqlite(model, frame, collation="BINARY", types=None):
    def stored(value):
        is_short = isinstance(value, int) and value.bit_length() < 64
        return value if is_short or isinstance(value, float | None) else spell(value)

    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        columns = dict.fromkeys(frame.columns, f"COLLATE {collation}") | (types or {})
        database.execute(f"CREATE TABLE t ({definitions(columns)})")
        rows = [list(map(stored, row)) for row in frame.rows()]
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
        return select(database, model, "sqlite")


def in_postgresql(database, model, frame, collation='"C"', types=None):
    def stored(dtype):
        if getattr(dtype, "time_zone", None):
            return "timestamptz"
        return POSTGRESQL_TYPES.get(dtype.base_type(), f"text COLLATE {collation}")

    columns = {name: stored(dtype) for name, dtype in frame.schema.items()} | (types or {})
    with database.transaction(force_rollback=True):
        database.execute(f"CREATE TABLE t ({definitions(columns)})")
        with database.cursor().copy("COPY t FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return select(database, model, "postgresql")


def in_onnx(model, frame):
    def tensor(cells, kind):
        if kind == "tensor(string)":
            values = cells.to_numpy() if cells.dtype == pl.Float32 else cells.to_list()
            return np.array([spell(value) or "" for value in values], object)
        if cells.dtype == pl.String:
            cells = cells.str.to_lowercase().replace({"true": "1", "false": "0"})
        elif cells.dtype == pl.Duration:
            cells = cells.dt.total_microseconds(fractional=True) / 86_400e6
        elif cells.dtype.is_temporal():
            cells = cells.dt.epoch("us") / 86_400e6
        return cells.cast(pl.Float64).to_numpy()

    graph = to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Its idle threads spin.
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    vectors, inputs = session.get_inputs(), {}
    if len(vectors[0].shape) == 2:
        vectors = vectors[1:]
        names = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
        inputs = {"X": np.column_stack([tensor(frame.get_column(name), "") for name in names])}
    inputs |= {i.name: tensor(frame.get_column(i.name), i.type) for i in vectors}
    (scores,) = session.run(None, inputs)
    if scores.dtype == object:
        return np.where(scores == "", None, scores)[:, None]
    assert scores.dtype == np.float64
    return scores.reshape(len(frame), -1)


def definitions(types):
    return ", ".join(f"{quoted(name)} {stored}" for name, stored in types.items())


@contextlib.contextmanager
def postgresql_server():
    """Start a server that listens only on a socket in its own folder, and give a connection."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian]))
    if initdb is None or os.name != "posix":
        reason = "PostgreSQL is not installed (no initdb was found), or there are no Unix sockets"
        (pytest.fail if os.environ.get("FASTFIT_REQUIRE_POSTGRESQL") else pytest.skip)(reason)
    programs = Path(initdb).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    # pytest's folders are closed to other users, and their paths can be too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            # The environment is empty, so that no PG variable and no preloaded sanitizer gets in.
            subprocess.run(command, cwd=folder, user=user, env={}, check=True)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--no-sync", "--auth=trust", "--username=test", "-E", "UTF8", "--locale=C")
        options = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            with psycopg.connect(
                host=folder, port=5432, user="test", dbname="postgres", autocommit=True
            ) as database:
                yield database
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
