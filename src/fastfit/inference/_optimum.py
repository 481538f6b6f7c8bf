"""Standard errors hold only at the unpenalized optimum of the data that they are taken from."""

import warnings

import numpy as np

from fastfit._common.signals import warn
from fastfit._common.types import Floats
from fastfit._model.fitted import FittedModel
from fastfit.exceptions import RankWarning, SeparationWarning
from fastfit.inference._coefficients import feature_names
from fastfit.inference._families import Fit
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.estimation import Estimation, estimation_of
from fastfit.optimize.data import Data

# An excess of this share of one row's loss moves the coefficients by a tenth of a standard error.
_ALLOWED_EXCESS = 0.01


class SeparatedError(ValueError):
    pass


def unpenalized_estimation(estimator: LinearModel, model: FittedModel) -> Estimation:
    """Return how the model was fitted, and refuse a fit that has no standard errors."""
    if model.classes is not None and not model.has_probabilities:
        raise ValueError(
            f"A {model.name} fits no probabilities, so it has no standard errors. Refit with "
            "LogisticRegression(C=math.inf)."
        )
    estimation = estimation_of(estimator)
    if estimation.is_penalized:
        raise ValueError(
            f"This {model.name} is penalized. Regularization biases the coefficients, so standard "
            f"errors and p-values would mislead. Refit with {estimation.remedy}."
        )
    if estimation.constraint:
        raise ValueError(f"Standard errors do not hold for a fit with {estimation.constraint}.")
    if model.classes is None and model.outputs > 1:
        raise ValueError("A summary is for one target; fit each one separately.")
    return estimation


def scores_of(model: FittedModel, data: Data) -> Floats:
    """Return the linear predictor, with a column for each of more than two classes."""
    scores = model.apply(model.scores, data.features)
    if scores.size == len(scores):
        scores = scores.ravel()
    return scores if data.offset is None else scores + data.offset


def is_small_gain(decrement: float, fit: Fit, rows: int) -> bool:
    """Tell whether a Newton step with this gᵀ·H⁻¹·g would move the coefficients little."""
    return decrement <= fit.score_variance * max(_ALLOWED_EXCESS, 1e-7 * rows)


def check_by_fitting(model: FittedModel, estimation: Estimation, data: Data, fit: Fit) -> None:
    """Refuse separated data, and a model that is worse than a new fit."""
    with warnings.catch_warnings(action="ignore", category=RankWarning):
        warnings.simplefilter("error", SeparationWarning)
        try:
            unshrunk = estimation.refit(data)
        except SeparationWarning:
            raise SeparatedError(
                "The data shows separation, so no finite standard errors exist. For binary "
                "logistic regression, fastfit.glm(..., firth=True) gives finite ones."
            ) from None
    found = fit.mean_loss(scores_of(model, data))

    def matches(reference: FittedModel) -> bool:
        scores = scores_of(reference, data)
        best = fit.mean_loss(scores)
        rounding = abs(fit.mean_loss(scores * (1 + 1e-10)) - best)
        slack = abs(best) * max(_ALLOWED_EXCESS / data.features.rows, 1e-7) + rounding
        return abs(found - best) <= slack + fit.loss_rounding

    if matches(unshrunk):
        return
    alpha = estimation.negligible_alpha  # Nothing else is left to explain the difference.
    if not (alpha and matches(estimation.refit(data, alpha=alpha))):
        raise ValueError(
            "The model is not the unpenalized optimum of this data. Pass the X, y, sample_weight "
            "and any offset that it was fitted to, with the default solver and no penalty."
        )
    most_shrunk = int(np.abs(model.coef - unshrunk.coef).argmax())
    warn(
        f"In this data's units even alpha={alpha} shrinks the coefficients noticeably, most of all "
        f"that of {feature_names(model.spec, data, [most_shrunk])[0]!r}, which the standard errors "
        "ignore. Refit with alpha=0.",
        UserWarning,
    )
