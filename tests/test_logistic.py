import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from objectives import STORAGES, draw_problem
from scipy.special import log_softmax
from sklearn import datasets, linear_model
from sklearn import exceptions as sklearn_exceptions
from support import coefficients

from fastfit import LogisticRegression, minimize
from fastfit.exceptions import SeparationWarning

EXACT = ["auto", "gd", "newton", "lbfgs", "prox"]


@pytest.mark.parametrize("solver", EXACT)
def test_heart_disease_matches_glm(reference, solver):
    expected = json.loads((reference / "expected.json").read_text())["saheart"]["recomputed"]
    table = pd.read_csv(reference / "saheart.csv")
    model = LogisticRegression(C=np.inf, solver=solver).fit(table[expected["terms"][1:]], table.chd)
    assert_allclose(coefficients(model), expected["coef"], rtol=1e-10 if solver == "auto" else 1e-6)


@pytest.mark.parametrize("storage", ["C", "csr"])
@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 86400), (0, 1e-4), (1e12, 1)])
def test_units_of_x_do_not_matter(origin, unit, solver, storage):
    X = STORAGES[storage](origin + unit * np.repeat([[0.0], [1.0]], 4, axis=0))
    model = LogisticRegression(penalty=None, solver=solver).fit(X, [0, 0, 0, 1, 0, 1, 1, 1])
    assert_allclose(model.coef_ * unit, 2 * np.log(3), rtol=1e-7)
    assert_allclose(
        model.predict_proba(X)[[0, 7], 1], [0.25, 0.75], atol=1e-7 + 2e-16 * origin / unit
    )


@pytest.mark.parametrize("solver", EXACT)
def test_large_weights(solver):
    model = LogisticRegression(C=np.inf, solver=solver)
    model.fit([[0], [0], [1], [1]], [0, 1, 0, 1], [300, 100, 100, 300])
    assert_allclose(coefficients(model), [-np.log(3), 2 * np.log(3)], rtol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "liblinear", "saga", "prox"])
def test_l1_never_penalizes_the_intercept(solver):
    i = np.arange(20)
    model = LogisticRegression(C=0.01, l1_ratio=1, solver=solver).fit((-1) ** i[:, None], i > 1)
    assert_allclose(coefficients(model), [np.log(9), 0], rtol=1e-6)


SEPARATED = {
    "quasi": ([[0]] * 4 + [[1]] * 3, [0, 1, 0, 1, 1, 1, 1]),
    "complete": ([[0], [1], [2], [3]], [0, 0, 1, 1]),
    "one class of three": datasets.load_iris(return_X_y=True),
    "thirty columns": datasets.load_breast_cancer(return_X_y=True),
}


@pytest.mark.parametrize("solver", [*EXACT, "sgd"])
@pytest.mark.parametrize("kind", SEPARATED)
def test_separation_is_named(kind, solver):
    with pytest.warns(SeparationWarning, match="separation") as caught:
        model = LogisticRegression(C=np.inf, solver=solver, max_iter=500).fit(*SEPARATED[kind])
    assert issubclass(caught[0].category, sklearn_exceptions.ConvergenceWarning)
    assert np.isfinite(model.coef_).all()
    LogisticRegression(C=1e6).fit(*SEPARATED[kind])


def test_separation_by_a_rare_column_and_not_by_confident_rows(rng):
    X = 5 * rng.normal(size=(100_000, 3))
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    assert minimize(np.c_[X, X[:, 1]], y, loss="logistic").converged
    X[:, 2] = np.isin(np.arange(len(y)), np.flatnonzero(y)[500:503])
    with pytest.warns(SeparationWarning):
        assert not minimize(X, y, loss="logistic").converged


@pytest.mark.usefixtures("simd")
def test_extreme_scores():
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    model.coef_, model.intercept_ = np.ones((1, 1)), np.zeros(1)
    assert_allclose(
        model.predict_log_proba([[40], [-1e4]]), [[-40, -np.exp(-40)], [0, -1e4]], 1e-15
    )
    model = LogisticRegression().fit([[0], [1], [2]], [0, 1, 2])
    model.coef_, model.intercept_ = np.array([[-800.0], [-801], [-900]]), np.zeros(3)
    assert_allclose(np.log(model.predict_proba([[1]])), [log_softmax([0, -1, -100])], rtol=1e-14)


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("storage", ["C", "F", "csc"])
@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 0.02, "fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {"c1": 3}},
    ],
    ids=str,
)
def test_results_are_scikit_learns(rng, options, classes, storage):
    X, weights = rng.normal(size=(700, 11)), rng.uniform(size=700)
    y = np.char.add("c", (X[:, :classes] + rng.normal(size=(700, classes))).argmax(1).astype(str))
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-13, **options)
    theirs.fit(X, y, weights)
    stored = STORAGES[storage](X)
    ours = LogisticRegression(**options).fit(stored, y, weights)
    for name in ("coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, strict=True)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(
            getattr(ours, name)(stored), getattr(theirs, name)(X), atol=1e-6, strict=True
        )
    assert_array_equal(ours.predict(stored), theirs.predict(X), strict=True)
    assert_allclose(ours.score(stored, y, weights), theirs.score(X, y, weights))


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
@pytest.mark.parametrize(("penalty", "l1_ratio"), [("l1", 1), ("elasticnet", 0.4), ("l2", 0)])
def test_the_older_penalty_argument(rng, loss, penalty, l1_ratio):
    X, y = draw_problem(rng, loss)
    ours = LogisticRegression(penalty, C=0.1, l1_ratio=0.4).fit(X, y)
    theirs = linear_model.LogisticRegression(
        C=0.1, l1_ratio=l1_ratio, solver="saga", tol=1e-10, max_iter=10_000, random_state=0
    )
    assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-5)


def test_a_warm_start_saves_iterations(rng):
    X, y = draw_problem(rng, "multinomial")
    model = LogisticRegression(warm_start=True).fit(X, y)
    cold = model.n_iter_[0]
    assert model.fit(X, y).n_iter_[0] <= 1 < cold
    assert model.fit(X[:, :2], y > 0).coef_.shape == (1, 2)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [1, 1, 1], "only one class"),
        ({}, [0.5, 1, 2], "continuous"),
        ({"class_weight": {0: 0}}, [0, 1, 1], "only one class"),
        ({"class_weight": {"0": 2}}, [0, 1, 1], "class_weight has '0'"),
        ({"C": 0}, [0, 1, 1], "C must"),
        ({"penalty": "l3"}, [0, 1, 1], "penalty must"),
        ({"l1_ratio": 1, "solver": "lbfgs"}, [0, 1, 1], "These can"),
    ],
)
def test_refusals(options, y, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit([[0], [1], [2]], y)
