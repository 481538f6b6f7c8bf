"""Fast, accurate linear models and metrics with a C++ core."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports
from fastfit._common.runtime import get_num_threads, set_num_threads, show_config
from fastfit._version import __version__
from fastfit.terms import old_formats as _old_formats

if TYPE_CHECKING:
    from fastfit import dask as dask
    from fastfit import (
        exceptions,
        export,
        inference,
        io,
        linear_model,
        metrics,
        optimize,
        plot,
        terms,
    )
    from fastfit._additive.result import AdditiveTerm, AdditiveTerms
    from fastfit._many import GroupFits, RollingFits, fit_groups, fit_rolling
    from fastfit._model.contributions import contributions
    from fastfit._model.contributions_result import Contributions
    from fastfit._model.drift import Drift
    from fastfit._model.scorecard import Scorecard, scorecard
    from fastfit._parts.stream import fit_stream
    from fastfit._scoring.drift import drift
    from fastfit.inference import compare, glm, ols, quantreg, summarize
    from fastfit.io import TableEncoder, load, save, score_file
    from fastfit.linear_model import (
        AdditiveClassifier,
        AdditiveRegressor,
        BinomialRegressor,
        BinomialRegressorCV,
        ElasticNet,
        ElasticNetCV,
        GammaRegressor,
        GammaRegressorCV,
        HuberRegressor,
        LADRegressor,
        Lasso,
        LassoCV,
        LinearRegression,
        LogisticRegression,
        LogisticRegressionCV,
        NegativeBinomialRegressor,
        NegativeBinomialRegressorCV,
        PoissonRegressor,
        PoissonRegressorCV,
        QuantileRegressor,
        Ridge,
        RidgeClassifier,
        RidgeClassifierCV,
        RidgeCV,
        TweedieRegressor,
        TweedieRegressorCV,
        enet_path,
        lasso_path,
    )
    from fastfit.optimize import fit_path, minimize
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "AdditiveTerm",
    "AdditiveTerms",
    "BinomialRegressor",
    "BinomialRegressorCV",
    "Contributions",
    "Drift",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "GammaRegressorCV",
    "GroupFits",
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
    "RollingFits",
    "Scorecard",
    "TableEncoder",
    "TweedieRegressor",
    "TweedieRegressorCV",
    "__version__",
    "compare",
    "contributions",
    "drift",
    "enet_path",
    "exceptions",
    "export",
    "fit_groups",
    "fit_path",
    "fit_rolling",
    "fit_stream",
    "get_num_threads",
    "glm",
    "inference",
    "io",
    "lasso_path",
    "linear_model",
    "load",
    "metrics",
    "minimize",
    "ols",
    "optimize",
    "plot",
    "quantreg",
    "save",
    "score_file",
    "scorecard",
    "set_num_threads",
    "show_config",
    "summarize",
    "terms",
]

_old_formats.register_old_classes()
