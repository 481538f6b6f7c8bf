"""The estimator that ``--model`` and its flags ask for."""

import argparse
from typing import Any

import numpy as np

import fastfit
from fastfit._validation.parameters import check_real

_OF_COUNTS = ("alpha", "standardize", "cv", "l1_ratio", "exposure", "offset")
# Each model's estimator, its cross-validated form, and the flags that it takes.
_MODELS: dict[str, tuple[Any, Any, tuple[str, ...]]] = {
    "ols": (fastfit.LinearRegression, None, ()),
    "ridge": (fastfit.Ridge, fastfit.RidgeCV, ("alpha", "standardize", "cv")),
    "lasso": (fastfit.Lasso, fastfit.LassoCV, ("alpha", "standardize", "cv")),
    "elasticnet": (
        fastfit.ElasticNet,
        fastfit.ElasticNetCV,
        ("alpha", "standardize", "cv", "l1_ratio"),
    ),
    "logistic": (
        fastfit.LogisticRegression,
        fastfit.LogisticRegressionCV,
        ("C", "standardize", "cv", "l1_ratio", "positive", "threshold", "offset"),
    ),
    "huber": (fastfit.HuberRegressor, None, ("alpha", "standardize")),
    "quantile": (fastfit.QuantileRegressor, None, ("alpha", "standardize", "quantile")),
    "poisson": (fastfit.PoissonRegressor, None, _OF_COUNTS),
    "gamma": (fastfit.GammaRegressor, None, _OF_COUNTS),
    "tweedie": (fastfit.TweedieRegressor, None, (*_OF_COUNTS, "power")),
    "negative-binomial": (fastfit.NegativeBinomialRegressor, None, (*_OF_COUNTS, "theta")),
}
_FLAGS = dict.fromkeys(flag for *_, flags in _MODELS.values() for flag in flags)


def estimator(arguments: argparse.Namespace) -> Any:
    plain, validated, accepted = _MODELS[arguments.model]
    given = {flag: vars(arguments)[flag] for flag in _FLAGS if vars(arguments)[flag] is not None}
    for flag in given:
        if flag not in accepted:
            models = ", ".join(name for name, (*_, flags) in _MODELS.items() if flag in flags)
            option = "--" + flag.replace("_", "-")
            raise ValueError(f"{option} is not for {arguments.model}, but for {models}.")
    if "cv" in given and "offset" in given and validated is not None:
        raise ValueError(f"--cv takes no --offset for {arguments.model}; give the penalty.")
    for flag in ("positive", "exposure", "offset"):
        given.pop(flag, None)
    check_real(given.pop("threshold", 0.5), "--threshold", 0, 1, "[]")
    if arguments.stream and ("cv" in given or arguments.model == "quantile"):
        raise ValueError(
            "--cv and the quantile model need the table in memory; leave out --stream."
        )
    if arguments.by and (arguments.stream or "cv" in given):
        raise ValueError("--by takes neither --stream nor --cv.")
    if arguments.model == "quantile":
        given.setdefault("alpha", 0.0)
    if arguments.model == "tweedie":
        given["link"] = "log"
        given.setdefault("power", 1.5)  # The estimator's own, 0, is no model of amounts.
    if validated is None:
        given.pop("cv", None)
    if "cv" not in given:
        return plain(**given)
    if arguments.model == "ridge":
        given["alphas"] = np.logspace(-4, 6, 41)  # Its own three are too few.
    if arguments.model == "logistic" and "l1_ratio" in given:
        given["l1_ratios"] = [given.pop("l1_ratio")]
    return validated(**given)
