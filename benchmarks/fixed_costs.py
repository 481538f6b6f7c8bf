"""Jobs whose time is Python's: starting a process, a few rows, and thousands of columns."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import real_tables
from harness import Workload
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fastfit

LIBRARIES = {"pandas": pd.DataFrame, "Polars": pl.from_pandas, "Arrow": pa.Table.from_pandas}


def mixed_table(rows, floats=15, integers=5, texts=7, categories=3):
    rng, levels = np.random.default_rng(0), [f"level {k}" for k in range(8)]
    columns = {f"x{j}": rng.standard_normal(rows) for j in range(floats)}
    columns |= {f"n{j}": rng.integers(0, 100, rows) for j in range(integers)}
    columns |= {f"t{j}": rng.choice(levels, rows) for j in range(texts)}
    columns |= {f"c{j}": pd.Categorical(rng.choice(levels, rows)) for j in range(categories)}
    return pd.DataFrame(columns), rng.standard_normal(rows)


def largest_error(d, answer):
    return abs(np.asarray(answer) - d.exact).max()


def pipeline_for(frame):
    text = list(frame.select_dtypes(exclude="number"))
    steps = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    return make_pipeline(steps.set_params(sparse_threshold=0), linear_model.Ridge())


def with_models(frame, y, rows, library):
    theirs = pipeline_for(frame).fit(frame, y)
    return SimpleNamespace(
        X=LIBRARIES[library](frame.head(rows)),
        ours=fastfit.Ridge().fit(frame, y),
        theirs=theirs,
        exact=theirs.predict(frame.head(rows)),
    )


def predict(name, target, make, real=False):
    contestants = {
        "fastfit": lambda d: d.ours.predict(d.X),
        "scikit-learn": lambda d: d.theirs.predict(d.X),
    }
    return Workload(name, make, contestants, largest_error, 1e-8, target, real=real)


def few_rows(rows, library, target):
    name = f"predict, {library} frame of {rows} x 30"
    return predict(name, target, lambda: with_models(*mixed_table(2000), rows, library))


def genes():
    """The expression of 6,829 genes in 64 lines of cancer cells, and their type."""
    table = real_tables.prepared("ISLR", "NCI60")
    return table.frame, table.target


def genes_to_fit():
    frame, y = genes()
    return SimpleNamespace(X=frame, y=y, exact=genes_by_sklearn(frame, y).coef_[:6829])


def genes_by_sklearn(frame, y):
    return linear_model.Ridge().fit(pd.get_dummies(frame).to_numpy(float), y)


def tenth_and_whole(**columns):
    """The same columns, as ten frames and as one."""
    frame, y = mixed_table(
        64, **{"floats": 0, "integers": 0, "texts": 0, "categories": 0} | columns
    )
    tenths = [frame.iloc[:, own] for own in np.split(np.arange(frame.shape[1]), 10)]
    return SimpleNamespace(whole=[frame], tenths=tenths, y=y)


def growth(kind, encoder, **columns):
    def fit_and_predict(frames, y):
        return [fastfit.Ridge(1e-6, encoder=encoder).fit(X, y).predict(X) for X in frames]

    return Workload(
        f"Ridge, 64 x {sum(columns.values()):,} {kind}, fit and predict",
        lambda: tenth_and_whole(**columns),
        {
            "fastfit": lambda d: fit_and_predict(d.whole, d.y),
            "each tenth of the columns": lambda d: fit_and_predict(d.tenths, d.y),
        },
        lambda d, answer: abs(np.array(answer) - d.y).max(),  # So many columns fit any y.
        1e-4,
        10 / 12,
    )


def small_file(suffix):
    d = SimpleNamespace(folder=tempfile.TemporaryDirectory())
    frame, y = mixed_table(100, 3, 1, 2, 0)
    model = fastfit.Ridge().fit(frame, y)
    d.exact, d.model, d.data, d.out = model.predict(frame), "m.json", f"x.{suffix}", f"y.{suffix}"
    fastfit.save(model, Path(d.folder.name, d.model))
    getattr(pl.from_pandas(frame), f"write_{suffix}")(Path(d.folder.name, d.data))
    return d


def run_python(d, *arguments):
    """Bytecode is cached, as that of an installed wheel is."""
    cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": d.folder.name}
    options = {"cwd": d.folder.name, "env": os.environ | cache, "stdout": subprocess.DEVNULL}
    subprocess.run([sys.executable, *arguments], check=True, **options)


def process(suffix):
    def by_polars(d):
        run_python(d, "-c", f"import polars; polars.read_{suffix}({d.data!r}).write_{suffix}('z')")

    def by_fastfit(d):
        run_python(d, "-m", "fastfit", "score", d.model, d.data, "--out", d.out)
        return Path(d.folder.name, d.out)

    def error(d, out):
        return largest_error(d, getattr(pl, f"read_{suffix}")(out)["prediction"]) if out else 0.0

    name = f"fastfit score on 100 rows of {suffix}, as a process"
    contestants = {"fastfit": by_fastfit, "a copy by Polars": by_polars}
    return Workload(name, lambda: small_file(suffix), contestants, error, 1e-12, 0.65)


WORKLOADS = [
    process("csv"),
    process("parquet"),
    few_rows(10, "pandas", 10),
    few_rows(1, "pandas", 10),
    few_rows(10, "Polars", 5),
    Workload(
        "Ridge, a frame of 64 x 6,830",
        genes_to_fit,
        {
            "fastfit": lambda d: fastfit.Ridge().fit(d.X, d.y).coef_[:6829],
            "scikit-learn": lambda d: genes_by_sklearn(d.X, d.y).coef_[:6829],
        },
        largest_error,
        1e-8,
        1,
        real=True,
    ),
    predict("predict, a frame of 64 x 6,830", 1, lambda: with_models(*genes(), 64, "pandas"), True),
    growth("numbers, with an encoder", fastfit.TableEncoder(), floats=20_000),
    growth("text columns", None, texts=1000),
]
