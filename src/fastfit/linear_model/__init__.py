"""Estimators, with the interface of ``sklearn.linear_model``."""

from fastfit.linear_model._elastic_net import ElasticNet, Lasso
from fastfit.linear_model._elastic_net_cv import ElasticNetCV, LassoCV
from fastfit.linear_model._enet_path import enet_path, lasso_path
from fastfit.linear_model._huber import HuberRegressor
from fastfit.linear_model._least_squares import LinearRegression
from fastfit.linear_model._logistic import LogisticRegression
from fastfit.linear_model._logistic_cv import LogisticRegressionCV
from fastfit.linear_model._negative_binomial import NegativeBinomialRegressor
from fastfit.linear_model._quantile import LADRegressor, QuantileRegressor
from fastfit.linear_model._ridge import Ridge
from fastfit.linear_model._ridge_classifier import RidgeClassifier
from fastfit.linear_model._ridge_classifier_cv import RidgeClassifierCV
from fastfit.linear_model._ridge_cv import RidgeCV
from fastfit.linear_model._tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "HuberRegressor",
    "LADRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "NegativeBinomialRegressor",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "TweedieRegressor",
    "enet_path",
    "lasso_path",
]

# Pickles name a class by its module, so that must be one that stays.
for _name in __all__:
    globals()[_name].__module__ = __name__
