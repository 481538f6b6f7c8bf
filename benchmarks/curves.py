"""Models with curves: a fit against expanded splines, and a scored file against straight lines."""

import atexit
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import scoring
from harness import Workload
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

import fastfit

CURVES, KNOTS = 10, 24
CHECKED = slice(2000)


def with_curves(names):
    return fastfit.TableEncoder(terms=[fastfit.terms.curve(name, KNOTS) for name in names])


def make_table():
    rng, rows = np.random.default_rng(0), 1_000_000
    X = pd.DataFrame(rng.gamma(3, size=(rows, CURVES))).rename(columns="x{}".format)
    truth = np.sin(X.to_numpy() * rng.uniform(0.3, 1, CURVES)).sum(axis=1)
    return SimpleNamespace(X=X, y=truth + rng.standard_normal(rows), truth=truth[CHECKED])


def by_splines(d, **options):
    splines = SplineTransformer(KNOTS, 1, knots="quantile", extrapolation="constant", **options)
    return make_pipeline(splines, Ridge()).fit(d.X, d.y)


def make_file():
    d = scoring.make_table(3_000_000, scoring.LEVELS)
    sample, y = d.table[:100_000], d.model.predict(d.table[:100_000])
    d.curved = fastfit.LogisticRegression(encoder=with_curves([*d.slopes][:CURVES])).fit(sample, y)
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    d.source, d.out = folder / "in.parquet", folder / "out.parquet"
    d.table.with_row_index("id").write_parquet(d.source)
    d.table = d.table[CHECKED]
    return d


def score(d, model):
    fastfit.score_file(model, d.source, d.out, keep=["id"])
    return model


def error_of_file(d, model):
    written = pl.read_parquet(d.out)["probability"][CHECKED].to_numpy()
    return abs(written - model.predict_proba(d.table)[:, 1]).max()


WORKLOADS = [
    # The two place their knots and shrink a little differently, so each is held to the true means.
    Workload(
        f"Ridge with {CURVES} curves of {KNOTS} knots, 1,000,000 rows",
        make_table,
        {
            "fastfit": lambda d: fastfit.Ridge(encoder=with_curves(d.X)).fit(d.X, d.y),
            "scikit-learn": by_splines,
            "scikit-learn, sparse": lambda d: by_splines(d, sparse_output=True),
        },
        lambda d, model: np.mean((model.predict(d.X[CHECKED]) - d.truth) ** 2),
        0.1,
        20,
    ),
    Workload(
        f"File with {CURVES} curves",
        make_file,
        {"fastfit": lambda d: score(d, d.curved), "without curves": lambda d: score(d, d.model)},
        error_of_file,
        1e-12,
        0.8,
        3_000_000,
    ),
]
