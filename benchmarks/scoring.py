"""Scoring a table of numbers and text: from file to file, and one record at a time."""

import atexit
import contextlib
import functools
import math
import shutil
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import polars as pl
import tables
from harness import Workload

import fastfit
from fastfit.terms.row_sample import RowSample

LEVELS = [6, 11, 12, 22, 50, 100]
CALLS = 1000  # One is too short to time.


def make_table(rows, levels, spelling="level {}", numbers=15, encoder=None):
    """A model, its weights as a person would copy them out, and the table with text for levels."""
    d = tables.table_of_levels(rows, numbers, levels)
    table = pl.from_pandas(d.frame.astype(dict.fromkeys(d.categories, int)))
    table = table.with_columns(pl.format(spelling, name).alias(name) for name in d.categories)
    model = fastfit.LogisticRegression(tol=1e-2, encoder=encoder).fit(table, d.y)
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


def make_file(levels, spelling="level {}", kind="parquet", rows=3_000_000):
    d = make_table(rows, levels, spelling)
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    d.kind, d.source, d.out = kind, folder / f"in.{kind}", folder / f"out.{kind}"
    getattr(vars(d).pop("table").with_row_index("id"), f"write_{kind}")(d.source)
    by_expression(d)
    d.exact = written(d)
    return d


def written(d):
    return getattr(pl, f"read_{d.kind}")(d.out)["probability"].to_numpy()


def by_fastfit(d):
    fastfit.score_file(d.model, d.source, d.out, keep=["id"])


def with_reasons(d):
    with warnings.catch_warnings(action="ignore"):  # The model holds no means.
        fastfit.score_file(d.model, d.source, d.out, keep=["id"], reasons=3)


def with_rejects_and_drift(d):
    rejects = d.out.with_stem("rejects")
    fastfit.score_file(d.model, d.source, d.out, keep=["id"], rejects=rejects, drift=True)


def fit_and_profile(d):
    """A fit only draws its sample. Saving or pickling makes the profile of that."""
    model = fit_without_profile(d, contextlib.nullcontext())
    model._settle_profile()
    return model


def fit_without_profile(d, patch=None):
    with patch or mock.patch.multiple(RowSample, of=lambda *_: None):
        return fastfit.LogisticRegression().fit(d.frame, d.y)


def log_odds(d):
    terms = [pl.col(name) * slope for name, slope in d.slopes.items()]
    terms += [pl.col(name).replace_strict(by, default=0.0) for name, by in d.effects.items()]
    return sum(terms, d.intercept)


def by_expression(d):
    scores = getattr(pl, f"scan_{d.kind}")(d.source).select("id", z=log_odds(d))
    z = pl.col("z")
    outputs = {"prediction": (z > 0).cast(pl.Int64), "probability": 1 / (1 + (-z).exp())}
    getattr(scores.select("id", **outputs), f"sink_{d.kind}")(d.out)


def file_workload(name, target, *arguments, contestants=None, rows=3_000_000):
    contestants = contestants or {"fastfit": by_fastfit, "Polars expression": by_expression}
    make = functools.partial(make_file, *arguments, rows=rows)
    return Workload(
        name, make, contestants, lambda d, _: abs(written(d) - d.exact).max(), 1e-12, target, rows
    )


def make_export():
    """The model has an encoder, and a cell in a hundred has a level that it never saw."""
    d = make_table(2_000_000, [12, 50, 100], numbers=5, encoder=fastfit.TableEncoder())
    is_new = pl.int_range(pl.len()) % 100 == 0
    d.table = d.table.with_columns(
        pl.when(is_new).then(pl.lit("new")).otherwise(name).alias(name) for name in d.effects
    )
    d.exported, d.by_hand = fastfit.export.to_polars(d.model), 1 / (1 + (-log_odds(d)).exp())
    with warnings.catch_warnings(action="ignore"):
        d.exact = d.model.predict_proba(d.table)[:, 1]
    return d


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
    file_workload("File with 6 text columns", 1.2, LEVELS),
    file_workload("File with 6 text columns, CSV", 1, LEVELS, "level {}", "csv", rows=1_000_000),
    file_workload(
        "File with 6 text columns, 3 reasons",
        0.5,
        LEVELS,
        contestants={"fastfit": with_reasons, "without reasons": by_fastfit},
    ),
    file_workload(
        "File with 6 text columns, rejects and drift",
        0.8,
        LEVELS,
        contestants={"fastfit": with_rejects_and_drift, "without them": by_fastfit},
    ),
    Workload(
        "Logistic fit of 300,000 rows, with its profile",
        lambda: tables.table_of_levels(300_000, 15, LEVELS),
        {"fastfit": fit_and_profile, "without it": fit_without_profile},
        lambda d, model: abs(model.predict_proba(d.frame)[:, 1].mean() - d.y.mean()),
        1e-6,
        0.9,
        300_000,
    ),
    file_workload(
        "File with thousands of long levels", 1, [*LEVELS[2:], 4000, 20_000], "the level number {}"
    ),
    file_workload("File with a million levels", 1, [*LEVELS[1:], 1_000_000]),
    Workload(
        "Exported expression, 2,000,000 rows",
        make_export,
        {
            "fastfit": lambda d: d.table.select(d.exported),
            "the expression by hand": lambda d: d.table.select(d.by_hand),
        },
        lambda d, found: abs(found.to_series().to_numpy() - d.exact).max(),
        1e-12,
        0.7,
        2_000_000,
    ),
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
