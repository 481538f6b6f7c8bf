"""Iterative fits on factors, against the optimality conditions on one-hot columns."""

import warnings

import numpy as np
import pytest
from factors import TABLES, draw_labels, draw_scores, draw_weights, factor, one_hot, stacked
from objectives import LOSSES, assess
from scipy import optimize, sparse
from sklearn import linear_model
from support import pairwise

import fastfit
from fastfit._common.types import Factor
from fastfit.exceptions import SeparationWarning


def draw(rng, table, loss="squared"):
    parts = TABLES[table](rng)
    X = one_hot(parts)
    return parts, X, LOSSES[loss].draw(rng, draw_scores(rng, X))


@pytest.mark.parametrize("rows", [1, 7, 128, 131, 1100])
def test_products_with_levels(simd, rng, rows):
    parts = [rng.normal(size=rows)]
    for levels in (1, 2, 8, 9, 16, 17, 300):
        codes = rng.integers(-1, levels, rows, np.int32)
        parts += [Factor(codes, levels), Factor(np.sort(codes), levels, rng.normal(size=rows))]
    X, y = one_hot(parts).toarray(), rng.normal(size=rows)
    ours = fastfit.Ridge(fit_intercept=False).fit(stacked(parts), y)
    right = np.linalg.solve(X @ X.T + np.eye(rows), y) @ X
    np.testing.assert_allclose(ours.coef_, right, atol=1e-11)
    np.testing.assert_allclose(ours.predict(stacked(parts)), X @ right, atol=1e-11)


@pytest.mark.parametrize("code", [-2, 3])
def test_a_code_that_is_no_level_is_refused(code):
    X = stacked([Factor(np.array([0, 1, 2], np.int32), 3)])
    X.data[0].codes[1] = code
    with pytest.raises(ValueError, match="none of its levels"):
        fastfit.Ridge().fit(X, [1, 2, 3])


@pairwise(
    table=TABLES, loss=["squared", "logistic", "multinomial", "huber", "poisson"], l1_ratio=[0, 1]
)
def test_penalized_fits_are_optimal(rng, table, loss, l1_ratio):
    parts, X, y = draw(rng, table, loss)
    options = {"alpha": 0.3 / len(y), "l1_ratio": l1_ratio}
    options |= {"sample_weight": draw_weights(rng, len(y)), "fit_intercept": table != "slopes"}
    fit = fastfit.minimize(stacked(parts), y, tol=1e-10, **LOSSES[loss].options, **options)
    _, violation = assess(X, y, loss, fit.coef, fit.intercept, **options)
    assert violation < 1e-4 * options["alpha"] * abs(X).max() ** 0.5


@pytest.mark.parametrize("table", ["one large", "two large"])
@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_newton_takes_few_steps_with_any_number_of_variables(rng, table, loss):
    parts, X, y = draw(rng, table, loss)
    fit = fastfit.minimize(stacked(parts), y, loss=loss, alpha=1e-4, solver="newton")
    assert fit.n_iter <= 12
    assert assess(X, y, loss, fit.coef, fit.intercept, alpha=1e-4)[1] < 1e-7


def test_positive_lasso_path(rng):
    parts, X, y = draw(rng, "one large")
    path = fastfit.fit_path(stacked(parts), y, alphas=8, eps=1e-4, positive=True, tol=1e-12)
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        options = {"alpha": alpha, "l1_ratio": 1, "positive": True}
        assert assess(X, y, "squared", coef, intercept, **options)[1] < 1e-3 * alpha


@pytest.mark.parametrize("table", ["one large", "two large"])
def test_huber_with_its_scale_and_levels_of_one_row(rng, table):
    parts, X, y = draw(rng, table)
    y += rng.standard_t(1.5, len(y))
    model = fastfit.HuberRegressor().fit(stacked(parts), y)
    clipped = np.clip((y - X @ model.coef_ - model.intercept_) / model.scale_, -1.35, 1.35)
    assert np.mean(clipped**2) == pytest.approx(1, rel=1e-6)
    lengths = sparse.linalg.norm(X, axis=0)
    assert abs((clipped @ X - 1e-4 * model.coef_) / lengths).max() < 1e-5


@pytest.mark.parametrize("table", ["mixed", "one large", "only categories", "slopes"])
@pytest.mark.parametrize("alpha", [0, 1e-4])
def test_quantile_reaches_the_linear_programs_optimum(rng, table, alpha):
    parts, X, y = draw(rng, table)
    n, p = X.shape
    model = fastfit.QuantileRegressor(quantile=0.7, alpha=alpha).fit(stacked(parts), y)
    residuals = y - X @ model.coef_ - model.intercept_
    ours = np.maximum(0.7 * residuals, -0.3 * residuals).mean() + alpha * abs(model.coef_).sum()
    limits = np.full(2 * p, alpha * n)
    dual = optimize.linprog(-y, sparse.vstack([X.T, -X.T]), limits, np.ones((1, n)), 0, (-0.3, 0.7))
    assert ours == pytest.approx(-dual.fun / n, rel=1e-7)
    # Where the dual point leaves a column's bound slack, every optimum has a zero.
    assert not model.coef_[abs(dual.x @ X) < 0.9 * alpha * n].any()


def one_class_table(rng, levels):
    """Every level has both classes many times over."""
    n = 40 * levels
    labels, small = np.arange(n) % levels, draw_labels(rng, n, 4)
    y = rng.uniform(size=n) < 0.5
    y[: 2 * levels] = np.arange(2 * levels) < levels
    parts = [rng.normal(size=n), factor(labels, reference=True), factor(small, reference=True)]
    return parts, labels, y


@pytest.mark.parametrize("levels", [10, 150, 800])
@pytest.mark.parametrize("tol", [None, 1e-3])
def test_a_level_with_one_class_is_named(rng, levels, tol):
    parts, labels, y = one_class_table(rng, levels)
    model = fastfit.LogisticRegression(C=np.inf, **({"tol": tol} if tol else {}))
    model.fit(stacked(parts), y)
    y[labels == 3], y[labels == 7] = True, False
    with pytest.warns(SeparationWarning, match=r"columns 3, 7 of X"):
        model.fit(stacked(parts), y)
    if tol is None:  # The other levels get the fit that leaves those rows out.
        kept = ~np.isin(labels, [3, 7])
        X = one_hot(parts)[kept]
        residuals = y[kept] - model.predict_proba(X)[:, 1]
        assert abs(residuals @ X).max() < 1e-4


@pytest.mark.parametrize("levels", [150, 800])
def test_separation_by_the_reference_level_or_by_a_missing_class(rng, levels):
    parts, labels, y = one_class_table(rng, levels)
    with pytest.warns(SeparationWarning):
        fastfit.LogisticRegression(C=np.inf).fit(stacked(parts), y | (labels == 0))
    classes = np.arange(len(y)) // levels % 3
    fastfit.LogisticRegression(C=np.inf).fit(stacked(parts), classes)
    classes[(labels == 5) & (classes == 1)] = 2
    with pytest.warns(SeparationWarning, match="column 5 of X"):
        fastfit.LogisticRegression(C=np.inf).fit(stacked(parts), classes)


def test_nested_factors_are_no_separation(rng):
    parts, labels, y = one_class_table(rng, 700)
    parts.append(factor(labels // 10))
    fit = fastfit.minimize(stacked(parts), y, loss="logistic")
    assert assess(one_hot(parts), y, "logistic", fit.coef, fit.intercept)[1] < 1e-10


@pytest.mark.parametrize("placeholder", [1e10, 1e15])
def test_a_placeholder_cell_beside_many_levels(rng, placeholder):
    parts, _, y = draw(rng, "one large", "logistic")
    clean = fastfit.LogisticRegression().fit(stacked(parts), y, np.arange(len(y)) > 0)
    # The row lies far on its own side, and so counts for nothing.
    parts[3][0] = placeholder * np.sign(clean.coef_[0, -26]) * (2 * y[0] - 1)
    model = fastfit.LogisticRegression().fit(stacked(parts), y)
    np.testing.assert_allclose(model.coef_, clean.coef_, atol=1e-5)


def test_one_hot_csr_gets_the_same_logistic_fit(rng):
    _, X, y = draw(rng, "one large", "logistic")
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    np.testing.assert_allclose(
        fastfit.LogisticRegression().fit(X, y).coef_, theirs.coef_, atol=1e-6
    )


@pytest.mark.parametrize("levels", [(40, 12, 3), (3000, 20), (5000, 3000, 5)])
def test_the_same_bits_on_any_number_of_threads(rng, levels):
    n = 60_000
    parts = [rng.normal(size=n), *(factor(draw_labels(rng, n, count)) for count in levels)]
    X, y = stacked(parts), draw_scores(rng, one_hot(parts)) + rng.normal(size=n)
    found = []
    for threads in (1, 3):
        fastfit.set_num_threads(threads)
        with warnings.catch_warnings(action="ignore", category=fastfit.exceptions.RankWarning):
            fits = [fastfit.LinearRegression().fit(X, y), fastfit.Lasso(1e-4).fit(X, y)]
        fits.append(fastfit.LogisticRegression().fit(X, y > 0))
        found.append(np.concatenate([fit.coef_.ravel() for fit in fits]))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_classes_that_take_turns_converge(l1_ratio):
    parts, X, y = draw(np.random.default_rng(0), "one large", "multinomial")
    options = {"alpha": 0.3 / len(y), "l1_ratio": l1_ratio}
    fit = fastfit.minimize(stacked(parts), y, loss="multinomial", tol=1e-10, **options)
    assert assess(X, y, "multinomial", fit.coef, fit.intercept, **options)[1] < 1e-7


@pytest.mark.parametrize(("rows", "factors"), [(200, 6), (900, 2)])
def test_leave_one_out_with_several_columns_like_ids(rng, rows, factors):
    parts = [factor(rng.integers(0, rows, rows)) for _ in range(factors)]
    X, y = one_hot(parts).toarray(), rng.normal(size=rows)
    ours = fastfit.RidgeCV(store_cv_results=True).fit(stacked(parts), y)
    theirs = linear_model.RidgeCV(store_cv_results=True).fit(X, y)
    np.testing.assert_allclose(ours.cv_results_, theirs.cv_results_, atol=1e-8)
