"""Least squares with many levels, against dense solves of the one-hot columns."""

import warnings

import numpy as np
import pytest
import scipy.linalg
from factors import TABLES, draw_labels, draw_scores, draw_weights, factor, one_hot, stacked
from scipy import sparse

import fastfit
from fastfit.exceptions import RankWarning

ROWS = 1500


def least_norm(X, y, weights=None, intercept=True):
    """Returns the slopes, the intercept and the rank."""
    weights = np.ones(len(y)) if weights is None else weights
    x_mean, y_mean = (intercept * np.average(a, 0, weights) for a in (X, y))
    roots = np.sqrt(weights)
    slopes, _, rank, _ = scipy.linalg.lstsq(
        (X - x_mean) * roots[:, None], (y - y_mean) * roots, 1e-11, lapack_driver="gelsy"
    )
    return slopes, y_mean - x_mean @ slopes, rank


def related(rng, kind, reference):
    """A large factor, a small one and a number, with a part that depends on them."""
    large, small = draw_labels(rng, ROWS, 400), draw_labels(rng, ROWS, 9)
    x = rng.normal(50, 10, ROWS)
    labels, others = {
        "crossed": ([], []),
        "nested": ([large % 37, large % 37 % 5], []),
        "nested in the small": ([small % 3], []),
        "aliased": ([399 - large], []),
        "disconnected": ([large % 6 * 10 + rng.integers(0, 8, ROWS)], []),
        "age, period and cohort": ([x // 5, x // 5 - small], []),
        "a number by level": ([], [100 * np.sin(large), np.cos(small)]),
        "a repeated number": ([], [3 * x - 1, np.full(ROWS, 2.0)]),
        "slopes": ([], [factor(small, values=x), factor(large // 8, values=x)]),
    }[kind]
    return [x, *(factor(each, reference=reference) for each in (small, large, *labels)), *others]


KINDS = [
    "crossed",
    "nested",
    "nested in the small",
    "aliased",
    "disconnected",
    "age, period and cohort",
    "a number by level",
    "a repeated number",
    "slopes",
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("reference", "intercept", "weighted", "store"),
    [
        (True, True, False, stacked),
        (False, True, True, stacked),
        (True, False, True, stacked),
        (False, True, False, one_hot),
        (False, False, False, one_hot),
    ],
)
def test_least_norm_and_rank(rng, kind, reference, intercept, weighted, store):
    parts = related(rng, kind, reference)
    X = one_hot(parts)
    y = draw_scores(rng, X) + rng.normal(3, 1, ROWS)
    weights = draw_weights(rng, ROWS) if weighted else None
    slopes, constant, rank = least_norm(X.toarray(), y, weights, intercept)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = fastfit.LinearRegression(fit_intercept=intercept).fit(store(parts), y, weights)
    assert model.rank_ == rank
    assert [w.category for w in caught] == [RankWarning] * (rank < X.shape[1])
    np.testing.assert_allclose(model.coef_, slopes, atol=1e-8 * abs(slopes).max())
    assert model.intercept_ == pytest.approx(constant, abs=1e-7 * abs(slopes).max())


def test_least_norm_where_both_factors_are_large(rng):
    parts = TABLES["two large"](rng)
    X = one_hot(parts)
    y = draw_scores(rng, X) + rng.normal(size=X.shape[0])
    with pytest.warns(RankWarning):
        model = fastfit.LinearRegression(fit_intercept=False).fit(X, y)
    # From zero, LSQR stays in the span of the rows.
    right = sparse.linalg.lsqr(X, y, atol=1e-15, btol=1e-15, iter_lim=20_000)[0]
    np.testing.assert_allclose(model.coef_, right, atol=1e-8)


def test_levels_joined_only_in_a_ring(rng):
    """Conjugate gradients would take about as many steps as there are firms."""
    rows = np.arange(12_000)
    parts = [factor(rows // 3, reference=True), factor(rows % 1499, reference=True)]
    right = rng.normal(size=3999 + 1498)
    model = fastfit.LinearRegression().fit(stacked(parts), one_hot(parts) @ right)
    np.testing.assert_allclose(model.coef_, right, atol=1e-9)


def test_nearly_dependent_numbers_beside_many_levels(rng):
    labels, year = np.arange(20_000) % 2500, rng.integers(2000, 2011, 20_000).astype(float)
    y = np.sin(year / 3) + np.cos(labels) + rng.normal(0, 0.1, len(year))
    X = stacked([year, year**2, year**3, factor(labels, reference=True)])
    fitted = fastfit.LinearRegression().fit(X, y).predict(X)
    # The same span, from orthogonal polynomials with each level's mean taken off.
    table = np.c_[np.polynomial.legendre.legvander((year - 2005) / 5, 3)[:, 1:], y]
    within = (table.reshape(8, 2500, 4) - table.reshape(8, 2500, 4).mean(0)).reshape(-1, 4)
    slopes = scipy.linalg.lstsq(within[:, :3], within[:, 3])[0]
    np.testing.assert_allclose(y - fitted, within[:, 3] - within[:, :3] @ slopes, atol=1e-6)


@pytest.mark.parametrize("alpha", [1e-12, 1e-5, 1, 1e4])
def test_ridge_of_any_strength_with_two_targets(rng, alpha):
    parts = related(rng, "nested", False)
    X, weights = one_hot(parts).toarray(), draw_weights(rng, ROWS)
    y = rng.normal(size=(ROWS, 2))
    model = fastfit.Ridge([alpha, 2 * alpha]).fit(stacked(parts), y, weights)
    roots = np.sqrt(weights)[:, None]
    u, values, vt = np.linalg.svd((X - np.average(X, 0, weights)) * roots, full_matrices=False)
    values[values < 1e-9] = 0
    along = u.T @ ((y - np.average(y, 0, weights)) * roots)
    right = vt.T @ (along * values[:, None] / (values[:, None] ** 2 + [alpha, 2 * alpha]))
    np.testing.assert_allclose(model.coef_, right.T, atol=1e-8 * abs(right).max())


def test_one_hot_csr_keeps_its_singular_values(rng):
    X = one_hot(related(rng, "crossed", True))
    model = fastfit.LinearRegression().fit(X, rng.normal(size=ROWS))
    right = scipy.linalg.svdvals(X.toarray() - X.mean(0))
    np.testing.assert_allclose(model.singular_, right, rtol=1e-8)


@pytest.mark.parametrize("table", ["one large", "only categories", "slopes"])
def test_leave_one_out(rng, table):
    parts = TABLES[table](rng)
    X, alphas = one_hot(parts), [0.01, 1, 30]
    y = draw_scores(rng, X) + rng.normal(size=X.shape[0])
    weights = rng.uniform(0.2, 3, len(y))
    intercept = table != "slopes"
    model = fastfit.RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True)
    model.fit(stacked(parts), y, weights)
    roots = np.sqrt(weights)
    dense, centred = (a - intercept * np.average(a, 0, weights) for a in (X.toarray(), y))
    u, values, _ = np.linalg.svd(dense * roots[:, None], full_matrices=False)
    kept = values[:, None] ** 2 / (values[:, None] ** 2 + alphas)
    leverages = u**2 @ kept + intercept * weights[:, None] / weights.sum()
    residuals = (centred * roots)[:, None] - u @ (kept * (centred * roots @ u)[:, None])
    np.testing.assert_allclose(model.cv_results_, (residuals / (1 - leverages)) ** 2, 1e-6, 1e-8)


def test_leave_one_out_names_its_limit(rng):
    parts = [factor(rng.permutation(20_000) % levels) for levels in (7000, 6500)]
    with pytest.raises(ValueError, match=r"at most 6000 features .* pass cv=5"):
        fastfit.RidgeCV().fit(stacked(parts), rng.normal(size=20_000))
