"""Seeded synthetic data."""

import numpy as np
from scipy.special import expit


def dense(rows, cols, order="C", seed=0):
    """Gaussian columns, each correlated 0.5 with its left neighbour."""
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((cols, rows))
    for j in range(1, cols):
        columns[j] = 0.5 * columns[j - 1] + 0.75**0.5 * columns[j]
    return rng, np.asarray(columns.T, order=order)


def signal(rng, X, used):
    """A combination of `used` random columns, of unit variance."""
    coef = np.zeros(X.shape[1])
    coef[rng.choice(len(coef), used, replace=False)] = rng.standard_normal(used)
    z = X @ coef
    return z / z.std()


def regression(rows, cols, used, order="C"):
    rng, X = dense(rows, cols, order)
    return X, signal(rng, X, used) + 0.5 * rng.standard_normal(rows)


def scores(rows):
    rng = np.random.default_rng(0)
    labels = (rng.uniform(size=rows) < 0.3).astype(np.int64)
    return labels, expit(rng.standard_normal(rows) + labels)


def weights(rows):
    return np.random.default_rng(1).uniform(0.5, 1.5, rows)
