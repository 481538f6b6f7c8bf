"""Fast, accurate linear models and metrics with a C++ core."""

from fastfit import exceptions, linear_model, metrics
from fastfit._runtime import get_num_threads, set_num_threads, show_config
from fastfit._version import __version__
from fastfit.linear_model import LinearRegression, Ridge

__all__ = [
    "LinearRegression",
    "Ridge",
    "__version__",
    "exceptions",
    "get_num_threads",
    "linear_model",
    "metrics",
    "set_num_threads",
    "show_config",
]
