"""Counts that vary more than Poisson counts do."""

import math
from typing import Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._encoding import TableEncoder
from fastfit._validation.parameters import check_real
from fastfit.linear_model._generalized import GeneralizedRegressor
from fastfit.optimize._data import Data
from fastfit.optimize._digested import AnyData
from fastfit.optimize._driver import solve
from fastfit.optimize._families import named_family


class NegativeBinomialRegressor(GeneralizedRegressor):
    """Negative binomial regression, for counts of mean μ = exp(X·w + b + offset) that vary more.

    Their variance is μ + μ²/theta. It minimises the weighted mean of minus the log-likelihood
    + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²).

    Parameters
    ----------
    theta : float, optional
        By default it is fitted with the coefficients, by maximum likelihood.
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As for `PoissonRegressor`.

    Attributes
    ----------
    theta_ : float
        Infinite if the counts vary no more than Poisson counts. The fit is then the Poisson one.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        As for `PoissonRegressor`.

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
    ) -> None:
        self._store_parameters(locals())

    def _first_family(self) -> core.Family:
        theta = 1.0 if self.theta is None else check_real(self.theta, "theta", ends="(]")
        return _family_of(theta)

    def _family(self) -> core.Family:
        return _family_of(self.theta_)

    def _fit(self, data: AnyData) -> Self:
        penalty, options = self._check_parameters(1, data.features.cols)
        start = self._last_fit(self.warm_start, data.features, ())
        theta = 1.0 if self.theta is None else float(self.theta)
        for _ in range(100):
            family = _family_of(theta)
            result = solve(data, family, penalty, options.settings(family, penalty, start))
            if self.theta is not None:
                break
            if not isinstance(data, Data):
                raise ValueError("Fitting theta needs all rows at once; give theta, or use fit.")
            start = (result.coef, result.intercept)
            means = core.predict_means(data.features.data, *start, family, data.offset, False)
            found = _best_theta(data, means)
            if math.isclose(found, theta, rel_tol=1e-8):
                break
            theta = found
        return self._keep(data, result, theta_=theta)


def _family_of(theta: float) -> core.Family:
    return named_family("poisson" if theta == math.inf else "negative_binomial", theta=theta)


def _best_theta(data: Data, means: np.ndarray) -> float:
    from scipy.optimize import brentq
    from scipy.special import digamma

    y = data.targets

    def slope(log_theta: float) -> float:
        theta = math.exp(log_theta)
        terms = digamma(y + theta) - digamma(theta) - np.log1p(means / theta)
        return float(np.average(terms + (means - y) / (theta + means), weights=data.weights))

    return math.inf if slope(12) >= 0 else math.exp(brentq(slope, -30, 12))
