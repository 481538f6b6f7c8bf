"""Work that could grow far faster than its table, beside a yardstick that is fastfit's own.

A ratio is the yardstick's time over the work's, so a target of 1/15 allows 15 times the time.
"""

import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from harness import SelfTimed, Workload

import fastfit


def with_model(X, y):
    return SimpleNamespace(X=X, y=y, model=fastfit.LinearRegression().fit(X, y))


def text_columns(columns, rows=20_000):
    rng, levels = np.random.default_rng(0), np.array(list("abcdefghij"))
    X = pd.DataFrame({f"c{j}": rng.choice(levels, rows) for j in range(columns)})
    X = X.assign(x=rng.standard_normal(rows), firm=pd.Categorical(rng.integers(0, 500, rows)))
    return with_model(X, X.x.to_numpy() + rng.standard_normal(rows))


def one_category(rows=50_000, levels=2000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.standard_normal(rows), "z": rng.standard_normal(rows)})
    X["shop"] = pd.Categorical(rng.integers(0, levels, rows))
    return with_model(X, X.x.to_numpy() + rng.standard_normal(rows))


def crossed(rows, skew):
    """Level j has odds 1 / (2 + j)^skew."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.standard_normal(rows)})
    y = X.x.to_numpy() + rng.standard_t(3, rows)
    for name, levels in (("a", rows // 20), ("b", rows // 100)):
        odds = (2.0 + np.arange(levels)) ** -skew
        codes = rng.choice(levels, rows, p=odds / odds.sum())
        X[name], y = pd.Categorical(codes), y + rng.standard_normal(levels)[codes]
    return SimpleNamespace(X=X, y=y)


def slope_error(d, **options):
    found = fastfit.summarize(d.model, d.X, d.y, **options)
    return found.stderr[found.names.index("x")] * np.sqrt(found.statistics["residual_df"])


def least_seconds(run, *arguments):
    def once():
        start = time.perf_counter()
        run(*arguments)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def absorbed_growth(name, absorbed):
    def summary(d):
        return slope_error(d, absorb=absorbed(d))

    def grown_as_the_fit(pair):
        small, large = (least_seconds(fastfit.LinearRegression().fit, d.X, d.y) for d in pair)
        return SelfTimed(summary(pair[0]), least_seconds(summary, pair[0]) * large / small)

    contestants = {
        "fastfit": lambda pair: summary(pair[1]),
        "20, grown as the fit": grown_as_the_fit,
    }
    return near_one(name, lambda: (text_columns(20), text_columns(200)), contestants, 1)


def robust_errors(kind):
    contestants = {"fastfit": lambda d: slope_error(d, cov_type=kind), "classical": slope_error}
    return near_one(f"{kind} errors, 2,000 levels", one_category, contestants, 1 / 2)


def fit_growth(name, estimator, skew):
    def slope(d):
        return estimator().fit(d.X, d.y).coef_[0]

    return near_one(
        f"{name}, {'skewed' if skew else 'even'} crossed levels, 200,000 rows",
        lambda: (crossed(20_000, skew), crossed(200_000, skew)),
        {"fastfit": lambda pair: slope(pair[1]), "20,000 rows": lambda pair: slope(pair[0])},
        1 / 15,
    )


def near_one(name, make, contestants, target):
    """Each answer estimates 1. The tests hold these fits to their last digits."""
    return Workload(name, make, contestants, lambda _, found: abs(found - 1), 0.05, target)


WORKLOADS = [
    absorbed_growth("Summary of 200 text columns, one absorbed", lambda _: ["firm"]),
    absorbed_growth(
        "Summary of 200 text columns, all absorbed", lambda d: list(d.X.drop(columns="x"))
    ),
    robust_errors("HC2"),
    robust_errors("HC3"),
    *(fit_growth("LAD", fastfit.LADRegressor, skew) for skew in (0, 1)),
    *(fit_growth("Huber", fastfit.HuberRegressor, skew) for skew in (0, 1)),
]
