"""``--cv`` for the models of counts and amounts, which have no cross-validated estimator."""

import warnings
from typing import Any

import numpy as np

from fastfit._typing import Array
from fastfit._validation.features import Features
from fastfit.linear_model._cross_validation import choose
from fastfit.linear_model._folds import check_cv, held_out_deviances, make_folds
from fastfit.optimize._driver import Grid, find_alphas, run_path
from fastfit.optimize._families import check_domain

# The grid falls from where a lasso of this share has no coefficient, four steps to a power of ten.
# A ridge penalty needs the longer one, as it never ends at zero and grows with the units squared.
_LEAST_SHARE = 0.01
_LASSO_GRID, _RIDGE_GRID = Grid(np.empty(0), 21, 1e-5), Grid(np.empty(0), 41, 1e-10)


def fit_best_alpha(
    model: Any, folds: int, X: Features, y: Array, weights: Array | None, offset: Array | None
) -> float:
    """Fit with the alpha whose mean held-out deviance is least, and return that deviance."""
    check_cv(folds)
    data = model._check_data(X, y, weights, offset)
    splits = make_folds(folds, X, data, None, stratify=False)
    unit, options = model.set_params(alpha=1.0)._check_parameters(1, X.cols)
    lasso = unit._replace(l1=max(unit.l1, _LEAST_SHARE), l2=0.0)
    family = model._first_family()
    alphas = find_alphas(data, family, lasso, _RIDGE_GRID if unit.l2 else _LASSO_GRID)
    if getattr(model, "theta", 0) is None:
        # Deviances under different thetas cannot be compared, so the weakest fit's serves for all.
        with warnings.catch_warnings(action="ignore"):
            family = model.set_params(alpha=float(alphas[-1]))._fit(data)._family()

    errors = np.empty((1, len(alphas), len(splits)))
    for fold in splits:
        training = fold.training_data(data)
        try:
            check_domain(family, training)
        except ValueError as error:
            raise ValueError(f"Without the rows of fold {fold.number} of --cv: {error}") from None
        path = run_path(training, family, unit, Grid(alphas), options.settings(family, unit))
        found = held_out_deviances(data, family, fold.test, path.coefs, path.intercepts.ravel())
        errors[0, :, fold.number] = np.where(np.isnan(found), np.inf, found)
    _, best = choose(errors, alphas[np.newaxis], "min")
    model.set_params(alpha=float(alphas[best]))._fit(data)
    return float(errors[0, best].mean())
