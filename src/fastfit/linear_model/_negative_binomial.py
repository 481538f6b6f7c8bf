"""Counts that vary more than Poisson counts do."""

import math
from typing import Annotated, Self, Unpack

from fastfit import _fastfit_core as core
from fastfit._common.declared import REQUIRED, Constraint
from fastfit._common.parameters import check_real
from fastfit._common.types import Array
from fastfit._validation.features import Features
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.linear_model.theta import Start, family_of, fit_theta
from fastfit.optimize.data import Data, SearchedData
from fastfit.optimize.digested import AnyData
from fastfit.optimize.driver import Objective
from fastfit.optimize.options import GroupOptions
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.settings import SolverOptions
from fastfit.terms.encoder import TableEncoder


class NegativeBinomialRegressor(GeneralizedRegressor):
    """Negative binomial regression, for overdispersed counts.

    The mean is μ = exp(X·w + b + offset), and the variance is μ + μ²/theta. It minimizes the
    weighted mean negative log-likelihood + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²).

    Parameters
    ----------
    theta : float, optional
        The shape parameter. By default it is estimated with the coefficients, at the global maximum
        of the likelihood.
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As in `PoissonRegressor`.
    exposure, offset
        As in `PoissonRegressor`.

    Attributes
    ----------
    theta_ : float
        Infinite if the counts are not overdispersed. The fit is then a Poisson regression.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        As in `PoissonRegressor`.

    Examples
    --------
    >>> X, y = [[0]] * 4 + [[1]] * 4, [0, 1, 2, 9, 1, 4, 10, 25]
    >>> NegativeBinomialRegressor(alpha=0).fit(X, y).predict([[0], [1]])
    array([ 3., 10.])
    """

    theta: float | None
    theta_: Annotated[float, REQUIRED, Constraint("be positive", lambda theta, _: theta > 0)]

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
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())

    def _first_family(self) -> core.Family:
        theta = 1.0 if self.theta is None else check_real(self.theta, "theta", ends="(]")
        return family_of(theta)

    def _family(self) -> core.Family:
        return family_of(self.theta_)

    def _estimation(self) -> Estimation:
        shape, is_fitted = {"theta": self.theta_}, self.theta is None
        reference = NegativeBinomialRegressor(alpha=0, theta=self.theta_)
        return Estimation(reference, loss="deviance", shape=shape, fitted_shapes=int(is_fitted))

    def _objective(self, outputs: int, features: int) -> Objective | None:
        return None if self.theta is None else super()._objective(outputs, features)

    def _set_blank_fit(self, features: Features, classes: Array | None) -> None:
        super()._set_blank_fit(features, classes)
        self.theta_ = math.inf if self.theta is None else float(self.theta)

    def _fit(self, data: AnyData) -> Self:
        return super()._fit(SearchedData(*data) if isinstance(data, Data) else data)

    def _fit_family(
        self, data: AnyData, penalty: Penalty, options: SolverOptions, start: Start
    ) -> tuple[core.Family, Start, int, dict[str, float]]:
        if self.theta is not None:
            return self._first_family(), start, 0, {"theta_": float(self.theta)}
        assert isinstance(data, Data)  # A fit in parts has asked for theta.
        theta, start, spent = fit_theta(data, penalty, options, start)
        return family_of(theta), start, spent, {"theta_": theta}
