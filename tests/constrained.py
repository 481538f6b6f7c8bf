"""Optimality conditions under bounds, groups and quadratic penalties, and data to try them on."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import expit, softmax

SLOPES = {  # Each loss's derivative in the score.
    "squared": lambda y, z: z - y,
    "huber": lambda y, z: (z - y).clip(-1, 1),
    "logistic": lambda y, z: expit(z) - y,
    "poisson": lambda y, z: np.exp(z) - y,
    "gamma": lambda y, z: 1 - y * np.exp(-z),
    "multinomial": lambda y, z: softmax(z, axis=1) - np.eye(z.shape[1])[y],
}


def draw_targets(rng, loss, signal):
    z = (signal - signal.mean()) / signal.std()
    if loss == "logistic":
        return (rng.random(len(z)) < expit(z)).astype(float)
    if loss == "multinomial":
        return np.digitize(z + rng.normal(size=len(z)), [-0.5, 0.5])
    if loss in ("poisson", "gamma"):
        return rng.poisson(np.exp(z / 2)) if loss == "poisson" else rng.gamma(3, np.exp(z / 2))
    return 3 + z + rng.standard_t(4, len(z)) / 2


def problem(rng, storage, loss):
    """Return X as fastfit gets it, the same as a matrix, and y. Each takes another method."""
    if storage == "levels":
        X = pd.DataFrame({"x": rng.normal(size=3000), "z": 5 + 3 * rng.normal(size=3000)})
        for name, count in (("a", 650), ("b", 40), ("c", 3)):
            X[name] = rng.permutation(np.arange(3000) % count).astype(str)
        return X, None, draw_targets(rng, loss, X.x + X.b.astype(int) % 3 + X.a.astype(int) % 2)
    rows, cols = {"tall": (300, 12), "wide": (60, 700), "sparse": (400, 900)}[storage]
    X = rng.normal(size=(rows, cols)) + rng.normal(size=(rows, 1)) + 1
    X *= 3.0 ** rng.integers(-1, 2, cols)
    if storage == "sparse":
        X *= rng.random(X.shape) < 0.02
    y = draw_targets(rng, loss, X[:, :8] @ (rng.normal(size=8) / X[:, :8].std(0)))
    return scipy.sparse.csr_array(X) if storage == "sparse" else X, X, y


def matrix_of(X, encoder):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A curve's `monotone`")
        found = encoder.transform(X)
    return found.toarray() if scipy.sparse.issparse(found) else np.asarray(found, float)


def worst_violation(
    X, y, loss, coef, intercept, l1=0, l2=0, bounds=None, groups=None, Q=None, weights=None, units=1
):
    """The largest violation of the optimality conditions, per standard deviation of its column.

    The penalty is on units·coef. A coefficient counts as at its bound only if it equals it.
    """
    w = np.atleast_2d(coef)
    lower, upper = (-np.inf, np.inf) if bounds is None else bounds
    assert (w >= lower).all()
    assert (w <= upper).all()
    z = X @ w.T + intercept
    slopes = SLOPES[loss](np.asarray(y), z if len(w) > 1 else z[:, 0]).reshape(z.shape)
    slopes *= (np.ones(len(z)) if weights is None else weights / weights.mean())[:, None] / len(z)
    units = np.broadcast_to(units, X.shape[1])
    g = slopes.T @ X + l2 * units**2 * w + (0 if Q is None else w @ Q)

    def unblocked(g):
        return np.where(((g > 0) & (w == lower)) | ((g < 0) & (w == upper)), 0, g)

    if groups is None:
        g = g + np.where(w == 0, np.clip(-g, -l1 * units, l1 * units), l1 * units * np.sign(w))
    else:
        pull = unblocked(g)
        for label in np.unique(groups):
            own = (groups == label) & (units > 0)
            level, length = (
                l1 * np.sqrt(np.sum(groups == label)),
                np.linalg.norm((units * w)[:, own]),
            )
            if length > 0:
                g[:, own] += level * (units**2 * w)[:, own] / length
            elif own.any():
                g[:, own] *= max(
                    1 - level / max(np.linalg.norm(pull[:, own] / units[own]), 1e-300), 0
                )
    deviations = np.where(X.std(0) > 0, X.std(0), 1)
    return max(np.abs(unblocked(g) / deviations).max(), np.abs(slopes.sum(0)).max())


def random_bounds(rng, cols, size=0.1):
    """Open, one-sided, two-sided, fixed, and excluding zero, with ends that no unit keeps exact."""
    lower, upper = np.full(cols, -np.inf), np.full(cols, np.inf)
    lower[1::6], upper[2::6] = 0, size * rng.random(len(upper[2::6])) / 3
    lower[3::6], upper[3::6] = -size / 7, size / 3
    lower[4], upper[5] = size * 1.1, -size / 3
    lower[10] = upper[10] = size / 9
    return lower, upper
