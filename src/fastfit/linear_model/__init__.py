"""Estimators, with the interface of ``sklearn.linear_model``."""

from fastfit.linear_model._least_squares import LinearRegression, Ridge
from fastfit.linear_model._logistic import LogisticRegression
from fastfit.linear_model._robust import HuberRegressor, LADRegressor, QuantileRegressor

__all__ = [
    "HuberRegressor",
    "LADRegressor",
    "LinearRegression",
    "LogisticRegression",
    "QuantileRegressor",
    "Ridge",
]

# Pickles name a class by its module, so that must be one that stays.
for _name in __all__:
    globals()[_name].__module__ = __name__
