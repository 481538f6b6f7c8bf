"""One line from a table to a summary."""

import collections
import sys
from collections.abc import Sequence
from typing import Any

from fastfit.inference._summary import Summary
from fastfit.inference.formula.design import Design
from fastfit.inference.formula.fitting import Options, fit_formula


def _fitted(formula: str, data: Any, options: Options) -> Summary:
    caller = sys._getframe(2)  # Of ols, glm or quantreg. A formula may use its variables.
    scope = collections.ChainMap(caller.f_locals, caller.f_globals)
    return fit_formula(Design.of(formula, data, options.roles(), scope), options)


def ols(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    cov_type: str = "auto",
    clusters: str | Sequence[str] | None = None,
    lags: int | None = None,
    panel: tuple[str | None, str] | None = None,
    level: float = 0.95,
) -> Summary:
    """Fit a formula by least squares, as R's ``lm`` and fixest's ``feols`` do.

    With instruments, as in ``"sales ~ income | state | price ~ tax"``, it is two-stage least
    squares. It needs the ``formula`` extra.

    Parameters
    ----------
    formula : str
        Such as ``"log(wage) ~ educ + C(region) * female"``. Fixed effects to absorb follow a ``|``.
    data : pandas, Polars or Arrow frame
        Rows with a missing value in any column that the fit uses are dropped, and counted.
    weights : str, optional
        The name of a column of sample weights.
    cov_type, level, lags
        As in `summarize`.
    clusters : str or list of str, optional
        The names of one or two columns to cluster the standard errors by.
    panel : (unit, time), optional
        With `lags`: the names of the unit and time columns.

    Returns
    -------
    Summary

    Examples
    --------
    >>> fit = ols("y ~ x + shop", {"y": [1, 3, 4, 8], "x": [0, 1, 0, 1], "shop": list("aabb")})
    >>> fit.names, fit.coef.round(6).tolist()
    (['intercept', 'x', 'shop=b'], [0.5, 3.0, 4.0])
    """
    return _fitted(
        formula, data, Options("gaussian", weights, cov_type, clusters, lags, panel, level)
    )


def glm(
    formula: str,
    data: Any,
    *,
    family: str = "gaussian",
    link: str | None = None,
    power: float | None = None,
    firth: bool = False,
    exposure: str | None = None,
    offset: str | None = None,
    weights: str | None = None,
    cov_type: str = "auto",
    clusters: str | Sequence[str] | None = None,
    lags: int | None = None,
    panel: tuple[str | None, str] | None = None,
    level: float = 0.95,
) -> Summary:
    """Fit a generalized linear model without regularization, as R's ``glm`` does.

    It needs the ``formula`` extra.

    Parameters
    ----------
    formula, data, weights, cov_type, level, lags, clusters, panel
        As in `ols`.
    family : str
        "gaussian", "binomial", "multinomial", "poisson", "quasipoisson", "negative_binomial",
        "gamma" or "tweedie". Binomial takes two classes, proportions with their trials as
        `weights`, or ``cbind(successes, failures)``.
    link : {"logit", "probit", "cloglog"}, optional
        For the binomial family. The families for counts and positive amounts use the log link.
    power : float, optional
        The variance power of the Tweedie family; by default 1.5.
    firth : bool
        For the logit link: use Firth's bias reduction, which gives finite estimates even with
        separation.
    exposure, offset : str, optional
        The name of a column. The mean is proportional to an exposure, and an offset is added to
        the linear predictor.

    Returns
    -------
    Summary

    Examples
    --------
    >>> fit = glm("claims ~ old", {"claims": [1, 3, 4, 4], "old": [0, 0, 1, 1]}, family="poisson")
    >>> fit.predict([{"old": 1}]).round(6)
    array([4.])
    """
    shared = weights, cov_type, clusters, lags, panel, level
    return _fitted(formula, data, Options(family, *shared, link, power, firth, exposure, offset))


def quantreg(
    formula: str,
    data: Any,
    *,
    quantile: float = 0.5,
    weights: str | None = None,
    cov_type: str = "auto",
    clusters: str | Sequence[str] | None = None,
    lags: int | None = None,
    panel: tuple[str | None, str] | None = None,
    level: float = 0.95,
) -> Summary:
    """Fit a formula by quantile regression, as R's ``rq`` does.

    It needs the ``formula`` extra.

    Parameters
    ----------
    formula, data, weights, cov_type, level, lags, clusters, panel
        As in `ols`.
    quantile : float
        The quantile of the response to model, between 0 and 1.

    Returns
    -------
    Summary

    Examples
    --------
    >>> quantreg("y ~ x", {"y": [1, 3, 2, 4, 41], "x": [0, 1, 2, 3, 4]}, quantile=0.3).coef.round(6)
    array([1., 1.])
    """
    shared = weights, cov_type, clusters, lags, panel, level
    return _fitted(formula, data, Options("quantile", *shared, quantile=quantile))
