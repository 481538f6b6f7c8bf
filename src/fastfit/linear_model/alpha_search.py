"""Cross-validation for the models of counts and amounts, which have no CV estimator."""

import warnings
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import ArrayLike, Floats
from fastfit.linear_model.cross_validation import CrossValidation
from fastfit.linear_model.estimator import GroupedEstimator
from fastfit.linear_model.folds import Fold, held_out_deviances
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.optimize.driver import Grid, find_alphas, run_path

# The grid falls from where a lasso of this share has no coefficient, four steps to a power of ten.
# A ridge penalty needs the longer one, as it never ends at zero.
_LEAST_SHARE = 0.01
_LASSO_GRID, _RIDGE_GRID = Grid(np.empty(0), 21, 1e-5), Grid(np.empty(0), 41, 1e-10)


class AlphaSearch(GroupedEstimator):
    rule, verbose = "min", 0

    def __init__(self, cv: Any) -> None:
        self.cv = cv

    def fit_best(
        self, estimator: GeneralizedRegressor, X: ArrayLike, y: ArrayLike, weights: ArrayLike
    ) -> float:
        """Fit the estimator at the alpha of the least held-out deviance, and return that."""
        data = estimator._check_data(X, y, weights)
        unit, options = estimator.set_params(alpha=1.0)._check_parameters(1, data.features.cols)
        lasso = unit._replace(l1=max(unit.l1, _LEAST_SHARE), l2=0.0)
        family = estimator._first_family()
        alphas = find_alphas(data, family, lasso, _RIDGE_GRID if unit.l2 else _LASSO_GRID)
        if getattr(estimator, "theta", 0) is None:
            # Deviances under different thetas cannot be compared, so the weakest fit's serves all.
            with warnings.catch_warnings(action="ignore"):
                family = estimator.set_params(alpha=float(alphas[-1]))._fit(data)._family()
        settings = options.settings(family, unit)

        def fit_fold(fold: Fold, _: int) -> core.Path:
            return run_path(fold.training_data(data), family, unit, Grid(alphas), settings)

        def score_fold(fold: Fold, path: core.Path) -> Floats:
            found = held_out_deviances(data, family, fold.test, path.coefs, path.intercepts.ravel())
            return np.where(np.isnan(found), np.inf, found)

        cv = CrossValidation(self, X, data, None)
        errors, _, best = cv.run(alphas[np.newaxis], fit_fold, score_fold)
        estimator.set_params(alpha=float(alphas[best]))._fit(data)
        return float(errors[0, best].mean())
