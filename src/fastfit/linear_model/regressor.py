"""What the regressors share: real-valued targets, predictions and R²."""

import contextlib
from typing import Any, Self

from fastfit._common.parameters import check_flag
from fastfit._common.signals import warning_about
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import as_vector, check_outputs, check_weights, to_numbers
from fastfit._validation.features import Features
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model.base import LinearModel
from fastfit.metrics import r2_score
from fastfit.optimize.data import Data
from fastfit.optimize.digested import AnyData


class LinearRegressor(LinearModel):
    """A linear model of real-valued targets."""

    _multi_output = False

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A data frame's text and categorical columns are one-hot encoded.
        y : array-like of shape (n,)
            `LinearRegression` and `Ridge` also accept the shape (n, targets).
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        self
        """
        return self._fit(self._check_data(X, y, sample_weight))

    def predict(self, X: ArrayLike) -> Floats:
        """Return ``X @ coef_.T + intercept_`` in float64.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
            Columns are matched to the training columns by name, and extra ones are ignored.

        Returns
        -------
        ndarray of shape (n,) or (n, targets)
        """
        return self.__fastfit_model__().predict(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> float:
        """Return the R² of the predictions for X; see `fastfit.metrics.r2_score`.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
        y : array-like of shape (n,) or (n, targets)
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        float
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=self._multi_output),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(sparse=True),
        )

    def _check_data(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike) -> Data:
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        return self._with_targets(self._features_to_fit(X), y, sample_weight)

    def _with_targets(self, features: Features, y: ArrayLike, sample_weight: ArrayLike) -> Data:
        if self._multi_output:
            targets = check_outputs(self._require_target(y), "y", features.rows)
        else:
            targets = as_vector(to_numbers(self._single_target(y), "y"), "y", features.rows)
        weights = check_weights(sample_weight, features.rows)
        return Data.of(features, targets, weights, check_flag(self.fit_intercept, "fit_intercept"))

    def _fit(self, data: AnyData) -> Self:
        """Fit to rows or to a digest."""
        raise NotImplementedError

    def _warning_about_target(
        self, data: AnyData, k: int
    ) -> contextlib.AbstractContextManager[None]:
        if data.target_count == 1:
            return contextlib.nullcontext()
        return warning_about(f"the fit to column {k} of y")

    def _intercept(self, data: AnyData, intercepts: Floats) -> Any:
        """Shape the targets' intercepts as scikit-learn does."""
        if not data.fit_intercept:
            return 0.0
        return intercepts[0] if data.target_ndim == 1 else intercepts
