"""Many small fits and metrics in one call. The Polars peers start from a frame that is ready."""

from types import SimpleNamespace

import data
import numpy as np
import polars as pl
import scipy.stats
from harness import Workload, peer
from sklearn import linear_model
from sklearn.metrics import roc_auc_score

import fastfit

COLUMNS = [f"x{j}" for j in range(5)]
CHECKED = 40  # Groups or windows, each against an orthogonal solve.


def exact_slopes(X, y):
    return np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]


def slopes_error(d, coef):
    return np.abs(coef[d.checked] - d.exact).max() / np.abs(d.exact).max()


def table(rows, **columns):
    X, y = data.regression(rows, len(COLUMNS), len(COLUMNS))
    frame = pl.from_numpy(X, COLUMNS).with_columns(y=y, **columns)
    return SimpleNamespace(X=X, y=y, frame=frame)


def shuffled_keys(sizes):
    return np.random.default_rng(2).permutation(np.arange(len(sizes)).repeat(sizes))


def uneven_sizes(count, rows):
    """By Zipf's law, but for ten rows that each has."""
    odds = 1 / np.arange(1, count + 1)
    return 10 + (odds / odds.sum() * (rows - 10 * count)).astype(int)


def groups_of(sizes):
    keys = shuffled_keys(sizes)
    d = table(len(keys), key=keys)
    d.keys, d.checked = keys, np.unique(np.linspace(0, len(sizes) - 1, CHECKED).astype(int))
    d.exact = np.array([exact_slopes(d.X[keys == k], d.y[keys == k]) for k in d.checked])
    return d


def by_key(d, expression):
    return d.frame.group_by("key").agg(expression.alias("found")).sort("key")["found"]


def groups_by_polars_ds(d):
    found = by_key(d, peer("polars_ds").lin_reg(*COLUMNS, target="y", add_bias=True))
    return found.list.to_array(len(COLUMNS) + 1).to_numpy()[:, :-1]


def groups_by_polars_ols(d):
    expression = peer("polars_ols").compute_least_squares(
        "y", *COLUMNS, add_intercept=True, mode="coefficients"
    )
    return by_key(d, expression).struct.unnest().to_numpy()[:, :-1]


def grouped_ols(name, target, sizes):
    contestants = {
        "fastfit": lambda d: fastfit.fit_groups(fastfit.LinearRegression(), d.X, d.y, d.keys).coef,
        "fastfit, from the frame": lambda d: (
            fastfit.fit_groups(
                fastfit.LinearRegression(), d.frame[COLUMNS], d.frame["y"], d.frame["key"]
            ).coef
        ),
        "polars-ds": groups_by_polars_ds,
        "polars-ols": groups_by_polars_ols,
    }
    return Workload(name, lambda: groups_of(sizes), contestants, slopes_error, 1e-9, target)


def labelled_groups(count, size):
    d = groups_of(np.full(count, size))
    d.y = data.labels(np.random.default_rng(3), d.y / 2)
    d.frame = d.frame.with_columns(y=d.y)
    single = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    d.exact = np.array([single.fit(d.X[d.keys == k], d.y[d.keys == k]).coef_[0] for k in d.checked])
    return d


def logistic_in_turn(d):
    single = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-6)
    order = np.argsort(d.keys, kind="stable")
    sets = np.split(order, np.cumsum(np.bincount(d.keys))[:-1])
    return np.array([single.fit(d.X[rows], d.y[rows]).coef_[0] for rows in sets])


def series(rows, window):
    d = table(rows)
    d.window, d.checked = window, np.linspace(window - 1, rows - 1, CHECKED).astype(int)
    windows = [slice(end + 1 - window, end + 1) for end in d.checked]
    d.exact = np.array([exact_slopes(d.X[rows], d.y[rows]) for rows in windows])
    return d


def rolling_by_polars_ds(d):
    fits = peer("polars_ds").rolling_lin_reg(
        *COLUMNS, target="y", window_size=d.window, add_bias=True
    )
    found = d.frame.select(fits.struct.field("coeffs")).to_series()
    return found.list.to_array(len(COLUMNS) + 1).to_numpy()[:, :-1]


def rolling_by_polars_ols(d):
    library = peer("polars_ols")
    options = library.RollingKwargs(window_size=d.window)
    fits = library.compute_rolling_least_squares(
        "y", *COLUMNS, add_intercept=True, mode="coefficients", rolling_kwargs=options
    )
    return d.frame.select(fits).to_series().struct.unnest().to_numpy()[:, :-1]


def rolling(name, target, window):
    contestants = {
        "fastfit": lambda d: fastfit.fit_rolling(d.X, d.y, window=d.window).coef,
        "polars-ds": rolling_by_polars_ds,
        "polars-ols": rolling_by_polars_ols,
    }
    return Workload(
        name, lambda: series(2_000_000, window), contestants, slopes_error, 1e-8, target
    )


def scored_groups(sizes):
    keys = shuffled_keys(sizes)
    y, scores = data.scores(len(keys))
    checked = np.unique(np.linspace(0, len(sizes) - 1, CHECKED).astype(int))
    exact = np.array([roc_auc_score(y[keys == k], scores[keys == k]) for k in checked])
    frame = pl.DataFrame({"key": keys, "y": y, "score": scores})
    return SimpleNamespace(keys=keys, y=y, scores=scores, frame=frame, checked=checked, exact=exact)


def auc_by_ranks(d):
    positives, ranks = pl.col("y").sum(), (pl.col("score").rank() * pl.col("y")).sum()
    area = (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))
    return by_key(d, area).to_numpy()


def grouped_auc(name, target, sizes):
    contestants = {
        "fastfit": lambda d: (
            fastfit.metrics.by_group(
                fastfit.metrics.roc_auc_score, d.y, d.scores, groups=d.keys
            ).values
        ),
        "Polars ranks": auc_by_ranks,
        "polars-ds": lambda d: by_key(d, peer("polars_ds").query_roc_auc("y", "score")).to_numpy(),
    }
    return Workload(name, lambda: scored_groups(sizes), contestants, slopes_error, 1e-9, target)


def resampled_scores():
    y, scores = data.scores(20_000)
    return SimpleNamespace(y=y, scores=scores, normal=fastfit.metrics.roc_auc_interval(y, scores))


def own_interval(d):
    found = fastfit.metrics.bootstrap(fastfit.metrics.roc_auc_score, d.y, d.scores, random_state=0)
    return found.low, found.high


def interval_by_rapidstats(d):
    resampling = peer("rapidstats").Bootstrap(iterations=1000, method="percentile", seed=0)
    return resampling.roc_auc(d.y, d.scores)[::2]


def interval_by_scipy(d):
    found = scipy.stats.bootstrap(
        (d.y, d.scores), roc_auc_score, n_resamples=1000, paired=True, method="percentile", rng=0
    )
    return found.confidence_interval


def interval_error(d, interval):
    """As a share of the width of DeLong's interval. The resamples' own noise is about 0.02."""
    ends = np.array([d.normal.low, d.normal.high])
    return np.abs(np.array(interval) - ends).max() / np.ptp(ends)


WORKLOADS = [
    grouped_ols("OLS in 100,000 groups of 50 x 5", 10, np.full(100_000, 50)),
    grouped_ols("OLS in 5 groups of 1,000,000 x 5", 1, np.full(5, 1_000_000)),
    grouped_ols("OLS in 20,000 uneven groups", 1, uneven_sizes(20_000, 5_000_000)),
    Workload(
        "Logistic in 2,000 groups of 200 x 5",
        lambda: labelled_groups(2000, 200),
        {
            "fastfit": lambda d: (
                fastfit.fit_groups(fastfit.LogisticRegression(), d.X, d.y, d.keys).coef
            ),
            "scikit-learn in a loop": logistic_in_turn,
        },
        slopes_error,
        1e-4,
        1,
    ),
    rolling("Rolling OLS 2,000,000 x 5, window 250", 8, 250),
    rolling("Rolling OLS 2,000,000 x 5, window 12", 1, 12),
    grouped_auc("AUC in 10,000 groups of 1,000", 3, np.full(10_000, 1000)),
    grouped_auc("AUC in 5 groups of 2,000,000", 1, np.full(5, 2_000_000)),
    Workload(
        "1,000 resamples of the AUC of 20,000",
        resampled_scores,
        {"fastfit": own_interval, "rapidstats": interval_by_rapidstats, "SciPy": interval_by_scipy},
        interval_error,
        0.1,
        20,
    ),
]
