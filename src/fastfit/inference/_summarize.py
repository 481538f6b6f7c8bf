"""From a fitted model and its data to standard errors."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit import linear_model as models
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.parameters import check_choice, check_real
from fastfit.exceptions import RankWarning, SeparationWarning, UndefinedMetricWarning
from fastfit.inference import _families as families
from fastfit.inference._summary import Summary
from fastfit.linear_model._base import LinearModel
from fastfit.optimize._problem import Data

_LEVERAGE_POWERS = {"classical": 0, "HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
_Family = Callable[[Any, Data, Floats], families.Fit]


def summarize(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    cov_type: str = "auto",
    level: float = 0.95,
) -> Summary:
    """Return an unpenalised fit's coefficients with their standard errors, tests and intervals.

    Parameters
    ----------
    model : fitted estimator
        Least squares, two-class logistic, Huber or quantile regression.
    X, y, sample_weight
        The data that it was fitted to; other data is refused.
    cov_type : {"auto", "classical", "HC0", "HC1", "HC2", "HC3"}
        Errors that trust the model's variance, or sandwich errors that do not. ``"auto"`` is
        classical, but HC0 for quantile fits and weighted Huber fits.
    level : float
        Of the confidence intervals.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0, 2, 1, 3]
    >>> summarize(LinearRegression().fit(X, y), X, y).pvalue.round(3)
    array([0.742, 0.2  ])
    """
    from scipy import special

    check_choice(cov_type, "cov_type", ("auto", *_LEVERAGE_POWERS))
    level = check_real(level, "level", 0, 1, "()")
    family, plain = _family_of(model)
    data, fit = _check_fit(model, family, plain, X, y, sample_weight)
    robust = family in (families.huber, families.quantile)
    if cov_type == "auto":
        cov_type = (
            "HC0"
            if family is families.quantile or (robust and data.weights is not None)
            else "classical"
        )
    if robust and data.weights is not None and cov_type == "classical":
        raise ValueError("A weighted Huber or quantile fit has no classical errors; use 'HC0'.")
    stderr, aliased, terms = _standard_errors(data, fit, cov_type)

    skip, rows = int(not data.fit_intercept), families.used_rows(data)
    coef = np.append(model.intercept_, model.coef_)[skip:]
    stderr, aliased = np.roll(stderr, 1)[skip:], np.roll(aliased, 1)[skip:]
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = coef / stderr
    if family in (families.least_squares, families.quantile):
        test, pvalue, reach = (
            "t",
            2 * special.stdtr(rows - terms, -abs(statistic)),
            -special.stdtrit(rows - terms, (1 - level) / 2),
        )
    else:
        test, pvalue, reach = (
            "z",
            2 * special.ndtr(-abs(statistic)),
            -special.ndtri((1 - level) / 2),
        )
    return Summary(
        ["intercept", *_feature_names(model, data)][skip:],
        coef,
        stderr,
        statistic,
        pvalue,
        coef - reach * stderr,
        coef + reach * stderr,
        aliased,
        level,
        f"{fit.name}, {cov_type} standard errors, {test} tests",
        {"rows": rows, "residual_df": rows - terms} | fit.statistics(terms),
    )


def _feature_names(model: Any, data: Data) -> list[str]:
    labels = data.features.labels or getattr(model, "feature_names_in_", None)
    return (
        [f"x{j}" for j in range(data.features.cols)] if labels is None else list(map(str, labels))
    )


def _family_of(model: Any) -> tuple[_Family, Any]:
    """Return the model's family, and an unfitted model of the same objective at full accuracy."""
    if not isinstance(model, LinearModel):
        raise TypeError(f"model must be a fitted fastfit estimator; got {type(model).__name__}.")
    model._check_fitted()
    name, options = type(model).__name__, model.get_params()
    same: dict[str, Any] = {"fit_intercept": model.fit_intercept}
    found: tuple[_Family, Any]
    if isinstance(model, models.HuberRegressor):
        penalised, remedy = model.alpha > 1e-4, "alpha=0"
        found = families.huber, models.HuberRegressor(epsilon=model.epsilon, alpha=0, **same)
    elif isinstance(model, models.QuantileRegressor | models.LADRegressor):
        penalised, remedy = options.get("alpha", 0) > 0, "alpha=0"
        found = (
            families.quantile,
            models.QuantileRegressor(quantile=options.get("quantile", 0.5), alpha=0, **same),
        )
    elif hasattr(model, "classes_"):
        penalised = options["penalty"] is not None and options.get("C") != math.inf
        remedy, found = (
            "LogisticRegression(C=math.inf)",
            (families.logistic, models.LogisticRegression(C=math.inf, **same)),
        )
    else:
        penalised, remedy = (
            "cv" in options or bool(np.any(options.get("alpha", 0))),
            "LinearRegression",
        )
        found = families.least_squares, models.LinearRegression(**same)
    if penalised:
        raise ValueError(
            f"This {name} is penalised. Shrinking biases the coefficients, so standard errors and "
            f"p-values would mislead. Refit with {remedy}."
        )
    if options.get("positive") or options.get("class_weight") is not None:
        raise ValueError("Standard errors do not hold for a fit with positive or class_weight.")
    if np.size(model.coef_) != model.n_features_in_:
        raise ValueError("A summary is for one target or two classes; fit each one apart.")
    return found


def _check_fit(
    model: Any, family: _Family, plain: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike
) -> tuple[Data, families.Fit]:
    """Check, by fitting again, that the model is the unpenalised optimum of this data."""
    features = model._features_to_score(X)
    with warnings.catch_warnings(action="ignore", category=RankWarning):
        warnings.simplefilter("error", SeparationWarning)
        try:
            plain.fit(features, y, sample_weight)
        except SeparationWarning:
            raise ValueError(
                "The data shows separation, so no finite standard errors exist."
            ) from None
    checked = plain._check_data(features, y, sample_weight)
    data: Data = checked if isinstance(checked, Data) else checked[0]
    data = data._replace(targets=data.targets.reshape(features.rows))
    ours = model._apply(core.predict, features).ravel()
    fit = family(model, data, ours)

    def matches(refitted: Any) -> bool:
        best = refitted._apply(core.predict, features).ravel()
        # An excess of 1% of one row's loss moves the coefficients by a tenth of a standard error.
        rounding = abs(fit.mean_loss(best * (1 + 1e-10)) - fit.mean_loss(best))
        slack = fit.mean_loss(best) * max(0.01 / features.rows, 1e-7) + rounding
        return abs(fit.mean_loss(ours) - fit.mean_loss(best)) <= slack

    if matches(plain):
        return data, fit
    unshrunk = plain.coef_
    if family is not families.huber or not matches(
        plain.set_params(alpha=model.alpha).fit(features, y, sample_weight)
    ):
        raise ValueError(
            "The model is not the unpenalised optimum of this data. Pass the X, y and "
            "sample_weight that it was fitted to, with the default solver and no penalty."
        )
    most = _feature_names(model, data)[np.abs(model.coef_ - unshrunk).argmax()]
    warn(
        f"In this data's units even alpha={model.alpha} shrinks the coefficients noticeably, most "
        f"of all that of {most!r}, which the standard errors ignore. Refit with alpha=0.",
        UserWarning,
    )
    return data, fit


def _standard_errors(data: Data, fit: families.Fit, cov_type: str) -> tuple[Floats, Any, int]:
    """Return the errors and the aliased terms, with the intercept last, and the rank."""
    classical, weights = cov_type == "classical", 1.0 if data.weights is None else data.weights
    curvatures = None if classical and not fit.classical_curvatures else fit.curvatures
    row_weights = data.weights if curvatures is None else curvatures * weights
    root, meat, dependent = core.covariance(
        data.features.data,
        row_weights,
        data.fit_intercept,
        None if classical else fit.slopes * weights,
        _LEVERAGE_POWERS[cov_type],
    )
    terms, rows = len(root), families.used_rows(data)
    if rows <= terms:
        raise ValueError(f"{rows} rows leave nothing to estimate the errors of {terms} terms from.")
    size = np.abs(root).max(axis=0, initial=1e-300)  # Squares of the root itself could overflow.
    root /= size
    if classical:
        variances = fit.dispersion(terms) * (root * root).sum(axis=0)
    else:
        variances = (root * (meat @ root)).sum(axis=0) * (
            rows / (rows - terms) if cov_type == "HC1" else 1
        )
        if np.isnan(variances).any():
            row = _leverages(data, root * size, row_weights).argmax()
            warn(
                f"Row {row} has leverage 1, so {cov_type} is not defined; HC1 is.",
                UndefinedMetricWarning,
            )
    aliased = np.isin(np.arange(len(size)), dependent)
    return np.where(aliased, np.nan, size * np.sqrt(variances.clip(0))), aliased, terms


def _leverages(data: Data, root: Floats, row_weights: Array | None) -> Floats:
    """Return each row's weight times |root·[x, 1]|², with memory for one column at a time."""
    squares = np.zeros(data.features.rows)
    for term in root:
        squares += core.predict(data.features.data, term[:-1], term[-1]) ** 2
    return squares if row_weights is None else squares * row_weights
