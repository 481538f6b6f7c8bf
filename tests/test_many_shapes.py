"""The shapes of groups and windows that have a method of their own, against plain NumPy."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from support import alternating

import fastfit
from fastfit import LinearRegression, TableEncoder, fit_groups, fit_rolling
from fastfit._many.group_fits import shared_model

pytestmark = pytest.mark.filterwarnings(
    "ignore:The fits of", "ignore::fastfit.exceptions.RankWarning"
)


def plain_errors(A, y, weights):
    """From the singular values, with NaN for a column that takes part in a dependency."""
    A, y = A * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    u, values, vt = np.linalg.svd(A, full_matrices=False)
    rank = np.count_nonzero(values > 1e-9 * values[0])
    u, values, vt = u[:, :rank], values[:rank], vt[:rank]
    variance = np.square(y - u @ (u.T @ y)).sum() / (np.count_nonzero(weights) - rank)
    errors = np.sqrt(variance * np.square(vt / values[:, None]).sum(axis=0))
    return np.where(np.square(vt).sum(axis=0) > 1 - 1e-9, errors, np.nan)


def plain_fit(X, y, weights):
    """Return the intercept and the slopes, with zero for a constant column."""
    X, first = X - X[-1], X[-1]
    means, mean = np.average(X, 0, weights), np.average(y, 0, weights)
    centred = (X - means) * np.sqrt(weights)[:, None]
    lengths = np.where(centred.any(axis=0), np.linalg.norm(centred, axis=0), 1)
    slopes = np.linalg.lstsq(centred / lengths, (y - mean) * np.sqrt(weights))[0] / lengths
    return mean - (first + means) @ slopes, slopes


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("other", ["number", "crossed", "nested", "of the level", "nearly x"])
def test_standard_errors_with_many_levels(other, fit_intercept, rng):
    keys, shop = np.arange(900) % 2, np.maximum(rng.integers(-3, 150, 900), 0)
    X = pd.DataFrame({"x": rng.normal(size=900), "shop": pd.Categorical(shop)})
    X["other"] = {
        "number": 50 + rng.normal(size=900),
        "crossed": pd.Categorical(np.maximum(rng.integers(-9, 30, 900), 0)),
        "nested": pd.Categorical(np.where(shop > 100, shop // 10, rng.integers(-3, 2, 900) > 0)),
        "of the level": np.where(shop % 3 == 1, shop, 0.0),
        "nearly x": X["x"] + 1e-5 * rng.normal(size=900),
    }[other]
    y, weights = rng.normal(size=900), rng.uniform(0.5, 2, 900)
    estimator = LinearRegression(fit_intercept=fit_intercept)
    fits = fit_groups(estimator, X, y, keys, sample_weight=weights)
    features = shared_model(fits).encoder_.transform(X).to_numpy().astype(float)
    features = np.column_stack([features, np.full(900, float(fit_intercept))])
    for key in (0, 1):
        expected = plain_errors(*(own[keys == key] for own in (features, y, weights)))
        assert np.isfinite(expected).sum() > 50
        assert_allclose([*fits.stderr[key], fits.intercept_stderr[key]], expected, 1e-7)


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("store", [np.ascontiguousarray, np.asfortranarray])
def test_large_groups_that_are_summed_in_one_pass(store, is_sorted, rng):
    keys = rng.choice(7, 90_000, p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.099, 0.001])
    keys = np.sort(keys) if is_sorted else keys
    X = rng.normal(size=(len(keys), 3))
    y, weights = X.sum(axis=1) + rng.normal(size=len(keys)), rng.integers(3, size=len(keys))
    X[keys == 1, 0] += 1.7e9
    X[keys == 2, 1] = 0
    X[np.flatnonzero(keys == 3)[5], 2] = 1e12  # Between the rows that the scaling is guessed from.
    X[(keys == 4) & (weights > 0) & (y > 4), 0] = np.nan
    fits = fit_groups(LinearRegression(), store(X), y, keys, sample_weight=weights)
    assert fits.status.tolist() == ["ok", "ok", "dependent columns", "ok", "not finite", "ok", "ok"]
    for key in (0, 1, 2, 3, 5, 6):
        intercept, slopes = plain_fit(*(own[keys == key] for own in (X, y, weights)))
        assert_allclose([fits.intercept[key], *fits.coef[key]], [intercept, *slopes], 1e-8, 1e-12)
    A = np.column_stack([X, np.ones(len(X))])
    expected = plain_errors(*(own[keys == 0] for own in (A, y, weights)))
    assert_allclose([*fits.stderr[0], fits.intercept_stderr[0]], expected, 1e-9)


@alternating(window=[40, 300, None], kind=["plain", "timestamp", "jump", "steps", "late", "log"])
def test_each_window_fills_its_gaps_with_its_own_mean(kind, window, rng):
    rows, places = 1400, np.arange(1400)
    x = rng.normal(size=rows)
    x = {
        "timestamp": 1.7e9 + 60 * places + x,
        "jump": x + 1e12 * (places < 100),
        "steps": 0.1 * (places // 150),
        "late": np.where(places < 500, np.nan, x),
        "log": np.exp(x),
    }.get(kind, x)
    X = np.column_stack([x, rng.normal(size=(rows, 2))])
    X[:, ::2][rng.random((rows, 2)) < 0.1] = np.nan
    y, weights, keys = rng.normal(size=rows), rng.integers(1, 4, rows), rng.integers(2, size=rows)
    encoder = TableEncoder(terms=[fastfit.terms.log("a")] if kind == "log" else [])
    fits = fit_rolling(
        pd.DataFrame(X, columns=list("abc")), y, window=window, min_rows=20, forgetting=0.999,
        groups=keys, sample_weight=weights, encoder=encoder,
    )  # fmt: skip
    series = np.flatnonzero(keys == 1)
    for end in range(20, len(series) - 1, 7):
        own = series[max(end - (window or rows), 0) : end + 1]  # With the row to predict.
        present = np.ma.masked_invalid(X[own[:-1]])
        means = present.max(axis=0) + (present - present.max(axis=0)).mean(axis=0)
        filled = np.where(np.isnan(X[own]) | means.mask, means.filled(0), X[own])
        if kind == "log":
            filled[:, 0] = np.log(filled[:, 0])
        decayed = weights[own[:-1]] * 0.999 ** np.arange(len(own) - 1)[::-1]
        intercept, slopes = plain_fit(filled[:-1], y[own[:-1]], decayed)
        # A mean of 1e12 has four decimals.
        tolerance = 1e-2 if kind == "jump" and X[own, 0][~np.isnan(X[own, 0])].min() > 9 else 1e-7
        assert_allclose(fits.coef[own[-2]], slopes, tolerance, tolerance / 100)
        assert fits.prediction[own[-1]] == pytest.approx(
            intercept + filled[-1] @ slopes, abs=tolerance
        )


@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize("alpha", [0, 2])
def test_short_windows_of_a_column_with_many_levels(alpha, rng):
    X = pd.DataFrame({"x": rng.normal(size=300), "shop": rng.integers(150, size=300)})
    X, y = X.astype({"shop": "category"}), rng.normal(size=300)
    X.loc[200, "x"] = np.nan
    fits = fit_rolling(X, y, window=40, alpha=alpha)
    assert_array_equal(np.flatnonzero(np.isnan(fits.intercept)), np.r_[:39, 200:240])
    for end in (40, 111, 199, 241, 299):
        single = fastfit.Ridge(alpha=alpha) if alpha else LinearRegression()
        single.fit(X[end - 40 : end], y[end - 40 : end])
        assert fits.coef[end - 1, 0] == pytest.approx(single.coef_[0])
        assert fits.prediction[end] == pytest.approx(single.predict(X[end : end + 1])[0])


@pytest.mark.filterwarnings("ignore:Levels not seen")
def test_windows_that_lack_the_last_pair_of_levels(rng):
    a, b = np.divmod(np.r_[np.arange(48) % 8, 0, 1, 2, 3, 0, 1, 3, 8, 7, 5], 3)
    X, y = pd.DataFrame({"a": a, "b": b}).astype("category"), rng.normal(size=len(a))
    encoder = TableEncoder(interactions=[("a", "b")])
    fits = fit_rolling(X, y, window=None, min_rows=40, encoder=encoder)
    for end in range(40, len(X)):
        single = LinearRegression(encoder=encoder).fit(X[:end], y[:end])
        assert fits.prediction[end] == pytest.approx(single.predict(X[end : end + 1])[0])


def test_a_growing_window_with_an_early_gap_takes_one_pass():
    X = pd.DataFrame({"x": np.r_[np.nan, np.arange(20_000.0)]})
    fits = fit_rolling(X, X.index, window=None, encoder=TableEncoder())
    assert_allclose(fits.coef[2:], 1)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, ">i4"])
@pytest.mark.parametrize("least", [-1, 0, 5])
def test_small_integer_keys(dtype, least, rng):
    keys = rng.choice([least, 7, 100], 2000).astype(dtype)[::2].repeat(2)[::-1]
    fits = fit_groups(LinearRegression(), rng.normal(size=(2000, 1)), keys, keys)
    assert_array_equal(fits.keys, [least, 7, 100])
    assert_allclose(fits.intercept, fits.keys)


def test_prediction_from_broad_sparse_rows(rng):
    X = scipy.sparse.random_array((3000, 400), density=0.01, rng=rng, format="csr")
    keys, y = rng.integers(3, size=3000), rng.integers(3, size=3000)
    fits = fit_groups(fastfit.LogisticRegression(), X, y, keys)
    scores = np.exp(np.einsum("ij,ikj->ik", X.toarray(), fits.coef[keys]) + fits.intercept[keys])
    assert_allclose(fits.predict_proba(X, keys), scores / scores.sum(axis=1, keepdims=True))
