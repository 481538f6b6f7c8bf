"""One objective, with a choice of loss, penalty and solver."""

from fastfit.optimize._minimize import minimize
from fastfit.optimize._result import MinimizeResult

__all__ = ["MinimizeResult", "minimize"]

MinimizeResult.__module__ = __name__  # Pickles name a class by its module.
