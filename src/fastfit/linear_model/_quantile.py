"""Quantile and median regression."""

from collections.abc import Mapping
from typing import Any, Self, Unpack

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_integer
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.regressor import LinearRegressor
from fastfit.optimize.digested import AnyData
from fastfit.optimize.driver import solve
from fastfit.optimize.families import named_family
from fastfit.optimize.options import BoundOptions, FactorOptions
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.optimize.settings import Settings, choose_solver, make_settings, resolve_solver
from fastfit.terms.encoder import TableEncoder

_SKLEARN_SOLVERS = ("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex")


class _PinballRegressor(LinearRegressor):
    solver: str
    n_iter_: int

    def _estimation(self) -> Estimation:
        level = getattr(self, "quantile", 0.5)
        reference = QuantileRegressor(quantile=level, alpha=0)
        return Estimation(reference, loss="quantile", shape={"quantile": level})

    def _problem(
        self, quantile: float, penalty: Penalty, max_iter: int | None
    ) -> tuple[core.Family, Penalty, Settings]:
        family = named_family("quantile", quantile=quantile)
        solver = choose_solver(resolve_solver(self.solver, _SKLEARN_SOLVERS), family, penalty)
        return family, penalty, make_settings(solver, None, max_iter)

    def _fit(self, data: AnyData) -> Self:
        result = solve(data, *self._check_parameters(1, data.features.cols))
        self._set_fitted(
            data.features, coef_=result.coef, intercept_=result.intercept, n_iter_=result.n_iter
        )
        return self


class QuantileRegressor(_PinballRegressor):
    """Quantile regression: minimizes the weighted mean pinball loss + alpha·‖w‖₁, exactly.

    Parameters
    ----------
    quantile : float in (0, 1)
        The quantile of y to predict.
    alpha : float
        The strength of the L1 regularization. The default is scikit-learn's, which on standardized
        X sets every coefficient to zero.
    fit_intercept : bool
    solver : {"auto", "interior", "subgradient"}
        scikit-learn's solver names mean ``"auto"``.
    solver_options : dict, optional
        ``"maxiter"`` limits the iterations; other keys are ignored.
    standardize : bool
        Regularize as if the columns were standardized, as glmnet does. Standard deviations are
        weighted, and fixed at 0.5 for categorical levels. Coefficients stay in X's own units.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
    intercept_ : float
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set by a fit on a data frame with named columns. A level's name is ``column=level``.
    encoder_ : TableEncoder
        Set by a fit on a data frame with text or categorical columns, or with an `encoder`.

    Examples
    --------
    >>> X, y = [[0]] * 5 + [[1]] * 5, [1, 2, 3, 4, 5, 10, 20, 30, 40, 50]
    >>> QuantileRegressor(quantile=0.7, alpha=0).fit(X, y).predict([[0], [1]])
    array([ 4., 40.])
    """

    quantile: float
    standardize: bool
    alpha: float
    solver_options: Mapping[str, Any] | None

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        solver_options: Mapping[str, Any] | None = None,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[FactorOptions],
    ) -> None:
        self._store_parameters(locals())

    def _check_parameters(
        self, outputs: int, features: int
    ) -> tuple[core.Family, Penalty, Settings]:
        options = {} if self.solver_options is None else self.solver_options
        if not isinstance(options, Mapping):
            raise TypeError(f"solver_options must be a dict; got {options!r}.")
        if (max_iter := options.get("maxiter")) is not None:
            max_iter = check_integer(max_iter, "solver_options['maxiter']", 0)
        penalty = check_penalty(self.alpha, 1.0, self._penalty_options(), self.standardize)
        return self._problem(self.quantile, penalty, max_iter)


class LADRegressor(_PinballRegressor):
    """Least absolute deviations: median regression with no regularization.

    It minimizes Σ s·|r| exactly, where s is the sample weights and r the residuals. Its attributes
    are as in `QuantileRegressor`.

    Parameters
    ----------
    fit_intercept, solver, encoder
        As in `QuantileRegressor`.

    Examples
    --------
    >>> LADRegressor().fit([[0], [1], [2], [3], [4]], [1, 3, 90, 7, 9]).coef_
    array([2.])
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        encoder: TableEncoder | None = None,
        **options: Unpack[BoundOptions],
    ) -> None:
        self._store_parameters(locals())

    def _check_parameters(
        self, outputs: int, features: int
    ) -> tuple[core.Family, Penalty, Settings]:
        return self._problem(0.5, Penalty(options=self._penalty_options()), None)
