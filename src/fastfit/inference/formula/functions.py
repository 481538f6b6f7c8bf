"""One line from a table to a summary."""

import collections
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from fastfit.inference._summary import Summary
from fastfit.inference.formula.design import Design
from fastfit.inference.formula.fitting import Options, fit_formula

_SHARED = """formula : str
        Such as ``"log(wage) ~ educ + C(region) * female"``. Absorbed effects follow a ``|``.
    data : pandas, Polars or Arrow frame
        Rows with a missing value in a column that is used are dropped, and counted.
    weights : str, optional
        A column of weights.
    cov_type, level, lags
        As in `summarize`.
    clusters : str or list of str, optional
        One column or two, within whose groups errors may be correlated.
    panel : (unit, time), optional
        The columns of those, for `lags`."""


def _documented(function: Any) -> None:
    function.__doc__ = function.__doc__ and function.__doc__.replace("{shared}", _SHARED)


def _callers_names() -> Mapping[str, Any]:
    frame = sys._getframe(3)
    return collections.ChainMap(frame.f_locals, frame.f_globals)


def _fitted(formula: str, data: Any, options: Options) -> Summary:
    return fit_formula(Design.of(formula, data, options.roles(), _callers_names()), options)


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
    squares. It needs the extra ``formula``.

    Parameters
    ----------
    {shared}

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
    """Fit a generalized linear model with no penalty, as R's ``glm`` does.

    It needs the extra ``formula``.

    Parameters
    ----------
    {shared}
    family : str
        "gaussian", "binomial", "multinomial", "poisson", "quasipoisson", "negative_binomial",
        "gamma" or "tweedie". Binomial takes two classes, proportions with their trials as
        `weights`, or ``cbind(successes, failures)``.
    link : {"logit", "probit", "cloglog"}, optional
        For binomial. Counts and amounts have the log link.
    power : float, optional
        Tweedie's; by default 1.5.
    firth : bool
        For the logit: reduce the bias as Firth does, which keeps separated terms finite.
    exposure, offset : str, optional
        A column that the mean is in proportion to, or that is added to the linear predictor.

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
    """Fit a formula for a quantile of the response, as R's ``rq`` does.

    It needs the extra ``formula``.

    Parameters
    ----------
    {shared}
    quantile : float
        Between 0 and 1.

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


for _function in (ols, glm, quantreg):
    _documented(_function)
