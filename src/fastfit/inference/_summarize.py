"""From a fitted model and its data to standard errors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice, check_integer, check_real
from fastfit._common.signals import warn
from fastfit._common.types import ArrayLike, Floats
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._validation.row_order import check_row_order
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.inference import _families as families
from fastfit.inference._absorbed import Absorbed
from fastfit.inference._clusters import Clustering, least_count, read_clusters
from fastfit.inference._coefficients import feature_names, listed_coefficients
from fastfit.inference._covariance import LEVERAGE_POWERS, Bread, Covariance
from fastfit.inference._families import Fit
from fastfit.inference._filled import check_not_filled
from fastfit.inference._optimum import (
    check_by_fitting,
    is_small_gain,
    scores_of,
    unpenalised_estimation,
)
from fastfit.inference._panel import Panel, read_panel
from fastfit.inference._summary import Summary, _Basis, summary_of
from fastfit.inference._tests import Distribution
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.estimation import Estimation
from fastfit.optimize.data import Data
from fastfit.terms.messages import describe_size

_COV_TYPES = ("auto", "classical", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC")
_DESCRIBE_BY_LOSS = {
    "squared": families.least_squares,
    "logistic": families.logistic,
    "huber": families.huber,
    "quantile": families.quantile,
    "deviance": families.generalized,
}
# The covariance is a dense matrix, whose factor takes time by the cube of this.
_MOST_TERMS = 3000
# A step along a separating direction changes some score by 1, or less where several share it.
_LONG_STEP = 0.2
# These links' tails fall faster, so that the step is 1 / z or exp(−z): down to an 8th or a 40th.
_LONG_STEP_BY_LINK = {"probit": _LONG_STEP / 8, "cloglog": _LONG_STEP / 40}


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
    """Return an unpenalised fit's coefficients with their standard errors, tests and intervals.

    Parameters
    ----------
    model : fitted estimator
        Least squares, or logistic, probit, binomial, Huber, quantile, Poisson, gamma, Tweedie or
        negative binomial regression.
    X, y, sample_weight, offset
        The data that it was fitted to; other data is refused, and so are missing numbers that an
        encoder filled. A model that names a column of exposures or offsets needs no `offset`.
    cov_type : {"auto", "classical", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC"}
        Errors that trust the model's variance, or sandwich errors that do not. ``"auto"`` is
        ``"cluster"`` with `clusters`, ``"HAC"`` with `lags`, HC0 for quantile fits and weighted
        Huber fits, and otherwise classical.
    level : float
        Of the confidence intervals.
    clusters : column or two, optional
        Groups of rows whose errors may be correlated: values, or names of columns of X.
    lags : int, optional
        For Newey and West's errors: how many periods apart errors may be correlated. Without
        `panel`, the rows are one series in order of time.
    panel : (unit, time), optional
        With `lags`: each row's unit and time, as values or names of columns of X. Lags then run
        within a unit, whatever the order of the rows. The unit None stands for a single series.
    absorb : list of str, optional
        Categories of X that are fitted but not listed. For least squares and Poisson regression.

    Returns
    -------
    Summary

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0, 2, 1, 3]
    >>> summarize(LinearRegression().fit(X, y), X, y).pvalue.round(3)
    array([0.742, 0.2  ])
    """
    cov_type = _check_cov_type(cov_type, clusters, lags)
    if panel is not None and lags is None:
        raise ValueError("panel needs lags. For errors that are clustered by unit, pass clusters.")
    check_row_order(
        X=X, y=y, sample_weight=sample_weight, offset=offset, clusters=clusters, panel=panel
    )
    level = check_real(level, "level", 0, 1, "()")
    fitted = fitted_model(model)
    fitted = fitted._replace(coef=np.array(fitted.coef))  # The summary outlives any later change.
    estimation = unpenalised_estimation(model, fitted)
    loss = estimation.loss or fitted.family.name
    if offset is not None and loss not in ("logistic", "deviance"):
        raise ValueError(f"This {fitted.name} is fitted with no offset, so it takes none.")
    data = _check_targets(
        fitted, estimation.checked_data(fitted.features(X, offset), y, sample_weight)
    )
    lags = 0 if lags is None else check_integer(lags, "lags", 0)
    if lags >= data.features.rows:
        raise ValueError(f"lags must be less than the {data.features.rows} rows; got {lags}.")
    ways = [] if clusters is None else read_clusters(clusters, X, data.features.rows)
    series = None if panel is None else read_panel(panel, X, data.weights, data.features.rows, lags)
    absorbed = _absorbed(fitted, estimation, data, absorb)
    if absorbed and cov_type == "HAC" and not series:
        raise ValueError(
            "With absorb, lags needs panel=(unit, time), or they would run from one unit's rows "
            "into the next. For a single series, pass panel=(None, time)."
        )
    data = absorbed.data if absorbed else data
    check_not_filled(fitted.spec, X, data.weights)
    _check_size(fitted, absorbed)

    fit = _DESCRIBE_BY_LOSS[loss](fitted, estimation, data, scores_of(fitted, data))
    cov_type = _cov_type_for(fit, cov_type, absorbed)
    bread, decrement = _bread_at_optimum(fitted, estimation, data, fit, cov_type, absorbed)
    rows, rank = data.weighted_rows(), len(bread.root)
    parameters = rank + (absorbed.parameter_count() if absorbed else 0)
    if rows <= parameters:
        raise ValueError(
            f"{rows} rows leave nothing to estimate the errors of {parameters} terms from."
        )

    statistics = {"rows": rows, "residual_df": rows - parameters} | fit.statistics(parameters)
    degrees = rows - parameters if fit.test == "t" else None
    factor, most_terms = rows / (rows - parameters) if cov_type == "HC1" else 1.0, math.inf
    if ways:
        count = statistics["clusters"] = least_count(ways, data.weights)
        free = rank + (absorbed.parameter_count(ways) if absorbed else 0)
        factor, degrees = (rows - 1) / (rows - free) * count / (count - 1), count - 1
        most_terms = count - 1 if len(ways) == 1 else math.inf

    listed = listed_coefficients(fitted, data, absorbed.listed if absorbed else None)
    columns = listed.columns + bread.absorbed
    aliased = bread.aliased[columns]
    while True:
        if cov_type == "classical":
            covariance = Covariance(bread.root, None, fit.dispersion(parameters))
        else:
            meats = list(map(bread.meat, ways)) or [_meat(bread, cov_type, lags, series)]
            covariance = _sandwich(bread, meats, ways, factor, decrement, absorbed)
        root = covariance.root.take(columns, axis=1)
        covariance = covariance._replace(root=root, most_terms=most_terms)
        stderr = np.where(aliased, np.nan, covariance.errors())
        if not bread.has_lost_digits(covariance, stderr, ~aliased):
            break
        bread.whiten_rows()

    newey_west = f"{'panel ' if series else ''}Newey-West ({lags} lags)"
    errors = {"cluster": "clustered", "HAC": newey_west}.get(cov_type, cov_type)
    method = f"{fit.name}, {errors} standard errors, {'z' if degrees is None else 't'} tests"
    if absorbed:
        method += f", absorbing {', '.join(absorbed.names)}"
        statistics["dropped_rows"] = absorbed.dropped_rows
        if absorbed.dropped_terms:
            statistics["dropped_terms"] = len(absorbed.dropped_terms)
            dropped = list_some(feature_names(fitted.spec, data, sorted(absorbed.dropped_terms)))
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
        fitted if has_intervals else None,
        bread.dependencies() if has_intervals else (),
    )
    summary = summary_of(listed, stderr, aliased, basis, level, method, statistics)
    _warn_of_unknown_errors(summary, bread, covariance, bool(ways))
    return summary


def _warn_of_unknown_errors(
    summary: Summary, bread: Bread, covariance: Covariance, is_clustered: bool
) -> None:
    unknown = np.flatnonzero(np.isnan(summary.stderr) & ~summary.aliased)
    if not len(unknown):
        return
    cause = "The residuals that they rest on are zero or cancel"
    if covariance.unmeasured is not None:
        row = bread.most_leveraged_row(covariance.unmeasured)
        cause = f"{'A row' if row is None else f'Row {row}'} has leverage 1 and is fitted exactly"
        if is_clustered:
            example = "" if row is None else f", such as that of row {row}"
            cause = f"They rest on a single cluster{example}"
    warn(
        f"No error can be estimated for these terms, so it is NaN: "
        f"{list_some([summary.names[j] for j in unknown])}. {cause}, which leaves nothing to "
        "measure the noise by.",
        UndefinedMetricWarning,
    )


def _check_cov_type(cov_type: str, clusters: Any, lags: Any) -> str:
    check_choice(cov_type, "cov_type", _COV_TYPES)
    if clusters is not None and lags is not None:
        raise ValueError("Pass clusters or lags, and not both.")
    for own_type, name, given in (("cluster", "clusters", clusters), ("HAC", "lags", lags)):
        if given is None and cov_type == own_type:
            raise ValueError(f"cov_type={own_type!r} needs {name}.")
        if given is not None:
            if cov_type not in ("auto", own_type):
                raise ValueError(f"With {name}, cov_type must be {own_type!r}; got {cov_type!r}.")
            return own_type
    return cov_type


def _cov_type_for(fit: Fit, cov_type: str, absorbed: Absorbed | None) -> str:
    cov_type = fit.default_cov_type if cov_type == "auto" else cov_type
    if cov_type == "classical" and not fit.has_classical_errors:
        raise ValueError("A weighted Huber or quantile fit has no classical errors; use 'HC0'.")
    if cov_type in LEVERAGE_POWERS and (absorbed or fit.probabilities is not None):
        what = "absorb" if absorbed else "more than two classes"
        raise ValueError(f"cov_type={cov_type!r} is not offered with {what}; use 'HC1'.")
    return cov_type


def _check_targets(model: FittedModel, data: Data) -> Data:
    if model.classes is not None and (found := int(data.targets.max()) + 1) != len(model.classes):
        raise ValueError(f"y has {found} classes, but the model has {len(model.classes)}.")
    if data.target_count > 1:
        raise ValueError(f"y has {data.target_count} columns, but a summary is for one target.")
    return data._replace(targets=data.targets.reshape(data.features.rows))


def _absorbed(
    model: FittedModel, estimation: Estimation, data: Data, names: Any
) -> Absorbed | None:
    if names is None or (isinstance(names, list | tuple) and not names):
        return None
    # Other estimators have these families too, with another loss or a parameter of their own.
    if model.family.name not in ("squared", "poisson") or estimation.shape:
        raise ValueError(f"absorb is for LinearRegression and PoissonRegressor; got {model.name}.")
    return Absorbed(names, data, drops_zeros=model.family.least_target == 0)


def _check_size(model: FittedModel, absorbed: Absorbed | None) -> None:
    listed = len(absorbed.listed) if absorbed else model.spec.size
    if model.spec.is_encoded and listed > _MOST_TERMS:
        raise ValueError(
            f"summarize takes up to {_MOST_TERMS:,} features, but this model has "
            f"{describe_size(model.spec)}. Name large categories in `absorb`, pool "
            "rare levels with encoder=TableEncoder(min_frequency=...), or leave the column out."
        )
    others = model.outputs - 1
    if others > 1 and others * listed > _MOST_TERMS:
        raise ValueError(
            f"summarize takes up to {_MOST_TERMS:,} terms, but {others + 1} classes of {listed:,} "
            f"features give {others * listed:,}."
        )


def _bread_at_optimum(
    model: FittedModel,
    estimation: Estimation,
    data: Data,
    fit: Fit,
    cov_type: str,
    absorbed: Absorbed | None,
) -> tuple[Bread, float]:
    """Return it with the Newton decrement. Only a doubt costs another fit."""
    needs_fit = not fit.score_variance > 0 or fit.has_flat_rows
    if needs_fit:
        check_by_fitting(model, estimation, data, fit)
    curvatures = (
        None if cov_type == "classical" and not fit.classical_curvatures else fit.curvatures
    )
    row_weights = data.weights if curvatures is None else _weighted(curvatures, data)
    signed_slopes = fit.signed_slopes if cov_type in ("cluster", "HAC") else None
    scores = _weighted(fit.slopes if signed_slopes is None else signed_slopes, data)
    if absorbed:
        bread = absorbed.bread(row_weights, scores)
    else:
        found = core.covariance(data.features.data, row_weights, data.fit_intercept, 0.0)
        bread = Bread(data.features.data, row_weights, scores, found)
    if fit.probabilities is not None:
        bread.add_classes(fit.probabilities)
    decrement = float(bread.gradient @ bread.gradient)
    decrement += absorbed.decrement(scores, row_weights) if absorbed else 0
    if not needs_fit:
        is_settled = is_small_gain(decrement, fit, data.features.rows)
        if is_settled and fit.saturates:
            long_step = _LONG_STEP_BY_LINK.get(model.link, _LONG_STEP)
            is_settled = data.counted(bread.newton_change()).max() < long_step
        if not is_settled:
            check_by_fitting(model, estimation, data, fit)
    return bread, decrement


def _weighted(values: Floats, data: Data) -> Floats:
    return values if data.weights is None else (values.T * data.weights).T


def _meat(bread: Bread, cov_type: str, lags: int, series: Panel | None) -> Floats:
    if cov_type in LEVERAGE_POWERS:
        return bread.corrected_meat(LEVERAGE_POWERS[cov_type])
    if series is None:
        return bread.meat(lags=lags)
    return np.asarray(sum(map(bread.meat, series.windows(lags))) / (lags + 1))


def _sandwich(
    bread: Bread,
    meats: list[Floats],
    ways: list[Clustering],
    factor: float,
    decrement: float,
    absorbed: Absorbed | None,
) -> Covariance:
    """Take the meat of each way of clustering or, with no ways, that of the rows."""
    from scipy import linalg

    meat = meats[0] if len(ways) < 2 else meats[0] + meats[1] - bread.meat(ways[0].crossed(ways[1]))
    # An orthonormal basis of all that rests on one cluster of any way, or on one row.
    each: Sequence[Clustering | None] = ways or [None]
    parts = list(map(bread.unmeasured, meats, each))
    parts += [absorbed.unmeasured(bread, way) for way in each if absorbed]
    directions, unmeasured = np.hstack(parts), None
    if directions.size:
        unmeasured = linalg.orth(directions / np.linalg.norm(directions, axis=0).clip(1e-300), 1e-6)
    found = Covariance(bread.root, meat, factor, bread.noise(meat, decrement), unmeasured)
    return found.without_negative_variances() if len(ways) > 1 else found
