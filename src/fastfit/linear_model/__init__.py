"""Estimators, with the interface of ``sklearn.linear_model``."""

from fastfit.linear_model._least_squares import LinearRegression, Ridge

__all__ = ["LinearRegression", "Ridge"]

# Pickles name a class by its module, so that must be one that stays.
for _name in __all__:
    globals()[_name].__module__ = __name__
