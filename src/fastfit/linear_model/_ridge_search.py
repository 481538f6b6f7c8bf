"""The choice of a ridge's alpha, for a regressor or a classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import ConflictError, check_choice, check_flag
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import check_reals
from fastfit.linear_model._groups import check_groups
from fastfit.linear_model._least_squares import LinearRegression
from fastfit.linear_model._ridge import Ridge
from fastfit.linear_model._ridge_held_out import (
    fit_alphas,
    fit_by_path,
    leave_one_out,
    leave_one_out_predictions,
)
from fastfit.linear_model._scorer import check_scoring
from fastfit.linear_model.cross_validation import RULES, HeldOutErrors, choose, scored_folds
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.estimator import GroupedEstimator
from fastfit.linear_model.folds import check_cv
from fastfit.optimize.data import Data
from fastfit.optimize.normal_equations import least_squares
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.terms.fit_input import any_differs


class RidgeSearch(GroupedEstimator):
    alphas: ArrayLike
    standardize: bool
    scoring: Any
    gcv_mode: str | None
    store_cv_results: bool
    alpha_per_target: bool
    alpha_: Any
    best_score_: Any

    def _search(
        self,
        data: Data,
        groups: ArrayLike,
        score_predictions: Callable[[Floats], Floats],
        cross_validate: Callable[[Floats], tuple[Floats, int, int]],
    ) -> tuple[Floats, Floats, dict[str, Any]]:
        """Return the final fit's coefficients and intercepts, and the attributes of the choice.

        `score_predictions` gives the errors of leave-one-out predictions by `scoring`, and
        `cross_validate` runs the folds of `cv` for some alphas.
        """
        alphas = self._check_parameters(data.target_count, data.features.cols)
        kept = core.KeptRowKernel()  # Spares the last fit of a wide X its costliest pass.
        if self.cv is None:
            errors, stored = self._leave_one_out(data, alphas, groups, kept, score_predictions)
            # A row of zero weight says nothing about the spread of the rows' errors.
            counted = errors
            if self.rule == "1se" and data.weights is not None:
                counted = errors[..., data.weights > 0]
            best = [choose(own[None], alphas[None], self.rule)[1] for own in counted]
        else:
            errors, _, chosen = cross_validate(alphas)
            errors, best, stored = errors[..., scored_folds(errors)], [chosen], {}
        scores = np.array([-errors[k, a].sum() for k, a in enumerate(best)]) / errors.shape[2]
        if not (unit := self._unit_penalty()).is_plain_ridge(data.features.spec):
            final = Ridge(alphas[best], standardize=unit.standardize)
            final._given_options = unit.options
            final._fit(data)
            coef, intercept = np.atleast_2d(final.coef_), np.atleast_1d(final.intercept_)
        else:
            solution = least_squares(data, alphas[best], kept=kept)
            coef, intercept = solution.coef, solution.intercept
        fitted = {
            "alpha_": alphas[best] if len(best) > 1 else float(alphas[best[0]]),
            "best_score_": scores if len(best) > 1 else float(scores[0]),
        }
        return coef, intercept, fitted | stored

    def _unit_penalty(self) -> Penalty:
        return check_penalty(1.0, 0.0, self._penalty_options(), self.standardize)

    def _fit_alphas(self, data: Data, alphas: Floats) -> tuple[Floats, Floats]:
        if (unit := self._unit_penalty()).is_plain_ridge(data.features.spec):
            return fit_alphas(data, alphas)
        return fit_by_path(data, alphas, unit)

    def _estimation(self) -> Estimation:
        return Estimation(LinearRegression(), "LinearRegression")

    def __fastfit_cv_errors__(self) -> HeldOutErrors | None:
        if (squares := vars(self).get("cv_results_")) is None or self.scoring is not None:
            return None
        alphas = np.ravel(self.alphas)
        errors = squares.reshape(len(squares), -1, len(alphas)).mean(axis=1).T[None]
        return HeldOutErrors("alpha", alphas, errors, "Leave-one-out squared error")

    def _is_penalized(self) -> bool:
        return any_differs(self.alphas)

    def _check_parameters(self, outputs: int, features: int) -> Floats:
        check_choice(self.rule, "rule", RULES)
        check_choice(self.gcv_mode, "gcv_mode", (None, "auto", "svd", "eigen"))
        self._unit_penalty()
        check_cv(self.cv)
        check_scoring(self.scoring)
        for name in ("store_cv_results", "alpha_per_target"):
            if check_flag(getattr(self, name), name) and self.cv is not None:
                raise ConflictError(f"{name}=True needs leave-one-out, so cv must be None.")
        return np.array(check_reals(self.alphas, "alphas"))

    def _leave_one_out(
        self,
        data: Data,
        alphas: Floats,
        groups: ArrayLike,
        kept: core.KeptRowKernel,
        score_predictions: Callable[[Floats], Floats],
    ) -> tuple[Floats, dict[str, Any]]:
        """Return all folds' errors at once, as (choices, alphas, rows or 1), and what to store."""
        # A splitter is saved as cv=None, so a model file may have what these three refuse.
        if not (unit := self._unit_penalty()).is_plain_ridge(data.features.spec):
            others = [
                words for kind, words in unit.needs(data.features.spec).items() if kind != "L2"
            ]
            cause = "standardize=True" if unit.standardize else (*others, "penalty_factor")[0]
            raise ValueError(
                f"{cause} needs folds, as leave-one-out does not support it; pass cv, such as cv=5."
            )
        if not alphas.all():
            raise ValueError("alphas must be positive for leave-one-out; to try 0, pass cv.")
        if self.rule == "1se" and self.scoring is not None:
            raise ValueError("rule='1se' with a scorer needs folds; pass cv.")
        rows = data.features.rows
        if data.weighted_rows() < 2:
            raise ValueError(
                "Leave-one-out needs 2 rows with positive weight, but there is only 1 sample."
            )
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
            errors = score_predictions(results)
        if not self.store_cv_results:
            return errors, {}
        stored = results.transpose(2, 0, 1).reshape(*data.targets.shape, len(alphas))
        return errors, {"cv_results_": stored}
