"""Many levels with far targets, wide weights or nearly as many levels as rows."""

import numpy as np
import pytest
from factors import factor, one_hot, stacked
from scipy import optimize, sparse, special

import fastfit


def test_lasso_without_an_intercept_on_targets_far_from_zero(rng):
    n, levels, alpha = 3000, 700, 3e-4
    labels, small = np.arange(n) % levels, rng.integers(0, 5, n)
    parts = [factor(labels), factor(small), 1.7e9 + 1e7 * rng.uniform(size=n)]
    y = 1e7 + rng.normal(size=levels)[labels] + rng.normal(size=n)
    X = one_hot(parts)[:, :-1]
    model = fastfit.Lasso(alpha, fit_intercept=False).fit(stacked(parts), y)
    slopes, coef = (y - model.predict(stacked(parts))) @ X / (n * alpha), model.coef_[:-1]
    assert np.where(coef == 0, abs(slopes) - 1, abs(slopes - np.sign(coef))).max() < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_l1_logistic_with_a_few_hundred_levels_and_wide_weights(seed):
    rng = np.random.default_rng(seed)
    n, levels = 2500, 590
    labels = rng.integers(0, levels, n)
    y = rng.normal(size=levels)[labels] + rng.logistic(size=n) > 0
    weights, parts = 10 ** rng.uniform(-6, 6, n), [factor(labels)]
    model = fastfit.LogisticRegression(l1_ratio=1).fit(stacked(parts), y, weights)
    X, coef = one_hot(parts), model.coef_[0]
    slopes = (weights * (special.expit(X @ coef + model.intercept_) - y)) @ X
    assert np.where(coef == 0, abs(slopes) - 1, abs(slopes + np.sign(coef))).max() < 1e-2


def test_huber_whose_scale_vanishes_reaches_the_absolute_loss(rng):
    n = 1500
    parts = [factor(rng.integers(0, levels, n)) for levels in (1200, 300, 20)]
    X = one_hot(parts)
    y = X @ rng.normal(size=X.shape[1]) + rng.standard_t(2, n)
    model = fastfit.HuberRegressor(alpha=0).fit(stacked(parts), y)
    assert model.scale_ < 1e-8
    A = sparse.hstack([X, np.ones((n, 1))]).T
    least = -optimize.linprog(-y, A_eq=A, b_eq=np.zeros(A.shape[0]), bounds=(-1, 1)).fun
    assert abs(y - model.predict(stacked(parts))).sum() == pytest.approx(least, rel=1e-7)
