"""From a fitted model and its data to standard errors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.parameters import check_real
from fastfit._common.signals import warn
from fastfit._common.types import ArrayLike
from fastfit._validation.row_order import check_row_order
from fastfit.exceptions import SeparationWarning, UndefinedMetricWarning
from fastfit.inference._bread import Bread
from fastfit.inference._coefficients import feature_names, listed_coefficients
from fastfit.inference._covariance import Covariance
from fastfit.inference._errors import Errors, check_cov_type
from fastfit.inference._problem import Problem
from fastfit.inference._separation import bread_at_optimum
from fastfit.inference._summary import Summary, _Basis, summary_of
from fastfit.inference._tests import Distribution
from fastfit.linear_model.base import LinearModel


def summarize(
    model: LinearModel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    cov_type: str = "auto",
    level: float = 0.95,
    offset: ArrayLike = None,
    clusters: Any = None,
    lags: int | None = None,
    panel: tuple[Any, Any] | None = None,
    absorb: Sequence[str] | None = None,
) -> Summary:
    """Return an unpenalized fit's coefficients with their standard errors, tests and intervals.

    Parameters
    ----------
    model : fitted estimator
        Least squares, or logistic, probit, binomial, Huber, quantile, Poisson, gamma, Tweedie or
        negative binomial regression.
    X, y, sample_weight, offset
        The data that the model was fitted to. Other data raises an error, and so do missing values
        that an encoder imputed. A model that names an exposure or offset column needs no `offset`.
    cov_type : {"auto", "classical", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC"}
        The kind of standard errors. Classical ones assume that the model's variance is right; the
        others are robust (sandwich) estimates. ``"auto"`` is ``"cluster"`` with `clusters`,
        ``"HAC"`` with `lags`, HC0 for quantile and weighted Huber fits, and otherwise classical.
    level : float
        The confidence level of the intervals.
    clusters : one or two columns, optional
        Groups of rows whose errors may be correlated: values, or names of columns of X.
    lags : int, optional
        For Newey-West standard errors: how many periods apart errors may be correlated. Without
        `panel`, the rows are one series in time order.
    panel : (unit, time), optional
        With `lags`: each row's unit and time, as values or names of columns of X. Lags then run
        within a unit, whatever the order of the rows. Use None as the unit for a single series.
    absorb : list of str, optional
        Categorical columns of X to absorb as fixed effects, which are fitted but not listed. For
        least squares, Poisson and binary logistic regression.

    Returns
    -------
    Summary

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0, 2, 1, 3]
    >>> summarize(LinearRegression().fit(X, y), X, y).pvalue.round(3)
    array([0.742, 0.2  ])
    """
    check_cov_type(cov_type, clusters, lags, panel)
    check_row_order(
        X=X, y=y, sample_weight=sample_weight, offset=offset, clusters=clusters, panel=panel
    )
    check_real(level, "level", 0, 1, "()")
    problem = Problem.checked(model, X, y, sample_weight, offset, absorb)
    rows, weights = problem.data.features.rows, problem.data.weights
    return summary_of_problem(
        problem, Errors.checked(cov_type, clusters, lags, panel, X, rows, weights), level
    )


def summary_of_problem(problem: Problem, errors: Errors, level: float) -> Summary:
    model, data, fit, absorbed = problem.model, problem.data, problem.fit, problem.absorbed
    level, errors = check_real(level, "level", 0, 1, "()"), errors.for_fit(fit, absorbed)
    bread, decrement, separated_rows = bread_at_optimum(problem, errors.cov_type)
    # A term that only separated rows determine is infinite.
    of_all_rows = problem.bread(None, fit.slopes) if separated_rows else bread
    rows, rank = data.weighted_rows(), len(of_all_rows.root)
    parameters = rank + (absorbed.parameter_count() if absorbed else 0)
    if rows <= parameters:
        raise ValueError(
            f"{rows} rows are too few to estimate the standard errors of {parameters} terms."
        )
    errors = errors if errors.clusters else errors.counted(data.weights)
    statistics = {"rows": rows, "residual_df": rows - parameters} | fit.statistics(parameters)
    counts = {"clusters": errors.clusters, "separated_rows": separated_rows}
    statistics |= {name: count for name, count in counts.items() if count} | {**problem.statistics}
    degrees = errors.degrees(rows - parameters if fit.test == "t" else None)

    listed = listed_coefficients(model, data, absorbed.listed if absorbed else None)
    columns = listed.columns + bread.absorbed
    unknown = bread.aliased[columns]
    aliased = of_all_rows.aliased[listed.columns + of_all_rows.absorbed]
    if separated_rows and data.fit_intercept and not absorbed:
        # If the reference level is separated, the other levels add up to 1 on the rows that remain.
        infinite = columns[unknown & ~aliased]
        unknown[0] |= any(
            abs(combination[-1]) > max(tolerance, 1e-8)
            and (abs(combination[infinite]) > 1e-8).any()
            for combination, tolerance in bread.dependencies()
        )
    if separated_rows and unknown.all():
        raise ValueError(
            "The data shows separation in every term, so none has a finite estimate. For logistic "
            "regression, fastfit.glm(..., firth=True) gives finite ones."
        )
    scales = fit.dispersion(parameters), errors.factor(rows, rank, absorbed)
    while True:
        covariance = errors.covariance(bread, *scales, decrement, absorbed)
        covariance = covariance._replace(root=covariance.root.take(columns, axis=1))
        stderr = np.where(unknown, np.nan, covariance.errors())
        if not bread.has_lost_digits(covariance, stderr, ~unknown):
            break
        bread.whiten_rows()

    method = f"{fit.name}, {errors.name} standard errors, {'z' if degrees is None else 't'} tests"
    if absorbed:
        method += f", absorbing {', '.join(absorbed.names)}"
        statistics["dropped_rows"] = absorbed.dropped_rows
        if absorbed.dropped_terms:
            statistics["dropped_terms"] = len(absorbed.dropped_terms)
            dropped = list_some(feature_names(model.spec, data, sorted(absorbed.dropped_terms)))
            method += f", without {dropped} (separated)"
        if fit.residual_squares is not None:
            explained = bread.explained_squares(listed.values)
            total = explained + fit.residual_squares
            statistics["within_r2"] = explained / total if total else math.nan
    has_intervals = not absorbed and fit.probabilities is None
    basis = _Basis(
        covariance,
        Distribution(degrees),
        listed.groups,
        model if has_intervals else None,
        bread.dependencies() if has_intervals else (),
        model,
        problem.estimator,
        errors.cov_type,
    )
    coef = np.where(unknown & ~aliased, np.copysign(np.inf, listed.values), listed.values)
    summary = summary_of(
        listed.names, coef, stderr, aliased, basis, level, method, statistics, problem
    )
    _warn_of_unknown_errors(summary, bread, covariance, bool(errors.ways))
    return summary


def _warn_of_unknown_errors(
    summary: Summary, bread: Bread, covariance: Covariance, is_clustered: bool
) -> None:
    if infinite := [summary.names[j] for j in np.flatnonzero(summary.separated)]:
        warn(
            f"The data shows separation: {list_some(infinite)} can predict some rows perfectly, "
            "and so have no finite estimate. The other terms' estimates are valid.",
            SeparationWarning,
        )
    unknown = np.flatnonzero(np.isnan(summary.stderr) & ~summary.aliased & ~summary.separated)
    if not len(unknown):
        return
    cause = "The residuals that they depend on are zero or cancel"
    if covariance.unmeasured is not None:
        row = bread.most_leveraged_row(covariance.unmeasured)
        cause = f"{'A row' if row is None else f'Row {row}'} has leverage 1 and is fitted exactly"
        if is_clustered:
            example = "" if row is None else f", such as that of row {row}"
            cause = f"They depend on a single cluster{example}"
    warn(
        "No standard error can be estimated for these terms, so it is NaN: "
        f"{list_some([summary.names[j] for j in unknown])}. {cause}, which leaves nothing to "
        "estimate the variance from.",
        UndefinedMetricWarning,
    )
