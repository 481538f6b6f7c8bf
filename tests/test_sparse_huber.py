"""HuberRegressor on a wide sparse X, which takes an interior-point method on the dual."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import fastfit
from fastfit.exceptions import ConvergenceWarning

EPSILON = 1.35


def titles(rng, rows=600, words=3000, length=3):
    """Short rows of words with Zipf's odds, so that some rows repeat with other targets."""
    odds = 1 / (1 + np.arange(words))
    places = np.arange(rows).repeat(length), rng.choice(words, rows * length, p=odds / odds.sum())
    X = sparse.csr_array((np.ones(rows * length), places), (rows, words))
    X = sparse.hstack([X, sparse.random_array((rows, 700), density=0.5 / 700, rng=rng)], "csr")
    return X, X @ rng.normal(size=X.shape[1]) + rng.standard_t(2, rows)


def objective(model, X, y, weights=1):
    z = abs(y - model.predict(X)) / model.scale_
    loss = np.where(z < EPSILON, z**2, 2 * EPSILON * z - EPSILON**2)
    return model.scale_ * (weights * (1 + loss)).sum() + model.alpha * model.coef_ @ model.coef_


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
def test_a_scale_that_stays_agrees_with_the_search_over_scales(rng, intercept, standardize):
    X, y = titles(rng)
    weights = rng.integers(0, 4, len(y))
    options = {"alpha": 2000 if standardize else 5, "standardize": standardize}
    found, searched = (
        fastfit.HuberRegressor(fit_intercept=intercept, **options, **more).fit(X, y, weights)
        for more in ({}, {"solver": "lbfgs", "tol": 1e-11})
    )
    assert found.scale_ == pytest.approx(searched.scale_, rel=1e-5)
    assert (found.predict(X) - searched.predict(X)).std() < 1e-6 * y.std()


def test_a_scale_that_vanishes_leaves_the_least_absolute_deviations(rng):
    X, y = titles(rng)
    model = fastfit.HuberRegressor(alpha=1e-7).fit(X, y)
    table = sparse.hstack([X, np.ones((len(y), 1))]).T
    least = -optimize.linprog(-y, A_eq=table, b_eq=np.zeros(table.shape[0]), bounds=(-1, 1)).fun
    residuals = abs(y - model.predict(X))
    assert residuals.sum() == pytest.approx(least, rel=1e-7)
    assert model.scale_ < 1e-7
    assert model.outliers_[residuals > 1e-5].all()
    assert model.outliers_[residuals < 1e-5].mean() < 0.05
    assert model.n_iter_ < 50


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_rows_that_can_all_be_fitted_get_the_least_coefficients(rng, unit):
    X = sparse.random_array((200, 2000), density=0.02, rng=rng, format="csr")
    y = rng.normal(100, 1, 200)
    model = fastfit.HuberRegressor(alpha=1e-4 / unit).fit(X, y * unit)
    dense = X.toarray()
    least = np.linalg.lstsq(dense - dense.mean(0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(model.coef_ / unit, least, atol=1e-7)


def test_the_size_of_an_outlier_changes_nothing(rng):
    X, y = titles(rng)
    fits = []
    for size in (1e3, 1e10):
        y[:5] = size
        fits.append(fastfit.HuberRegressor(alpha=1).fit(X, y))
    assert_allclose(fits[1].coef_, fits[0].coef_, atol=1e-4)


def test_a_timestamp_and_money_beside_the_words(rng):
    X, y = titles(rng)
    numbers = np.c_[rng.normal(y, 5), rng.lognormal(10, 1, len(y))]
    near, far = (sparse.hstack([X, numbers + shift], "csr") for shift in ([0, 0], [1.7e9, 0]))
    fits = [fastfit.HuberRegressor(alpha=1).fit(table, y) for table in (near, far)]
    searched = fastfit.HuberRegressor(alpha=1, solver="lbfgs").fit(near, y)
    assert objective(fits[0], near, y) < (1 + 1e-8) * objective(searched, near, y)
    assert_allclose(fits[1].coef_, fits[0].coef_, atol=1e-4)


def test_a_warm_start_gives_the_same_fit(rng):
    X, y = titles(rng)
    model = fastfit.HuberRegressor(alpha=1, warm_start=True).fit(X, -y)
    assert_array_equal(model.fit(X, y).coef_, fastfit.HuberRegressor(alpha=1).fit(X, y).coef_)


def test_too_few_steps_warn(rng):
    with pytest.warns(ConvergenceWarning):
        assert fastfit.HuberRegressor(max_iter=3).fit(*titles(rng)).n_iter_ == 3


def test_the_same_bits_at_any_thread_count(rng):
    X, y = titles(rng, rows=8000, words=30_000, length=10)
    found = []
    for count in (1, 32):
        fastfit.set_num_threads(count)
        found.append(fastfit.HuberRegressor(alpha=1).fit(X, y).coef_)
    assert_array_equal(*found)
