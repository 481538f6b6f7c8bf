import json
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as sklearn_models
from support import coefficients, exact_least_squares, nist_set

from fastfit import LinearRegression, Ridge

pytestmark = pytest.mark.usefixtures("simd")

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{k}" for k in range(1, 6)]


@pytest.mark.parametrize("repeats", [1, 1024])
@pytest.mark.parametrize("name", NIST)
def test_nist_sets_reach_the_float64_ceiling(reference, name, repeats):
    X, y, certified = nist_set(reference, name)
    ceiling = json.loads((reference / "nist/digits.json").read_text())[name]["float64_ceiling"]
    model = LinearRegression(fit_intercept=certified["intercept"])
    model.fit(np.tile(X, (repeats, 1)), np.tile(y, repeats))
    found = coefficients(model) if certified["intercept"] else model.coef_
    # The last bits are promised for small tables, and nine digits for large ones.
    digits = ceiling["coef"] - 0.5 if repeats == 1 else min(ceiling["coef"] - 0.5, 9)
    assert_allclose(found, np.array(certified["coef"], dtype=float), rtol=10**-digits)
    assert model.rank_ == X.shape[1]


def test_prostate_table(reference):
    expected = json.loads((reference / "expected.json").read_text())["prostate"]
    table = np.loadtxt(reference / "prostate.csv", delimiter=",", skiprows=1)
    X, y, train = table[:, :8], table[:, 8], table[:, 9] == 1
    X = (X - X.mean(0)) / X.std(0, ddof=1)
    model = LinearRegression().fit(X[train], y[train])
    assert_allclose(coefficients(model), expected["published"]["coef"], atol=0.005)
    assert_allclose(coefficients(model), expected["recomputed"]["coef"], rtol=1e-11)
    assert_allclose(model.score(X[train], y[train]), expected["recomputed"]["r2"], rtol=1e-12)


def test_columns_of_very_different_scale():
    i = np.arange(12)
    X = np.column_stack([1e7 * i, i % 2])
    model = LinearRegression().fit(X, 2 + X @ [1e-7, 5])
    assert_allclose(coefficients(model), [2, 1e-7, 5], rtol=1e-13)


@pytest.mark.parametrize("order", "CF")
def test_float32_is_summed_in_float64(order):
    i = np.arange(200_000)
    X = np.array(np.column_stack([5000 + i % 101, 7000 + 7 * i % 89]), np.float32, order=order)
    model = LinearRegression().fit(X, 3 + 2 * X[:, 0] - X[:, 1])
    assert_allclose(coefficients(model), [3, 2, -1], rtol=1e-9)
    assert model.coef_.dtype == np.float64


def test_timestamps():
    i = np.arange(20)
    model = LinearRegression().fit(1.7e9 + i[:, None], 1 + 2 * i)
    assert_array_equal(coefficients(model), [1 - 3.4e9, 2])


@pytest.mark.parametrize("targets", [1, 2, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_one_feature_in_one_pass(rng, dtype, targets):
    X = (9000 + 300 * rng.normal(size=(30, 1))).astype(dtype)
    Y = X * rng.normal(size=targets) + 300 * rng.normal(5, size=(30, targets))
    rows, weights = rng.integers(0, 30, 70_001), rng.integers(0, 3, 70_001)
    model = LinearRegression().partial_fit(X[rows], Y[rows], weights)
    for k in range(targets):
        expected = exact_least_squares(X, Y[:, k], np.bincount(rows, weights))
        assert_allclose([model.intercept_[k], model.coef_[k, 0]], expected, rtol=1e-10)


@pytest.mark.parametrize("offset", [0, 1e4, 1e9])
@pytest.mark.parametrize("collinearity", [1, 1e-3, 1e-6])
@pytest.mark.parametrize("alpha", [0, 1e-3])
@pytest.mark.parametrize("intercept", [True, False])
def test_exact_on_a_large_table(rng, offset, collinearity, alpha, intercept):
    X = rng.normal(size=(40, 1)) + collinearity * rng.normal(size=(40, 4)) + offset * collinearity
    y = 3 + X @ [1, -2, 1e-3, 40] + 0.01 * rng.normal(size=40)
    counts = rng.integers(0, 2000, 40)
    expected = exact_least_squares(X, y, counts, alpha, intercept)
    rows = np.repeat(np.arange(40), counts)  # Sorted, which is the worst order for a running mean.
    model = Ridge(alpha, fit_intercept=intercept)
    assert_allclose(coefficients(model.fit(X[rows], y[rows])), expected, rtol=1e-9)
    assert_allclose(coefficients(model.fit(X, y, counts)), expected, rtol=1e-10)


@pytest.mark.parametrize("rows", [30, 30_000])
@pytest.mark.parametrize("junk", [1e12, 1e300])
def test_rows_of_zero_weight_have_no_effect(rng, rows, junk):
    X, y = 1e-9 * rng.normal(size=(rows, 3)), rng.normal(size=rows)
    weights = (np.arange(rows) % 1000 > 16) * 1.0
    expected = coefficients(LinearRegression().fit(X[weights > 0], y[weights > 0]))
    X[weights == 0], y[weights == 0] = junk, -junk
    assert_allclose(coefficients(LinearRegression().fit(X, y, weights)), expected, rtol=1e-9)


def test_a_first_row_far_from_the_weighted_mean(rng):
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    weights = np.ones(50)
    X[:32] += 1e9
    weights[:32] = 1e-24
    found = LinearRegression().fit(X, y, weights)
    assert_allclose(coefficients(found), exact_least_squares(X, y, weights), rtol=1e-10)


@pytest.mark.parametrize("shape", [(40, 3), (6, 20)])
@pytest.mark.parametrize("x_unit", [1e-150, 1, 1e150])
@pytest.mark.parametrize("y_unit", [1e-150, 1e150])
def test_extreme_units(rng, shape, x_unit, y_unit):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    plain = LinearRegression().fit(X, y)
    scaled = LinearRegression().fit(X * x_unit, y * y_unit)
    assert_allclose(scaled.coef_ * x_unit / y_unit, plain.coef_, rtol=1e-10)


def test_a_rare_column_too_small_to_square(rng):
    X, y = rng.normal(size=(5000, 2)), rng.normal(size=5000)
    X[:, 1] = np.arange(5000) == 777
    expected = LinearRegression().fit(X, y).coef_
    assert_allclose(LinearRegression().fit(X * [1, 1e-200], y).coef_ * [1, 1e-200], expected, 1e-10)


@pytest.mark.parametrize("cols", [*range(1, 27), 100, 253, 255, 300, 700])
def test_every_tile_shape(rng, cols):
    X = rng.normal(size=(2 * cols + 1101, cols))
    y, weights = rng.normal(size=len(X)), rng.uniform(size=len(X))
    roots = np.sqrt(weights)
    expected = np.linalg.lstsq(np.c_[roots, X * roots[:, None]], y * roots, rcond=None)[0]
    for layout in (X, np.asfortranarray(X)):
        model = LinearRegression().fit(layout, y, weights)
        assert_allclose(coefficients(model), expected, atol=1e-13)
        assert_allclose(model.predict(layout), expected[0] + X @ expected[1:], atol=1e-12)


@pytest.mark.parametrize("shape", [(50, 4), (7, 30)])
@pytest.mark.parametrize("targets", [(), (1,), (4,), (150,)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_values_and_shapes_are_scikit_learns(rng, shape, targets, intercept, name):
    X, y = rng.normal(size=shape), rng.normal(size=(shape[0], *targets))
    weights = rng.uniform(0.5, 2, len(X))
    ours = globals()[name](fit_intercept=intercept).fit(X, y, weights)
    theirs = getattr(sklearn_models, name)(fit_intercept=intercept).fit(X, y, weights)
    for attribute in ["coef_", "intercept_"] + (["rank_", "singular_"] if name != "Ridge" else []):
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-11)
        assert np.shape(getattr(ours, attribute)) == np.shape(getattr(theirs, attribute))
    for layout in (X, np.asfortranarray(X)):
        assert_allclose(ours.predict(layout), theirs.predict(X), atol=1e-11, strict=True)
    assert_allclose(ours.score(X, y, weights), theirs.score(X, y, weights), atol=1e-11)


@pytest.mark.parametrize("shape", [(20, 3), (5, 9)])
def test_an_alpha_for_each_target(rng, shape):
    X, y = rng.normal(size=shape), rng.normal(size=(shape[0], 4))
    alphas = [0.5, 0, 30, 0.5]
    model = Ridge(alphas).fit(X, y)
    for k, alpha in enumerate(alphas):
        expected = exact_least_squares(X, y[:, k], alpha=alpha)
        assert_allclose([model.intercept_[k], *model.coef_[k]], expected, rtol=1e-10)


@pytest.mark.parametrize("alpha", [0, 1e-12, 1e-3, 1e6])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["plain", "offset", "one huge column", "repeated row"])
def test_wide_tables(rng, alpha, intercept, kind):
    X, y = rng.normal(size=(8, 25)), rng.normal(size=8)
    weights = np.array([1, 0, 2, 0.5, 1, 3, 0, 1])
    if kind == "offset":
        X += 1e6 if intercept else 1e4  # Uncentred, the offset is the condition number.
    elif kind == "one huge column":
        X[:, 3] *= 1e9
    elif kind == "repeated row":
        X[4] = X[0]
    expected = exact_least_squares(X, y, weights, alpha, intercept)
    model = Ridge(alpha, fit_intercept=intercept).fit(X, y, weights)
    assert_allclose(coefficients(model), expected, rtol=1e-9)


def test_wide_ridge_does_not_form_the_features_gram_matrix(rng):
    X, y = rng.normal(size=(20, 300_000)), rng.normal(size=20)
    model = Ridge(1e4).fit(X, y)
    assert_allclose((X - X.mean(0)).T @ (y - model.predict(X)), 1e4 * model.coef_, atol=1e-12)


@pytest.mark.parametrize("solver", ["svd", "saga", "normal", "gd", "newton", "lbfgs", "prox"])
def test_every_ridge_solver_leads_to_the_same_optimum(rng, solver):
    X, y, weights = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.uniform(size=40)
    model = Ridge([3, 0], solver=solver).fit(X, y, weights)
    assert_allclose(model.coef_, Ridge([3, 0]).fit(X, y, weights).coef_, atol=1e-7)


def test_tol_cuts_singular_values_as_scikit_learn_does(rng):
    X, y = rng.normal(size=(30, 4)) * [1, 1, 1e-3, 1e-8], rng.normal(size=30)
    for tol, rank in [(1e-2, 2), (1e-6, 3), (1e-12, 4)]:
        ours = LinearRegression(tol=tol).fit(X, y)
        assert ours.rank_ == rank
        theirs = sklearn_models.LinearRegression(tol=tol).fit(X, y)
        assert_allclose(ours.coef_, theirs.coef_, rtol=1e-7, atol=1e-12)


tables = st.tuples(st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 12))
alphas = st.sampled_from([0, 0.1, 100])


def fit_quietly(alpha, *arguments):
    with warnings.catch_warnings(action="ignore"):
        return Ridge(alpha).fit(*arguments)


def draw(seed, rows, cols):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(rows, cols)), rng.normal(size=rows)


@given(tables, alphas)
def test_weights_equal_repeated_rows(table, alpha):
    rng, X, y = draw(*table)
    counts = rng.integers(0, 4, len(y)) + (np.arange(len(y)) == 0)
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    weighted, repeated = fit_quietly(alpha, X, y, counts), fit_quietly(alpha, X[rows], y[rows])
    assert_allclose(coefficients(weighted), coefficients(repeated), rtol=1e-9, atol=1e-12)


@given(tables)
def test_shifts_and_scales_of_columns(table):
    seed, extra, cols = table
    rng, X, y = draw(seed, cols + extra + 1, cols)
    X = np.round(X * 2**16)  # So that the moved columns are exact.
    scales, shifts = 2.0 ** rng.integers(-60, 60, cols), rng.integers(-(2**40), 2**40, cols)
    moved = LinearRegression().fit((X + shifts) * scales, y)
    assert_allclose(moved.coef_ * scales, LinearRegression().fit(X, y).coef_, rtol=1e-10)


@given(tables, alphas)
def test_the_fit_passes_through_the_means(table, alpha):
    rng, X, y = draw(*table)
    weights = rng.uniform(0.1, 1, len(y))
    at_mean = fit_quietly(alpha, X, y, weights).predict([np.average(X, 0, weights)])
    assert_allclose(at_mean, np.average(y, weights=weights), atol=1e-12)
