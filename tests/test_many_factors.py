"""Penalized fits of tables with many text columns, against their one-hot matrices."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.special

import fastfit

ROWS = 3000
pytestmark = pytest.mark.filterwarnings("error")


def draw(kind):
    """Returns the frame, its one-hot matrix, a predictor and weights."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(ROWS, 3)) * [1, 1e3, 1] + [0, 1e4, 0]
    numbers[:, 2] += 5 * numbers[:, 0]
    frame = pd.DataFrame(numbers, columns=list("abc"))
    z = numbers[:, 0] / 2
    for k in range(12):
        codes = (70 * rng.random(ROWS) ** 2).astype(int)
        if kind == "nested" and k > 0:  # Coarser forms of the first column, with a few rows astray.
            first = frame["text0"].cat.codes.to_numpy().astype(int)
            codes = np.where(rng.random(ROWS) < 0.002 * (k - 1), first[::-1], first) % (70 - k)
        frame[f"text{k}"] = pd.Categorical([f"level {code:02}" for code in codes])
        z = z + rng.normal(0, 0.3, 70)[codes]
    weights = rng.uniform(0.5, 2, ROWS) * (rng.random(ROWS) > 0.1)
    names = fastfit.Ridge().fit(frame, z).feature_names_in_
    one_hot = pd.get_dummies(frame, prefix_sep="=", dtype=float)[names]
    return frame, scipy.sparse.csr_array(one_hot.to_numpy()), z, weights


@pytest.fixture(scope="module", params=["unrelated", "nested"])
def table(request):
    return draw(request.param)


def centred_gram(X, weights):
    centred = X.toarray() - weights @ X / weights.sum()
    return centred, centred.T @ (weights[:, None] * centred)


@pytest.mark.parametrize("alpha", [0.01, 10.0])
def test_ridge_matches_the_normal_equations(table, alpha):
    frame, X, z, weights = table
    y = z[:, None] + np.random.default_rng(1).normal(size=(ROWS, 2))
    centred, gram = centred_gram(X, weights)
    expected = np.linalg.solve(gram + alpha * np.eye(len(gram)), centred.T @ (weights * y.T).T)
    model = fastfit.Ridge(alpha).fit(frame, y, weights)
    np.testing.assert_allclose(model.coef_.T, expected, atol=1e-8)


@pytest.mark.parametrize("C", [0.1, 100.0])
def test_a_newton_step_hardly_moves_a_logistic_fit(table, C):
    frame, X, z, weights = table
    y = z + np.random.default_rng(1).logistic(size=ROWS) > 0
    model = fastfit.LogisticRegression(C=C).fit(frame, y, weights)
    p = scipy.special.expit(model.decision_function(frame))
    centred, gram = centred_gram(X, weights * p * (1 - p))
    gradient = centred.T @ (weights * (p - y)) + model.coef_[0] / C
    step = np.linalg.solve(gram + np.eye(len(gram)) / C, gradient)
    assert np.std(centred @ step) < 1e-6 * max(1, np.std(model.decision_function(frame)))
    assert abs(np.average(p - y, weights=weights)) < 1e-7


def test_rare_classes_under_a_weak_ridge_keep_their_digits():
    frame, _, z, _ = draw("unrelated")
    y = z + np.random.default_rng(1).logistic(size=ROWS) > 3
    found, tight = (
        fastfit.LogisticRegression(C=10, **options).fit(frame, y).decision_function(frame)
        for options in ({}, {"tol": 1e-12})
    )
    assert np.std(found - tight) < 1e-6 * np.std(tight)


def test_classes_match_a_tight_fit(table):
    frame, X, z, weights = table
    y = np.digitize(z + np.random.default_rng(1).logistic(size=ROWS), [-1, 1])
    tight = fastfit.LogisticRegression(tol=1e-12).fit(frame, y, weights)
    errors = weights[:, None] * (tight.predict_proba(frame) - np.eye(3)[y])
    assert np.abs(X.T @ errors + tight.coef_.T)[3:].max() < 1e-7
    found = fastfit.LogisticRegression().fit(frame, y, weights).decision_function(frame)
    assert np.std(found - tight.decision_function(frame)) < 1e-6 * max(1, np.std(found))


@pytest.mark.parametrize(("l1_ratio", "positive"), [(1.0, False), (0.3, False), (1.0, True)])
def test_a_path_meets_the_optimality_conditions(table, l1_ratio, positive):
    frame, X, z, weights = table
    y = z + np.random.default_rng(1).normal(size=ROWS)
    alphas = np.geomspace(0.1, 1e-4, 40)
    path = fastfit.fit_path(
        frame,
        y,
        alphas=alphas,
        l1_ratio=l1_ratio,
        positive=positive,
        sample_weight=weights,
        tol=1e-10,
    )
    assert path.converged.all()
    for alpha, coef, intercept in zip(alphas, path.coefs, path.intercepts, strict=True):
        residuals = weights * (y - X @ coef - intercept) / weights.sum()
        pull = (X.T @ residuals / alpha - (1 - l1_ratio) * coef) / l1_ratio
        assert (pull if positive else np.abs(pull)).max() < 1 + 1e-3
        np.testing.assert_allclose(pull[coef != 0], np.sign(coef[coef != 0]), atol=1e-3)
        assert not positive or coef.min() >= 0
