"""Chooses the estimator and the target for a formula's family, fits, and summarizes."""

import itertools
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit import linear_model
from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice, check_flag
from fastfit._common.types import Array, Floats
from fastfit._model.fitted import fitted_model
from fastfit._table.spelling import spell
from fastfit._validation.features import Features
from fastfit._validation.labels import ANY_NUMBER, check_labels
from fastfit.exceptions import RankWarning, SeparationWarning
from fastfit.inference._errors import Errors
from fastfit.inference._firth import firth_fit
from fastfit.inference._instruments import two_stage_fit
from fastfit.inference._problem import Problem
from fastfit.inference._summarize import summary_of_problem
from fastfit.inference._summary import Summary, replaced, without_last_term
from fastfit.inference.formula.design import NO_TERM, Design
from fastfit.linear_model.base import LinearModel

FAMILIES = (
    "gaussian",
    "binomial",
    "multinomial",
    "poisson",
    "quasipoisson",
    "negative_binomial",
    "gamma",
    "tweedie",
)
_MOST_CLASSES = 100


class Options(NamedTuple):
    family: str  # Or "quantile".
    weights: str | None = None
    cov_type: str = "auto"
    clusters: Any = None
    lags: int | None = None
    panel: Any = None
    level: float = 0.95
    link: str | None = None
    power: float | None = None
    firth: bool = False
    exposure: str | None = None
    offset: str | None = None
    quantile: float | None = None

    def roles(self) -> dict[str, Sequence[str]]:
        """Return the columns that each argument names."""
        given = {
            name: getattr(self, name)
            for name in ("weights", "exposure", "offset", "clusters", "panel")
        }
        can_list = {name for name in ("clusters", "panel") if isinstance(given[name], list | tuple)}
        listed = {name: value if name in can_list else [value] for name, value in given.items()}
        return {name: [one for one in value if one is not None] for name, value in listed.items()}


class _Target(NamedTuple):
    values: Array
    weights: Floats | None
    classes: Array | None = None  # If the values are their positions.


def fit_formula(design: Design, options: Options) -> Summary:
    _check_options(design, options)
    formula, rows, target = design.formula, design.rows, _target(design, options)
    estimator = _estimator(design, options, target.classes is not None)
    features = design.with_offsets(design.features(design.request.terms + formula.endogenous))
    clusters = {k: rows.column(name) for k, name in enumerate(options.roles()["clusters"])} or None
    panel = options.panel
    if isinstance(panel, list | tuple):
        panel = [name and rows.column(name) for name in panel]
    errors = Errors.checked(
        options.cov_type, clusters, options.lags, panel, None, features.rows, target.weights
    )
    with warnings.catch_warnings(action="ignore", category=RankWarning):  # The summary shows these.
        warnings.simplefilter("ignore", SeparationWarning)
        if formula.instruments:
            problem, errors = _two_stages(design, estimator, features, target, errors)
        else:
            fit = firth_fit if options.firth else _plain_fit
            problem = fit(estimator, features, target.values, target.weights, design.absorbed)
    summary = summary_of_problem(
        problem._replace(table=rows.frame, positions=rows.positions), errors, options.level
    )
    response = formula.response.text
    if target.classes is not None:
        summary = _with_classes(summary, target.classes)
        response += f" = {target.classes[1]}" * (len(target.classes) == 2)
    if formula.response.is_name:
        summary.model.target_name_ = formula.response.text
    summary = without_last_term(summary) if summary.names[-1] == NO_TERM else summary
    counts = {"missing_rows": rows.missing_rows} if rows.missing_rows else {}
    return replaced(
        summary,
        method=summary.method.replace(",", f" of {response},", 1),
        statistics={"rows": summary.statistics["rows"]} | counts | summary.statistics,
        _basis=summary._checked_basis()._replace(response=response),
    )


def _plain_fit(
    estimator: Any, features: Features, y: Array, weights: Floats | None, absorb: list[str]
) -> Problem:
    return Problem.checked(estimator.fit(features, y, weights), features, y, weights, None, absorb)


def _two_stages(
    design: Design, estimator: LinearModel, features: Features, target: _Target, errors: Errors
) -> tuple[Problem, Errors]:
    formula, terms = design.formula, design.request.terms
    endogenous = {frozenset(product) for product in design.products(formula.endogenous)}
    if endogenous & {
        frozenset(product) for product in design.products(terms + formula.instruments)
    }:
        raise ValueError(
            "An endogenous term cannot also be among the other terms or the instruments."
        )
    first = design.features(terms + formula.instruments, with_absorbed=False)
    are_excluded = design.are_among(first, formula.instruments) & ~design.are_among(first, terms)
    instruments: list[Any] = list(itertools.compress(first.data, are_excluded))
    are_endogenous = design.are_among(features, formula.endogenous)
    y, weights, _ = target
    return two_stage_fit(
        estimator, features, are_endogenous, instruments, y, weights, design.absorbed, errors
    )


def _check_options(design: Design, options: Options) -> None:
    family, formula = options.family, design.formula
    if options.quantile is None:
        check_choice(family, "family", FAMILIES)
    links = {
        "binomial": ("logit", "probit", "cloglog"),
        "multinomial": ("logit",),
        "gaussian": ("identity",),
    }
    if options.link is not None:
        check_choice(options.link, "link", links.get(family, ("log",)))
    is_logit = family == "binomial" and options.link in (None, "logit")
    if options.power is not None and family != "tweedie":
        raise ValueError(f"{argument('power')} is for the Tweedie family.")
    if check_flag(options.firth, "firth") and (formula.absorbed or not is_logit):
        raise ValueError(
            f"{argument('firth')} is for the binomial logit, with no absorbed effects."
        )
    if formula.instruments and family != "gaussian":
        raise ValueError("Instruments are for least squares only.")
    if formula.absorbed and not (is_logit or family in ("gaussian", "poisson")):
        raise ValueError(
            "Fixed effects are absorbed by least squares, Poisson and logit only. Write these as "
            "C(...) terms."
        )
    if len(design.request.response) > 1 and family != "binomial":
        raise ValueError("cbind(successes, failures) is for the binomial family.")
    if offset := design.request.offset:
        if family in ("gaussian", "quantile", "multinomial"):
            raise ValueError(
                f"This model takes no {offset.kind}. Subtract an offset from the response instead."
            )
        # These would fit the rate, with the exposure as its weight.
        is_written = offset.kind == "exposure" and options.exposure is None
        if offset.kind == "exposure" and (
            family == "binomial" or (is_written and family in ("gamma", "tweedie"))
        ):
            raise ValueError(
                f"For this family, put log({offset.name}) in a column, and make that the offset."
            )


def _estimator(design: Design, options: Options, has_classes: bool) -> LinearModel:
    shared: dict[str, Any] = {"fit_intercept": design.has_intercept}
    if offset := design.request.offset:
        shared[offset.kind] = offset.name
    family, link = options.family, options.link or "logit"
    if has_classes:
        return linear_model.LogisticRegression(C=math.inf, link=link, **shared)
    if family == "gaussian":
        return linear_model.LinearRegression(**shared)
    power = 1.5 if options.power is None else options.power
    special: dict[str, tuple[str, dict[str, Any]]] = {
        "quantile": ("Quantile", {"quantile": options.quantile}),
        "binomial": ("Binomial", {"link": link}),
        "quasipoisson": ("Tweedie", {"power": 1, "link": "log"}),
        "tweedie": ("Tweedie", {"power": power, "link": "log"}),
    }
    name, parameters = special.get(family, (family.title().replace("_", ""), {}))
    estimator: LinearModel = getattr(linear_model, f"{name}Regressor")(
        alpha=0, **parameters, **shared
    )
    return estimator


def _target(design: Design, options: Options) -> _Target:
    rows, family, name, weights = design.rows, options.family, design.response_name, None
    if options.weights is not None:
        weights = rows.numbers(options.weights, "weights")
        rows.refuse_any(weights < 0, weights, "weights must not be negative")
    if len(design.request.response) > 1:
        successes, failures = design.response(0), design.response(1)
        least, trials = np.minimum(successes, failures), successes + failures
        rows.refuse_any(least < 0, least, "Successes and failures must not be negative")
        return _Target(
            successes / np.where(trials, trials, 1), trials * (1 if weights is None else weights)
        )
    if family == "multinomial" or (
        family == "binomial" and (rows.has_levels(name) or design.request.response[0].is_category)
    ):
        return _classes(design, family, weights)
    if rows.has_levels(name):
        raise ValueError(
            f"The response {name!r} has classes, but this model needs a numeric one. Use "
            "glm(..., family='binomial') for two classes, or 'multinomial' for more."
        )
    y, rule = design.response(), f"A {family} response must be"
    if family == "binomial":
        if y.min() < y.max() and ((y == 0) | (y == 1)).all():
            dtype = np.asarray(rows.column(name)[:1].to_numpy()).dtype
            return _Target(y.astype(np.uint8), weights, np.arange(2).astype(dtype))
        rows.refuse_any((y < 0) | (y > 1), y, f"{rule} classes, as in C({name}), or from 0 to 1")
    elif family == "gamma":
        rows.refuse_any(y <= 0, y, f"{rule} above 0")
    elif family not in ("gaussian", "quantile") and options.power != 0:
        rows.refuse_any(y < 0, y, f"{rule} at least 0")
    return _Target(y, weights)


def _classes(design: Design, family: str, weights: Floats | None) -> _Target:
    """Take the first class, in declared or else sorted order, as the reference."""
    name = design.response_name
    labels = check_labels(design.rows.column(name), name, ANY_NUMBER)
    classes, most = labels.classes, 2 if family == "binomial" else _MOST_CLASSES
    if not 2 <= len(classes) <= most:
        advice = " Use family='multinomial'." * (family == "binomial" and len(classes) > 2)
        raise ValueError(
            f"A {family} response has {'two' if most == 2 else f'2 to {most}'} classes, but "
            f"{name!r} has {len(classes):,}: {list_some(classes.tolist())}.{advice}"
        )
    declared = design.rows.declared_levels(name)
    if (reference := design.request.response[0].reference) is not None:
        declared = [spell(reference), *declared]
        if declared[0] not in map(spell, classes.tolist()):
            raise ValueError(
                f"{reference!r} is not one of the classes: {list_some(classes.tolist())}."
            )
    places = [[*declared, text].index(text) for text in map(spell, classes.tolist())]
    order = np.argsort(places, kind="stable")
    return _Target(np.argsort(order)[labels.codes()], weights, classes[order])


def _with_classes(summary: Summary, classes: Array) -> Summary:
    """Give the estimator the user's classes, which it keeps sorted."""
    model: Any = summary.model
    order = np.argsort(classes)
    if len(classes) > 2:
        model.coef_, model.intercept_ = model.coef_[order], model.intercept_[order]
    elif order[0]:
        if fitted_model(model).link == "cloglog" or fitted_model(model).offset_column:
            raise ValueError(
                "With the cloglog link or an offset, the positive class must be the last in "
                f"sorted order, and {classes.tolist()[1]!r} is not. Make the response 1 for it, "
                "and 0 for the other."
            )
        model.coef_, model.intercept_ = -model.coef_, -model.intercept_
        model.positive_class_ = classes.tolist()[1]
    model.classes_ = classes[order]
    if len(classes) == 2:
        return summary
    positions, terms = zip(*(name.split(": ", 1) for name in summary.names), strict=True)
    names = [f"{classes[int(k)]}: {term}" for k, term in zip(positions, terms, strict=True)]
    method = summary.method.replace(" against class 0,", f", against class {classes[0]},")
    return replaced(summary, names=names, method=method)
