"""One objective, with a choice of loss, penalty and solver."""

from fastfit.optimize.path import Path, fit_path
from fastfit.optimize.result import MinimizeResult
from fastfit.optimize.single_fit import minimize

__all__ = ["MinimizeResult", "Path", "fit_path", "minimize"]

MinimizeResult.__module__ = Path.__module__ = __name__  # Pickles name a class by its module.
