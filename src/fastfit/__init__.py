"""Fast, accurate linear models and metrics with a C++ core."""

from fastfit import exceptions, inference, linear_model, metrics, optimize, plot
from fastfit._runtime import get_num_threads, set_num_threads, show_config
from fastfit._version import __version__
from fastfit.inference import summarize
from fastfit.linear_model import (
    ElasticNet,
    ElasticNetCV,
    HuberRegressor,
    LADRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    QuantileRegressor,
    Ridge,
    RidgeCV,
    enet_path,
    lasso_path,
)
from fastfit.optimize import fit_path, minimize

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "HuberRegressor",
    "LADRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "__version__",
    "enet_path",
    "exceptions",
    "fit_path",
    "get_num_threads",
    "inference",
    "lasso_path",
    "linear_model",
    "metrics",
    "minimize",
    "optimize",
    "plot",
    "set_num_threads",
    "show_config",
    "summarize",
]
