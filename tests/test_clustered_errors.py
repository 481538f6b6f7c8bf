"""Errors of rows that are not independent: in clusters, or near in time."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from objectives import STORAGES

import fastfit
from fastfit import LinearRegression, LogisticRegression, summarize
from fastfit.exceptions import UndefinedMetricWarning


@pytest.fixture
def answers(reference):
    return json.loads((reference / "counts_and_clusters.json").read_text())


def clustered(rng, rows=600):
    """Some clusters have one row."""
    firm, year = rng.geometric(0.02, rows), rng.integers(0, 25, rows)
    X = rng.normal(size=(rows, 3)) + rng.normal(size=(firm.max() + 1, 3))[firm]
    y = X @ [1, -1, 0] + rng.normal(size=firm.max() + 1)[firm] + rng.normal(size=25)[year]
    return X, y + rng.normal(size=rows), firm, year


def test_petersens_panel(reference, answers):
    table, known = pd.read_csv(reference / "petersen.csv"), answers["petersen"]
    model = LinearRegression().fit(table[["x"]], table.y)
    found = summarize(model, table, table.y, clusters="firm")
    assert_allclose([found.coef, found.stderr], [known["coef"], known["by_firm"]], rtol=1e-10)
    for key, clusters in (("by_year", table.year), ("by_both", ["firm", "year"])):
        with pytest.warns(UserWarning, match="only 10 clusters"):
            found = summarize(model, table, table.y, clusters=clusters)
        assert_allclose(found.stderr, known[key], rtol=1e-10)


def test_general_motors(reference, answers):
    table, known = pd.read_csv(reference / "grunfeld.csv"), answers["general_motors"]
    table = table[table.firm == "General Motors"]
    model = LinearRegression().fit(table[["value", "capital"]], table.invest)
    assert_allclose(summarize(model, table, table.invest, lags=3).stderr, known["hac"], rtol=1e-10)
    found = summarize(model, table, table.invest).intervals([{"value": 5000, "capital": 1000}])
    assert_allclose([*found.low, *found.high], known["confidence"], rtol=1e-10)
    assert_allclose([*found.prediction_low, *found.prediction_high], known["prediction"], 1e-10)


@pytest.mark.parametrize("storage", ["C", "F", "csr"])
@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_is_statsmodels(rng, storage, intercept):
    X, y, firm, _ = clustered(rng)
    weights, stored = rng.uniform(0.2, 3, len(y)), STORAGES[storage](X)
    model = LinearRegression(fit_intercept=intercept).fit(stored, y, weights)
    theirs = sm.WLS(y, sm.add_constant(X) if intercept else X, weights)
    found = summarize(model, stored, y, sample_weight=weights, clusters=firm)
    expected = theirs.fit(cov_type="cluster", cov_kwds={"groups": firm}, use_t=True)
    assert_allclose(found.covariance, expected.cov_params(), rtol=1e-9)
    assert_allclose(found.pvalue, expected.pvalues, rtol=1e-7)
    assert_allclose(np.c_[found.low, found.high], expected.conf_int(), rtol=1e-9)
    for lags in (0, 1, 7, len(y) - 1):
        found = summarize(model, stored, y, sample_weight=weights, lags=lags)
        expected = theirs.fit(cov_type="HAC", cov_kwds={"maxlags": lags})
        assert_allclose(found.covariance, expected.cov_params(), rtol=1e-8)


def test_long_tables_and_thread_counts(rng):
    X, y, firm, year = clustered(rng, 150_000)
    model, theirs = LinearRegression().fit(X, y), sm.OLS(y, sm.add_constant(X))
    lone = np.where(year > 10, np.arange(len(y)) + 10**6, firm)
    for ours, cov_type, options in (
        ({"clusters": lone}, "cluster", {"groups": lone}),
        ({"lags": 5}, "HAC", {"maxlags": 5}),
    ):
        found = summarize(model, X, y, **ours).stderr
        assert_allclose(found, theirs.fit(cov_type=cov_type, cov_kwds=options).bse, rtol=1e-9)
        for count in (1, 3):
            fastfit.set_num_threads(count)
            assert_array_equal(summarize(model, X, y, **ours).stderr, found)


def test_two_ways(rng):
    X, y, firm, year = clustered(rng)
    model, fit = LinearRegression().fit(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    first, second, both = (
        sm.stats.sandwich_covariance.cov_cluster(fit, groups, use_correction=False)
        for groups in (firm, year, firm * 25 + year)
    )
    expected = (first + second - both) * 599 / 596 * 25 / 24
    for clusters in ([firm, year], np.c_[year, firm], pl.DataFrame({"a": firm, "b": year})):
        found = summarize(model, X, y, clusters=clusters)
        assert_allclose(found.covariance, expected, rtol=1e-9)
        assert found.statistics["clusters"] == 25


def test_a_negative_variance_is_mended():
    # The residuals cancel in each row and each column of the grid, but not in its cells.
    firm, year = np.divmod(np.arange(400), 20)
    X, y = np.zeros((400, 1)), (-1.0) ** (firm + year)
    with pytest.warns(fastfit.exceptions.RankWarning):
        model = LinearRegression().fit(X, y)
    with pytest.warns(UndefinedMetricWarning) as caught:
        assert np.isnan(summarize(model, X, y, clusters=[firm, year]).stderr[0])
    assert "negative variance" in str(caught[0].message)


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_are_statsmodels(rng, classes):
    X, y, firm, _ = clustered(rng)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    model, theirs = LogisticRegression(C=math.inf).fit(X, y), sm.MNLogit(y, sm.add_constant(X))
    fit = theirs.fit(disp=False, tol=1e-12)
    found = summarize(model, X, y)
    assert_allclose(found.coef, fit.params.T.ravel(), rtol=1e-6)
    assert_allclose(found.covariance, fit.cov_params(), rtol=1e-5, atol=1e-10)
    for name, value in {"aic": fit.aic, "pseudo_r2": fit.prsquared}.items():
        assert found.statistics[name] == pytest.approx(value)
    scores = theirs.score_obs(fit.params.ravel("F"))
    sums, terms = pd.DataFrame(scores).groupby(firm).sum().to_numpy(), fit.params.size
    factor = 599 / (600 - terms) * len(sums) / (len(sums) - 1)
    for options, meat in (
        ({"cov_type": "HC0"}, scores.T @ scores),
        ({"clusters": firm}, factor * sums.T @ sums),
    ):
        expected = np.diag(fit.cov_params() @ meat @ fit.cov_params()) ** 0.5
        assert_allclose(summarize(model, X, y, **options).stderr, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "model", [fastfit.HuberRegressor(alpha=0), fastfit.QuantileRegressor(quantile=0.3, alpha=0)]
)
def test_robust_fits_by_their_formula(rng, model):
    X, y, firm, _ = clustered(rng)
    found = summarize(model.fit(X, y), X, y, clusters=firm)
    A, residuals = sm.add_constant(X), y - model.predict(X)
    if isinstance(model, fastfit.HuberRegressor):
        delta = model.epsilon * model.scale_
        slopes, curvatures = residuals.clip(-delta, delta), abs(residuals) <= delta
    else:
        width = found.statistics["bandwidth"]
        slopes = (0.3 - (residuals < 0)) * (abs(residuals) > 1e-10)
        curvatures = np.exp(-((residuals / width) ** 2) / 2) / width / math.sqrt(2 * math.pi)
    sums = pd.DataFrame(A.T * slopes).T.groupby(firm).sum().to_numpy()
    half = np.linalg.solve(A.T * curvatures @ A, sums.T)
    factor = 599 / 596 * len(sums) / (len(sums) - 1)
    assert_allclose(found.covariance, factor * half @ half.T, rtol=1e-8)


def test_clusters_in_any_form(rng):
    X, y, firm, _ = clustered(rng)
    model, texts = LinearRegression().fit(X, y), [f"firm {k}" for k in firm]
    expected = summarize(model, X, y, clusters=firm).stderr
    halves = [pa.array(part).dictionary_encode() for part in (texts[:300], texts[300:])]
    signed_zeros = np.where(firm == 1, rng.choice([0.0, -0.0], len(y)), firm)
    for clusters in (
        texts,
        firm.tolist(),
        firm + 2**62,
        signed_zeros,
        [k if k % 2 else f"firm {k}" for k in firm.tolist()],  # As a spreadsheet's ids are read.
        np.array(texts),
        firm.astype("M8[D]"),
        pd.Series(texts),
        pd.Series(firm, dtype="category"),
        pd.Categorical(texts),
        pd.Series(firm + 2**62, dtype="Int64"),
        pd.DataFrame({"firm": texts}),
        pl.Series(texts, dtype=pl.Categorical),
        pl.Series(firm),
        pa.array(texts),
        pa.chunked_array(halves),
    ):
        assert_allclose(summarize(model, X, y, clusters=clusters).stderr, expected, rtol=1e-12)


def test_rows_of_zero_weight_and_timestamps_change_nothing(rng):
    X, y, firm, _ = clustered(rng)
    kept = firm % 3 > 0
    model = LinearRegression().fit(X[kept], y[kept])
    expected = summarize(model, X[kept], y[kept], clusters=firm[kept])
    X = X * 1000 + 1.7e9
    model.fit(X, y, kept)
    found = summarize(model, X, y, sample_weight=kept, clusters=firm)
    assert_allclose(found.stderr[1:] * 1000, expected.stderr[1:], rtol=1e-8)
    assert found.statistics["clusters"] == expected.statistics["clusters"]


def test_bad_clusters_are_refused(rng):
    X, y, firm, year = clustered(rng)
    model, gap = LinearRegression().fit(X, y), np.arange(600) == 7
    texts = [None if k == 7 else f"f{k % 40}" for k in range(600)]
    for clusters in (np.where(gap, np.nan, firm), texts, pd.Series(texts), pl.Series(texts)):
        with pytest.raises(ValueError, match="clusters has a missing value at row 7"):
            summarize(model, X, y, clusters=clusters)
    for options, message in (
        ({"clusters": firm[1:]}, "inconsistent numbers"),
        ({"clusters": [firm, year, firm]}, "one column or two; got 3"),
        ({"clusters": 0 * firm}, "at least 2 clusters"),
        ({"clusters": firm, "cov_type": "HC1"}, "With clusters, cov_type must be 'cluster'"),
        ({"clusters": firm, "lags": 2}, "not both"),
        ({"cov_type": "HAC"}, "needs lags"),
        ({"lags": 600}, "less than the 600 rows"),
        ({"offset": y}, "no offset"),
    ):
        with pytest.raises(ValueError, match=message):
            summarize(model, X, y, **options)
    with pytest.raises(TypeError, match="X is not a frame"):
        summarize(model, X, y, clusters="firm")
