"""Ridge regression."""

from typing import Any, Self, Unpack

import numpy as np

from fastfit._common.parameters import ConflictError, check_integer, check_real, to_seed
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import check_reals
from fastfit.linear_model._incremental import can_keep_moments, kept_moments
from fastfit.linear_model._least_squares import LeastSquaresBase
from fastfit.optimize.data import Data
from fastfit.optimize.digested import AnyData, Digested, digest_of
from fastfit.optimize.driver import Objective
from fastfit.optimize.families import SQUARED
from fastfit.optimize.normal_equations import least_squares
from fastfit.optimize.options import FactorOptions
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.optimize.settings import Settings, make_settings, resolve_solver, settings_for_terms
from fastfit.terms.encoder import TableEncoder

_SKLEARN_SOLVERS = ("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga")


class Ridge(LeastSquaresBase):
    """Linear regression with L2 regularization.

    It minimizes Σ s·(y − X·w − b)² + alpha·‖w‖², where s is the sample weights.

    Parameters
    ----------
    alpha : float or array-like of shape (targets,)
        The regularization strength. Zero gives `LinearRegression`'s result.
    fit_intercept : bool
        Whether to fit the intercept b, which is not penalized.
    solver : str
        Any solver of `fastfit.minimize`. scikit-learn's other solver names mean ``"auto"``, which
        solves the normal equations.
    max_iter, tol, random_state : optional
        Used by the iterative solvers. A large sparse X is also solved iteratively.
    copy_X
        Accepted for compatibility with scikit-learn. X is never modified.
    standardize : bool
        Regularize as if the columns were standardized, as glmnet does. Standard deviations are
        weighted, and fixed at 0.5 for categorical levels. Coefficients stay in X's own units.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_ : float or ndarray of shape (targets,)
    n_iter_ : ndarray of shape (targets,)
        The number of iterations. A direct solve counts as one, plus its refinement steps.
    solver_ : str
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set by a fit on a data frame with named columns. A level's name is ``column=level``.
    encoder_ : TableEncoder
        Set by a fit on a data frame with text or categorical columns, or with an `encoder`.

    Examples
    --------
    >>> Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5]).coef_
    array([1.])
    """

    alpha: ArrayLike
    standardize: bool
    max_iter: int | None
    tol: float | None
    solver: str
    random_state: Any
    n_iter_: Array
    solver_: str

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        solver: str = "auto",
        random_state: Any = None,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[FactorOptions],
    ) -> None:
        self._store_parameters(locals())

    def _check_parameters(
        self, outputs: int, features: int
    ) -> tuple[Penalty, list[float], Settings]:
        """Return the penalty at alpha = 1, each target's alpha or one for all, and the settings."""
        unit = check_penalty(1.0, 0.0, self._penalty_options(), self.standardize)
        solver = self._choose_solver(resolve_solver(self.solver, _SKLEARN_SOLVERS), unit.options)
        max_iter = None if self.max_iter is None else check_integer(self.max_iter, "max_iter", 1)
        settings = make_settings(solver, self.tol, max_iter, seed=to_seed(self.random_state))
        if type(self.alpha) is float or np.isscalar(self.alpha) or self.alpha is None:
            return unit, [check_real(self.alpha, "alpha")], settings
        alphas = check_reals(self.alpha, "alpha")
        if len(alphas) not in (1, outputs):
            raise ConflictError(f"alpha has {len(alphas)} values, but y has {outputs} target(s).")
        return unit, alphas, settings

    def _objective(self, outputs: int, features: int) -> Objective:
        unit, alphas, settings = self._check_parameters(outputs, features)
        return Objective(SQUARED, unit.times(alphas[0]), settings, of_sum=True)

    def _fit(self, data: AnyData) -> Self:
        unit, alphas, settings = self._check_parameters(data.target_count, data.features.cols)
        if isinstance(data, Digested):
            settings = make_settings(
                self._choose_solver("auto", unit.options), self.tol, self.max_iter
            )
        if not any(alphas):
            unit = unit._replace(l2=0.0, standardize=False)
        if settings.solver == "normal" and unit.is_plain_ridge(data.features.spec):
            solution = least_squares(data, alphas, tol=self.tol, max_iter=self.max_iter)
        else:
            settings = settings_for_terms(settings, SQUARED, unit, data.features.spec)
            solution = self._iterate(data, unit, alphas, settings)
        digest = solution.digest
        if unit.standardize and can_keep_moments(data) and isinstance(data, Data):
            digest = digest_of(data)  # For partial_fit to continue from.
        self._set_fitted(
            data.features,
            coef_=solution.coef[0] if data.target_count == 1 else solution.coef,
            intercept_=self._intercept(data, solution.intercept),
            n_iter_=np.array(solution.passes),
            solver_=settings.solver,
            **kept_moments(data, digest),
        )
        return self
