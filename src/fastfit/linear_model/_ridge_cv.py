"""Ridge regression with alpha chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._encoding import TableEncoder
from fastfit._model_input import any_differs
from fastfit._typing import ArrayLike, Floats
from fastfit._validation.parameters import ConflictError, check_choice, check_flag, check_reals
from fastfit.linear_model._base import LinearRegressor
from fastfit.linear_model._cross_validation import RULES, CrossValidation, choose, scored_folds
from fastfit.linear_model._estimator import GroupedEstimator
from fastfit.linear_model._folds import Fold, check_cv
from fastfit.linear_model._groups import check_groups
from fastfit.linear_model._ridge import Ridge
from fastfit.linear_model._ridge_held_out import (
    fit_alphas,
    fit_standardized,
    leave_one_out,
    leave_one_out_predictions,
    predict_rows,
)
from fastfit.linear_model._scorer import Scorer, check_scoring
from fastfit.metrics import r2_score
from fastfit.optimize._data import Data
from fastfit.optimize._normal_equations import least_squares


class RidgeCV(GroupedEstimator, LinearRegressor):
    """`Ridge` with the alpha that predicts held-out rows best; by default exactly one at a time.

    Parameters
    ----------
    alphas : array-like
        The candidates. Leave-one-out needs them positive.
    fit_intercept : bool
    scoring : str or callable, optional
        A scikit-learn scorer. By default the squared error for leave-one-out, and R² for folds.
    cv : int, splitter or list of (train, test) rows, optional
        Use these folds in place of leave-one-out.
    gcv_mode
        Accepted for scikit-learn's sake; the solution does not depend on it.
    store_cv_results, alpha_per_target : bool
        For leave-one-out: keep each row's result; choose an alpha for each target.
    rule : {"min", "1se"}
        Take the best mean, or the largest alpha within one standard error of it.
    verbose : bool
        Print the folds' progress to standard error.
    standardize : bool
        As in `Ridge`, with each fold's own deviations. It needs `cv`.
    encoder : TableEncoder, optional
        How a frame becomes features. By default text and categorical columns are read as levels.

    Attributes
    ----------
    alpha_, best_score_ : float, or ndarray of shape (targets,)
    cv_results_ : ndarray of shape (n, alphas) or (n, targets, alphas)
        If stored: weighted squared errors or, with `scoring`, predictions.
    coef_, intercept_, n_features_in_, feature_names_in_, encoder_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 5, 7]
    >>> float(RidgeCV(alphas=[1, 0.01]).fit(X, y).alpha_)
    0.01
    """

    _multi_output = True
    _SINCE_FORMAT_2 = ("encoder", "standardize")

    alphas: ArrayLike
    standardize: bool
    scoring: Any
    gcv_mode: str | None
    store_cv_results: bool
    alpha_per_target: bool
    alpha_: Any
    best_score_: Any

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
        """Choose the penalty by cross-validation, and fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A frame's text and categorical columns are read as levels.
        y : array-like of shape (n,) or (n, targets)
        sample_weight : array-like of shape (n,), optional
        groups : array-like of shape (n,), optional
            Each group is held out whole.

        Returns
        -------
        self
        """
        data = self._check_data(X, y, sample_weight)
        alphas = self._check_parameters(data.target_count, data.features.cols)
        kept = core.KeptRowKernel()  # Spares the last fit of a wide X its costliest pass.
        if self.cv is None:
            errors, stored = self._leave_one_out(data, alphas, groups, kept)
            # A row of zero weight is no evidence on the spread of the rows' errors.
            counted = errors
            if self.rule == "1se" and data.weights is not None:
                counted = errors[..., data.weights > 0]
            best = [choose(own[None], alphas[None], self.rule)[1] for own in counted]
        else:
            errors, _, chosen = self._cross_validate(X, data, alphas, groups)
            errors, best, stored = errors[..., scored_folds(errors)], [chosen], {}
        scores = np.array([-errors[k, a].sum() for k, a in enumerate(best)]) / errors.shape[2]
        if self.standardize:
            final = Ridge(alphas[best], standardize=True)._fit(data)
            coef, intercept = np.atleast_2d(final.coef_), np.atleast_1d(final.intercept_)
        else:
            solution = least_squares(data, alphas[best], kept=kept)
            coef, intercept = solution.coef, solution.intercept
        self._set_fitted(
            data.features,
            coef_=coef[0] if len(coef) == 1 else coef,
            intercept_=self._intercept(data, intercept),
            alpha_=alphas[best] if len(best) > 1 else float(alphas[best[0]]),
            best_score_=scores if len(best) > 1 else float(scores[0]),
            **stored,
        )
        return self

    def _is_penalised(self) -> bool:
        return any_differs(self.alphas)

    def _check_parameters(self, outputs: int, features: int) -> Floats:
        check_choice(self.rule, "rule", RULES)
        check_choice(self.gcv_mode, "gcv_mode", (None, "auto", "svd", "eigen"))
        check_flag(self.standardize, "standardize")
        check_cv(self.cv)
        check_scoring(self.scoring)
        for name in ("store_cv_results", "alpha_per_target"):
            if check_flag(getattr(self, name), name) and self.cv is not None:
                raise ConflictError(f"{name}=True needs leave-one-out, so cv must be None.")
        return np.array(check_reals(self.alphas, "alphas"))

    def _leave_one_out(
        self, data: Data, alphas: Floats, groups: ArrayLike, kept: core.KeptRowKernel
    ) -> tuple[Floats, dict[str, Any]]:
        """Return all folds' errors at once, as (choices, alphas, rows or 1), and what to store."""
        # A splitter is saved as cv=None, so a model file may have what these three refuse.
        if self.standardize:
            raise ValueError("standardize=True needs folds; pass cv, such as cv=5.")
        if not alphas.all():
            raise ValueError("alphas must be positive for leave-one-out; to try 0, pass cv.")
        if self.rule == "1se" and self.scoring is not None:
            raise ValueError("rule='1se' with a scorer needs folds; pass cv.")
        rows = data.features.rows
        if (rows if data.weights is None else np.count_nonzero(data.weights)) < 2:
            raise ValueError("Leave-one-out needs 2 rows with weight, but there is only 1 sample.")
        grouping = None if groups is None else check_groups(groups, rows)
        if grouping is not None and len(grouping.names) == rows:
            grouping = None
        if self.scoring is None:
            keep = self.store_cv_results or self.rule == "1se"
            squares, residuals = leave_one_out(data, alphas, grouping, keep, kept)
            results = residuals**2
            errors = results if keep else squares[..., None] / rows
            if len(errors) > 1 and not self.alpha_per_target:
                errors = errors.mean(axis=0, keepdims=True)
        else:
            results = leave_one_out_predictions(data, alphas, grouping, kept)
            errors = self._score_predictions(data, results)
        if not self.store_cv_results:
            return errors, {}
        stored = results.transpose(2, 0, 1).reshape(*data.targets.shape, len(alphas))
        return errors, {"cv_results_": stored}

    def _score_predictions(self, data: Data, predictions: Floats) -> Floats:
        """Return minus the scores, through a model that passes its input on."""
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
        self, X: ArrayLike, data: Data, alphas: Floats, groups: ArrayLike
    ) -> tuple[Floats, int, int]:
        cv = CrossValidation(self, X, data, groups)
        scorer = None if self.scoring is None else Scorer(self.scoring, data.weights)

        def fit_fold(fold: Fold, _: int) -> tuple[Floats, Floats]:
            fit = fit_standardized if self.standardize else fit_alphas
            return fit(fold.training_data(data), alphas)

        def score_fold(fold: Fold, fits: tuple[Floats, Floats]) -> list[float]:
            if scorer is not None:
                estimators = (_as_estimator(data, *fit) for fit in zip(*fits, strict=True))
                return scorer.errors(estimators, X, data.targets, fold.test)
            y = data.targets[fold.test]
            weights = None if data.weights is None else data.weights[fold.test]
            predictions = predict_rows(data, fold.test, *fits)
            return [-r2_score(y, z.T, sample_weight=weights) for z in predictions]

        return cv.run(alphas[None], fit_fold, score_fold, has_scorer=scorer is not None)


def _as_estimator(data: Data, coef: Floats, intercept: Floats) -> Ridge:
    if data.target_ndim == 1:
        coef, intercept = coef[0], intercept[0]
    model = Ridge()
    model._set_fitted(data.features, coef_=coef, intercept_=intercept)
    return model
