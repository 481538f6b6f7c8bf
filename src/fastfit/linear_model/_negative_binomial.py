"""Counts that vary more than Poisson counts do."""

import dataclasses
import functools
import math
from typing import Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._encoding import TableEncoder
from fastfit._typing import Array, Floats
from fastfit._validation.features import Features
from fastfit._validation.parameters import check_real
from fastfit.linear_model._generalized import GeneralizedRegressor
from fastfit.optimize._data import Data
from fastfit.optimize._digested import AnyData
from fastfit.optimize._driver import ALPHA_OF_ONE, Objective, run_path, solve
from fastfit.optimize._families import named_family
from fastfit.optimize._penalty import Penalty
from fastfit.optimize._result import report
from fastfit.optimize._settings import SolverOptions

_LEAST_LOG_THETA = -50


class NegativeBinomialRegressor(GeneralizedRegressor):
    """Negative binomial regression, for counts of mean μ = exp(X·w + b + offset) that vary more.

    Their variance is μ + μ²/theta. It minimises the weighted mean of minus the log-likelihood
    + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²).

    Parameters
    ----------
    theta : float, optional
        By default it is fitted with the coefficients, by maximum likelihood.
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As in `PoissonRegressor`.
    exposure, offset
        As in `PoissonRegressor`.

    Attributes
    ----------
    theta_ : float
        Infinite if the counts vary no more than Poisson counts. The fit is then the Poisson one.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        As in `PoissonRegressor`.

    Examples
    --------
    >>> X, y = [[0]] * 4 + [[1]] * 4, [0, 1, 2, 9, 1, 4, 10, 25]
    >>> NegativeBinomialRegressor(alpha=0).fit(X, y).predict([[0], [1]])
    array([ 3., 10.])
    """

    theta: float | None
    theta_: float

    def __init__(
        self,
        *,
        theta: float | None = None,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        exposure: str | None = None,
        offset: str | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _first_family(self) -> core.Family:
        theta = 1.0 if self.theta is None else check_real(self.theta, "theta", ends="(]")
        return _family_of(theta)

    def _family(self) -> core.Family:
        return _family_of(self.theta_)

    def _objective(self, outputs: int, features: int) -> Objective | None:
        return None if self.theta is None else super()._objective(outputs, features)

    def _set_blank_fit(self, features: Features, classes: Array | None) -> None:
        super()._set_blank_fit(features, classes)
        self.theta_ = math.inf if self.theta is None else float(self.theta)

    def _fit(self, data: AnyData) -> Self:
        penalty, options = self._check_parameters(1, data.features.cols)
        start = self._last_fit(self.warm_start, data.features, ())
        spent = 0
        if self.theta is not None:
            theta = float(self.theta)
        elif isinstance(data, Data):
            theta, start, spent = _fit_theta(data, penalty, options, start)
        else:
            raise ValueError("Fitting theta needs all rows at once; give theta, or use fit.")
        family = _family_of(theta)
        result = solve(data, family, penalty, options.settings(family, penalty, start))
        return self._keep(
            data, dataclasses.replace(result, n_iter=spent + result.n_iter), theta_=theta
        )


def _family_of(theta: float) -> core.Family:
    return named_family("poisson" if theta == math.inf else "negative_binomial", theta=theta)


def _fit_theta(
    data: Data, penalty: Penalty, options: SolverOptions, start: tuple[Floats, Floats] | None
) -> tuple[float, tuple[Floats, Floats] | None, int]:
    """Return theta, coefficients near the best, and the iterations spent.

    Each theta that is tried gets its own fit. Fitting the two in turn can take hundreds of turns.
    """
    from scipy.optimize import brentq

    y = np.ascontiguousarray(data.targets, float)
    weights = np.empty(0) if data.weights is None else np.ascontiguousarray(data.weights, float)
    spent = 0

    @functools.cache
    def slope(log_theta: float) -> float:
        nonlocal start, spent
        theta = math.exp(log_theta)
        family = _family_of(theta)
        settings = options.settings(family, penalty, start)
        path = run_path(data, family, penalty, ALPHA_OF_ONE, settings)
        if path.outcomes[0].stop == "diverged":  # Warnings are left to the last fit.
            report(path.outcomes, settings, data.features)
        start, spent = (path.coefs[0, 0], path.intercepts[0]), spent + path.outcomes[0].n_iter
        means = core.predict_means(data.features.data, *start, family, data.offset, False)
        return core.theta_slope(y, means, weights, theta)

    near, step = 0.0, math.copysign(1, slope(0.0))
    while slope(near + step) * step > 0:
        near, step = near + step, 1.5 * step
        # The variance of the largest count is then within 1e-8 of a Poisson count's.
        if near > math.log(1e8 * max(y.max(), 1)):
            return math.inf, start, spent
        if near < _LEAST_LOG_THETA:
            raise ValueError("theta has no best value, as y is all but always 0. Give theta.")
    theta = math.exp(brentq(slope, near, near + step, xtol=1e-8))
    return theta, start, spent
