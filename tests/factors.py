"""Tables of numbers and factors as the core takes them, and the same as one-hot columns."""

import numpy as np
from scipy import sparse

from fastfit._common.types import Factor
from fastfit._validation.features import Features


def factor(labels, *, reference=False, values=None):
    """With a `reference`, the least label has no column."""
    levels, codes = np.unique(labels, return_inverse=True)
    return Factor((codes - reference).astype(np.int32), len(levels) - reference, values)


def draw_labels(rng, rows, levels):
    """Level j has odds 1 / (2 + j), so that many have a row or two."""
    odds = 1 / (2 + np.arange(levels))
    return rng.choice(levels, rows, p=odds / odds.sum())


def stacked(parts):
    return Features(parts, *one_hot(parts).shape, None)


def one_hot(parts):
    return sparse.hstack([_columns(part) for part in parts], format="csr")


def _columns(part):
    if not isinstance(part, Factor):
        return sparse.csr_array(part[:, None].astype(float))
    rows = np.flatnonzero(part.codes >= 0)
    values = np.ones(len(rows)) if part.values is None else part.values[rows]
    return sparse.csr_array((values, (rows, part.codes[rows])), (len(part.codes), part.levels))


def draw_scores(rng, X):
    """A combination of all the columns, with mean 0 and variance 1."""
    sizes = abs(X).max(axis=0).toarray().ravel()
    z = X @ (rng.normal(size=X.shape[1]) / np.where(sizes > 0, sizes, 1))
    return (z - z.mean()) / z.std()


def draw_weights(rng, rows):
    """A tenth are zero, and with them all the rows of some levels."""
    return rng.uniform(0.2, 3, rows) * (rng.uniform(size=rows) > 0.1)


def _mixed(rng):
    """Every kind of part, with too few levels to eliminate."""
    n = 701
    return [
        factor(draw_labels(rng, n, 5), reference=True),
        rng.normal(5, 2, n),
        factor(draw_labels(rng, n, 30), reference=True),
        factor(draw_labels(rng, n, 12), values=rng.normal(size=n)),
        rng.integers(0, 9, n, np.int16),
        factor(np.sort(draw_labels(rng, n, 20))),
        Factor(np.zeros(n, np.int32), 2),
        rng.normal(size=n).astype(np.float32),
    ]


def _one_large(rng):
    n = 3001
    return [
        rng.normal(1000, 300, n),
        factor(draw_labels(rng, n, 900)),
        factor(draw_labels(rng, n, 7), reference=True),
        rng.normal(size=n),
        factor(np.sort(draw_labels(rng, n, 25))),
    ]


def _two_large(rng):
    """Enough levels remain for conjugate gradients."""
    n = 9000
    large = [factor(draw_labels(rng, n, levels)) for levels in (2500, 1500)]
    return [*large, rng.normal(size=n), factor(draw_labels(rng, n, 4))]


def _only_categories(rng):
    return [factor(draw_labels(rng, 3000, levels)) for levels in (300, 3, 500, 200)]


def _slopes(rng):
    """A large factor of values, and a small one."""
    n = 4000
    labels, x = rng.integers(0, 350, n), rng.normal(2, 1, n)
    small = factor(draw_labels(rng, n, 6), values=rng.normal(size=n))
    return [x, factor(labels, reference=True), factor(labels, reference=True, values=x), small]


TABLES = {
    "mixed": _mixed,
    "one large": _one_large,
    "two large": _two_large,
    "only categories": _only_categories,
    "slopes": _slopes,
}
