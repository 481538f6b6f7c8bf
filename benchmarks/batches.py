"""Files, streams and Dask."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import dask.array as da
import data
import least_squares
import numpy as np
import pandas as pd
import polars as pl
import tables
from harness import Workload, peer
from sklearn import linear_model

import fastfit

NAMES = [f"x{j}" for j in range(20)]


def make_file():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    rng, X = data.dense(2_000_000, 20, "F")
    table = pl.DataFrame(X, NAMES).with_row_index("id")
    table.write_parquet(folder / "in.parquet")
    sample, y = (
        table[:10_000, NAMES].to_pandas(),
        data.labels(rng, data.signal(rng, X[:10_000], 10)),
    )
    theirs, ours = (
        linear_model.LogisticRegression().fit(sample, y),
        fastfit.LogisticRegression().fit(sample, y),
    )
    ours.coef_, ours.intercept_ = theirs.coef_, theirs.intercept_
    exact = theirs.predict_proba(table[NAMES].to_pandas())[:, 1]
    return SimpleNamespace(
        source=folder / "in.parquet",
        out=folder / "out.parquet",
        ours=ours,
        theirs=theirs,
        exact=exact,
    )


def by_fastfit(d):
    fastfit.score_file(d.ours, d.source, d.out, keep=["id"])


def by_pandas(d):
    table = pd.read_parquet(d.source)
    p = d.theirs.predict_proba(table[NAMES])[:, 1]
    table[["id"]].assign(prediction=(p > 0.5).astype(int), probability=p).to_parquet(d.out)


def by_expression(d):
    terms = (pl.col(name) * w for name, w in zip(NAMES, d.ours.coef_[0], strict=True))
    z = sum(terms, d.ours.intercept_[0])
    scores = {"prediction": (z > 0).cast(pl.Int64), "probability": 1 / (1 + (-z).exp())}
    pl.scan_parquet(d.source).select("id", **scores).sink_parquet(d.out)


def file_error(d, _):
    return np.abs(pl.read_parquet(d.out)["probability"].to_numpy() - d.exact).max()


def streamed(d):
    model = fastfit.LinearRegression()
    for at in range(0, len(d.y), 100_000):
        model.partial_fit(d.X[at : at + 100_000], d.y[at : at + 100_000])
    return np.append(model.intercept_, model.coef_)


def make_partitions():
    rng, X = data.dense(1_000_000, 50)
    y = data.labels(rng, data.signal(rng, X, 25))
    exact = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y).coef_
    chunked = (da.from_array(a, (125_000, -1)[: a.ndim]).persist() for a in (X, y))
    return SimpleNamespace(data=tuple(chunked), exact=exact)


def by_dask_ml(d):
    return (
        peer("dask_ml.linear_model").LogisticRegression(solver="lbfgs", tol=1e-8).fit(*d.data).coef_
    )


def make_csv(rows, model):
    """Ten numbers and two columns of text. `model` gives the answer, from the frame."""
    d = tables.table_of_levels(rows, 10, [12, 50])
    table = pl.from_pandas(d.frame.astype(dict.fromkeys(d.categories, int)))
    table = table.with_columns(pl.format("level {}", name).alias(name) for name in d.categories)
    y = np.random.default_rng(1).poisson(np.exp(0.3 * table["x0"].to_numpy() + 0.5 * d.y))
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    table.with_columns(y=y).write_csv(folder / "in.csv")
    sample = table.head(1000)
    return SimpleNamespace(folder=folder, sample=sample, exact=model.fit(table, y).predict(sample))


def by_command(d, flags):
    line = f"-m fastfit fit in.csv --target y --out m.json {flags}".split()
    subprocess.run([sys.executable, *line], cwd=d.folder, stdout=subprocess.DEVNULL, check=True)
    return lambda: fastfit.load(d.folder / "m.json").predict(d.sample)


RIDGE_SCRIPT = """
import glum, numpy as np, pandas as pd
X = pd.read_csv("in.csv", dtype={"c0": "category", "c1": "category"})
y = X.pop("y")
model = glum.GeneralizedLinearRegressor(alpha=1 / len(X), l1_ratio=0).fit(X, y)
np.save("sample.npy", model.predict(X[:1000]))
"""
POISSON = "--model poisson --alpha 0.001"


def by_script(d):
    peer("glum")
    subprocess.run([sys.executable, "-c", RIDGE_SCRIPT], cwd=d.folder, check=True)
    return lambda: np.load(d.folder / "sample.npy")


def sample_error(d, predict):
    return np.abs(predict() - d.exact).max()


WORKLOADS = [
    Workload(
        "fastfit fit, ridge, CSV of 300,000 rows",
        lambda: make_csv(300_000, fastfit.Ridge()),
        {"fastfit": lambda d: by_command(d, "--model ridge --alpha 1"), "pandas, glum": by_script},
        sample_error,
        1e-5,
        5,
    ),
    Workload(
        "fastfit fit --stream, Poisson, CSV of 1,000,000 rows",
        lambda: make_csv(1_000_000, fastfit.PoissonRegressor(alpha=0.001)),
        {
            "fastfit": lambda d: by_command(d, f"{POISSON} --stream"),
            "the fit in memory": lambda d: by_command(d, POISSON),
        },
        sample_error,
        1e-5,
        0.5,
    ),
    Workload(
        "File of 2,000,000 x 21",
        make_file,
        {"fastfit": by_fastfit, "pandas, scikit-learn": by_pandas},
        file_error,
        1e-12,
        2,
        2_000_000,
    ),
    Workload(
        "File, beside an expression",
        make_file,
        {"fastfit": by_fastfit, "Polars expression": by_expression},
        file_error,
        1e-12,
        1 / 1.25,
        2_000_000,
    ),
    Workload(
        "Streamed OLS 1,000,000 x 100, 10 chunks",
        lambda: least_squares.make(1_000_000, 100),
        {"fastfit": streamed, "one fit in memory": least_squares.CONTESTANTS["fastfit"]},
        least_squares.error,
        1e-9,
        1 / 1.3,
    ),
    Workload(
        "Dask logistic 1,000,000 x 50",
        make_partitions,
        {
            "fastfit": lambda d: fastfit.dask.fit(fastfit.LogisticRegression(), *d.data).coef_,
            "dask-ml": by_dask_ml,
        },
        lambda d, coef: np.abs(coef - d.exact).max(),
        1e-4,
        1,
    ),
]
