"""Checks of the fitted attributes that a model file gives."""

from typing import Any

import numpy as np

from fastfit.optimize.digested import merged


def check_fitted(fitted: dict[str, Any], classifies: bool, has_rows: bool) -> None:
    """Check all that prediction reads. `has_rows` if coef_ has two axes for one output too."""
    coef, intercept = fitted.get("coef_"), np.asarray(fitted.get("intercept_"))
    dimensions = (2,) if has_rows else (1, 2)
    if not (isinstance(coef, np.ndarray) and coef.size and coef.ndim in dimensions):
        raise ValueError("coef_ is missing or has the wrong shape")
    outputs, features = np.atleast_2d(coef).shape
    if intercept.shape not in ((), (outputs,)):
        raise ValueError("intercept_ does not match coef_")
    for name, values in (("coef_", coef), ("intercept_", intercept)):
        if values.dtype.kind not in "fi" or not np.isfinite(values).all():
            raise ValueError(f"{name} must hold finite numbers")
    count = fitted.get("n_features_in_")
    if type(count) is not int or count != features:
        raise ValueError("n_features_in_ does not match coef_")
    if "_moments" in fitted:
        _check_moments(fitted["_moments"], features)
    names = ["feature_names_in_", "_column_labels"]
    sizes = {name: features for name in names if name in fitted}
    if classifies or "classes_" in fitted:
        # Two classes have one row of coefficients. No labels match a size of 0.
        sizes["classes_"] = max(outputs, 2) if classifies and outputs != 2 else 0
    for name, size in sizes.items():
        labels: Any = fitted.get(name)
        is_vector = isinstance(labels, np.ndarray) and labels.ndim == 1
        has_type = isinstance(labels, list) if name == "_column_labels" else is_vector
        if not (has_type and size and len(labels) == size == len(set(labels))):
            raise ValueError(f"{name} must have distinct values that match coef_")
    if not all(isinstance(name, str) for name in fitted.get("feature_names_in_", ())):
        raise ValueError("feature_names_in_ must hold text")


def _check_moments(moments: Any, features: int) -> None:
    try:
        merged(moments, moments)  # The core checks whatever it reads.
        valid = moments["target_ndim"] in (1, 2) and moments["epsilons"].shape == (features,)
    except (KeyError, TypeError, AttributeError, RuntimeError):
        valid = False
    if not valid:
        raise ValueError("the stored moments are damaged")
