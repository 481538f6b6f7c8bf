"""One list of losses through one list of properties."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from objectives import LOSSES, assess, draw_problem
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn import metrics

from fastfit import _fastfit_core as core
from fastfit import minimize

pytestmark = pytest.mark.usefixtures("simd")


def evaluate(case, y, z):
    outputs = z.size // len(y)
    found = case.compiled.evaluate(y, z.T)[:, : len(y)]
    return (
        found[0],
        found[1 : 1 + outputs].T.reshape(z.shape),
        found[1 + outputs :].T.reshape(z.shape),
    )


@pytest.mark.parametrize("name", [name for name, case in LOSSES.items() if case.compiled])
def test_values_and_numerical_derivatives(rng, name):
    case = LOSSES[name]
    y, z = case.draw(rng, rng.normal(size=37)), rng.normal(size=(37, *case.outputs))
    value, gradient, curvature = evaluate(case, y, z)
    assert_allclose(value, case.value(y, z), rtol=1e-13)
    step = 1e-6 * rng.normal(size=z.shape)
    after, before = evaluate(case, y, z + step), evaluate(case, y, z - step)
    assert_allclose(
        (gradient * step).reshape(37, -1).sum(1), (after[0] - before[0]) / 2, atol=1e-14
    )
    if case.outputs:
        step -= (curvature * step).sum(1, keepdims=True)
    # Huber's outliers get up to 1e-4 of curvature, to steady Newton's method.
    slack = 1e-4 * abs(step).max() * (name == "huber")
    assert_allclose(curvature * step, (after[1] - before[1]) / 2, atol=1e-14 + slack)


@pytest.mark.parametrize("name", LOSSES)
def test_weights_equal_repeated_rows(rng, name):
    X, y = draw_problem(rng, name)
    counts = rng.integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), counts)
    X[counts == 0] *= 1e200
    weighted = minimize(X, y, sample_weight=counts, **LOSSES[name].options)
    repeated = minimize(X[rows], y[rows], **LOSSES[name].options)
    assert_allclose(weighted.objective, repeated.objective, rtol=1e-12)
    assert_allclose(weighted.coef, repeated.coef, atol=1e-7)


@pytest.mark.parametrize("name", LOSSES)
def test_the_best_constant(rng, name):
    _, y = draw_problem(rng, name, rows=301)
    X = np.zeros((301, 1))
    result = minimize(X, y, alpha=1.0 * (name == "squared"), **LOSSES[name].options)
    known = {
        "squared": np.mean,
        "absolute": np.median,
        "quantile": lambda y: np.sort(y)[90],
        "logistic": lambda y: np.log(y.mean() / (1 - y.mean())),
        "multinomial": lambda y: np.log(np.bincount(y)) - np.log(np.bincount(y)).mean(),
        "poisson": lambda y: np.log(y.mean()),
    }

    def search(y):
        return minimize_scalar(lambda b: assess(X, y, name, np.zeros(1), b)[0], tol=1e-12).x

    assert_allclose(
        result.intercept, known.get(name, search)(y), atol=1e-12 if name in known else 1e-7
    )


@pytest.mark.parametrize("label", [0, 1])
def test_cross_entropies_keep_every_digit_at_any_margin(label):
    z = np.concatenate([np.linspace(-700, 700, 281), np.geomspace(1e-20, 40, 200), [-1e300, 1e300]])
    y = np.full(len(z), label)
    with mpmath.workdps(40):
        against = [mpmath.exp(mpmath.mpf(margin) * (1 - 2 * label)) for margin in z]
        value = np.array([mpmath.log1p(odds) for odds in against], dtype=float)
        slope = np.array([odds / (1 + odds) for odds in against], dtype=float) * (1 - 2 * label)
    found = evaluate(LOSSES["logistic"], y, z)
    assert_allclose(found[:2], [value, slope], rtol=1e-15)
    found = evaluate(LOSSES["multinomial"], y, np.c_[0 * z, z, np.full(len(z), -1e308)])
    assert_allclose([found[0], found[1][:, 1]], [value, slope], rtol=1e-15)


def test_an_unknown_name_makes_no_family():
    with pytest.raises(ValueError, match="no loss is named 'probit'"):
        core.Family("probit", {})


def test_deviances_are_scikit_learns(rng):
    y, z, weights = rng.integers(0, 2, 50), rng.normal(size=50), rng.integers(0, 3, 50)
    squared, logistic = (LOSSES[name].compiled for name in ("squared", "logistic"))
    assert_allclose(squared.total_deviance(y, z, weights), weights @ (y - z) ** 2)
    right = 2 * metrics.log_loss(y, expit(z), sample_weight=weights, normalize=False)
    assert_allclose(logistic.total_deviance(y, z, weights), right)


def test_a_prediction_adds_the_offset_before_the_link(rng):
    X, coef, offset = rng.normal(size=(700, 3)), rng.normal(size=3), rng.normal(size=700)
    family, z = LOSSES["logistic"].compiled, X @ coef + 0.5 + offset
    assert_allclose(core.predict_means(X, coef, 0.5, family, offset, False)[:, 1], expit(z))
    assert_allclose(core.predict_classes(X, coef, 0.5, family, offset), z > 0)
