"""Estimators, with the interface of ``sklearn.linear_model``."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit.linear_model._additive import AdditiveClassifier, AdditiveRegressor
    from fastfit.linear_model._binomial import BinomialRegressor
    from fastfit.linear_model._elastic_net import ElasticNet, Lasso
    from fastfit.linear_model._elastic_net_cv import ElasticNetCV, LassoCV
    from fastfit.linear_model._enet_path import enet_path, lasso_path
    from fastfit.linear_model._family_cv import (
        BinomialRegressorCV,
        GammaRegressorCV,
        NegativeBinomialRegressorCV,
        PoissonRegressorCV,
        TweedieRegressorCV,
    )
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
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "BinomialRegressor",
    "BinomialRegressorCV",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "GammaRegressorCV",
    "HuberRegressor",
    "LADRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "NegativeBinomialRegressor",
    "NegativeBinomialRegressorCV",
    "PoissonRegressor",
    "PoissonRegressorCV",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "TweedieRegressor",
    "TweedieRegressorCV",
    "enet_path",
    "lasso_path",
]
