"""Combinations of terms whose variance a sandwich cannot measure.

A sandwich learns the noise from how the scores differ between clusters, or between rows. Where a
combination of the columns is zero outside one cluster, the fit makes that cluster's score zero
whatever the noise. An estimate that rests on such a combination then lacks part of its variance, or
all of it. These are the estimates that would be aliased if that one cluster were left out.
"""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Design, Floats
from fastfit.inference._clusters import Clustering
from fastfit.inference._design import combine, products

# Of noise of variance 1. The core drops the leverage correction of a row below 1e-12.
_NO_VARIANCE = 1e-10


def unmeasured_directions(
    design: Design, root: Floats, row_weights: Array | None, rows: int, way: Clustering | None
) -> Floats:
    """Return an orthonormal basis of those combinations, as columns in whitened terms.

    They are what the meat of every y lacks, so the residuals of random noise find them. Few
    clusters leave other directions out of any one meat, but each draw finds more of those.
    """
    rng, basis = np.random.default_rng(0), np.eye(len(root))
    weights = 1.0 if row_weights is None else row_weights
    codes, count = way or (None, 0)
    while basis.shape[1]:
        scores = np.sqrt(weights) * rng.standard_normal(rows)
        step = root @ products(design, scores) @ root
        scores -= weights * combine(design, step)
        meat = core.score_products(design, basis.T @ root, scores, codes, count)
        variances, vectors = np.linalg.eigh(meat)
        if variances[-1] < _NO_VARIANCE:
            break
        basis = basis @ vectors[:, variances < _NO_VARIANCE]
    return basis
