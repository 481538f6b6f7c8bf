"""A scikit-learn pipeline as one estimator that takes the pipeline's input."""

import math
import sys
from typing import Any

import numpy as np

from fastfit._common.signals import warn
from fastfit._common.types import Floats
from fastfit.exceptions import AccuracyWarning
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.stored_state import dense_copy, forget_columns
from fastfit.terms.encoder import TableEncoder

_ADVICE = (
    "A model file holds a TableEncoder, a StandardScaler, or both in that order, and then a "
    "fastfit estimator. Apply any other step to the table beforehand and save pipeline[-1], or "
    "store the whole pipeline with pickle or joblib."
)
_MOST_ROUNDING = 1e-9  # Of a score, as a share of the scores' size.


def is_pipeline(model: object) -> bool:
    pipelines = sys.modules.get("sklearn.pipeline")
    return pipelines is not None and isinstance(model, pipelines.Pipeline)


def fold_pipeline(
    pipeline: Any, encoder: TableEncoder | None
) -> tuple[LinearModel, TableEncoder | None]:
    """Return the estimator, with any scaling in its coefficients, and the encoder before it."""
    from sklearn.preprocessing import StandardScaler

    steps = [(name, step) for name, step in pipeline.steps if step not in (None, "passthrough")]
    if not steps or not isinstance(steps[-1][1], LinearModel):
        last = type(steps[-1][1]).__name__ if steps else "nothing"
        raise TypeError(f"The pipeline ends in {last}, not a fastfit estimator. {_ADVICE}")
    model = steps.pop()[1]
    # The types are exact, because a subclass may transform in another way.
    own_encoder, scaler = (
        steps.pop(0)[1] if steps and type(steps[0][1]) is kind else None
        for kind in (TableEncoder, StandardScaler)
    )
    if steps:
        name, step = steps[0]
        raise TypeError(
            f"The pipeline's step {name!r}, a {type(step).__name__}, cannot be part of a model. "
            f"{_ADVICE}"
        )
    if own_encoder is not None and encoder is not None:
        raise ValueError("The pipeline has its own TableEncoder; leave out `encoder`.")
    model = dense_copy(model)
    if "encoder_" in vars(model) and (own_encoder or scaler):
        raise ValueError(
            "The pipeline's estimator encodes the output of the steps before it. Make its encoder "
            "the pipeline's first step, and fit again."
        )
    if scaler is not None:
        _fold_scaler(model, scaler)
    return model, own_encoder or encoder


def _fold_scaler(model: LinearModel, scaler: Any) -> None:
    """Rewrite w·(x − mean)/scale + b as a function of x, in new arrays."""
    if getattr(scaler, "n_features_in_", None) != model.n_features_in_:
        raise ValueError("The pipeline's estimator was not fitted to the output of its scaler.")
    forget_columns(model)
    if hasattr(scaler, "feature_names_in_"):
        model.feature_names_in_ = scaler.feature_names_in_.copy()
    if scaler.with_std:
        model.coef_ = model.coef_ / scaler.scale_
        if "standardize" in vars(model):  # So that alpha or C means what it did, in another fit.
            model.set_params(standardize=True)
    if scaler.with_mean:
        terms = np.atleast_2d(model.coef_) * scaler.mean_
        if scaler.with_std:
            _warn_of_rounding(model, terms, scaler.scale_)
        shifts = np.array([math.fsum(row) for row in terms])
        is_single = np.ndim(model.intercept_) == 0 and model.coef_.ndim == 1
        model.intercept_ = model.intercept_ - (shifts[0] if is_single else shifts)
        model.fit_intercept = True


def _warn_of_rounding(model: LinearModel, terms: Floats, deviations: Floats) -> None:
    """Warn if the means' `terms`, which the intercept has to cancel, leave it too few digits."""
    sizes = np.abs(model.coef_ * deviations).sum(axis=-1) + np.abs(model.intercept_)
    errors = np.finfo(float).eps * np.abs(terms).sum(axis=1)
    if (errors > _MOST_ROUNDING * sizes).any():
        worst = int(np.abs(terms).max(axis=0).argmax())
        name = model.feature_names_in_[worst] if "feature_names_in_" in vars(model) else worst
        warn(
            f"The mean of column {name!r} is so large, relative to its standard deviation, that "
            f"the model's scores may differ from the pipeline's by {errors.max():.0e}. Subtract a "
            "constant from it.",
            AccuracyWarning,
        )
