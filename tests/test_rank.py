import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import coefficients, exact_least_squares

from fastfit import LinearRegression, Ridge
from fastfit.exceptions import RankWarning

pytestmark = pytest.mark.usefixtures("simd")


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
@pytest.mark.parametrize("repeats", [1, 20_000])
def test_one_temperature_on_two_scales(dtype, tolerance, repeats):
    x = np.tile([0.1, 0.7, 0.3, 0.9, 0.4, 0.6], repeats)
    X = pd.DataFrame({"celsius": x, "kelvin": x + 273.15}, dtype=dtype)
    with pytest.warns(RankWarning, match="'celsius', 'kelvin'") as caught:
        model = LinearRegression().fit(X, np.tile([1, 3, 2, 5, 2, 3], repeats))
    assert caught[0].filename == __file__
    assert model.rank_ == 1
    assert_allclose(model.coef_, [95 / 42] * 2, rtol=tolerance)


def test_each_column_is_judged_at_its_own_precision(rng):
    x = rng.normal(size=50)
    X = pd.DataFrame({"a": x, "b": (x + 9).astype(np.float32), "time": 1.7e9 + np.arange(50)})
    with pytest.warns(RankWarning, match=r": 'a', 'b'\."):
        model = LinearRegression().fit(X, 2 * x + np.arange(50))
    assert_allclose(model.coef_, [1, 1, 1], rtol=1e-5)


def test_a_constant_column():
    with pytest.warns(RankWarning, match=r"constant: 0\."):
        model = LinearRegression().fit(np.full((7, 1), 0.1), [0.3, 0.1, 0.4, 0.1, 0.5, 0.9, 0.2])
    assert_allclose(coefficients(model), [2.5 / 7, 0], rtol=1e-15)
    assert model.rank_ == 0
    assert model.singular_.tolist() == [0]


def test_more_columns_than_rows_is_no_cause_for_warning():
    model = LinearRegression(fit_intercept=False).fit([[1, 0, 1], [0, 1, 1]], [1, 1])
    assert_allclose(model.coef_, [1 / 3, 1 / 3, 2 / 3], rtol=1e-14)
    assert model.rank_ == 2
    assert coefficients(LinearRegression().fit([[1, 2]], [5])).tolist() == [5, 0, 0]


@pytest.mark.parametrize("rows", [60, 50_000])
def test_a_full_set_of_dummies_beside_columns_of_other_scales(rng, rows):
    X = np.c_[1e-9 * rng.normal(size=60), np.eye(4)[np.arange(60) % 4], 1e9 * rng.normal(size=60)]
    y = rng.normal(size=60)
    picked = np.arange(rows) % 60
    with pytest.warns(RankWarning, match=r": 1, 2, 3, 4\."):
        model = LinearRegression().fit(X[picked], y[picked])
    assert model.rank_ == 5
    assert_allclose(coefficients(model), exact_least_squares(X, y, np.bincount(picked)), rtol=1e-9)


@pytest.mark.parametrize("ratio", [2.0**-30, 3, 2.0**30])
def test_least_norm_is_meant_in_the_original_units(rng, ratio):
    x, other, y = rng.integers(-99, 99, size=(3, 30))
    X = np.c_[x, other, ratio * x]
    with pytest.warns(RankWarning, match=r": 0, 2\."):
        model = LinearRegression().fit(X, y)
    assert_allclose(coefficients(model), exact_least_squares(X, y), rtol=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_random_tables_of_low_rank(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-9, 9, (40, 5)) @ rng.integers(-3, 4, (5, 9)) * 2.0 ** rng.integers(-8, 8, 9)
    y = rng.normal(size=40)
    with pytest.warns(RankWarning):
        model = LinearRegression().fit(X, y)
    assert model.rank_ == 5
    assert_allclose(coefficients(model), exact_least_squares(X, y), rtol=1e-9)
    singular = np.linalg.svd(X - X.mean(0), compute_uv=False)
    assert_allclose(model.singular_, singular, atol=1e-13 * singular[0])


def test_float32_shares_that_sum_to_one(rng):
    X = rng.dirichlet(np.ones(200), 2000).astype(np.float32)
    with pytest.warns(RankWarning, match="rank 199"):
        model = LinearRegression().fit(X, rng.normal(size=2000))
    assert abs(model.coef_.sum()) < 1e-3


@pytest.mark.parametrize("alpha", [1e-20, 1e-9, 1])
def test_ridge_on_repeated_large_columns(rng, alpha):
    x, other, y = rng.normal(size=(3, 30))
    X = np.c_[1e9 * x, other, 1e9 * x]
    expected = exact_least_squares(X, y, alpha=alpha)
    assert_allclose(coefficients(Ridge(alpha).fit(X, y)), expected, rtol=1e-10)
