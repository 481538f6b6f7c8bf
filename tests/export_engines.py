"""Each engine as a function from a model and a Polars frame to a matrix of scores."""

import contextlib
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

from fastfit.export import to_onnx, to_polars, to_sql

POSTGRESQL_TYPES = {
    pl.Float64: "float8",
    pl.Float32: "real",
    pl.Int64: "bigint",
    pl.Int32: "integer",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Decimal: "numeric",
}


def listed(found):
    return list(found.values()) if isinstance(found, dict) else [found]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def select(database, model, dialect):
    query = f"SELECT {', '.join(listed(to_sql(model, dialect)))} FROM t"
    return np.array(database.execute(query).fetchall(), float)


def in_polars(model, frame):
    return frame.select(listed(to_polars(model))).to_numpy()


def in_duckdb(model, frame, collation=None):
    with duckdb.connect() as database:
        database.register("given", pl.DataFrame([c.alias(f"c{j}") for j, c in enumerate(frame)]))
        text = f"VARCHAR COLLATE {collation}" if collation else "VARCHAR"
        if collation:
            database.execute(f"CREATE TABLE t ({definitions(frame, {}, text)})")
            database.execute("INSERT INTO t FROM given")
        else:
            database.execute(
                f"CREATE TABLE t ({', '.join(map(quoted, frame.columns))}) AS FROM given"
            )
        return select(database, model, "duckdb")


def in_sqlite(model, frame, collation="BINARY"):
    def stored(value):
        return value if isinstance(value, int | float | None) else str(value)

    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({definitions(frame, {}, f'COLLATE {collation}')})")
        rows = [list(map(stored, row)) for row in frame.rows()]
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
        return select(database, model, "sqlite")


def in_postgresql(database, model, frame, collation='"C"'):
    columns = definitions(frame, POSTGRESQL_TYPES, f"text COLLATE {collation}")
    with database.transaction(force_rollback=True):
        database.execute(f"CREATE TABLE t ({columns})")
        with database.cursor().copy("COPY t FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return select(database, model, "postgresql")


def in_onnx(model, frame):
    def tensor(cells, kind):
        if kind == "tensor(string)":
            return cells.cast(pl.String).fill_null("").to_numpy()
        if cells.dtype.is_temporal():
            cells = cells.dt.epoch("us") / 86_400e6
        return cells.cast(pl.Float64).to_numpy()

    graph = to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    if hasattr(model, "encoder_"):
        inputs = {i.name: tensor(frame.get_column(i.name), i.type) for i in session.get_inputs()}
    else:
        inputs = {"X": np.column_stack([tensor(cells, "") for cells in frame])}
    (scores,) = session.run(None, inputs)
    assert scores.dtype == np.float64
    return scores.reshape(len(frame), -1)


def definitions(frame, types, otherwise):
    return ", ".join(f"{quoted(c.name)} {types.get(c.dtype.base_type(), otherwise)}" for c in frame)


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
