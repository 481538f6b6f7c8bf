"""One list of losses through one list of properties."""

import functools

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


def exact_outcome(name, label, z):
    """Return the label's probability, and its loss with two derivatives."""
    z = mpmath.mpf(z)
    if name == "probit":
        sign = 2 * label - 1
        p, q = mpmath.ncdf(sign * z), mpmath.ncdf(-sign * z)
        slope = mpmath.npdf(z) / p
        value = -mpmath.log(p) if p < q else -mpmath.log1p(-q)
        return p, value, -sign * slope, slope * (slope + sign * z)
    rate = mpmath.exp(z)
    p, q = -mpmath.expm1(-rate), mpmath.exp(-rate)
    if label == 0:
        return q, rate, rate, rate
    value = -mpmath.log(p) if p < q else -mpmath.log1p(-q)
    excess = rate / p - 1 if rate > 1e-30 else rate / 2
    return p, value, -rate * q / p, rate * q / p * excess


@functools.cache
def exact_outcomes(name, label):
    near = np.geomspace(1e-18, 6.5, 40)
    far = np.linspace(-37.3, 37.3, 90) if name == "probit" else np.linspace(-700, 6.5, 40)
    z = np.r_[0, near, -near, np.linspace(-6.1, 6.1, 90), far, -1e3, -1e6, 50, 700]
    with mpmath.workdps(60):
        return z, np.array([exact_outcome(name, label, score) for score in z], dtype=float).T


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("name", ["probit", "cloglog"])
def test_the_other_links_keep_their_digits_in_both_tails(name, label):
    z, (p, *derivatives) = exact_outcomes(name, label)
    # exp(−exp(z)) magnifies the rounding of exp(z), as it does that of z itself.
    rtol = 2e-15 + 3e-16 * np.exp(z.clip(max=7)) * (name == "cloglog")
    found = evaluate(LOSSES[name], np.full(len(z), label), z)
    family = LOSSES[name].compiled
    means, logs = (
        core.predict_means(z[:, None], [1.0], 0.0, family, None, as_logs)[:, label]
        for as_logs in (False, True)
    )
    for own, right in zip([means, *found, -logs], [p, *derivatives, derivatives[0]], strict=True):
        assert (abs(own - right) <= rtol * abs(right) + 1e-320).all()


@pytest.mark.parametrize("name", ["logistic", "probit", "cloglog"])
def test_a_proportion_mixes_the_losses_of_both_classes(rng, name):
    family = core.Family(name, {"proportions": 1})
    y, z = rng.uniform(size=40), rng.normal(0, 2, 40)
    of_zero, of_one = (np.array(evaluate(LOSSES[name], 0 * y + label, z)) for label in (0, 1))
    assert_allclose(family.evaluate(y, z), (1 - y) * of_zero + y * of_one, rtol=1e-13)

    y = np.r_[y, 0.5, 1e-300, 1e-9, 1 - 1e-9]
    z = np.array([family.score_of(mean) for mean in y])
    assert_allclose(core.predict_means(z[:, None], [1.0], 0.0, family, None, False), y, rtol=1e-12)
    assert abs(family.total_deviances(y, z, np.ones(len(y)))) < 1e-13

    assert not family.evaluate([0, 1], [-1e300, 1e300])[:, :2].any()


def test_the_deviances_of_many_models_are_those_of_each(rng):
    y, weights = rng.integers(0, 3, 5000), rng.integers(0, 3, 5000)
    z, case = rng.normal(size=(5000, 7, 3)), LOSSES["multinomial"]
    right = [2 * weights @ case.value(y, z[:, k]) for k in range(7)]
    assert_allclose(case.compiled.total_deviances(y, z.reshape(5000, -1), weights), right)


def test_an_unknown_name_makes_no_family():
    with pytest.raises(ValueError, match="no loss is named 'cauchit'"):
        core.Family("cauchit", {})


def test_deviances_are_scikit_learns(rng):
    y, z, weights = rng.integers(0, 2, 50), rng.normal(size=50), rng.integers(0, 3, 50)
    squared, logistic = (LOSSES[name].compiled for name in ("squared", "logistic"))
    assert_allclose(squared.total_deviances(y, z, weights), weights @ (y - z) ** 2)
    right = 2 * metrics.log_loss(y, expit(z), sample_weight=weights, normalize=False)
    assert_allclose(logistic.total_deviances(y, z, weights), right)


def test_a_prediction_adds_the_offset_before_the_link(rng):
    X, coef, offset = rng.normal(size=(700, 3)), rng.normal(size=3), rng.normal(size=700)
    family, z = LOSSES["logistic"].compiled, X @ coef + 0.5 + offset
    assert_allclose(core.predict_means(X, coef, 0.5, family, offset, False)[:, 1], expit(z))
    assert_allclose(core.predict_classes(X, coef, 0.5, family, offset), z > 0)
