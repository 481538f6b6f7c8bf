"""An estimator as plain state, for model files. Its class declares what that may hold."""

import copy
import re
from typing import Any

import numpy as np

from fastfit._common.declared import check_attributes, declarations
from fastfit._common.stored import FORMAT, defaults_of
from fastfit._model.profile import Profile
from fastfit._validation.features import Features
from fastfit.linear_model.base import LinearModel
from fastfit.terms.row_sample import RowSample

# Fitted attributes that describe the columns of the fit, and would be wrong for any others.
_OF_COLUMNS = (
    "_moments",
    "_profile",
    "_sample",
    "_singular",
    "_singular_count",
    "coefs_paths_",
    "feature_names_in_",
    "_column_labels",
)


def dense_copy(model: object) -> LinearModel:
    """Return a copy of a fit that is not multilabel, with an array as ``coef_``."""
    if not isinstance(model, LinearModel):
        advice = " Pass its best_estimator_." * hasattr(model, "best_estimator_")
        raise TypeError(
            f"model must be a fitted fastfit estimator; got {type(model).__name__}.{advice}"
        )
    model._check_fitted()
    if "_multilabel" in vars(model):
        raise ValueError("This needs one class per row, but the model predicts several labels.")
    dense = copy.copy(model)
    dense.coef_ = model._dense_coef()
    return dense


def with_coefficients(model: LinearModel, features: Features, **fitted: Any) -> LinearModel:
    """Store in an estimator a fit that was computed elsewhere."""
    model._set_fitted(features, **fitted)
    return model


def with_sample(model: LinearModel, sample: RowSample | None, rows: int | None = None) -> None:
    """Let these rows give the model's profile, in place of any others."""
    state = vars(model)
    for name in ("_profile", "_sample"):
        state.pop(name, None)
    state |= {name: own for name, own in (("_sample", sample), ("n_rows_", rows)) if own}


def profile_in(model: LinearModel) -> Profile | None:
    model._settle_profile()
    return vars(model).get("_profile")


def forget_columns(model: LinearModel) -> None:
    """Prepare a fit to be rewritten for other columns."""
    for name in vars(model).keys() & _OF_COLUMNS:
        delattr(model, name)


def estimator_state(model: LinearModel) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return its parameters, and its fitted attributes with the private ones last."""
    getattr(model, "singular_", None)  # Replaces a matrix by its singular values.
    model._settle_profile()
    state, cls = model._stored_attributes(), type(model)
    if "encoder_" in state:  # It gives the names.
        state.pop("feature_names_in_", None)
    names = sorted((name for name in state if _is_fitted(cls, name)), key=lambda n: n[0] == "_")
    parameters = {name: state[name] for name in defaults_of(cls) if name in state}
    return parameters, {name: state[name] for name in names}


def restored_estimator(
    cls: type[LinearModel], parameters: dict[str, Any], fitted: dict[str, Any]
) -> LinearModel:
    """Rebuild an estimator from the result of `estimator_state`, and validate it."""
    unknown = [name for name in parameters if name not in defaults_of(cls)]
    unknown += [name for name in fitted if not _is_fitted(cls, name)]
    if unknown:
        raise ValueError(f"a {cls.__name__} has no {unknown[0][:50]!r} in this version")
    coef = fitted.get("coef_")
    shape = np.atleast_2d(coef).shape if isinstance(coef, np.ndarray) and coef.size else ()
    check_attributes(cls, fitted, dict(zip(("outputs", "features"), shape, strict=False)))
    model = cls()
    model.__setstate__({"format": FORMAT, "attributes": parameters | fitted})
    model._check_loaded_parameters()
    return model


def _is_fitted(cls: type, name: str) -> bool:
    """Take any public name that ends in an underscore, but ``classes_`` only of a classifier."""
    if name.startswith("_") or name == "classes_":
        return name in declarations(cls) and not hasattr(cls, name)
    return bool(re.fullmatch(r"\w+_", name, re.ASCII)) and not hasattr(cls, name)
