"""Chooses a penalty by cross-validation, among candidates that follow the data's units."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from fastfit import linear_model as lm
from fastfit._cli.fixed_penalty import TargetMoments, set_fixed_penalty
from fastfit._cli.folds import Folds, shuffled_folds
from fastfit._cli.labelled import targets_as_fitted
from fastfit._common.types import Array
from fastfit._validation.features import Features
from fastfit.linear_model.cross_validation import choose
from fastfit.linear_model.folds import held_out_deviances, make_folds
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.optimize.driver import Grid, find_alphas, run_path

# The grid falls from where a lasso of this share has no coefficient, four steps to a power of ten.
# A ridge penalty needs the longer one, as it never ends at zero.
_LEAST_SHARE = 0.01
_LASSO_GRID, _RIDGE_GRID = Grid(np.empty(0), 21, 1e-5), Grid(np.empty(0), 41, 1e-10)
_RIDGE_ALPHAS = np.logspace(-6, 6, 49)  # Beside the summed loss of rows that weigh 1.
_TALL_EPS, _WIDE_EPS = 1e-4, 1e-2  # Where glmnet's grid ends, with more rows or more features.
_NAMES = {"r2": "R²", "rmse": "RMSE", "log_loss": "log loss", "deviance": "mean deviance"}


class Search(NamedTuple):
    model: Any
    folds: int  # 0 if the table was too small for any.
    held_out: dict[str, float]  # The chosen penalty's scores.


def fit_best_penalty(
    model: Any, count: int | None, X: Features, y: Array, weights: Array | None
) -> Search:
    """Fit the model, or its cross-validated form."""
    data = targets_as_fitted(model, X, y, weights)
    targets = TargetMoments.of(data)
    strata = np.zeros(len(y), np.intp)
    if isinstance(model, lm.LogisticRegression):
        strata = data.targets
    elif isinstance(model, GeneralizedRegressor):  # A fit needs some target above zero.
        strata = (data.targets > 0).astype(np.intp)
    folds = shuffled_folds(count, strata, data.weights)
    if not folds or not (targets.variance.any() or data.offset is not None):
        set_fixed_penalty(model, targets)
        return Search(model.fit(X, y, weights), 0, {})
    if isinstance(model, GeneralizedRegressor):
        return Search(model, len(folds), {"deviance": _fit_best_alpha(model, folds, X, y, weights)})
    model = _cross_validated(model, targets, X.cols)
    model.set_params(cv=folds, standardize=True).fit(X, y, weights)
    scores = _held_out_scores(model, folds, targets.variance.item())
    return Search(model.set_params(cv=len(folds)), len(folds), scores)


def held_out_line(scores: dict[str, float]) -> str:
    listed = ", ".join(f"{_NAMES[name]} {value:.6g}" for name, value in scores.items())
    return f"Held-out score: {listed}"


def _cross_validated(model: Any, targets: TargetMoments, features: int) -> Any:
    mean_weight = (targets.weight / targets.rows).item()  # These two penalise beside a sum.
    if isinstance(model, lm.LogisticRegression):
        Cs = np.logspace(-4, 4, 10) / mean_weight
        offset = model.get_params()["offset"]
        return lm.LogisticRegressionCV(Cs=Cs, l1_ratios=[model.l1_ratio], offset=offset)
    if isinstance(model, lm.Ridge):
        return lm.RidgeCV(_RIDGE_ALPHAS * mean_weight)
    if not (share := model.l1_ratio):
        return lm.ElasticNetCV(l1_ratio=0.0, alphas=_RIDGE_ALPHAS / targets.rows.item())
    eps = (_TALL_EPS if targets.rows.item() > features else _WIDE_EPS) * max(share, _LEAST_SHARE)
    if isinstance(model, lm.Lasso):
        return lm.LassoCV(eps=eps)
    # An L1 penalty has the target's units and an L2 penalty none. So, as in glmnet, the share is
    # that for a standardised target.
    l1 = share * np.sqrt(targets.variance.item())
    return lm.ElasticNetCV(l1_ratio=float(l1 / (l1 + (1 - share))), eps=eps)


def _held_out_scores(model: Any, folds: Folds, variance: float) -> dict[str, float]:
    if isinstance(model, lm.LogisticRegressionCV):
        return {"log_loss": -np.nanmean(model.scores_, axis=0).max()}
    if not isinstance(model, lm.RidgeCV):
        error = np.nanmean(model.mse_path_, axis=-1).min()
    elif any(len(test) > 1 for _, test in folds):
        return {"r2": model.best_score_}
    else:
        error = -model.best_score_
    return {"r2": 1 - error / variance, "rmse": np.sqrt(error)}


def _fit_best_alpha(
    model: Any, folds: Folds, X: Features, y: Array, weights: Array | None
) -> float:
    """Do the search for a model of counts or amounts, and return the least held-out deviance."""
    data = model._check_data(X, y, weights)
    unit, options = model.set_params(alpha=1.0)._check_parameters(1, X.cols)
    lasso = unit._replace(l1=max(unit.l1, _LEAST_SHARE), l2=0.0)
    family = model._first_family()
    alphas = find_alphas(data, family, lasso, _RIDGE_GRID if unit.l2 else _LASSO_GRID)
    if getattr(model, "theta", 0) is None:
        # Deviances under different thetas cannot be compared, so the weakest fit's serves for all.
        with warnings.catch_warnings(action="ignore"):
            family = model.set_params(alpha=float(alphas[-1]))._fit(data)._family()

    errors = np.empty((1, len(alphas), len(folds)))
    settings = options.settings(family, unit)
    for fold in make_folds(folds, X, data, None, stratify=False):
        path = run_path(fold.training_data(data), family, unit, Grid(alphas), settings)
        found = held_out_deviances(data, family, fold.test, path.coefs, path.intercepts.ravel())
        errors[0, :, fold.number] = np.where(np.isnan(found), np.inf, found)
    _, best = choose(errors, alphas[np.newaxis], "min")
    model.set_params(alpha=float(alphas[best]))._fit(data)
    return float(errors[0, best].mean())
