"""Data that does not fit: the peak memory of the commands, and a cluster that is short of it."""

import subprocess
import sys
import time

import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster

import fastfit

COEF = np.linspace(-1, 1, 20)
NAMES = [f"x{j}" for j in range(20)]


def block(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((20, rows)).T
    return pl.DataFrame(X, NAMES).with_columns(y=X @ COEF + rng.standard_normal(rows))


def peak_megabytes(line, folder):
    """Of private memory, which leaves out the pages of mapped files."""
    process = psutil.Popen(
        [sys.executable, "-m", "fastfit", *line.split()], cwd=folder, stdout=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        memory = process.memory_info()
        peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.005)
    assert process.returncode == 0
    return peak >> 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs the count of shared pages")
def test_peak_memory(tmp_path, note):
    part = block(1_000_000, 0).lazy()
    for millions in (2, 6, 20):
        pl.concat([part] * millions).sink_parquet(tmp_path / "in.parquet", compression="lz4")
        for line in (
            "fit in.parquet --target y --model ols --stream --out m.json",
            "score m.json in.parquet --keep y --out out.parquet",
        ):
            note(
                f"fastfit {line.split()[0]}, {millions} million rows: "
                f"{peak_megabytes(line, tmp_path)} MB"
            )
    (tmp_path / "in.parquet").unlink()


def test_more_data_than_the_workers_hold(tmp_path, note):
    parts, rows, limit = 120, 200_000, 600e6
    for k in range(parts):
        block(rows, k).write_parquet(tmp_path / f"{k}.parquet", compression="lz4")
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=limit,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        table, start = dd.read_parquet(tmp_path), time.perf_counter()
        model = fastfit.dask.fit(fastfit.LinearRegression(), table[NAMES], table.y)
        fitted = time.perf_counter()
        error = fastfit.dask.mean_squared_error(table.y, fastfit.dask.predict(model, table))
        scored = time.perf_counter()
    np.testing.assert_allclose([*model.coef_, error], [*COEF, 1], atol=2e-3)
    note(
        f"Dask, {parts * rows * 21 * 8 / 1e9:.1f} GB on 2 workers of {limit / 1e9} GB: "
        f"fit {fitted - start:.1f} s, score {scored - fitted:.1f} s"
    )
    for path in tmp_path.iterdir():
        path.unlink()
