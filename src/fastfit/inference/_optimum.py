"""Standard errors hold only at the unpenalised optimum of the data that they are taken from."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import linear_model as models
from fastfit._common.signals import warn
from fastfit._common.types import Floats
from fastfit.exceptions import RankWarning, SeparationWarning
from fastfit.inference import _families as families
from fastfit.inference._counts import generalized
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.optimize.data import Data

# An excess of this share of one row's loss moves the coefficients by a tenth of a standard error.
_ALLOWED_EXCESS = 0.01


class Kind(NamedTuple):
    describe: Callable[[Any, Data, Floats], families.Fit]
    reference: Any  # An unfitted model of the same objective, at full accuracy.
    takes_offset: bool = False
    takes_absorb: bool = False


def kind_of(model: Any) -> Kind:
    if not isinstance(model, LinearModel):
        raise TypeError(f"model must be a fitted fastfit estimator; got {type(model).__name__}.")
    model._check_fitted()
    name, options = type(model).__name__, model.get_params()
    if isinstance(model, models.HuberRegressor):
        penalised, remedy = model._is_penalised(), "alpha=0"
        kind = Kind(families.huber, models.HuberRegressor(epsilon=model.epsilon, alpha=0))
    elif isinstance(model, models.QuantileRegressor | models.LADRegressor):
        penalised, remedy = options.get("alpha", 0) > 0, "alpha=0"
        level = options.get("quantile", 0.5)
        kind = Kind(families.quantile, models.QuantileRegressor(quantile=level, alpha=0))
    elif isinstance(model, GeneralizedRegressor):
        penalised, remedy = model._is_penalised(), "alpha=0"
        shape: dict[str, Any] = {key: options[key] for key in ("power", "link") if key in options}
        shape |= {"theta": model.theta_} if hasattr(model, "theta_") else {}
        is_poisson = isinstance(model, models.PoissonRegressor)
        kind = Kind(generalized, type(model)(alpha=0, **shape), True, is_poisson)  # type: ignore[call-arg]
    elif isinstance(model, models.RidgeClassifier | models.RidgeClassifierCV):
        raise ValueError(
            f"A {name} fits no probabilities, so it has no standard errors. Refit with "
            "LogisticRegression(C=math.inf)."
        )
    elif hasattr(model, "classes_"):
        penalised = options["penalty"] is not None and options.get("C") != math.inf
        remedy, is_binary = "LogisticRegression(C=math.inf)", len(model.classes_) == 2
        describe = families.logistic if is_binary else families.multinomial
        kind = Kind(describe, models.LogisticRegression(C=math.inf), takes_offset=is_binary)
    else:
        penalised = "cv" in options or bool(np.any(options.get("alpha", 0)))
        remedy = "LinearRegression"
        kind = Kind(families.least_squares, models.LinearRegression(), takes_absorb=True)
    if penalised:
        raise ValueError(
            f"This {name} is penalised. Shrinking biases the coefficients, so standard errors and "
            f"p-values would mislead. Refit with {remedy}."
        )
    if options.get("positive") or options.get("class_weight") is not None:
        raise ValueError("Standard errors do not hold for a fit with positive or class_weight.")
    if np.size(model.coef_) != model.n_features_in_ and not hasattr(model, "classes_"):
        raise ValueError("A summary is for one target; fit each one apart.")
    kind.reference.set_params(fit_intercept=model.fit_intercept)
    return kind


def scores_of(model: Any, data: Data) -> Floats:
    """Return the linear predictor, with a column for each of more than two classes."""
    scores: Floats = model._apply(model._scores, data.features)
    if scores.size == len(scores):
        scores = scores.ravel()
    return scores if data.offset is None else scores + data.offset


def is_small_gain(decrement: float, fit: families.Fit, rows: int) -> bool:
    """Tell whether a Newton step with this gᵀ·H⁻¹·g would move the coefficients little."""
    return decrement <= fit.score_variance * max(_ALLOWED_EXCESS, 1e-7 * rows)


def check_by_fitting(model: Any, reference: Any, data: Data, fit: families.Fit) -> None:
    """Refuse separated data, and a model that is worse than a new fit."""

    def refit() -> None:
        offset = {} if data.offset is None else {"offset": data.offset}
        reference.fit(data.features, data.targets, data.weights, **offset)

    with warnings.catch_warnings(action="ignore", category=RankWarning):
        warnings.simplefilter("error", SeparationWarning)
        try:
            refit()
        except SeparationWarning:
            raise ValueError(
                "The data shows separation, so no finite standard errors exist."
            ) from None
    found = fit.mean_loss(scores_of(model, data))

    def matches() -> bool:
        scores = scores_of(reference, data)
        best = fit.mean_loss(scores)
        rounding = abs(fit.mean_loss(scores * (1 + 1e-10)) - best)
        slack = best * max(_ALLOWED_EXCESS / data.features.rows, 1e-7) + rounding
        return abs(found - best) <= slack

    if matches():
        return
    unshrunk = reference.coef_
    # Only an alpha that `kind_of` lets pass as negligible is left to explain the difference.
    alpha = getattr(model, "alpha", 0)
    if np.any(alpha):
        reference.set_params(alpha=alpha)
        refit()
    if not matches():
        raise ValueError(
            "The model is not the unpenalised optimum of this data. Pass the X, y, sample_weight "
            "and any offset that it was fitted to, with the default solver and no penalty."
        )
    most_shrunk = feature_names(model, data, [int(np.abs(model.coef_ - unshrunk).argmax())])[0]
    warn(
        f"In this data's units even alpha={model.alpha} shrinks the coefficients noticeably, most "
        f"of all that of {most_shrunk!r}, which the standard errors ignore. Refit with alpha=0.",
        UserWarning,
    )


def feature_names(model: Any, data: Data, positions: list[int]) -> list[str]:
    features = data.features
    if "encoder_" in vars(model) and len(positions) < features.cols:
        # Only these names are made, as the others may be a million.
        return list(map(model.encoder_._spec.feature_name, positions))
    labels = features.labels or getattr(model, "feature_names_in_", None)
    return [f"x{j}" if labels is None else str(labels[j]) for j in positions]
