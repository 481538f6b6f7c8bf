"""Data that does not fit: the peak memory of the commands, and a cluster that is short of it."""

import contextlib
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
    """Of the command and its child, in private memory: without the pages of mapped files."""
    process = psutil.Popen(
        [sys.executable, "-m", "fastfit", *line.split()], cwd=folder, stdout=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            used = [each.memory_info() for each in (process, *process.children())]
            peak = max(peak, sum(memory.rss - memory.shared for memory in used))
        time.sleep(0.005)
    assert process.returncode == 0
    return peak >> 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs the count of shared pages")
def test_peak_memory(tmp_path, note):
    part = block(1_000_000, 0).lazy()
    peaks = {"fit": [], "score": []}
    for millions in (2, 6, 20):
        pl.concat([part] * millions).sink_parquet(tmp_path / "in.parquet", compression="lz4")
        for command, arguments in (
            ("fit", "in.parquet --target y --model ols --stream --out m.json"),
            ("score", "m.json in.parquet --keep y --out out.parquet"),
        ):
            peaks[command].append(peak_megabytes(f"{command} {arguments}", tmp_path))
            note(f"fastfit {command}, {millions} million rows: {peaks[command][-1]} MB")
        np.testing.assert_allclose(fastfit.load(tmp_path / "m.json").coef_, COEF, atol=5e-3)
        scored = pl.scan_parquet(tmp_path / "out.parquet").select(pl.len()).collect().item()
        assert scored == millions * 1_000_000
    (tmp_path / "in.parquet").unlink()
    # Keeping even one float64 for each of the 18 million added rows would take this much.
    one_column = (8 * 18_000_000) >> 20
    for command, (first, *later) in peaks.items():
        assert first > 50, "the process that holds Polars and a batch was not measured"
        assert max(later) - first < one_column, f"fastfit {command} grows with the rows"


@pytest.mark.skipif(sys.platform != "linux", reason="needs the count of shared pages")
def test_peak_memory_with_rejects(tmp_path, note):
    """Short rows are the worst case, as Polars reads ahead by bytes."""
    table = block(1_000_000, 0).select(pl.col("x0", "x1", "y").round(2))
    fastfit.save(fastfit.Ridge().fit(table.drop("y"), table["y"]), tmp_path / "m.json")
    is_bad = pl.int_range(pl.len()) % 200 == 0
    part = table.select("x1", x0=pl.when(is_bad).then(pl.lit("oops")).otherwise("x0")).lazy()
    peaks = []
    for millions in (10, 50, 200):
        pl.concat([part] * millions).sink_csv(tmp_path / "in.csv")
        line = "score m.json in.csv --out out.parquet --rejects bad.csv --drift"
        peaks.append(peak_megabytes(line, tmp_path))
        note(f"fastfit score with rejects, {millions} million rows: {peaks[-1]} MB")
        assert pl.read_csv(tmp_path / "bad.csv").height == millions * 5000
    (tmp_path / "in.csv").unlink()
    assert peaks[-1] - peaks[-2] < 150, "a byte for each added row would take this much"


A_MILLION_LEVELS = """
import time
import numpy as np, pandas as pd, psutil
import fastfit

rng, rows = np.random.default_rng(0), 4_000_000
frame, z = pd.DataFrame({"x": rng.standard_normal(rows)}), np.zeros(rows)
for count in (1_000_000, 20_000, 24):
    codes = rng.integers(0, count, rows, dtype=np.int32)
    frame[f"c{count}"] = pd.Categorical.from_codes(codes, [f"k{j}" for j in range(count)])
    z += rng.standard_normal(count)[codes]
y = z + frame.x.to_numpy() > rng.logistic(size=rows)
before, start = psutil.Process().memory_info().rss, time.perf_counter()
fastfit.LogisticRegression().fit(frame, y)
# The peak of getrusage() would start from the parent's.
peak = next(int(line.split()[1]) << 10 for line in open("/proc/self/status") if "VmHWM" in line)
print((peak - before) // 10**6, time.perf_counter() - start)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_of_a_million_levels(note):
    printed = subprocess.check_output([sys.executable, "-c", A_MILLION_LEVELS], text=True)
    growth, seconds = map(float, printed.split())
    note(f"Logistic, 4,000,000 rows and a million levels: {growth:.0f} MB more, {seconds:.1f} s")
    assert growth < 600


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
