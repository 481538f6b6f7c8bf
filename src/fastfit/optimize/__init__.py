"""One objective, with a choice of loss, penalty and solver."""

from fastfit.optimize._minimize import minimize
from fastfit.optimize._path import Path, fit_path
from fastfit.optimize._result import MinimizeResult

__all__ = ["MinimizeResult", "Path", "fit_path", "minimize"]

MinimizeResult.__module__ = Path.__module__ = __name__  # Pickles name a class by its module.
