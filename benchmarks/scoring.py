"""Scoring a table of numbers and text: from file to file, and one record at a time."""

import atexit
import functools
import math
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import tables
from harness import Workload

import fastfit

LEVELS = [6, 11, 12, 22, 50, 100]
CALLS = 1000  # One is too short to time.


def make_table(rows, levels, spelling="level {}"):
    """A model, its weights as a person would copy them out, and the table with text for levels."""
    d = tables.table_of_levels(rows, 15, levels)
    table = pl.from_pandas(d.frame.astype(dict.fromkeys(d.categories, int)))
    table = table.with_columns(pl.format(spelling, name).alias(name) for name in d.categories)
    model = fastfit.LogisticRegression(tol=1e-2).fit(table, d.y)
    slopes, effects = {}, {name: {} for name in d.categories}
    for feature, weight in zip(model.feature_names_in_, model.coef_[0].tolist(), strict=True):
        name, is_level, level = feature.partition("=")
        if is_level:
            effects[name][level] = weight
        else:
            slopes[name] = weight
    intercept = float(model.intercept_[0])
    return SimpleNamespace(
        table=table, model=model, slopes=slopes, effects=effects, intercept=intercept
    )


def make_file(levels, spelling="level {}"):
    d = make_table(3_000_000, levels, spelling)
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    d.source, d.out = folder / "in.parquet", folder / "out.parquet"
    vars(d).pop("table").with_row_index("id").write_parquet(d.source)
    by_expression(d)
    d.exact = pl.read_parquet(d.out)["probability"].to_numpy()
    return d


def by_fastfit(d):
    fastfit.score_file(d.model, d.source, d.out, keep=["id"])


def by_expression(d):
    terms = [pl.col(name) * slope for name, slope in d.slopes.items()]
    terms += [pl.col(name).replace_strict(by, default=0.0) for name, by in d.effects.items()]
    scores = pl.scan_parquet(d.source).select("id", z=sum(terms, d.intercept))
    z = pl.col("z")
    outputs = {"prediction": (z > 0).cast(pl.Int64), "probability": 1 / (1 + (-z).exp())}
    scores.select("id", **outputs).sink_parquet(d.out)


def file_error(d, _):
    return np.abs(pl.read_parquet(d.out)["probability"].to_numpy() - d.exact).max()


def file_workload(name, *arguments):
    contestants = {"fastfit": by_fastfit, "Polars expression": by_expression}
    make = functools.partial(make_file, *arguments)
    return Workload(name, make, contestants, file_error, 1e-12, 1, 3_000_000)


def make_records():
    d = make_table(100_000, LEVELS)
    d.records = d.table.head(CALLS).to_dicts()
    d.exact = d.model.predict_proba(d.table.head(CALLS))[:, 1]
    return d


def by_sum(d, record):
    z = d.intercept
    for name, slope in d.slopes.items():
        z += slope * record[name]
    for name, effects in d.effects.items():
        z += effects.get(record[name], 0.0)
    p = 1 / (1 + math.exp(-z))
    return [[1 - p, p]]


WORKLOADS = [
    file_workload("File with 6 text columns", LEVELS),
    file_workload(
        "File with thousands of long levels", [*LEVELS[2:], 4000, 20_000], "the level number {}"
    ),
    file_workload("File with a million levels", [*LEVELS[1:], 1_000_000]),
    Workload(
        f"{CALLS:,} single records",
        make_records,
        {
            "fastfit": lambda d: [d.model.predict_proba([record]) for record in d.records],
            "the sum in Python": lambda d: [by_sum(d, record) for record in d.records],
        },
        lambda d, found: np.abs(np.concatenate(found)[:, 1] - d.exact).max(),
        1e-12,
        0.5,
    ),
]
