"""Fast, accurate linear models and metrics with a C++ core."""

from fastfit import exceptions, linear_model, metrics, optimize
from fastfit._runtime import get_num_threads, set_num_threads, show_config
from fastfit._version import __version__
from fastfit.linear_model import (
    HuberRegressor,
    LADRegressor,
    LinearRegression,
    LogisticRegression,
    QuantileRegressor,
    Ridge,
)
from fastfit.optimize import minimize

__all__ = [
    "HuberRegressor",
    "LADRegressor",
    "LinearRegression",
    "LogisticRegression",
    "QuantileRegressor",
    "Ridge",
    "__version__",
    "exceptions",
    "get_num_threads",
    "linear_model",
    "metrics",
    "minimize",
    "optimize",
    "set_num_threads",
    "show_config",
]
