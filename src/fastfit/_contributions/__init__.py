"""A linear predictor, split among the columns of X."""

from fastfit._contributions.explain import contributions
from fastfit._contributions.result import Contributions

__all__ = ["Contributions", "contributions"]

Contributions.__module__ = "fastfit"  # Pickles name a class by its module.
