"""Products with A = [X | 1]: the features, and then the intercept."""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Design, Floats
from fastfit.optimize.families import linear_scores


def combine(design: Design, combination: Floats) -> Floats:
    """Return A·combination, with a column for each of several combinations."""
    return linear_scores(design, combination[..., :-1], combination[..., -1])


def products(design: Design, values: Array) -> Floats:
    """Return Aᵀ·values."""
    return np.append(core.column_products(design, values), values.sum())
