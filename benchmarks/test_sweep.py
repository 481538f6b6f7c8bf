"""Looks for cliffs: many shapes, both orders and both dtypes, beside the plainest fast peer."""

import itertools
import time
import timeit

import numpy as np
import pytest
import scipy.linalg
from harness import peer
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
    first = timeit.timeit(call, number=1)
    return min(
        [first, *timeit.repeat(call, number=1, repeat=min(int(0.1 / first) + (first < 0.3), 20))]
    )


def normal_equations(X, y):
    """No validation, no intercept, and in X's own precision: a bar, not an accurate peer."""
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(X.T @ X), y.astype(X.dtype) @ X)


def tasks(X, y):
    labels = y > 0
    ours, theirs = fastfit.Ridge().fit(X[:50], y[:50]), linear_model.Ridge().fit(X[:50], y[:50])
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
            time.sleep(0.15)  # The peers' idle workers spin for a while.
            ours = [seconds(call) for _, call, _ in found]
            for (name, _, call), own in zip(found, ours, strict=True):
                ratios.setdefault(name, {})[f"{n} x {p} {order} {dtype}"] = seconds(call) / own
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
