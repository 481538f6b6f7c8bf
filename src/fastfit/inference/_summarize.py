"""From a fitted model and its data to standard errors."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit import linear_model as models
from fastfit._column_names import describe_size
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.parameters import check_choice, check_real
from fastfit.exceptions import RankWarning, SeparationWarning, UndefinedMetricWarning
from fastfit.inference import _families as families
from fastfit.inference._summary import Summary
from fastfit.linear_model._base import LinearModel
from fastfit.optimize._data import Data
from fastfit.optimize._families import linear_scores

_LEVERAGE_POWERS = {"classical": 0, "HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
# The covariance is a dense matrix, whose factor takes time by the cube of this.
_MOST_ENCODED_FEATURES = 3000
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
    family, reference = _family_of(model)
    data, fit = _check_fit(model, family, reference, X, y, sample_weight)
    if cov_type == "auto":
        cov_type = fit.default_cov_type
    if cov_type == "classical" and not fit.has_classical_errors:
        raise ValueError("A weighted Huber or quantile fit has no classical errors; use 'HC0'.")
    stderr, aliased, terms = _standard_errors(data, fit, cov_type)

    skip, rows = int(not data.fit_intercept), data.weighted_rows()
    coef = np.append(model.intercept_, model.coef_)[skip:]
    stderr, aliased = np.roll(stderr, 1)[skip:], np.roll(aliased, 1)[skip:]
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = coef / stderr
    if fit.test == "t":
        pvalue = 2 * special.stdtr(rows - terms, -abs(statistic))
        critical = -special.stdtrit(rows - terms, (1 - level) / 2)
    else:
        pvalue = 2 * special.ndtr(-abs(statistic))
        critical = -special.ndtri((1 - level) / 2)
    return Summary(
        ["intercept", *_feature_names(model, data)][skip:],
        coef,
        stderr,
        statistic,
        pvalue,
        coef - critical * stderr,
        coef + critical * stderr,
        aliased,
        level,
        f"{fit.name}, {cov_type} standard errors, {fit.test} tests",
        {"rows": rows, "residual_df": rows - terms} | fit.statistics(terms),
    )


def _feature_names(model: Any, data: Data) -> list[str]:
    labels = data.features.labels or getattr(model, "feature_names_in_", None)
    if labels is None:
        return [f"x{j}" for j in range(data.features.cols)]
    return list(map(str, labels))


def _family_of(model: Any) -> tuple[_Family, Any]:
    """Return the model's family, and an unfitted model of the same objective at full accuracy."""
    if not isinstance(model, LinearModel):
        raise TypeError(f"model must be a fitted fastfit estimator; got {type(model).__name__}.")
    model._check_fitted()
    name, options = type(model).__name__, model.get_params()
    family: _Family
    reference: LinearModel
    if isinstance(model, models.HuberRegressor):
        family, penalised, remedy = families.huber, model._is_penalised(), "alpha=0"
        reference = models.HuberRegressor(epsilon=model.epsilon, alpha=0)
    elif isinstance(model, models.QuantileRegressor | models.LADRegressor):
        family, penalised, remedy = families.quantile, options.get("alpha", 0) > 0, "alpha=0"
        reference = models.QuantileRegressor(quantile=options.get("quantile", 0.5), alpha=0)
    elif hasattr(model, "classes_"):
        family, remedy = families.logistic, "LogisticRegression(C=math.inf)"
        penalised = options["penalty"] is not None and options.get("C") != math.inf
        reference = models.LogisticRegression(C=math.inf)
    else:
        family, remedy = families.least_squares, "LinearRegression"
        penalised = "cv" in options or bool(np.any(options.get("alpha", 0)))
        reference = models.LinearRegression()
    if penalised:
        raise ValueError(
            f"This {name} is penalised. Shrinking biases the coefficients, so standard errors and "
            f"p-values would mislead. Refit with {remedy}."
        )
    if options.get("positive") or options.get("class_weight") is not None:
        raise ValueError("Standard errors do not hold for a fit with positive or class_weight.")
    if np.size(model.coef_) != model.n_features_in_:
        raise ValueError("A summary is for one target or two classes; fit each one apart.")
    if "encoder_" in vars(model) and model.n_features_in_ > _MOST_ENCODED_FEATURES:
        raise ValueError(
            f"summarize takes up to {_MOST_ENCODED_FEATURES:,} features, but this model has "
            f"{describe_size(model.encoder_)}. Pool rare levels with "
            "encoder=TableEncoder(min_frequency=...), or leave the column out."
        )
    return family, reference.set_params(fit_intercept=model.fit_intercept)


def _check_fit(
    model: Any,
    family: _Family,
    reference: Any,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike,
) -> tuple[Data, families.Fit]:
    """Check, by fitting again, that the model is the unpenalised optimum of this data."""
    features = model._features_to_score(X)
    with warnings.catch_warnings(action="ignore", category=RankWarning):
        warnings.simplefilter("error", SeparationWarning)
        try:
            reference.fit(features, y, sample_weight)
        except SeparationWarning:
            raise ValueError(
                "The data shows separation, so no finite standard errors exist."
            ) from None
    checked = reference._check_data(features, y, sample_weight)
    data: Data = checked if isinstance(checked, Data) else checked[0]
    data = data._replace(targets=data.targets.reshape(features.rows))
    scores = model._apply(model._scores, features).ravel()
    fit = family(model, data, scores)

    def matches(refitted: Any) -> bool:
        best = refitted._apply(refitted._scores, features).ravel()
        # An excess of 1% of one row's loss moves the coefficients by a tenth of a standard error.
        rounding = abs(fit.mean_loss(best * (1 + 1e-10)) - fit.mean_loss(best))
        slack = fit.mean_loss(best) * max(0.01 / features.rows, 1e-7) + rounding
        return abs(fit.mean_loss(scores) - fit.mean_loss(best)) <= slack

    if matches(reference):
        return data, fit
    unshrunk = reference.coef_
    # Only an alpha that `_family_of` lets pass as negligible is left to explain the difference.
    alpha = getattr(model, "alpha", 0)
    if np.any(alpha):
        reference.set_params(alpha=alpha).fit(features, y, sample_weight)
    if not matches(reference):
        raise ValueError(
            "The model is not the unpenalised optimum of this data. Pass the X, y and "
            "sample_weight that it was fitted to, with the default solver and no penalty."
        )
    most_shrunk = _feature_names(model, data)[np.abs(model.coef_ - unshrunk).argmax()]
    warn(
        f"In this data's units even alpha={model.alpha} shrinks the coefficients noticeably, most "
        f"of all that of {most_shrunk!r}, which the standard errors ignore. Refit with alpha=0.",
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
    terms, rows = len(root), data.weighted_rows()
    if rows <= terms:
        raise ValueError(f"{rows} rows leave nothing to estimate the errors of {terms} terms from.")
    size = np.abs(root).max(axis=0, initial=1e-300)  # Squares of the root itself could overflow.
    root /= size
    if classical:
        variances = fit.dispersion(terms) * (root * root).sum(axis=0)
    else:
        variances = (root * (meat @ root)).sum(axis=0)
        if cov_type == "HC1":
            variances *= rows / (rows - terms)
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
        squares += linear_scores(data.features.data, term[:-1], term[-1]) ** 2
    return squares if row_weights is None else squares * row_weights
