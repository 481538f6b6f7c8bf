"""What `fit_groups` needs of an estimator, to fit many models with its parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.features import Features
from fastfit.linear_model.base import LinearModel
from fastfit.optimize.by_feature import ByFeature
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Objective
from fastfit.optimize.options import Options


def with_parameters(estimator: Any, **changed: Any) -> Any:
    return type(estimator)(**estimator.get_params(deep=False) | changed)


def penalty_options(estimator: LinearModel) -> Options:
    return estimator._penalty_options()


def for_own_features(estimator: LinearModel, own: ByFeature | None) -> Any:
    """Return an unfitted copy, whose penalty has any values that were found for one group."""
    model = with_parameters(estimator)
    if own is not None:
        model._given_options = estimator._penalty_options()._replace(by_feature=own)
    return model


def checked_rows(
    estimator: Any, X: ArrayLike, y: ArrayLike, weights: ArrayLike, offset: ArrayLike
) -> tuple[Data, Array | None, int]:
    """Return the rows without class weights, any classes, and the number of outputs."""
    arguments = (X, y, weights) if offset is None else (X, y, weights, offset)
    if hasattr(estimator, "class_weight"):
        reader = with_parameters(estimator, class_weight=None)
        data, classes, family = reader._check_data(*arguments)
        outputs = family.outputs
    else:
        data, classes, outputs = estimator._check_data(*arguments), None, 1
        if data.target_count > 1:
            raise ValueError(f"fit_groups takes one target, but y has {data.target_count}.")
        data = data.target(0)
    blank_fit(estimator, data.features, classes)._check_loaded_parameters()
    objective_of(estimator, outputs, data.features.cols)  # Parameters may conflict.
    return data, classes, outputs


def blank_fit(estimator: LinearModel, features: Features, classes: Array | None) -> LinearModel:
    """Return a copy that has all that prediction needs, with coefficients of zero."""
    model: LinearModel = with_parameters(estimator)
    model._set_blank_fit(features, classes)
    return model


def objective_of(estimator: LinearModel, outputs: int, features: int) -> Objective | None:
    return estimator._objective(outputs, features)


def class_weights(classifier: Any, classes: Array, totals: Floats) -> Floats | None:
    """Return class weights of shape (groups, classes), given each one's total row weight."""
    if classifier.class_weight is None:
        return None
    if isinstance(classifier.class_weight, Mapping):
        return np.asarray(classifier._class_weights(classes, totals[0]) * np.ones_like(totals))
    means = totals.mean(axis=1, keepdims=True)
    return np.asarray(np.divide(means, totals, out=np.zeros(totals.shape), where=totals > 0))
