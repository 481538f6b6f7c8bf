"""How an estimator transforms its targets, for callers that need to know before a fit."""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._validation.features import Features
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.generalized import FamilyRegressor
from fastfit.linear_model.regressor import LinearRegressor
from fastfit.optimize.data import Data


def first_family(estimator: LinearModel) -> core.Family:
    """Return the family that a fit starts with."""
    return estimator._first_family()


def fits_rates(estimator: LinearModel) -> bool:
    """Tell whether an exposure divides the target and weights the row, and is not an offset."""
    return isinstance(estimator, FamilyRegressor) and not estimator._models_counts


def targets_as_fitted(estimator: LinearModel, X: Features, y: Array, weights: Array | None) -> Data:
    """Return what the loss sees, such as those rates, or the positions of classes."""
    if isinstance(estimator, LinearRegressor):
        return estimator._with_targets(X, y, weights)
    return Data.of(X, np.unique(y, return_inverse=True)[1], weights, True)
