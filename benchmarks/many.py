"""Many small fits and metrics in one call. The Polars peers start from a frame that is ready."""

import warnings
from types import SimpleNamespace

import data
import numpy as np
import polars as pl
import scipy.stats
from harness import Workload, peer
from sklearn import linear_model
from sklearn.metrics import roc_auc_score

import fastfit

CHECKED = 40  # Groups or windows, each against an orthogonal solve.


def exact_slopes(X, y):
    return np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]


def slopes_error(d, coef):
    return np.abs(coef[d.checked] - d.exact).max() / np.abs(d.exact).max()


def table(rows, cols=5, **columns):
    X, y = data.regression(rows, cols, cols)
    names = [f"x{j}" for j in range(cols)]
    frame = pl.from_numpy(X, names).with_columns(y=y, **columns)
    return SimpleNamespace(X=X, y=y, frame=frame, names=names)


def shuffled_keys(sizes):
    return np.random.default_rng(2).permutation(np.arange(len(sizes)).repeat(sizes))


def uneven_sizes(count, rows):
    """By Zipf's law, but for ten rows that each has."""
    odds = 1 / np.arange(1, count + 1)
    return 10 + (odds / odds.sum() * (rows - 10 * count)).astype(int)


def groups_of(sizes, cols=5, is_sorted=False):
    keys = np.sort(shuffled_keys(sizes)) if is_sorted else shuffled_keys(sizes)
    d = table(len(keys), cols, key=keys)
    d.keys, d.checked = keys, np.unique(np.linspace(0, len(sizes) - 1, CHECKED).astype(int))
    d.exact = np.array([exact_slopes(d.X[keys == k], d.y[keys == k]) for k in d.checked])
    return d


def by_key(d, expression):
    return d.frame.group_by("key").agg(expression.alias("found")).sort("key")["found"]


def groups_by_polars_ds(d):
    found = by_key(d, peer("polars_ds").lin_reg(*d.names, target="y", add_bias=True))
    return found.list.to_array(len(d.names) + 1).to_numpy()[:, :-1]


def groups_by_polars_ols(d):
    expression = peer("polars_ols").compute_least_squares(
        "y", *d.names, add_intercept=True, mode="coefficients"
    )
    return by_key(d, expression).struct.unnest().to_numpy()[:, :-1]


def grouped_ols(name, target, *shape):
    contestants = {
        "fastfit": lambda d: fastfit.fit_groups(fastfit.LinearRegression(), d.X, d.y, d.keys).coef,
        "fastfit, from the frame": lambda d: (
            fastfit.fit_groups(
                fastfit.LinearRegression(), d.frame[d.names], d.frame["y"], d.frame["key"]
            ).coef
        ),
        "polars-ds": groups_by_polars_ds,
        "polars-ols": groups_by_polars_ols,
    }
    return Workload(name, lambda: groups_of(*shape), contestants, slopes_error, 1e-9, target)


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


def groups_with_text(rows, count, levels, texts, targets):
    """Three numbers beside the text. The loop gets each group's frame ready."""
    rng, d = np.random.default_rng(4), table(rows, 3)
    codes = rng.integers(levels, size=(texts, rows))
    effects = rng.normal(size=levels)[codes].sum(axis=0) / np.sqrt(texts)
    d.frame = d.frame[d.names].with_columns(
        ("level " + pl.Series(own).cast(pl.String)).alias(f"text{k}") for k, own in enumerate(codes)
    )
    d.y, d.keys = targets((d.y / d.y.std() + effects) / 2), rng.integers(count, size=rows)
    d.parts = [(d.frame.filter(d.keys == k), d.y[d.keys == k]) for k in range(count)]
    return d


def against_a_loop(name, target, estimator, *shape, targets=np.asarray):
    """The slopes of the numbers are compared, as they mean the same under any reference level."""

    def together(d):
        with warnings.catch_warnings(action="ignore"):
            return fastfit.fit_groups(estimator, d.frame, d.y, d.keys).coef[:, :3]

    def in_turn(d):
        with warnings.catch_warnings(action="ignore"):
            return np.array([np.ravel(estimator.fit(*part).coef_)[:3] for part in d.parts])

    def make():
        d = groups_with_text(*shape, targets)
        d.checked, d.exact = slice(None), in_turn(d)
        return d

    contestants = {"fastfit": together, "single fits in a loop": in_turn}
    return Workload(name, make, contestants, slopes_error, 1e-4, target)


def groups_with_levels():
    others = [
        ("Ridge", fastfit.Ridge(), np.asarray),
        ("Lasso", fastfit.Lasso(alpha=0.005), np.asarray),
        ("Logistic", fastfit.LogisticRegression(), lambda y: y > 0),
        ("Poisson", fastfit.PoissonRegressor(alpha=0.01), lambda y: np.floor(np.exp(y))),
    ]
    least_squares = ("OLS", fastfit.LinearRegression(), np.asarray)
    cases = [(*least_squares, levels) for levels in (5, 200, 700, 20_000)]
    for name, estimator, targets, levels in cases + [(*other, 700) for other in others]:
        name = f"{name} in 200 groups of 500, {levels:,} levels"
        yield against_a_loop(name, 2, estimator, 100_000, 200, levels, 1, targets=targets)


def series(rows, window):
    d = table(rows)
    d.window, d.checked = window, np.linspace(window - 1, rows - 1, CHECKED).astype(int)
    windows = [slice(end + 1 - window, end + 1) for end in d.checked]
    d.exact = np.array([exact_slopes(d.X[rows], d.y[rows]) for rows in windows])
    return d


def rolling_by_polars_ds(d):
    fits = peer("polars_ds").rolling_lin_reg(
        *d.names, target="y", window_size=d.window, add_bias=True
    )
    found = d.frame.select(fits.struct.field("coeffs")).to_series()
    return found.list.to_array(len(d.names) + 1).to_numpy()[:, :-1]


def rolling_by_polars_ols(d):
    library = peer("polars_ols")
    options = library.RollingKwargs(window_size=d.window)
    fits = library.compute_rolling_least_squares(
        "y", *d.names, add_intercept=True, mode="coefficients", rolling_kwargs=options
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


def series_with_gaps(rows, window):
    d = series(rows, window)
    d.X = np.where(np.random.default_rng(5).random(d.X.shape) < 0.01, np.nan, d.X)
    d.gapped = pl.from_numpy(d.X, d.names)
    for k, end in enumerate(d.checked):
        X, y = d.X[end + 1 - window : end + 1], d.y[end + 1 - window : end + 1]
        d.exact[k] = exact_slopes(np.where(np.isnan(X), np.nanmean(X, axis=0), X), y)
    return d


def rolling_with_gaps(name, target, rows, window):
    def fit(frame, y):
        return fastfit.fit_rolling(frame, y, window=window, encoder=fastfit.TableEncoder()).coef

    def without_gaps(d):
        fit(d.frame[d.names], d.y)  # Its answer is to another question, so it has no error.

    def error(d, coef):
        return 0 if coef is None else slopes_error(d, coef)

    contestants = {"fastfit": lambda d: fit(d.gapped, d.y), "the same without gaps": without_gaps}
    return Workload(name, lambda: series_with_gaps(rows, window), contestants, error, 1e-8, target)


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
    grouped_ols("OLS in 5 groups of 1,000,000 x 5", 2, np.full(5, 1_000_000)),
    grouped_ols("OLS in 300 groups of 10,000 x 10", 4, np.full(300, 10_000), 10),
    grouped_ols("OLS in 300 sorted groups of 10,000 x 10", 4, np.full(300, 10_000), 10, True),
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
    *groups_with_levels(),
    against_a_loop("Ridge in 20 groups, 20 text columns", 1, fastfit.Ridge(), 20_000, 20, 10, 20),
    against_a_loop("Ridge in 20 groups, 200 text columns", 1, fastfit.Ridge(), 20_000, 20, 10, 200),
    rolling("Rolling OLS 2,000,000 x 5, window 250", 8, 250),
    rolling("Rolling OLS 2,000,000 x 5, window 12", 1, 12),
    rolling_with_gaps("Rolling OLS 500,000 x 5, 1% missing", 0.3, 500_000, 250),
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
