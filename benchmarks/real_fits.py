"""The fits of the sweep over real tables: each estimator, its objective, and the peer's solvers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance


class Fit(NamedTuple):
    estimator: str  # Its name in both libraries.
    options: dict[str, Any]
    target: Callable  # Makes y of the table's target.
    value: Callable  # Of (model, X, y): the objective, or the least held-out error.
    solvers: list[list[dict[str, Any]]]  # scikit-learn's, each from a loose setting to a tight one.
    is_held_out: bool = False

    @property
    def tolerance(self):
        # Held-out errors move with the coefficients' errors, and an objective with their squares.
        return 1e-4 if self.is_held_out else 1e-6


def unit_spread(values):
    """So that one alpha means the same on every table. The mean stays."""
    return values / values.std()


def not_negative(values):
    return values - min(values.min(), 0)


def positive(values):
    return values if values.min() > 0 else values - values.min() + values.std() / 10


def halves(values):
    return (values > np.median(values)).astype(int)


def quartiles(values):
    bins = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    return np.unique(bins, return_inverse=True)[1]


def elastic_net(coef, l1_ratio):
    return l1_ratio * abs(coef).sum() + (1 - l1_ratio) * (coef**2).sum() / 2


def squares(model, X, y):
    return ((y - model.predict(X)) ** 2).sum()


def ridge(model, X, y):
    return squares(model, X, y) + model.alpha * (model.coef_**2).sum()


def lasso(model, X, y):
    penalty = model.alpha * elastic_net(model.coef_, model.l1_ratio)
    return squares(model, X, y) / (2 * len(y)) + penalty


def logistic(model, X, y):
    z = model.decision_function(X)
    z = np.c_[0 * z, z] if z.ndim == 1 else z
    loss = (logsumexp(z, axis=1) - z[np.arange(len(y)), y]).sum()
    return loss + elastic_net(model.coef_, model.l1_ratio) / model.C


def huber(model, X, y):
    z, epsilon = abs(y - model.predict(X)) / model.scale_, model.epsilon
    loss = np.where(z < epsilon, z**2, 2 * epsilon * z - epsilon**2)
    return model.scale_ * (1 + loss).sum() + model.alpha * (model.coef_**2).sum()


def pinball(model, X, y):
    loss = mean_pinball_loss(y, model.predict(X), alpha=model.quantile)
    return loss + model.alpha * abs(model.coef_).sum()


def deviance(model, X, y):
    name = type(model).__name__
    power = {"PoissonRegressor": 1, "GammaRegressor": 2}.get(name) or model.power
    loss = mean_tweedie_deviance(y, model.predict(X), power=power) / 2
    return loss + model.alpha * elastic_net(model.coef_, 0)


def leave_one_out(model, X, y):
    return -model.best_score_


def least_squared_error(model, X, y):
    return model.mse_path_.mean(-1).min()


def least_log_loss(model, X, y):
    return -model.scores_.mean(0).max()


def ladder(tols=(1e-2, 1e-4, 1e-6, 1e-8, 1e-11), **options):
    return [options | {"tol": tol} for tol in tols]


def ladders(*solvers, **options):
    return [ladder(solver=solver, max_iter=10_000, **options) for solver in solvers]


LEAST_SQUARES = [ladder((1e-6, 1e-10, 1e-14))]
RIDGE = [[{"solver": "cholesky"}], *ladders("sparse_cg", "lsqr")]
DESCENT = [ladder(max_iter=10**6, precompute=gram) for gram in (True, False)]
DESCENT_CV = [ladder(max_iter=10**6)]
SMOOTH = ladders("newton-cholesky", "newton-cg", "lbfgs")
SMOOTH_CV = ladders(
    "newton-cholesky", "newton-cg", "lbfgs", l1_ratios=(0,), use_legacy_attributes=False
)
# liblinear penalizes the intercept, but hardly at this scale.
L1 = [*ladders("liblinear", intercept_scaling=1e4), *ladders("saga")]
LINEAR_PROGRAM = [[{"solver": solver}] for solver in ("highs-ipm", "highs-ds")]
GENERALIZED = ladders("newton-cholesky", "lbfgs")
LOG_LOSS = {"scoring": "neg_log_loss"}

FITS = {
    "LinearRegression": Fit("LinearRegression", {}, np.asarray, squares, LEAST_SQUARES),
    "Ridge": Fit("Ridge", {}, np.asarray, ridge, RIDGE),
    "RidgeCV": Fit("RidgeCV", {}, np.asarray, leave_one_out, [[{}]], is_held_out=True),
    "Lasso": Fit("Lasso", {"alpha": 0.01}, unit_spread, lasso, DESCENT),
    "ElasticNet": Fit("ElasticNet", {"alpha": 0.01}, np.asarray, lasso, DESCENT),
    "LassoCV": Fit("LassoCV", {}, np.asarray, least_squared_error, DESCENT_CV, is_held_out=True),
    "ElasticNetCV": Fit(
        "ElasticNetCV", {}, unit_spread, least_squared_error, DESCENT_CV, is_held_out=True
    ),
    "Logistic": Fit("LogisticRegression", {}, halves, logistic, SMOOTH),
    "Multinomial": Fit("LogisticRegression", {}, quartiles, logistic, SMOOTH),
    "L1 logistic": Fit("LogisticRegression", {"l1_ratio": 1}, halves, logistic, L1),
    "LogisticRegressionCV": Fit(
        "LogisticRegressionCV", LOG_LOSS, halves, least_log_loss, SMOOTH_CV, is_held_out=True
    ),
    "Huber": Fit("HuberRegressor", {}, np.asarray, huber, [ladder((1e-1, 1e-5), max_iter=10_000)]),
    "Median": Fit("QuantileRegressor", {"alpha": 0}, np.asarray, pinball, LINEAR_PROGRAM),
    "L1 quantile": Fit(
        "QuantileRegressor", {"alpha": 0.01, "quantile": 0.9}, np.asarray, pinball, LINEAR_PROGRAM
    ),
    "Poisson": Fit("PoissonRegressor", {"alpha": 1e-3}, not_negative, deviance, GENERALIZED),
    "Gamma": Fit("GammaRegressor", {"alpha": 1e-3}, positive, deviance, GENERALIZED),
    "Tweedie": Fit(
        "TweedieRegressor", {"alpha": 1e-3, "power": 1.5}, not_negative, deviance, GENERALIZED
    ),
}
