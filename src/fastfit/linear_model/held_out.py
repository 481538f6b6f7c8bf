"""The scores and deviances of many models on a fold's test rows."""

from collections.abc import Iterator

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Floats
from fastfit._validation.features import take_rows
from fastfit.optimize.data import Data
from fastfit.optimize.families import linear_scores


def held_out_scores(
    data: Data, rows: Array, coefs: Floats, intercepts: Floats
) -> Iterator[tuple[Array, Floats]]:
    """Yield blocks of the rows with every model's scores, a row of them for each output."""
    coefs = coefs.reshape(-1, data.features.cols)
    design = data.features.data
    width = len(design) if isinstance(design, list) else data.features.cols
    # Each block reads all the coefficients, so it must not be small beside them.
    step = max(64, max(2**20, coefs.size) // (width + len(coefs)))
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        offset = None if data.offset is None else data.offset[block]
        yield block, linear_scores(take_rows(data.features, block), coefs, intercepts, offset).T


def held_out_deviances(
    data: Data, family: core.Family, rows: Array, coefs: Floats, intercepts: Floats
) -> Floats:
    """Return each model's weighted mean deviance on the rows."""
    totals, weight = np.zeros(len(coefs)), 0.0
    for block, scores in held_out_scores(data, rows, coefs, intercepts):
        weights = np.ones(len(block)) if data.weights is None else data.weights[block].astype(float)
        totals += family.total_deviances(data.targets[block], scores.T, weights)
        weight += weights.sum()
    return totals / weight
