"""A fit and the rows that it was fitted to, checked for what standard errors need."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._validation.features import Features
from fastfit.inference import _families as families
from fastfit.inference._absorbed import Absorbed
from fastfit.inference._bread import Bread
from fastfit.inference._families import Fit
from fastfit.inference._filled import check_not_filled
from fastfit.inference._optimum import scores_of, unpenalized_estimation
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.stored_state import dense_copy
from fastfit.optimize.data import Data
from fastfit.terms.messages import describe_size

_DESCRIBE_BY_LOSS = {
    "squared": families.least_squares,
    "logistic": families.logistic,
    "huber": families.huber,
    "quantile": families.quantile,
    "deviance": families.generalized,
}
# The covariance is a dense matrix, whose factor takes time by the cube of this.
_MOST_TERMS = 3000


class Problem(NamedTuple):
    estimator: LinearModel  # A copy, as a summary outlives any later change.
    model: FittedModel
    estimation: Estimation
    data: Data
    absorbed: Absorbed | None
    scores: Floats  # The linear predictor.
    fit: Fit
    table: ArrayLike
    positions: Array | None = None  # Of its rows in the user's data, if some were dropped.
    # These are for a fit that is not the optimum of its loss.
    is_optimum: bool = True
    projected: Features | None = None  # With the endogenous features' first-stage predictions.
    statistics: Mapping[str, float] = {}

    @classmethod
    def checked(
        cls,
        estimator: LinearModel,
        X: ArrayLike,
        y: ArrayLike,
        weights: ArrayLike,
        offset: ArrayLike,
        absorb: Any,
        projected: Features | None = None,
    ) -> "Problem":
        model = fitted_model(estimator)
        model = model._replace(coef=np.array(model.coef), intercept=np.array(model.intercept)[()])
        estimation = unpenalized_estimation(estimator, model)
        loss = estimation.loss or model.family.name
        if offset is not None and loss not in ("logistic", "deviance"):
            raise ValueError(f"This {model.name} is fitted with no offset, so it takes none.")
        data = _check_targets(model, estimation.checked_data(model.features(X, offset), y, weights))
        absorbed = _absorbed(
            model, estimation, data._replace(features=projected or data.features), absorb
        )
        data = absorbed.data._replace(features=data.features) if absorbed else data
        check_not_filled(model.spec, X, data.weights)
        _check_size(model, absorbed)
        kept, scores = dense_copy(estimator), scores_of(model, data)
        kept.coef_ = np.array(kept.coef_)
        fit = _DESCRIBE_BY_LOSS[loss](model, estimation, data, scores)
        return cls(kept, model, estimation, data, absorbed, scores, fit, X, projected=projected)

    @property
    def loss(self) -> str:
        return self.estimation.loss or self.model.family.name

    def only_on(self, rows: Array) -> "Problem":
        """Give the other rows no weight."""
        data = self.data._replace(weights=self.weighted(rows.astype(float)))
        fit = _DESCRIBE_BY_LOSS[self.loss](self.model, self.estimation, data, self.scores)
        return self._replace(data=data, fit=fit)

    def weighted(self, values: Floats) -> Floats:
        return values if self.data.weights is None else (values.T * self.data.weights).T

    def row_weights(self, curvatures: Floats | None) -> Array | None:
        return self.data.weights if curvatures is None else self.weighted(curvatures)

    def bread(self, curvatures: Floats | None, slopes: Floats) -> Bread:
        row_weights, scores = self.row_weights(curvatures), self.weighted(slopes)
        if self.absorbed:
            return self.absorbed.bread(row_weights, scores)
        design = (self.projected or self.data.features).data
        found = core.covariance(design, row_weights, self.data.fit_intercept, 0.0)
        return Bread(design, row_weights, scores, found)


def ends_of(model: FittedModel) -> list[float]:
    """Return the means that only an infinite score gives."""
    family = model.family
    ends = (family.least_target, family.most_target) if model.classes is None else (0, 1)
    return [end for end in ends if np.isfinite(end)]


def _check_targets(model: FittedModel, data: Data) -> Data:
    if model.classes is not None and (found := int(data.targets.max()) + 1) != len(model.classes):
        raise ValueError(f"y has {found} classes, but the model has {len(model.classes)}.")
    if data.target_count > 1:
        raise ValueError(f"y has {data.target_count} columns, but a summary is for one target.")
    return data._replace(targets=data.targets.reshape(data.features.rows))


def _absorbed(
    model: FittedModel, estimation: Estimation, data: Data, names: Any
) -> Absorbed | None:
    if names is None or (isinstance(names, list | tuple) and not names):
        return None
    # Other estimators have these families too, with another loss or a parameter of their own.
    if model.family.name not in ("squared", "poisson", "logistic") or estimation.shape:
        raise ValueError(
            "absorb is for LinearRegression, PoissonRegressor and binary logistic regression; "
            f"got {model.name}."
        )
    return Absorbed(names, data, ends_of(model))


def _check_size(model: FittedModel, absorbed: Absorbed | None) -> None:
    listed = len(absorbed.listed) if absorbed else model.spec.size
    if model.spec.is_encoded and listed > _MOST_TERMS:
        raise ValueError(
            f"summarize takes up to {_MOST_TERMS:,} features, but this model has "
            f"{describe_size(model.spec)}. Name large categorical columns in `absorb`, pool "
            "rare levels with encoder=TableEncoder(min_frequency=...), or leave the column out."
        )
    others = model.outputs - 1
    if others > 1 and others * listed > _MOST_TERMS:
        raise ValueError(
            f"summarize takes up to {_MOST_TERMS:,} terms, but {others + 1} classes of {listed:,} "
            f"features give {others * listed:,}."
        )
