"""Ridge regression with alpha chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import ArrayLike, Floats
from fastfit._validation.arrays import to_numbers
from fastfit._validation.features import rows_as_given
from fastfit._validation.parameters import check_choice, check_flag, check_real
from fastfit.linear_model._base import LinearRegressor
from fastfit.linear_model._folds import (
    RULES,
    Fold,
    announce,
    check_folds,
    choose,
    held_out_scores,
    score_with,
)
from fastfit.linear_model._least_squares import Ridge
from fastfit.metrics import r2_score
from fastfit.optimize._problem import Data, least_squares


class RidgeCV(LinearRegressor):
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

    Attributes
    ----------
    alpha_, best_score_ : float, or ndarray of shape (targets,)
    cv_results_ : ndarray of shape (n, alphas) or (n, targets, alphas)
        If stored: weighted squared errors or, with `scoring`, predictions.
    coef_, intercept_, n_features_in_, feature_names_in_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 5, 7]
    >>> float(RidgeCV(alphas=[1, 0.01]).fit(X, y).alpha_)
    0.01
    """

    _multi_output = True

    alphas: ArrayLike
    scoring: Any
    cv: Any
    gcv_mode: str | None
    store_cv_results: bool
    alpha_per_target: bool
    rule: str
    verbose: int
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
        """Fit to X and y of shape (n,) or (n, targets). `groups` goes to the splitter."""
        rule = check_choice(self.rule, "rule", RULES)
        check_choice(self.gcv_mode, "gcv_mode", (None, "auto", "svd", "eigen"))
        for name in ("store_cv_results", "alpha_per_target"):
            if check_flag(getattr(self, name), name) and self.cv is not None:
                raise ValueError(f"{name}=True needs leave-one-out, so cv must be None.")
        given = to_numbers(self.alphas, "alphas").ravel().tolist()
        alphas = np.array(
            [check_real(a, "alphas", ends="()" if self.cv is None else "[)") for a in given]
        )
        if not given:
            raise ValueError("alphas is empty.")
        data = self._check_data(X, y, sample_weight)
        if self.cv is None:
            errors, fitted = self._leave_one_out(data, alphas, rule)
        else:
            errors, fitted = (
                self._cross_validate(X, data, alphas, check_folds(self.cv, X, data, groups)),
                {},
            )

        best = [choose(e[None], alphas[None], rule)[1] for e in errors]
        scores = -errors.mean(axis=2)[range(len(best)), best]
        found = least_squares(data, alphas[best])
        self._set_fitted(
            data.features,
            coef_=found["coef"][0] if len(found["coef"]) == 1 else found["coef"],
            intercept_=self._intercept(data, found["intercept"]),
            alpha_=alphas[best] if len(best) > 1 else float(alphas[best[0]]),
            best_score_=scores if len(best) > 1 else float(scores[0]),
            **fitted,
        )
        return self

    def _leave_one_out(
        self, data: Data, alphas: Floats, rule: str
    ) -> tuple[Floats, dict[str, Any]]:
        """Return errors of shape (choices, alphas, rows or 1), and any results to store."""
        rows, y = data.features.rows, data.targets.reshape(data.features.rows, -1)
        if (rows if data.weights is None else np.count_nonzero(data.weights)) < 2:
            raise ValueError("Leave-one-out needs 2 rows with weight, but there is only 1 sample.")
        if rule == "1se" and self.scoring is not None:
            raise ValueError("rule='1se' with a scorer needs folds; pass cv.")
        keep = self.store_cv_results or rule == "1se" or self.scoring is not None
        squares, residuals = data.run(core.leave_one_out, alphas, keep)
        residuals = residuals.reshape(y.shape[1], len(alphas), rows if keep else 0)
        if self.scoring is None:
            results = residuals**2
            errors = results if keep else squares.reshape(-1, len(alphas), 1) / rows
            if not self.alpha_per_target:
                errors = errors.mean(axis=0, keepdims=True)
        else:
            roots = (
                1.0
                if data.weights is None
                else np.sqrt(np.where(data.weights > 0, data.weights, 1.0))
            )
            results = y.T[:, None] - residuals / roots
            parts = (
                [[t] for t in range(y.shape[1])]
                if self.alpha_per_target
                else [list(range(y.shape[1]))]
            )
            errors = np.array(
                [
                    [
                        [self._error_of(results[t, a].T, y[:, t], data.weights)]
                        for a in range(len(alphas))
                    ]
                    for t in parts
                ]
            )
        stored = (
            results.transpose(2, 0, 1).reshape(*data.targets.shape, len(alphas))
            if self.store_cv_results
            else None
        )
        return errors, {} if stored is None else {"cv_results_": stored}

    def _error_of(self, predictions: Floats, y: ArrayLike, weights: ArrayLike) -> float:
        """Score ready predictions, through a model that passes its input on."""
        identity = Ridge()
        identity.coef_, identity.intercept_ = np.eye(y.shape[1]), 0.0
        return -score_with(self.scoring, identity, predictions, y, weights)

    def _cross_validate(
        self, X: ArrayLike, data: Data, alphas: Floats, folds: list[Fold]
    ) -> Floats:
        y = data.targets.reshape(data.features.rows, -1)
        errors = np.empty((1, len(alphas), len(folds)))
        for k, fold in enumerate(folds):
            # A copy of the targets for each alpha lets one pass over X serve them all.
            copies = np.broadcast_to(y[:, None], (len(y), len(alphas), y.shape[1])).reshape(
                len(y), -1
            )
            found = least_squares(
                fold.training_data(data)._replace(targets=copies), alphas.repeat(y.shape[1])
            )
            weights = None if data.weights is None else data.weights[fold.test]
            if self.scoring is None:
                blocks = held_out_scores(data, fold.test, found["coef"], found["intercept"])
                scores = np.hstack([block for _, block in blocks]).reshape(
                    len(alphas), y.shape[1], -1
                )
                errors[0, :, k] = [
                    -r2_score(y[fold.test], z.T, sample_weight=weights) for z in scores
                ]
            else:
                rows, model = rows_as_given(X, fold.test), Ridge()
                for a, part in enumerate(
                    np.arange(len(found["coef"])).reshape(len(alphas), *data.targets.shape[1:])
                ):
                    model._set_fitted(
                        data.features,
                        coef_=found["coef"][part],
                        intercept_=found["intercept"][part],
                    )
                    errors[0, a, k] = -score_with(
                        self.scoring, model, rows, data.targets[fold.test], weights
                    )
            announce(self.verbose, self, k + 1, len(folds))
        return errors
