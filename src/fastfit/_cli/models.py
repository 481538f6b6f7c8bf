"""The estimator that ``--model`` and its flags ask for."""

import argparse
from typing import Any, TypeAlias

import fastfit
from fastfit._cli import penalties
from fastfit._common.parameters import check_real
from fastfit.linear_model.generalized import GeneralizedRegressor

Estimator: TypeAlias = (
    fastfit.LinearRegression
    | fastfit.Ridge
    | fastfit.ElasticNet
    | fastfit.LogisticRegression
    | fastfit.HuberRegressor
    | fastfit.QuantileRegressor
    | GeneralizedRegressor
    | fastfit.AdditiveRegressor
    | fastfit.AdditiveClassifier
)

_PENALIZED = ("alpha", "standardize", "cv")
_OF_COUNTS = (*_PENALIZED, "l1_ratio", "exposure", "offset")
# Each model's estimator, and the flags that it takes.
MODELS: dict[str, tuple[type[Estimator], tuple[str, ...]]] = {
    "additive": (
        fastfit.AdditiveRegressor,
        ("family", "pairs", "monotone", "power", "exposure", "offset", "positive", "threshold"),
    ),
    "ols": (fastfit.LinearRegression, ()),
    "ridge": (fastfit.Ridge, _PENALIZED),
    "lasso": (fastfit.Lasso, _PENALIZED),
    "elasticnet": (fastfit.ElasticNet, (*_PENALIZED, "l1_ratio")),
    "logistic": (
        fastfit.LogisticRegression,
        ("C", "standardize", "cv", "l1_ratio", "positive", "threshold", "offset", "link"),
    ),
    "huber": (fastfit.HuberRegressor, ("alpha", "standardize")),
    "quantile": (fastfit.QuantileRegressor, ("alpha", "standardize", "quantile")),
    "poisson": (fastfit.PoissonRegressor, _OF_COUNTS),
    "gamma": (fastfit.GammaRegressor, _OF_COUNTS),
    "tweedie": (fastfit.TweedieRegressor, (*_OF_COUNTS, "power")),
    "negative-binomial": (fastfit.NegativeBinomialRegressor, (*_OF_COUNTS, "theta")),
    "binomial": (fastfit.BinomialRegressor, (*_PENALIZED, "l1_ratio", "offset", "link")),
}
FAMILIES = ("classes", "gaussian", "poisson", "gamma", "tweedie")
LEAST_SQUARES = ("ols", "ridge", "lasso", "elasticnet")
GENERALIZED = [name for name, (kind, _) in MODELS.items() if issubclass(kind, GeneralizedRegressor)]
_PENALTIES: dict[str, type[penalties.DefaultPenalty[Any]]] = {
    "ridge": penalties.OfRidge,
    "lasso": penalties.OfLasso,
    "elasticnet": penalties.OfElasticNet,
    "logistic": penalties.OfLogistic,
    **dict.fromkeys(GENERALIZED, penalties.OfGeneralized),
}
_FLAGS = dict.fromkeys(flag for _, flags in MODELS.values() for flag in flags)


def default_penalty(
    arguments: argparse.Namespace, model: Estimator
) -> penalties.DefaultPenalty[Any] | None:
    """Return None unless the model has a penalty whose strength is left to the command."""
    return _PENALTIES[arguments.model](model) if _chooses_penalty(arguments) else None


def _chooses_penalty(arguments: argparse.Namespace) -> bool:
    return arguments.model in _PENALTIES and arguments.alpha is None and arguments.C is None


def estimator(arguments: argparse.Namespace) -> Estimator:
    """Return the estimator, still without its offset column and any default penalty."""
    kind, accepted = MODELS[arguments.model]
    given = {flag: vars(arguments)[flag] for flag in _FLAGS if vars(arguments)[flag] is not None}
    for flag in given:
        if flag not in accepted:
            models = ", ".join(name for name, (_, flags) in MODELS.items() if flag in flags)
            option = "--" + flag.replace("_", "-")
            raise ValueError(f"{option} is not for {arguments.model}, but for {models}.")
    if arguments.stream and ("cv" in given or arguments.model == "quantile"):
        raise ValueError(
            "--cv and the quantile model need the table in memory; leave out --stream."
        )
    if arguments.by and (arguments.stream or "cv" in given):
        raise ValueError("--by cannot be used with --stream or --cv.")
    for flag in ("positive", "exposure", "offset", "cv", "pairs", "monotone"):
        given.pop(flag, None)
    check_real(given.pop("threshold", 0.5), "--threshold", 0, 1, "[]")
    check_real(given.get("l1_ratio", 0), "--l1-ratio", 0, 1, "[]")
    if _chooses_penalty(arguments):
        given["standardize"] = True
    if arguments.model in ("huber", "quantile"):
        given.setdefault("alpha", 0.0)  # Even Huber's default of 0.0001 is large in some units.
    if arguments.model == "tweedie":
        given["link"] = "log"
        given.setdefault("power", 1.5)  # The estimator's default, 0, does not suit amounts.
    if arguments.model == "additive":
        return _additive(arguments, given)
    return kind(**given)


def _additive(arguments: argparse.Namespace, given: dict[str, Any]) -> Estimator:
    if arguments.by or arguments.interactions or arguments.reference:
        raise ValueError(
            "--by, --interactions and --reference are not for additive, which has --pairs and "
            "keeps every level."
        )
    if "power" in given and arguments.family != "tweedie":
        raise ValueError("--power needs --family tweedie.")
    if arguments.exposure and arguments.family in (None, "classes", "gaussian"):
        raise ValueError("--exposure needs --family poisson, gamma or tweedie.")
    if arguments.family == "classes":
        return fastfit.AdditiveClassifier()
    if arguments.family and (arguments.positive, arguments.threshold) != (None, None):
        raise ValueError("--positive and --threshold are for --family classes.")
    return fastfit.AdditiveRegressor(**given)


def has_classes(arguments: argparse.Namespace) -> bool:
    return bool(arguments.model == "logistic" or arguments.family == "classes")
