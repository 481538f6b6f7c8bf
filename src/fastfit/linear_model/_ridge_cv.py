"""Ridge regression with alpha chosen by cross-validation."""

import functools
from typing import Any, Self, Unpack

import numpy as np

from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._ridge import Ridge
from fastfit.linear_model._ridge_held_out import predict_rows
from fastfit.linear_model._ridge_search import RidgeSearch
from fastfit.linear_model._scorer import Scorer
from fastfit.linear_model.cross_validation import CrossValidation
from fastfit.linear_model.folds import Fold
from fastfit.linear_model.regressor import LinearRegressor
from fastfit.metrics import mean_squared_error, r2_score
from fastfit.optimize.data import Data
from fastfit.optimize.options import FactorOptions
from fastfit.terms.encoder import TableEncoder


class RidgeCV(RidgeSearch, LinearRegressor):
    """`Ridge` with alpha chosen by cross-validation, exact leave-one-out by default.

    Parameters
    ----------
    alphas : array-like
        The regularization strengths to try. For leave-one-out they must be positive.
    fit_intercept : bool
    scoring : str or callable, optional
        A scikit-learn scorer. By default R² for folds, and the squared error for leave-one-out
        and for folds that all have one row.
    cv : int, splitter or list of (train, test) rows, optional
        Use these folds instead of leave-one-out.
    gcv_mode
        Accepted for compatibility with scikit-learn. It does not affect the solution.
    store_cv_results, alpha_per_target : bool
        For leave-one-out only. The first keeps each row's result in ``cv_results_``, and the second
        chooses a separate alpha for each target.
    rule : {"min", "1se"}
        Choose the alpha with the best mean score, or the largest within one standard error of it.
    verbose : bool
        Print the folds' progress to standard error.
    standardize : bool
        As in `Ridge`. Each fold uses its own standard deviations, so it requires `cv`.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.

    Attributes
    ----------
    alpha_, best_score_ : float, or ndarray of shape (targets,)
    cv_results_ : ndarray of shape (n, alphas) or (n, targets, alphas)
        With `store_cv_results`: the weighted squared errors or, with `scoring`, the predictions.
    coef_, intercept_, n_features_in_, feature_names_in_, encoder_
        From the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 5, 7]
    >>> float(RidgeCV(alphas=[1, 0.01]).fit(X, y).alpha_)
    0.01
    """

    _multi_output = True

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        rule: str = "min",
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[FactorOptions],
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        groups: ArrayLike = None,
    ) -> Self:
        """Choose the regularization by cross-validation, and fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A data frame's text and categorical columns are one-hot encoded.
        y : array-like of shape (n,) or (n, targets)
        sample_weight : array-like of shape (n,), optional
        groups : array-like of shape (n,), optional
            Group labels. The rows of a group are always held out together.

        Returns
        -------
        self
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        data = self._check_data(X, y, sample_weight)
        score_predictions = functools.partial(self._score_predictions, data)
        cross_validate = functools.partial(self._cross_validate, X, data, groups)
        coef, intercept, chosen = self._search(data, groups, score_predictions, cross_validate)
        coef, intercept = coef[0] if len(coef) == 1 else coef, self._intercept(data, intercept)
        self._set_fitted(data.features, coef_=coef, intercept_=intercept, **chosen)
        return self

    def _score_predictions(self, data: Data, predictions: Floats) -> Floats:
        """Return the negative scores. The scorer gets an identity model, applied to predictions."""
        scorer = Scorer(self.scoring, data.weights)
        rows = scorer.scored_rows(np.arange(data.features.rows))
        y = data.targets[rows]
        if self.alpha_per_target or y.ndim == 1:
            parts = list(zip(predictions[:, None], y.reshape(len(y), -1).T, strict=True))
        else:
            parts = [(predictions, y)]
        errors, identity = np.empty((len(parts), predictions.shape[1], 1)), Ridge()
        for k, (predicted, targets) in enumerate(parts):
            identity.coef_ = np.ones(1) if targets.ndim == 1 else np.eye(len(predicted))
            identity.intercept_ = 0.0
            for a in range(predictions.shape[1]):
                errors[k, a] = -scorer(identity, predicted[:, a, rows].T, targets, rows)
        return errors

    def _cross_validate(
        self, X: ArrayLike, data: Data, groups: ArrayLike, alphas: Floats
    ) -> tuple[Floats, int, int]:
        cv = CrossValidation(self, X, data, groups)
        scorer = None if self.scoring is None else Scorer(self.scoring, data.weights)
        has_r2 = any(len(fold.test) > 1 for fold in cv.folds)

        def fit_fold(fold: Fold, _: int) -> tuple[Floats, Floats]:
            return self._fit_alphas(fold.training_data(data), alphas)

        def score_fold(fold: Fold, fits: tuple[Floats, Floats]) -> list[float]:
            if scorer is not None:
                estimators = (_as_estimator(data, *fit) for fit in zip(*fits, strict=True))
                return scorer.errors(estimators, X, data.targets, fold.test)
            y = data.targets[fold.test]
            weights = None if data.weights is None else data.weights[fold.test]
            predictions = predict_rows(data, fold.test, *fits)
            if has_r2:
                return [-r2_score(y, z.T, sample_weight=weights) for z in predictions]
            return [mean_squared_error(y, z.T) for z in predictions]

        return cv.run(alphas[None], fit_fold, score_fold, has_scorer=scorer is not None)


def _as_estimator(data: Data, coef: Floats, intercept: Floats) -> Ridge:
    if data.target_ndim == 1:
        coef, intercept = coef[0], intercept[0]
    model = Ridge()
    model._set_fitted(data.features, coef_=coef, intercept_=intercept)
    return model
