import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from objectives import STORAGES, draw_problem
from scipy import sparse
from scipy.optimize import linprog
from sklearn import linear_model
from support import alternating, coefficients

from fastfit import HuberRegressor, LADRegressor, QuantileRegressor, minimize


@pytest.mark.parametrize("name", ["engel", "stackloss"])
def test_quantile_fits_match_rq(reference, name):
    table = np.loadtxt(reference / f"{name}.csv", delimiter=",", skiprows=1)
    X, y = table[:, :-1], table[:, -1]
    for fit in json.loads((reference / "expected.json").read_text())[name]["recomputed"]["fits"]:
        model = QuantileRegressor(quantile=fit["tau"], alpha=0).fit(X, y)
        assert_allclose(coefficients(model), fit["coef"], rtol=1e-11)
        result = minimize(X, y, loss="quantile", quantile=fit["tau"])
        assert_allclose(len(y) * result.objective, fit["objective"], rtol=1e-12)


@pytest.mark.parametrize("storage", ["C", "csr"])
def test_a_median_fit_in_small_units(storage):
    i = np.arange(9.0)
    y = 1e-8 * (1 + 2 * i) + 5e-7 * (i == 8)
    assert_allclose(
        coefficients(LADRegressor().fit(STORAGES[storage](i[:, None]), y)), [1e-8, 2e-8], 1e-13
    )


def simplex_objective(X, y, weights, level, alpha, intercept):
    """The optimum of the dual program, which equals the primal one's."""
    shares = weights / weights.sum()
    found = linprog(
        -y,
        np.r_[X.T, -X.T],
        np.full(2 * X.shape[1], alpha),
        np.full((1, len(y)), float(intercept)),
        [0],
        bounds=np.c_[(level - 1) * shares, level * shares],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    return -found.fun


TABLES = {
    "continuous": lambda rng: (rng.normal(size=(120, 5)), rng.standard_cauchy(120)),
    "ties": lambda rng: (rng.integers(0, 2, (120, 5)), rng.integers(0, 3, 120)),
    "dummies": lambda rng: (np.eye(6)[np.arange(120) % 6], rng.normal(size=120)),
    "wide": lambda rng: (rng.normal(size=(12, 30)), rng.normal(size=12)),
    "repeated column": lambda rng: (rng.normal(size=(50, 2))[:, [0, 1, 0]], rng.normal(size=50)),
    "constant y": lambda rng: (rng.normal(size=(20, 2)), np.full(20, 0.1)),
    "one row": lambda rng: (rng.normal(size=(1, 2)), rng.normal(size=1)),
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("alpha", [0, 0.02])
@pytest.mark.parametrize("kind", TABLES)
def test_quantile_fits_are_optimal_vertices(kind, alpha, seed):
    rng = np.random.default_rng(seed)
    X, y = (array.astype(float) for array in TABLES[kind](rng))
    level, intercept = [0.5, 0.25, 0.97][seed % 3], seed != 4
    weights = np.r_[1, rng.integers(0, 3, len(y) - 1)] if seed % 2 else np.ones(len(y))
    model = QuantileRegressor(quantile=level, alpha=alpha, fit_intercept=intercept)
    model.fit(sparse.csc_array(X) if seed > 2 else X, y, weights)
    r = y - model.predict(X)
    objective = np.average(r * (level - (r < 0)), weights=weights) + alpha * abs(model.coef_).sum()
    assert_allclose(
        objective, simplex_objective(X, y, weights, level, alpha, intercept), atol=1e-10
    )
    table = np.c_[X, np.full(len(y), intercept)]
    penalty_rows = np.eye(table.shape[1])[:-1] * alpha
    held = np.r_[table[(abs(r) < 1e-12) & (weights > 0)], penalty_rows[model.coef_ == 0]]
    assert np.linalg.matrix_rank(held) == np.linalg.matrix_rank(
        np.r_[table[weights > 0], penalty_rows]
    )


@alternating(level=[0.5, 0.01], kind=["plain", "leverage", "ties", "rare column", "weights"])
def test_preprocessing_changes_no_answer(rng, kind, level):
    X, y = draw_problem(rng, "absolute", rows=30_000, cols=4)
    options = {"loss": "quantile", "quantile": level}
    if kind == "leverage":
        X[:, 0] = rng.standard_cauchy(len(y))
    elif kind == "ties":
        X, y = np.sign(X), y.round()
    elif kind == "rare column":
        X[:, 3] = np.arange(len(y)) % 9000 == 77
    elif kind == "weights":
        options |= {"sample_weight": rng.poisson(0.5, len(y)), "alpha": 0.01, "l1_ratio": 1}
        options["offset"] = rng.normal(size=len(y))
    whole = minimize(sparse.csr_array(X), y, **options)
    assert_allclose(minimize(X, y, **options).objective, whole.objective, rtol=1e-11)


@pytest.mark.parametrize("model", [LADRegressor(), HuberRegressor(alpha=0)], ids=repr)
def test_the_size_of_an_outlier_does_not_matter(rng, model):
    X, y = draw_problem(rng, "huber")
    y[0] = 1e3
    expected = coefficients(model.fit(X, y))
    y[0] = 1e15
    assert_allclose(coefficients(model.fit(X, y)), expected, atol=1e-7)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("solver", ["auto", "gd", "newton", "lbfgs", "prox"])
def test_huber_far_from_the_origin(solver, storage):
    i = np.arange(15)
    y = 3 + 2 * i + 0.1 * (i % 3 - 1) + 30 * (i == 7)
    model = HuberRegressor(alpha=0, solver=solver).fit(STORAGES[storage](1e4 + i[:, None]), y)
    assert_allclose(model.coef_, 2.003872, atol=5e-7)


@pytest.mark.parametrize("rows", [200, 60_000])
@pytest.mark.parametrize(
    "options", [{}, {"epsilon": 1.05}, {"alpha": 30, "fit_intercept": False}], ids=str
)
def test_huber_meets_its_optimality_conditions(rng, options, rows):
    X, y = draw_problem(rng, "huber", rows)
    weights = rng.uniform(size=rows)
    model = HuberRegressor(warm_start=True, **options).fit(X, y, weights)
    scaled = (y - model.predict(X)) / model.scale_
    clipped = np.clip(scaled, -model.epsilon, model.epsilon)
    assert_allclose(X.T @ (weights * clipped), model.alpha * model.coef_, atol=2e-8 * rows)
    assert_allclose(np.average(clipped**2, weights=weights), 1, atol=3e-8)
    assert_array_equal(model.outliers_, scaled != clipped)
    theirs = linear_model.HuberRegressor(tol=1e-9, max_iter=1000, **options).fit(X, y, weights)
    assert_allclose(coefficients(model), coefficients(theirs), atol=1e-3)
    assert model.fit(X, y, weights).n_iter_ <= 2


@pytest.mark.parametrize("seed", range(8))
def test_huber_becomes_the_median_fit_when_its_scale_vanishes(seed):
    rng = np.random.default_rng(seed)
    X, y = draw_problem(rng, "huber", rows=[201, 9][seed % 2])
    model = HuberRegressor(alpha=0, epsilon=[1, 1.35][seed % 2]).fit(X, y)
    assert_allclose(coefficients(model), coefficients(LADRegressor().fit(X, y)), atol=1e-7)


@pytest.mark.parametrize("slope", [0, 2])
def test_huber_on_a_perfect_fit(slope):
    X = np.arange(10.0)[:, None]
    model = HuberRegressor().fit(X, 5 + slope * X[:, 0])
    assert_allclose(coefficients(model), [5, slope], atol=1e-9)
    assert 0 < model.scale_ < 1e-9
