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


def crossed(rng, rows, sizes):
    labels = [rng.permutation(rows) % size for size in sizes]
    parts = [rng.normal(size=rows), *(factor(own, reference=True) for own in labels)]
    effects = sum(rng.normal(size=size)[own] for size, own in zip(sizes, labels, strict=True))
    return parts, one_hot(parts), parts[0] + effects + rng.standard_t(2, rows)


def test_lad_on_crossed_levels_too_many_to_factor_each_step(rng):
    parts, X, y = crossed(rng, 5000, [800, 700])
    model = fastfit.LADRegressor().fit(stacked(parts), y)
    equalities = sparse.vstack([X.T, np.ones((1, len(y)))])
    dual = optimize.linprog(
        -y, A_eq=equalities, b_eq=np.zeros(X.shape[1] + 1), bounds=(-1, 1), method="highs-ipm"
    )
    assert abs(y - model.predict(stacked(parts))).sum() == pytest.approx(-dual.fun, rel=1e-9)


def test_huber_with_levels_whose_rows_are_all_outliers(rng):
    parts, X, y = crossed(rng, 6000, [3000, 60])
    model = fastfit.HuberRegressor().fit(stacked(parts), y)
    slopes = ((y - model.predict(stacked(parts))) / model.scale_).clip(-1.35, 1.35)
    assert ((abs(slopes) < 1.35) @ X == 0).sum() > 20
    # The ridge's pull on such a level is about 1e-4.
    assert abs(slopes @ X - model.alpha * model.coef_)[1:].max() < 1e-6
    assert np.square(slopes).mean() == pytest.approx(1, rel=1e-6)


def test_lad_on_ratings_where_most_residuals_tie(rng):
    """Iterative solves that are too loose leave the dual infeasible, and the fit never ends."""
    users, items = rng.integers(0, 1000, 20_000), (700 * rng.uniform(size=20_000) ** 2).astype(int)
    effects = 0.3 * rng.normal(size=1000)[users] + 0.5 * rng.normal(size=700)[items]
    y = (effects + 1.2 * rng.normal(size=20_000)).round().clip(-2, 2)
    X = stacked([factor(users, reference=True), factor(items, reference=True)])
    model = fastfit.LADRegressor().fit(X, y)
    assert model.n_iter_ < 20
    total = abs(y - model.predict(X)).sum()
    assert total == pytest.approx(round(total), abs=1e-5)  # Two factors' vertices are whole.
