"""Looks for cliffs: many shapes, both orders and both dtypes, beside the plainest fast peer."""

import itertools
import time
import timeit
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from harness import peer
from least_squares import numpy_cholesky
from sklearn import linear_model

import fastfit

MOST_VALUES = 2e7
SHAPES = [
    (n, p)
    for n, p in itertools.product(
        [10**2, 10**3, 10**4, 10**5, 10**6, 10**7], [1, 3, 9, 33, 129, 500, 2000]
    )
    if 4 * p <= n and n * p <= MOST_VALUES
]


def seconds(call):
    """The best time. Short calls repeat until another library's workers have stopped spinning."""
    times, start = [], time.perf_counter()
    while time.perf_counter() - start < 0.25 or (len(times) < 3 and times[0] < 1):
        times.append(timeit.timeit(call, number=1))
    return min(times)


def normal_equations(X, y):
    """No validation, no intercept, and in X's own precision: a bar, not an accurate peer."""
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(X.T @ X), y.astype(X.dtype) @ X)


def accurate_normal_equations(X, y):
    """With an intercept, and in float64. Its sums are accurate here because the means are small."""
    return numpy_cholesky(SimpleNamespace(X=X.astype(float, copy=False), y=y, weights=None))


def tasks(X, y):
    labels = y > 0
    ours, theirs = fastfit.Ridge().fit(X[:50], y[:50]), linear_model.Ridge().fit(X[:50], y[:50])
    yield (
        "OLS, beside NumPy",
        lambda: fastfit.LinearRegression().fit(X, y),
        lambda: accurate_normal_equations(X, y),
    )
    yield (
        "OLS, beside bare NumPy",
        lambda: fastfit.LinearRegression().fit(X, y),
        lambda: normal_equations(X, y),
    )
    yield (
        "logistic, beside scikit-learn",
        lambda: fastfit.LogisticRegression().fit(X, labels),
        lambda: linear_model.LogisticRegression(tol=1e-6).fit(X, labels),
    )
    yield "predict, beside scikit-learn", lambda: ours.predict(X), lambda: theirs.predict(X)
    if X.shape[1] == 1:
        scors, scores = peer("scors"), X[:, 0]
        yield (
            "AUC, beside scors",
            lambda: fastfit.metrics.roc_auc_score(labels, scores),
            lambda: scors.roc_auc(labels, scores),
        )


@pytest.mark.filterwarnings("ignore")
def test_sweep(note):
    rng, ratios = np.random.default_rng(0), {}
    for n, p in SHAPES:
        values = rng.standard_normal((n, p))
        y = values @ rng.standard_normal(p) / p**0.5 + rng.standard_normal(n)
        for order, dtype in itertools.product("CF"[: 1 + (p > 1)], ["float64", "float32"]):
            found = list(tasks(values.astype(dtype, order), y))
            for name, ours, theirs in found:
                ratio = seconds(theirs) / seconds(ours)
                ratios.setdefault(name, {})[f"{n} x {p} {order} {dtype}"] = ratio
    for name, found in ratios.items():
        lost = [f"{shape} {ratio:.2f}x" for shape, ratio in found.items() if ratio < 1]
        note(
            f"{name}: median {np.median([*found.values()]):.1f}x, least {min(found.values()):.2f}x "
            f"of {len(found)} cases; behind at: {', '.join(lost) or 'none'}"
        )


def test_floors(note):
    values, square = np.ones(10**8), np.ones((3000, 3000))
    read = values.nbytes / min(timeit.repeat(lambda: values @ values, number=1, repeat=5))
    flops = 2 * 3000**3 / min(timeit.repeat(lambda: square @ square.copy(), number=1, repeat=3))
    note(
        f"Floors, by threaded BLAS: reading {read / 1e9:.0f} GB/s, multiplying {flops / 1e9:.0f} "
        "GFLOP/s"
    )
