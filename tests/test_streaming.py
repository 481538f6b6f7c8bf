"""The answer is the same whether the rows come at once or in chunks."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from objectives import draw_problem
from sklearn import metrics as theirs
from sklearn.base import clone
from support import coefficients, exact_least_squares

import fastfit
from fastfit import (
    ElasticNet,
    HuberRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    fit_stream,
    metrics,
)
from fastfit.exceptions import AccuracyWarning, RankWarning, SeparationWarning

SQUARED = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    LinearRegression(positive=True),
    Ridge(3),
    Ridge(3, solver="lbfgs", tol=1e-12),
    Lasso(0.05),
    Lasso(0.05, solver="prox", tol=1e-12, fit_intercept=False),
    ElasticNet(0.05, standardize=True, penalty_factor=[0, 1, 2, 1, 1]),
    ElasticNet(0.05, l1_ratio=0),
]
CUTS = [0, 1, 2, 2, 3, 50, 51, 220, 300]


def chunks(*arrays, cuts=CUTS):
    return [tuple(a[begin:end] for a in arrays) for begin, end in itertools.pairwise(cuts)]


def feed(model, parts):
    for part in parts:
        model.partial_fit(*part)
    return model


@pytest.mark.parametrize("model", SQUARED, ids=repr)
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("targets", [1, 2])
def test_partial_fit_is_fit(rng, model, storage, targets):
    X, y = draw_problem(rng, "squared")
    y = y if targets == 1 else np.c_[y, X[:, 4] - y]
    weights = rng.uniform(size=300) * (np.arange(300) != 1)
    whole, parts = clone(model).fit(X, y, weights), chunks(storage(X), y, weights)
    halves = feed(clone(model), parts[:5]), feed(clone(model), parts[5:])
    for found in (
        feed(clone(model), parts),
        pickle.loads(pickle.dumps(halves[0])).merge(halves[1]),
        fit_stream(clone(model), lambda: parts),
    ):
        assert_allclose(found.coef_, whole.coef_, rtol=1e-8, atol=1e-10)
        assert_allclose(found.predict(X), whole.predict(X), rtol=1e-8, atol=1e-10)


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("scale", [2.0**-500, 1, 2.0**500])
def test_single_rows_with_drifting_means(rng, scale):
    i = np.arange(400)
    X = np.column_stack(
        [1.7e9 + i, 1e-7 * rng.normal(size=400), 1e6 * (i > 200) + rng.normal(size=400)]
    )
    y = 2 * i + X[:, 1:] @ [1e8, 1e-4] + rng.normal(size=400)
    model = feed(LinearRegression(), chunks(X * scale, y, cuts=range(401)))
    assert_allclose(
        coefficients(model) * [1, scale, scale, scale], exact_least_squares(X, y), rtol=1e-11
    )


def test_the_solve_waits_and_the_state_does_not_grow(rng):
    X, y = draw_problem(rng, "squared")
    model = LinearRegression().partial_fit(X, y)
    size = len(pickle.dumps(model))
    assert "coef_" not in vars(model)
    assert_allclose(model.singular_, LinearRegression().fit(X, y).singular_)
    assert len(pickle.dumps(feed(model, [(X, y)] * 20))) < size + 20
    assert not hasattr(model, "scale_")


@pytest.mark.parametrize(
    "model", [LinearRegression(), Ridge(), Lasso(0.1), ElasticNet(0.1)], ids=repr
)
def test_partial_fit_goes_on_from_fit_or_says_that_it_cannot(rng, model):
    X, y = draw_problem(rng, "squared")
    frame = pd.DataFrame(X, columns=list("abcde"))
    found = clone(model).fit(frame[:100], y[:100]).partial_fit(frame[100:][list("edcba")], y[100:])
    assert_allclose(found.coef_, clone(model).fit(X, y).coef_)
    with pytest.raises(ValueError, match="row 0, column 'a'"):
        found.partial_fit(frame * np.nan, y)
    assert_allclose(found.coef_, clone(model).fit(X, y).coef_)
    with pytest.raises(ValueError, match="the last fit kept no moments"):
        found.fit(broad := rng.normal(size=(300, 280)), y).partial_fit(broad, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dependent_columns_get_the_least_norm(dtype):
    x = np.array([0.1, 0.7, 0.3, 0.9, 0.4, 0.6])
    X = np.column_stack([x, x + 273.15, np.full(6, 0.1)]).astype(dtype)
    model = feed(LinearRegression(), chunks(X, [1, 3, 2, 5, 2, 3], cuts=range(7)))
    with pytest.warns(RankWarning, match="0, 1, 2"):
        assert_allclose(model.coef_, [2.2619, 2.2619, 0], rtol=1e-4)
    wide = feed(LinearRegression(fit_intercept=False), [([[1, 0, 1]], [1]), ([[0, 1, 1]], [1])])
    assert_allclose(wide.coef_, [1 / 3, 1 / 3, 2 / 3])


@pytest.mark.filterwarnings("ignore::fastfit.exceptions.RankWarning")
@pytest.mark.parametrize("gap", [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-11])
@pytest.mark.parametrize("alpha", [0, 1e-12])
def test_one_pass_is_accurate_or_warns(rng, gap, alpha, recwarn):
    X = rng.normal(size=(300, 1)) + gap * rng.normal(size=(300, 3))
    y = X @ [1, 2, 3] + rng.normal(size=300)
    found = coefficients(feed(Ridge(alpha), chunks(X, y)))
    warned = {warning.category for warning in recwarn} & {AccuracyWarning, RankWarning}
    assert not (warned and gap >= 1e-2)
    if not warned:
        assert_allclose(found, exact_least_squares(X, y, alpha=alpha), rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (LogisticRegression(), "logistic"),
        (LogisticRegression(C=np.inf, fit_intercept=False), "logistic"),
        (LogisticRegression(C=0.1, l1_ratio=1, class_weight="balanced"), "logistic"),
        (LogisticRegression(class_weight={0: 3}), "multinomial"),
        (LogisticRegression(C=0.2, l1_ratio=0.5), "multinomial"),
        (HuberRegressor(), "huber"),
        (HuberRegressor(alpha=5, fit_intercept=False), "huber"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_fit_stream_is_fit(rng, model, loss, storage):
    X, y = draw_problem(rng, loss)
    order, weights = np.argsort(y), rng.uniform(size=300)  # So chunks lack classes.
    X, y = X[order] + [1.7e9 * model.fit_intercept, 0, 0, 0, 0], y[order]
    parts, passes = chunks(storage(X), y, weights), []
    found = fit_stream(clone(model), lambda: passes.append(1) or parts)
    assert_allclose(found.coef_, clone(model).fit(X, y, weights).coef_, rtol=1e-5, atol=1e-6)
    assert len(passes) <= (30 if loss == "huber" else 10)


def test_a_broad_stream_and_a_gross_outlier(rng):
    X = rng.normal(size=(2000, 260))
    y = X[:, 0] + rng.normal(size=2000)
    labels, y[5] = np.array(["no", "yes"])[(y > 0) * 1], 1e14
    for model, target in ((LogisticRegression(), labels), (HuberRegressor(), y)):
        parts = chunks(X, target, cuts=[0, 900, 2000])
        assert_allclose(
            fit_stream(clone(model), lambda p=parts: p).coef_, model.fit(X, target).coef_, atol=1e-6
        )


def test_separation_is_found_across_chunks():
    parts = chunks(np.c_[[0, 0, 0, 0, 1, 1, 1]], [0, 1, 0, 1, 1, 1, 1], cuts=[0, 3, 7])
    with pytest.warns(SeparationWarning):
        fit_stream(LogisticRegression(C=np.inf), lambda: parts)


def test_bad_streams():
    good, once = ([[0], [1]], [0, 1]), iter([([[0], [1], [2]], [0, 1, 0])])
    for model, batches, message in [
        (Ridge(), lambda: [good, ([[np.nan]], [1])], "batch 1: X contains NaN"),
        (Ridge(), lambda: [good, ([[1, 2]], [1])], "batch 1.*numbers of features"),
        (Ridge(), list, "no rows"),
        (Ridge(), [good], "function that returns"),
        (Ridge(), lambda: [np.ones((2, 2))], r"\(X, y\)"),
        (LogisticRegression(), lambda: once, "changed between passes"),
        (LogisticRegression(), lambda: [good, ([[1]], ["a"])], "mix types"),
        (fastfit.QuantileRegressor(), lambda: [good], "cannot be fitted in parts"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            fit_stream(model, batches)
        assert not hasattr(model, "coef_")


def accumulated(empty, *arrays):
    halves = [pickle.loads(pickle.dumps(empty)) for _ in range(2)]
    for k, (y, predicted, weights) in enumerate(chunks(*arrays)):
        halves[k % 2].update(y, predicted, sample_weight=weights)
    assert b"metrics._" not in pickle.dumps(halves[1])
    return halves[0].merge(pickle.loads(pickle.dumps(halves[1]))).merge(empty)


def test_accumulators_are_scikit_learns_metrics(rng):
    weights = rng.uniform(size=300) * (np.arange(300) != 1)
    y = rng.normal(size=(300, 2)) + np.arange(300)[:, None]
    predicted = y + rng.normal(size=y.shape)
    found = accumulated(metrics.RegressionAccumulator(), y, predicted, weights).result()
    for name in found.keys() - {"residual_sum_of_squares"}:
        assert_allclose(found[name], getattr(theirs, name)(y, predicted, sample_weight=weights))
    constant = accumulated(metrics.RegressionAccumulator(), np.full(300, 0.1), y[:, 0], weights)
    assert constant.result()["r2_score"] == 0

    labels, guesses = rng.choice(list("abc"), (2, 300))
    p = rng.dirichlet([1, 1, 1], 300)
    loss = accumulated(metrics.LogLossAccumulator(labels=list("abc")), labels, p, weights)
    assert_allclose(loss.result(), theirs.log_loss(labels, p, sample_weight=weights))
    counts = accumulated(metrics.ConfusionAccumulator(), labels, guesses, np.ones(300, int))
    assert_array_equal(counts.result(), theirs.confusion_matrix(labels, guesses), strict=True)
    with pytest.raises(ValueError, match="cannot merge"):
        loss.merge(metrics.LogLossAccumulator())


def test_moments_at_an_odd_address_are_read():
    def at_odd_address(array):
        return np.frombuffer(b" " + array.tobytes(), offset=1).reshape(array.shape)

    model = fastfit.LinearRegression().partial_fit([[0], [1]], [1, 3])
    for name in ("epsilons", "columns", "cross"):
        model._moments[name] = at_odd_address(model._moments[name])
    assert_allclose(model.partial_fit([[2]], [5]).coef_, [2])
