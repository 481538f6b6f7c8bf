import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from objectives import LOSSES, STORAGES, assess, draw_problem
from scipy import sparse
from scipy.optimize import nnls
from sklearn import linear_model
from support import coefficients, pairwise

from fastfit import (
    ElasticNet,
    Lasso,
    LinearRegression,
    Ridge,
    enet_path,
    fit_path,
    lasso_path,
    minimize,
)
from fastfit.exceptions import ConvergenceWarning, SeparationWarning


def relative_gap(X, y, coef, intercept, l1, l2, weights):
    """The duality gap over the null objective, by the better of two dual points."""
    roots = np.sqrt(weights / weights.sum())
    r = (y - X @ coef - intercept) * roots
    b = (y - np.average(y, weights=weights)) * roots
    primal = (r @ r + l2 @ coef**2) / 2 + l1 @ abs(coef)
    free = np.c_[roots, X[:, l1 == 0] * roots[:, None]]
    dual = r - free @ np.linalg.lstsq(free, r, rcond=None)[0]
    pull = (roots * dual) @ X
    s = 1 / max(1, (abs(pull - l2 * coef)[l1 > 0] / l1[l1 > 0]).max())
    bound = s * dual @ b - s**2 * (dual @ dual + l2 @ coef**2) / 2  # The ridge term as added rows.
    if l2.any():
        excess = np.maximum(abs(pull) - l1, 0)[l2 > 0]
        bound = max(bound, dual @ b - dual @ dual / 2 - (excess**2 / l2[l2 > 0]).sum() / 2)
    return (primal - bound) / (b @ b / 2)


def spectra(rng, rows, cols):
    return rng.normal(size=(rows, cols)).cumsum(axis=1).cumsum(axis=1) / cols


TABLES = {
    "tall": lambda rng: rng.normal(size=(300, 20)) * 10 ** rng.uniform(-1, 1, 20) + 50,
    "wide": lambda rng: rng.normal(size=(40, 1500)),
    "spectra": lambda rng: spectra(rng, 60, 900),
    "few spectra": lambda rng: spectra(rng, 200, 100),
    "duplicates": lambda rng: rng.normal(size=(30, 250))[:, np.arange(750) % 250],
    "sparse": lambda rng: rng.normal(size=(900, 1800)) * (rng.uniform(size=(900, 1800)) < 0.01),
}


@pairwise(storage=["C", "F", "csc"], options=["lasso", "weighted net"], kind=TABLES)
def test_the_gap_holds_at_every_alpha(rng, kind, options, storage):
    X = TABLES[kind](rng)
    y = X[:, 5:95:9] @ rng.normal(size=X[0, 5:95:9].size) + 0.3 * rng.normal(size=len(X))
    weights, factors, ratio = np.ones(len(X)), np.ones(X.shape[1]), 1.0
    if options != "lasso":
        weights, ratio = rng.integers(0, 4, len(X)), 0.6
        factors = np.r_[0, 0, rng.uniform(0.5, 2, X.shape[1] - 2)]
    path = fit_path(
        STORAGES[storage](X),
        y,
        alphas=30,
        l1_ratio=ratio,
        sample_weight=weights,
        penalty_factor=factors,
    )
    assert_allclose(path.alphas, np.geomspace(1, 1e-3, 30) * path.alphas[0])
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        l1, l2 = alpha * ratio * factors, alpha * (1 - ratio) * factors
        assert relative_gap(X, y, coef, intercept, l1, l2, weights) < 1e-6
    assert path.gaps.max() <= 1e-6
    assert not path.coefs[0, factors > 0].any()
    options = {"l1_ratio": ratio, "sample_weight": weights, "penalty_factor": factors}
    assert minimize(X, y, alpha=0.999 * path.alphas[0], **options).coef[factors > 0].any()
    alone = minimize(X, y, alpha=path.alphas[-1], tol=1e-9, **options)
    assert_allclose(alone.objective, path.objectives[-1], atol=1e-6 * y.var())


@pytest.mark.usefixtures("simd")
def test_a_dense_support_too_large_for_a_gram_matrix(rng):
    X, y = rng.normal(size=(30, 4000)), rng.normal(size=30)
    model = ElasticNet(5, l1_ratio=1e-3, tol=1e-12).fit(X, y)
    assert np.count_nonzero(model.coef_) > 2500
    assert assess(X, y, "squared", model.coef_, model.intercept_, alpha=5, l1_ratio=1e-3)[1] < 1e-6


@pairwise(
    storage=["F", "csr"],
    shape=[(200, 10), (4000, 150), (14_000, 150), (60, 900)],
    loss=["logistic", "multinomial", "huber", "poisson"],
)
def test_other_losses_leave_small_violations(rng, loss, shape, storage):
    X, y = draw_problem(rng, loss, *shape)
    options = {
        "l1_ratio": 0.9,
        "sample_weight": rng.uniform(size=len(y)),
        "positive": shape[1] == 10,
    }
    path = fit_path(STORAGES[storage](X), y, alphas=15, eps=0.01, **LOSSES[loss].options, **options)
    assert not path.coefs[0].any()
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        assert assess(X, y, loss, coef, intercept, alpha=alpha, **options)[1] < alpha / 1000
    assert_allclose(path.predict(X)[:, 7], X @ path.coefs[7].T + path.intercepts[7], atol=1e-12)


@pytest.mark.parametrize("loss", ["logistic", "multinomial", "huber"])
def test_other_losses_on_a_large_sparse_support(rng, loss):
    X = sparse.random_array((1500, 3000), density=0.005, rng=rng, format="csr")
    y = LOSSES[loss].draw(rng, X @ rng.normal(size=3000))
    result = minimize(X, y, alpha=1e-4, l1_ratio=0.8, **LOSSES[loss].options)
    assert np.count_nonzero(result.coef) > 600
    assert assess(X, y, loss, result.coef, result.intercept, alpha=1e-4, l1_ratio=0.8)[1] < 1e-7


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("loss", ["squared", "multinomial"])
def test_a_broad_sparse_path_with_a_timestamp(rng, loss):
    X = rng.normal(size=(200, 901)) * (rng.uniform(size=(200, 901)) < 0.03)
    X[:, 899] = np.round(rng.normal(size=200) * 64) / 64  # Exact when shifted.
    y = LOSSES[loss].draw(rng, X[:, 890:].sum(axis=1))
    options = {"alphas": 40, "eps": 0.02, "tol": 1e-10, "sample_weight": rng.uniform(size=200)}
    dense = fit_path(X, y, **options, **LOSSES[loss].options)
    X[:, 899] += 1.7e9
    by_rows, by_columns = (
        fit_path(STORAGES[storage](X), y, **options, **LOSSES[loss].options)
        for storage in ("csr", "csc")
    )
    assert dense.coefs[-1, ..., 899].any()
    assert_allclose(by_rows.objectives, dense.objectives, rtol=1e-8)
    assert_array_equal(by_rows.coefs, by_columns.coefs)


@pytest.mark.parametrize("name", ["lasso", "enet_plain", "enet_weighted"])
def test_diabetes_paths_with_glmnets_parameters(reference, name):
    fit = json.loads((reference / "expected.json").read_text())["diabetes"][name]
    table = pd.read_csv(reference / "diabetes.csv")
    factors = np.array(fit.get("penalty_factor", np.ones(10)))
    l1, l2 = fit["alpha"], (1 - fit["alpha"]) / fit["y_sd"]
    path = fit_path(
        table[fit["terms"]],
        table.y,
        alphas=np.array(fit["lambda"]) * (l1 + l2),
        l1_ratio=l1 / (l1 + l2),
        standardize=True,
        sample_weight=fit.get("weights"),
        penalty_factor=factors / factors.mean(),
    )
    assert_allclose(path.coefs, fit["exact"]["coef"], rtol=1e-9)
    assert_allclose(path.intercepts, fit["exact"]["intercept"], rtol=1e-9)
    assert path.feature_names == fit["terms"]
    assert_array_equal(path.predict(table.iloc[:, ::-1]), path.predict(table))


@pytest.mark.parametrize("storage", ["C", "csr"])
def test_known_answers(storage):
    def slopes(X, y, alpha, **options):
        return Lasso(alpha, **options).fit(STORAGES[storage](np.array(X, float)), y).coef_

    found = slopes([[1, 0, 1], [0, 1, 1]], [1, 1], 1e-6, fit_intercept=False, tol=1e-10)
    assert_allclose(found, [0, 0, 1 - 1e-6], rtol=1e-12)
    for s in (1e-4, 1e-80, 1e80):
        assert_allclose(slopes([[-1], [0], [1]], [-s, 0, s], s / 3), [s / 2], rtol=1e-12)
    X = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    assert_allclose(slopes(X, X @ [2, 3], 1, penalty_factor=[0, 1]), [2, 2], rtol=1e-12)


@pytest.mark.parametrize("cols", [4, 700])
def test_degenerate_problems(rng, cols):
    X, y = rng.normal(size=(20, cols)), rng.normal(size=20)
    assert_allclose(Lasso(0).fit(X, y).coef_, LinearRegression().fit(X, y).coef_, rtol=1e-10)
    assert_allclose(
        ElasticNet(0.1, l1_ratio=0).fit(X, y).coef_, Ridge(2).fit(X, y).coef_, rtol=1e-10
    )
    ridge = fit_path(X, y, l1_ratio=0, alphas=5)
    assert_allclose(ridge.coefs[-1], Ridge(20 * ridge.alphas[-1]).fit(X, y).coef_, atol=1e-9)
    assert_array_equal(
        coefficients(Lasso(0.1).fit(X, np.full(20, 0.1))), np.r_[0.1, np.zeros(cols)]
    )
    assert_array_equal(coefficients(Lasso(0.1).fit(X[:1], [3])), np.r_[3, np.zeros(cols)])
    assert not fit_path(X, np.full(20, 0.1), standardize=True).coefs.any()
    padded = Lasso(0.1, standardize=True).fit(np.c_[X, np.full(20, 0.3)], y)
    assert_allclose(
        padded.coef_, np.r_[Lasso(0.1).fit(X / X.std(0), y).coef_ / X.std(0), 0], atol=1e-9
    )


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("solver", ["cd", "prox"])
@pytest.mark.parametrize("targets", [(), (1,), (2,)])
def test_estimators_are_scikit_learns(rng, targets, solver, intercept):
    X, y, weights = (
        rng.normal(1, size=(50, 8)),
        rng.normal(size=(50, *targets)),
        rng.uniform(size=50),
    )
    options = {"alpha": 0.05, "fit_intercept": intercept, "tol": 1e-12, "positive": targets == (1,)}
    ours = ElasticNet(solver=solver, warm_start=True, **options).fit(X, -y).fit(X, y, weights)
    theirs = linear_model.ElasticNet(**options).fit(X, y, weights)
    for name in ("coef_", "intercept_", "dual_gap_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, strict=True)
    scaled = ElasticNet(solver=solver, standardize=True, **options).fit(X, y)
    assert_allclose(scaled.coef_ * X.std(0), theirs.fit(X / X.std(0), y).coef_, atol=1e-8)


def test_path_functions_are_scikit_learns(rng):
    X, y = draw_problem(rng, "squared")
    for ours, theirs in [
        (lasso_path, linear_model.lasso_path),
        (enet_path, linear_model.enet_path),
    ]:
        for found, expected in zip(
            ours(X, y, alphas=9), theirs(X, y, alphas=9, tol=1e-12), strict=True
        ):
            assert_allclose(found, expected, atol=1e-8, strict=True)


@pytest.mark.parametrize("cols", [8, 900])
def test_positive_least_squares(rng, cols):
    X, y = rng.uniform(size=(60, cols)), rng.normal(1, size=60)
    model = LinearRegression(positive=True, fit_intercept=False).fit(X, y)
    assert_allclose(model.coef_, nnls(X, y)[0], atol=1e-9)
    expected = nnls(np.r_[X, 2 * np.eye(cols)], np.r_[y, np.zeros(cols)])[0]
    assert_allclose(
        Ridge(4, positive=True, fit_intercept=False).fit(X, y).coef_, expected, atol=1e-9
    )


@pytest.mark.parametrize(
    "options", [{"loss": "quantile", "quantile": 0.3}, {"solver": "prox", "tol": 1e-9}], ids=str
)
def test_paths_by_other_solvers(rng, options):
    X, y = draw_problem(rng, "squared")
    options = options | {"offset": rng.normal(size=len(y)), "l1_ratio": 1}
    path = fit_path(X, y, alphas=4, **options)
    for alpha, objective in zip(path.alphas, path.objectives, strict=True):
        assert_allclose(objective, minimize(X, y, alpha=alpha, **options).objective, rtol=1e-9)


@pytest.mark.parametrize("cols", [50, 900])
def test_running_out_of_iterations_warns_and_the_gap_is_honest(rng, cols):
    X, y = spectra(rng, 40, cols), rng.normal(size=40)
    with pytest.warns(ConvergenceWarning, match="optimality"):
        early = Lasso(1e-4, max_iter=1).fit(X, y)
    objectives = [
        assess(X, y, "squared", m.coef_, m.intercept_, alpha=1e-4, l1_ratio=1)[0]
        for m in (early, Lasso(1e-4).fit(X, y))
    ]
    assert 0 < objectives[0] - objectives[1] <= early.dual_gap_
    seen = []
    result = minimize(
        X, y > 0, loss="logistic", alpha=0.01, l1_ratio=1, callback=lambda r: seen.append(r) or True
    )
    assert_array_equal([r.coef for r in seen], [result.coef])


def test_a_paths_callback_sees_each_alpha(rng):
    seen = []
    path = fit_path(*draw_problem(rng, "squared"), alphas=[0.5, 0.1], callback=seen.append)
    assert all(any((result.coef == coef).all() for result in seen) for coef in path.coefs)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_separation_by_an_unpenalized_column(l1_ratio):
    X, options = [[0, 1], [0, 2], [1, 1], [1, 2]], {"l1_ratio": l1_ratio, "penalty_factor": [0, 1]}
    with pytest.warns(SeparationWarning):
        path = fit_path(X, [0, 0, 1, 1], loss="logistic", alphas=[0.2, 0.1], **options)
    assert not path.converged.any()


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_a_start_where_the_loss_is_flat(rng, loss):
    X, y = draw_problem(rng, loss)
    options = {"loss": loss, "alpha": 0.01, "l1_ratio": 1}
    cold = minimize(X + 1000, y, **options)
    assert_allclose(minimize(X + 1000, y, coef_init=cold.coef, **options).objective, cold.objective)


@pytest.mark.parametrize("unit", [1e-160, 1e160])
def test_the_grid_scales_with_x(rng, unit):
    X, y = draw_problem(rng, "squared")
    plain, scaled = fit_path(X, y, alphas=5), fit_path(X * unit, y, alphas=5)
    assert_allclose(scaled.alphas / unit, plain.alphas)
    assert_allclose(scaled.coefs * unit, plain.coefs, atol=1e-9)
