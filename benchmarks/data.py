"""Seeded synthetic data."""

import numpy as np
import scipy.sparse.linalg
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


def robust(rows, cols, used):
    rng, X = dense(rows, cols)
    return X, signal(rng, X, used) + 0.5 * rng.standard_t(2, rows)


def labels(rng, z):
    return (rng.uniform(size=len(z)) < expit(2 * z)).astype(np.int64)


def sparse(rows, cols):
    """CSC with 60 entries a row, column odds (10 + j)^-0.9, and columns of unit norm."""
    rng = np.random.default_rng(0)
    odds = (10.0 + np.arange(cols)) ** -0.9
    places = (np.arange(rows).repeat(60), rng.choice(cols, 60 * rows, p=odds / odds.sum()))
    X = scipy.sparse.csc_matrix((rng.standard_normal(60 * rows), places), (rows, cols))
    norms = scipy.sparse.linalg.norm(X, axis=0)
    return rng, (X @ scipy.sparse.diags(1 / np.where(norms > 0, norms, 1))).tocsc()
