import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from objectives import LOSSES, SMOOTH, STORAGES, assess, draw_problem
from sklearn.datasets import load_breast_cancer
from support import exact_least_squares

from fastfit import minimize
from fastfit.exceptions import ConvergenceWarning

SMOOTH_PAIRS = [
    (loss, solver)
    for loss in SMOOTH
    for solver in ("auto", "normal", "gd", "newton", "lbfgs", "prox")
    if (solver != "normal" or loss == "squared") and (loss, solver) != ("log-cosh", "newton")
]
ITERATIVE = ["gd", "sgd", "newton", "lbfgs", "prox", "subgradient"]


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return minimize(*arguments, **options)


def check_optimal(X, y, loss, storage="C", solver="auto", **options):
    tol = 1e-8 if solver == "cd" else None
    result = minimize(
        STORAGES[storage](X), y, solver=solver, tol=tol, **LOSSES[loss].options, **options
    )
    objective, violation = assess(X, y, loss, result.coef, result.intercept, **options)
    assert result.converged
    assert violation < 1e-7
    assert_allclose([result.objective, result.history[-1]], objective, rtol=1e-12)
    assert len(result.history) == result.n_iter + 1
    return result


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(("loss", "solver"), SMOOTH_PAIRS)
def test_every_solver_reaches_the_optimum(rng, loss, solver, storage):
    X, y = draw_problem(rng, loss)
    check_optimal(X, y, loss, storage, solver)
    options = {"alpha": 0.05, "sample_weight": rng.integers(0, 3, len(y))}
    if not LOSSES[loss].outputs:
        options["offset"] = rng.normal(size=len(y))
    check_optimal(X, y, loss, storage, solver, fit_intercept=False, **options)
    check_optimal(X, y, loss, storage, solver, penalty_factor=np.arange(5.0), **options)


@pytest.mark.parametrize("storage", ["C", "csc"])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("loss", SMOOTH)
def test_l1_penalties_and_sign_limits(rng, loss, l1_ratio, positive, storage):
    X, y = draw_problem(rng, loss, cols=9)
    options = {"alpha": 0.1, "l1_ratio": l1_ratio, "positive": positive}
    result = check_optimal(X, y, loss, storage, "prox", penalty_factor=np.arange(9) / 4, **options)
    assert 0 < np.count_nonzero(result.coef) < result.coef.size
    if loss != "log-cosh":
        by_cd = check_optimal(X, y, loss, storage, "cd", penalty_factor=np.arange(9) / 4, **options)
        assert_allclose(by_cd.objective, result.objective, rtol=1e-12)
        # The first column has no penalty, so all classes' coefficients of it may shift together.
        assert_array_equal(by_cd.coef[..., 1:] == 0, result.coef[..., 1:] == 0)


def test_fista_beats_ista_and_ista_never_rises(rng):
    X = rng.normal(size=(200, 1)) + 0.2 * rng.normal(size=(200, 10))
    options = {"X": X, "y": X[:, 0] - X[:, 1], "alpha": 1e-3, "l1_ratio": 1, "solver": "prox"}
    fista, ista = minimize(**options), minimize(**options, accelerate=False)
    assert_allclose(fista.coef, ista.coef, atol=1e-6)
    assert fista.n_iter < ista.n_iter / 2
    assert np.diff(ista.history).max() < 1e-15


@pytest.mark.parametrize("storage", ["F", "csr"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("solver", ["sgd", "subgradient"])
def test_inexact_solvers_come_close(rng, solver, loss, storage):
    X, y = draw_problem(rng, loss)
    options = LOSSES[loss].options | {"sample_weight": rng.uniform(size=len(y))}
    if solver == "subgradient":
        options |= {"alpha": 0.02, "l1_ratio": 1}
    elif not LOSSES[loss].smooth:
        with pytest.raises(ValueError, match=r"These can: 'interior', 'subgradient'\."):
            minimize(X, y, solver=solver, **options)
        return
    result = quietly(STORAGES[storage](X), y, solver=solver, **options)
    assert_allclose(result.coef, minimize(X, y, **options).coef, atol=0.01)


def test_subgradient_claims_no_convergence_at_a_kink(rng):
    X, y = draw_problem(rng, "absolute")
    with pytest.warns(ConvergenceWarning, match="optimality"):
        result = minimize(X, y, loss="absolute", alpha=0.1, positive=True, solver="subgradient")
    assert (result.solver, result.converged, result.coef[1]) == ("subgradient", False, 0)
    assert np.diff(result.history).max() <= 0


@pytest.mark.parametrize("solver", ["auto", *ITERATIVE])
@pytest.mark.parametrize("y_unit", [1e-90, 1e90])
def test_units_change_nothing(rng, solver, y_unit):
    X, y = draw_problem(rng, "huber")
    X, y = np.round(X * 1024), np.round(y * 1024)
    units = np.array([1e-100, 1e-8, 1, 1e8, 1e100])
    plain = quietly(X, y, loss="huber", delta=700, solver=solver)
    moved = quietly(
        (X + 1e6) * units, (y + 1e6) * y_unit, loss="huber", delta=700 * y_unit, solver=solver
    )
    assert_allclose(moved.coef * units / y_unit, plain.coef, atol=1e-5)
    assert moved.converged == plain.converged


@pytest.mark.parametrize("solver", ["gd", "newton", "lbfgs", "prox"])
@pytest.mark.parametrize("noise", [0, 1e-5])
def test_nearly_perfect_fits_end_at_their_own_scale(rng, solver, noise):
    X = rng.normal(size=(100, 4))
    y = 1e3 + X @ [1, 2, 3, 4] + noise * rng.normal(size=100)
    result = minimize(X, y, solver=solver)
    assert_allclose([result.intercept, *result.coef], exact_least_squares(X, y), rtol=1e-11)


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "prox"])
def test_unscaled_real_data(solver):
    X, y = load_breast_cancer(return_X_y=True)
    result = minimize(X, y, loss="logistic", alpha=1e-3, solver=solver)
    assert assess(X, y, "logistic", result.coef, result.intercept, alpha=1e-3)[1] < 1e-5


def test_newton_finds_what_a_small_gradient_hides(rng):
    x, hidden = rng.normal(size=(2, 500))
    y = 1 * (x + hidden + rng.logistic(size=500) > 0)
    plain = minimize(np.c_[x, hidden], y, loss="logistic")
    skewed = minimize(np.c_[x, x + 1e-6 * hidden], y, loss="logistic")
    assert_allclose(skewed.objective, plain.objective, rtol=1e-9)


@pytest.mark.parametrize("delta", [1e-2, 1e-5, 1e-8])
def test_huber_with_almost_no_inliers(rng, delta):
    X, y = draw_problem(rng, "huber")
    result = minimize(X, y, loss="huber", delta=delta)
    assert_allclose(result.objective / delta, minimize(X, y, loss="absolute").objective, atol=delta)


@pytest.mark.parametrize("storage", ["C", "F", "csr"])
@pytest.mark.parametrize("loss", ["logistic", "multinomial", "huber", "poisson"])
def test_sampled_hessians_survive_rare_columns_and_sorted_rows(rng, loss, storage):
    X, y = draw_problem(rng, loss, rows=80_000)
    order = np.argsort(y, kind="stable")
    X, y = X[order], y[order]
    X[:, 4] = np.arange(len(y)) % 10_240 == 200
    assert check_optimal(X, y, loss, storage).n_iter < 20


def test_many_features(rng):
    X, y = draw_problem(rng, "logistic", rows=100, cols=7000)
    check_optimal(X, y, "logistic", alpha=0.1)


@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_a_learning_rate_gives_the_textbook_iterates(rng, solver):
    X, y = draw_problem(rng, "squared")
    table, momentum = np.c_[np.ones(len(y)), X], 0.5 * (solver == "sgd")
    point = velocity = np.zeros(6)
    for step in range(7):
        gradient = table.T @ (table @ point - y) / len(y) + 0.3 * np.r_[0, point[1:]]
        velocity = momentum * velocity + gradient
        point = point - 0.1 / (1 + 0.2 * step) * velocity
    result = quietly(
        X,
        y,
        solver=solver,
        learning_rate=0.1,
        learning_rate_decay=0.2,
        max_iter=7,
        weight_decay=0.3,
        momentum=momentum,
        batch_size=len(y),
    )
    assert_allclose([result.intercept, *result.coef], point, rtol=1e-12)


@pytest.mark.parametrize("solver", ["gd", "sgd"])
@pytest.mark.parametrize("max_iter", [5, None])
def test_a_diverging_learning_rate_says_so(rng, solver, max_iter):
    with pytest.raises(ValueError, match="diverged with learning_rate=10"):
        minimize(*draw_problem(rng, "squared"), solver=solver, learning_rate=10, max_iter=max_iter)


def test_sgd_is_seeded(rng):
    X, y = draw_problem(rng, "squared", rows=70_000)
    a, b, c = (quietly(X, y, solver="sgd", random_state=seed, max_iter=8) for seed in (1, 1, 2))
    assert_array_equal(a.coef, b.coef)
    assert not np.array_equal(a.coef, c.coef)
    assert_allclose(a.coef, minimize(X, y).coef, atol=0.05)


@pytest.mark.parametrize("solver", [*ITERATIVE, "interior"])
def test_callbacks_limits_and_starting_points(rng, solver):
    loss = "absolute" if solver == "interior" else "logistic"
    X, y = draw_problem(rng, loss)
    options, seen = {"loss": loss, "solver": solver}, []
    result = minimize(X, y, callback=lambda r: seen.append(r) or len(seen) == 2, **options)
    assert [r.n_iter for r in seen] == [1, 2]
    assert not result.converged
    for r in (*seen, result):
        assert_allclose(r.objective, assess(X, y, loss, r.coef, r.intercept)[0], rtol=1e-12)
    with pytest.raises(ZeroDivisionError):
        minimize(X, y, callback=lambda r: 1 / 0, **options)
    start = {"coef_init": result.coef, "intercept_init": result.intercept}
    with pytest.warns(ConvergenceWarning, match=r"max_iter=1 .* optimality \d"):
        resumed = minimize(X, y, max_iter=1, **start, **options)
    assert_allclose(resumed.history[0], result.objective, rtol=1e-12)
    assert (resumed.n_iter, resumed.converged) == (1, False)


class Returns:
    def __init__(self, evaluate):
        self.evaluate = evaluate


def test_a_wrong_gradient_is_not_called_converged(rng):
    with pytest.warns(ConvergenceWarning, match="gradient may not match"):
        minimize(*draw_problem(rng, "squared"), loss=Returns(lambda y, z: ((z - y) ** 2, y - z)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "loss must be one of"),
        ({"loss": len}, "evaluate"),
        ({"loss": "logistic"}, r"y from 0 to 1; row 2 is 2"),
        ({"loss": "logistic", "y": [1, 1, 1]}, "only one class"),
        (
            {"loss": "huber", "solver": "normal"},
            "These can: 'gd', 'sgd', 'newton', 'lbfgs', 'cd'",
        ),
        ({"solver": "interior"}, "cannot minimize the squared loss"),
        ({"solver": "newton", "alpha": 1, "l1_ratio": 1}, "an L1 penalty. These can: .*'prox'"),
        ({"loss": "absolute", "solver": "interior", "alpha": 1}, "These can: 'subgradient'"),
        ({"loss": LOSSES["log-cosh"].options["loss"], "solver": "newton"}, "These can: 'gd'"),
        ({"loss": Returns(lambda y, z: z)}, "must return"),
        ({"loss": Returns(lambda y, z: (z.sum(), z))}, "one value per row"),
        ({"loss": Returns(lambda y, z: (z * np.nan, z))}, "not finite at the starting point"),
        ({"loss": "quantile", "quantile": 1}, "quantile must"),
        ({"loss": "huber", "delta": 0}, "delta must"),
        ({"loss": "huber", "y": [0, 1e130, 3e130]}, "rescale y"),
        ({"solver": "newton", "learning_rate": 0.1}, "has no learning_rate"),
        ({"penalty_factor": [-1]}, "penalty_factor must be finite and at least 0"),
        ({"coef_init": [1, 2]}, "coef_init must have shape"),
        ({"offset": [0, np.nan, 0]}, "offset contains NaN.* row 1"),
        ({"offset": [0, np.nan, 0], "solver": "gd"}, "offset contains NaN.* row 1"),
        ({"X": [[0], [1], [np.inf]], "loss": "absolute"}, "X contains infinity at row 2"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        minimize(**{"X": [[0], [1], [3]], "y": [0, 1, 2]} | options)
