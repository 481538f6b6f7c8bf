"""Ridge regression on classes coded as −1 and 1."""

from typing import Any, Self, Unpack

import numpy as np

from fastfit._common.parameters import check_flag
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_rows, check_weights, to_array
from fastfit._validation.labels import check_indicators, is_table
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._ridge import Ridge
from fastfit.linear_model.classifier import LinearClassifier
from fastfit.optimize.by_feature import check_two_classes
from fastfit.optimize.data import Data
from fastfit.optimize.options import FactorOptions
from fastfit.terms.encoder import TableEncoder


class SignClassifier(LinearClassifier):
    """Fits least squares to a column of −1 and 1 for each class, or to one for two classes."""

    def predict(self, X: ArrayLike, *, offset: ArrayLike = None) -> Array:
        """Return each row's highest-scoring class or, after a multilabel fit, its 0/1 labels.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
            Columns are matched to the training columns by name, and extra ones are ignored.
        offset : array-like of shape (n,), optional
            Added to the score of ``classes_[1]``. For binary classification only.

        Returns
        -------
        ndarray of shape (n,) or (n, labels)
        """
        if "_multilabel" in vars(self):
            return (self.decision_function(X, offset=offset) > 0).astype(np.int64)
        return super().predict(X, offset=offset)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _check_signs(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike
    ) -> tuple[Data, Array, dict[str, Any]]:
        """Return the data with signs as targets, the class numbers or indicators, and state."""
        given = self._require_target(y)
        if not hasattr(given, "toarray") and not is_table(to_array(given, "y")):
            data, classes, family = self._check_data(X, y, sample_weight)
            check_two_classes(self._penalty_options(), data.features.spec, family.outputs)
            scored = np.arange(len(classes))[-family.outputs :]
            signs = np.where(data.targets[:, None] == scored, np.int8(1), np.int8(-1))
            signs = signs[:, 0] if family.outputs == 1 else signs
            return data._replace(targets=signs), data.targets, {"classes_": classes}
        if self.class_weight is not None:
            raise ValueError("class_weight needs one class per row, but y has several labels.")
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        features, labels = self._features_to_fit(X), check_indicators(given, "y")
        check_rows(labels, "y", features.rows, "X")
        weights = check_weights(sample_weight, features.rows)
        data = Data(
            features, 2.0 * labels - 1, weights, check_flag(self.fit_intercept, "fit_intercept")
        )
        return data, labels, {"classes_": np.arange(labels.shape[1]), "_multilabel": True}

    def _set_signs_fit(self, data: Data, coef: Floats, intercept: Any, **fitted: Any) -> None:
        coef = np.atleast_2d(coef)
        intercept = intercept + np.zeros(len(coef))
        coef = coef[0] if len(coef) == 1 else coef  # As scikit-learn has it.
        self._set_fitted(data.features, coef_=coef, intercept_=intercept, **fitted)


class RidgeClassifier(SignClassifier):
    """A classifier that fits `Ridge` to targets of 1 for a row's class and −1 for the others.

    It does not predict probabilities. All classes share one pass over X, so it is fast with many
    classes.

    Parameters
    ----------
    alpha, fit_intercept, copy_X, max_iter, tol, solver, random_state
        As in `Ridge`.
    class_weight : dict or "balanced", optional
        As in `LogisticRegression`.
    standardize, encoder
        As in `Ridge`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (features,) for two classes, else (classes, features)
    intercept_ : ndarray of shape (1,) or (classes,)
    n_iter_, solver_, n_features_in_, feature_names_in_, encoder_
        As in `Ridge`.

    Examples
    --------
    >>> RidgeClassifier().fit([[0], [1], [2], [3]], list("aabb")).predict([[5]]).tolist()
    ['b']
    """

    alpha: ArrayLike

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        class_weight: Any = None,
        solver: str = "auto",
        random_state: Any = None,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[FactorOptions],
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A data frame's text and categorical columns are one-hot encoded.
        y : array-like of shape (n,), or 0s and 1s of shape (n, labels)
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        self
        """
        data, _, labels = self._check_signs(X, y, sample_weight)
        ridge = self._regressor()._fit(data)
        self._set_signs_fit(
            data,
            ridge.coef_,
            ridge.intercept_,
            n_iter_=ridge.n_iter_,
            solver_=ridge.solver_,
            **labels,
        )
        return self

    def _regressor(self) -> Ridge:
        parameters = self.get_params(deep=False)
        del parameters["class_weight"]
        ridge = Ridge(**parameters)
        ridge._given_options = self._given_options
        return ridge

    def _check_parameters(self, outputs: int, features: int) -> Any:
        return self._regressor()._check_parameters(outputs, features)
