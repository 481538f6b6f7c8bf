"""What all linear models share: fitted columns, prediction and scoring."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import compatible
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.features import Features, check_features
from fastfit._validation.finite import non_finite_error
from fastfit.exceptions import NotFittedError
from fastfit.linear_model._estimator import Estimator
from fastfit.metrics import r2_score


class LinearModel(Estimator):
    """A model whose scores are ``X @ coef_.T + intercept_``."""

    coef_: Floats
    intercept_: Any
    n_features_in_: int
    feature_names_in_: Array

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)

    def _require_target(self, y: ArrayLike) -> ArrayLike:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return y

    def _set_fitted(self, features: Features, **fitted: Any) -> None:
        """Replace the fitted state. It comes last in `fit`, so that a failure changes nothing."""
        fitted["n_features_in_"] = features.cols
        if features.names is not None:
            fitted["feature_names_in_"] = np.array(features.names, dtype=object)
        elif features.labels is not None:
            fitted["_column_labels"] = features.labels
        state = vars(self)
        state.pop("feature_names_in_", None)
        state.pop("_column_labels", None)
        state.update(fitted)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise compatible(NotFittedError)(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def _features_to_score(self, X: ArrayLike) -> Features:
        self._check_fitted()
        state = vars(self)
        features = check_features(X, state.get("feature_names_in_", state.get("_column_labels")))
        expected = np.shape(self.coef_)[-1]
        if features.cols != expected:
            raise ValueError(
                f"X has {features.cols} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )
        return features

    def _scores(self, X: ArrayLike) -> Floats:
        features = self._features_to_score(X)
        try:
            return core.predict(features.data, self.coef_, self.intercept_)
        except core.NonFiniteError:
            raise non_finite_error(X=features, coef_=np.asarray(self.coef_)) from None


class LinearRegressor(LinearModel):
    """A linear model of real-valued targets."""

    _multi_output = False

    def predict(self, X: ArrayLike) -> Floats:
        """Return ``X @ coef_.T + intercept_`` in float64.

        A frame's columns are matched to the fitted ones by name, and others are ignored.
        """
        return self._scores(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> float:
        """Return the R² of the predictions for X; see `fastfit.metrics.r2_score`."""
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=self._multi_output),
            regressor_tags=RegressorTags(),
        )
