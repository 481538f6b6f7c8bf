"""Sizes and magnitudes at the limits, and indices that are nonsense."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from objectives import draw_problem
from sklearn.base import clone

import fastfit
from fastfit import metrics

UNPENALIZED = [
    (fastfit.LinearRegression(), "squared"),
    (fastfit.LinearRegression(positive=True), "squared"),
    (fastfit.HuberRegressor(alpha=0), "huber"),
    (fastfit.LADRegressor(), "huber"),
    (fastfit.LogisticRegression(C=np.inf), "logistic"),
    (fastfit.Lasso(0.05, standardize=True), "squared"),
]


@pytest.mark.parametrize(("model", "loss"), UNPENALIZED, ids=repr)
@pytest.mark.parametrize("scale", [2.0**-500, 2.0**500])
def test_x_near_1e150_gives_the_right_answer(rng, model, loss, scale):
    X, y = draw_problem(rng, loss)
    expected = clone(model).fit(X, y).coef_
    assert_allclose(clone(model).fit(X * scale, y).coef_ * scale, expected, atol=1e-7)


@pytest.mark.parametrize(("model", "loss"), UNPENALIZED[:4], ids=repr)
@pytest.mark.parametrize("scale", [2.0**-500, 2.0**500])
def test_y_near_1e150_is_right_or_refused(rng, model, loss, scale):
    X, y = draw_problem(rng, loss)
    if isinstance(model, fastfit.LinearRegression) and not model.positive:
        assert_allclose(clone(model).fit(X, y * scale).coef_ / scale, clone(model).fit(X, y).coef_)
        return
    with pytest.raises(ValueError, match="rescale y"):
        clone(model).fit(X, y * scale)


def test_the_moments_of_a_million_columns_are_refused_with_their_size():
    X = scipy.sparse.eye_array(3, 10**6, format="csr")
    assert_allclose(fastfit.Ridge(1e-9).fit(X, [1, 2, 3]).predict(X), [1, 2, 3])
    with pytest.raises(MemoryError, match="GiB"):
        fastfit.Ridge().partial_fit(X, [1, 2, 3])


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_mutated_sparse_indices_are_refused_or_right(rng, kind, dtype):
    clean = scipy.sparse.random_array((9, 5), density=0.5, rng=rng, format=kind)
    model, refused = fastfit.Ridge().fit(clean, np.arange(9)), 0
    for _ in range(300):
        X = clean.copy()
        name = rng.choice(["row", "col"] if kind == "coo" else ["indptr", "indices"])
        array = getattr(X, name).astype(dtype)
        array[rng.integers(len(array))] = rng.choice([-1, 0, 1, 4, 5, 9, 22, np.iinfo(dtype).max])
        setattr(X, name, array)
        try:
            found = model.predict(X)
        except ValueError:
            refused += 1
            continue
        assert_allclose(found, model.predict(X.toarray()))
    assert 50 < refused < 300


@pytest.mark.slow
@pytest.mark.parametrize("order", ["C", "F"])
def test_more_than_2_to_the_31_values(order):
    rows, cols = 2**27 + 3, 16
    X = np.zeros((rows, cols), np.float32, order)
    X[-cols:] = np.eye(cols)  # All that decides the slopes lies past the 32-bit limit.
    y = np.ones(rows, np.float32)
    y[-cols:] += np.arange(cols)
    model = fastfit.LinearRegression().fit(X, y)
    assert_allclose(model.coef_, np.arange(cols), atol=1e-9)
    assert_allclose(model.predict(X)[-20:], y[-20:])


@pytest.mark.slow
def test_more_than_2_to_the_31_rows():
    rows = 2**31 + 5
    y, predicted = np.zeros((2, rows), np.int8)
    y[-2:], predicted[-1] = 1, 1
    assert metrics.confusion_matrix(y, predicted).tolist() == [[rows - 2, 0], [1, 1]]
    assert metrics.residual_sum_of_squares(y, predicted) == 1
