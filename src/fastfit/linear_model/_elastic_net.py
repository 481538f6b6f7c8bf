"""The lasso and the elastic net."""

from typing import Any, Self, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice, check_flag
from fastfit._common.types import ArrayLike
from fastfit.linear_model._incremental import IncrementalRegressor, can_keep_moments, kept_moments
from fastfit.linear_model._least_squares import LinearRegression
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.regressor import LinearRegressor
from fastfit.optimize.digested import AnyData, Digested
from fastfit.optimize.driver import ALPHA_OF_ONE, Objective, check_standardizable, run_path, solve
from fastfit.optimize.families import SQUARED
from fastfit.optimize.options import GroupOptions, LassoOptions
from fastfit.optimize.path import path_settings
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.optimize.result import MinimizeResult
from fastfit.optimize.settings import Settings, make_settings
from fastfit.terms.encoder import TableEncoder


def relative_gap(data: AnyData, penalty: Penalty, settings: Settings, fit: MinimizeResult) -> float:
    """Return a fit's relative duality gap, which only coordinate descent measures by itself."""
    if settings.solver == "cd":
        return fit.optimality
    at_fit = make_settings("cd", None, 0, start=(fit.coef, fit.intercept))
    return run_path(data, SQUARED, penalty, ALPHA_OF_ONE, at_fit).outcomes[0].optimality


class ElasticNetBase(LinearRegressor):
    """The options that the elastic nets share, with and without cross-validation."""

    standardize: bool
    selection: str
    copy_X: bool
    dual_gap_: Any
    n_iter_: Any

    def _estimation(self) -> Estimation:
        return Estimation(LinearRegression(), "LinearRegression")

    def _penalty(self, alpha: Any, l1_ratio: Any) -> Penalty:
        check_choice(self.selection, "selection", ("cyclic", "random"))
        check_flag(self.copy_X, "copy_X")
        return check_penalty(alpha, l1_ratio, self._penalty_options(), self.standardize)


class ElasticNet(ElasticNetBase, IncrementalRegressor):
    """Linear regression with combined L1 and L2 regularization.

    It minimizes Σ s·r² / (2·Σ s) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²), where s is the
    sample weights and r the residuals.

    Parameters
    ----------
    alpha, l1_ratio : float
        The regularization strength and its L1 fraction. ``alpha=0`` is ordinary least squares.
    fit_intercept : bool
    max_iter : int, optional
    tol : float
        The tolerance on the duality gap, relative to the objective of the null model.
    warm_start : bool
        Start from the previous fit's coefficients.
    solver : {"auto", "cd", "prox"}
        ``"auto"`` is coordinate descent. For ``"prox"``, `tol` is as in `fastfit.minimize`.
    standardize : bool
        Regularize as if the columns were standardized, as glmnet does. Standard deviations are
        weighted, and fixed at 0.5 for categorical levels. Coefficients stay in X's own units.
    precompute, copy_X, random_state, selection
        Accepted for compatibility with scikit-learn. They do not affect the solution.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_ : float or ndarray of shape (targets,)
    dual_gap_ : float or ndarray of shape (targets,)
        An upper bound on how far the objective is above its minimum.
    n_iter_ : int or list of int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set by a fit on a data frame with named columns. A level's name is ``column=level``.
    encoder_ : TableEncoder
        Set by a fit on a data frame with text or categorical columns, or with an `encoder`.

    Examples
    --------
    >>> ElasticNet(alpha=2).fit([[-1], [1]], [-3, 3]).coef_
    array([1.])
    """

    alpha: float
    l1_ratio: float
    max_iter: int | None
    tol: float
    warm_start: bool
    solver: str

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int | None = None,
        copy_X: bool = True,
        tol: float = 1e-6,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        solver: str = "auto",
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None, check_input: bool = True
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A data frame's text and categorical columns are one-hot encoded.
        y : array-like of shape (n,) or (n, targets)
        sample_weight : array-like of shape (n,), optional
        check_input : bool
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        self
        """
        return self._fit(self._check_data(X, y, sample_weight))

    def _check_parameters(self, outputs: int, features: int) -> tuple[Penalty, Settings]:
        check_flag(self.warm_start, "warm_start")
        penalty = self._penalty(self.alpha, self.l1_ratio)
        return penalty, path_settings(self.solver, SQUARED, penalty, self.tol, self.max_iter)

    def _objective(self, outputs: int, features: int) -> Objective:
        return Objective(SQUARED, *self._check_parameters(outputs, features))

    def _fit(self, data: AnyData) -> Self:
        count, cols = data.target_count, data.features.cols
        penalty, settings = self._check_parameters(count, cols)
        digested = self._digest(data, penalty, settings)
        single = count == 1
        last = self._last_fit(self.warm_start, data.features, () if single else (count,))
        results, gaps = [], []
        for k in range(count):
            part = data.target(k)
            if last is not None:
                settings = settings._replace(start=(np.atleast_2d(last[0])[k], last[1][k]))
            known = None if digested is None else digested.target(k)
            moments = None if known is None else core.Moments(known.digest)
            with self._warning_about_target(data, k):
                result = solve(part, SQUARED, penalty, settings, moments=moments)
            relative = relative_gap(part, penalty, settings, result)
            results.append(result)
            gaps.append(relative * (known or part).null_objective())
        coef = np.array([result.coef for result in results])
        intercept = np.array([result.intercept for result in results])
        self._set_fitted(
            data.features,
            coef_=coef[0] if single else coef,
            intercept_=self._intercept(data, intercept),
            dual_gap_=gaps[0] if single else np.array(gaps),
            n_iter_=results[0].n_iter if single else [r.n_iter for r in results],
            **kept_moments(digested or data),
        )
        return self

    def _digest(self, data: AnyData, penalty: Penalty, settings: Settings) -> Digested | None:
        """Return the rows' moments, where the fit can use them and they are few enough to keep."""
        check_standardizable(data, penalty)
        if isinstance(data, Digested):
            return None
        needs_rows = penalty.standardize and not data.fit_intercept  # Its moments are uncentred.
        if needs_rows or not (can_keep_moments(data) and penalty.l1 and settings.solver == "cd"):
            return None
        return Digested.of(data)

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as a SciPy CSR array with a row for each target."""
        import scipy.sparse

        self._check_fitted()
        return scipy.sparse.csr_array(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Linear regression with L1 regularization, which sets some coefficients to zero.

    It is `ElasticNet` with ``l1_ratio=1``, and has the same attributes. It minimizes Σ s·r² / (2·Σ
    s) + alpha·‖w‖₁. With MCP or SCAD, ``dual_gap_`` is that of the weighted lasso that is tangent
    to the penalty at the solution.

    Parameters
    ----------
    alpha, fit_intercept, precompute, copy_X, max_iter, tol, warm_start, random_state
        As in `ElasticNet`.
    selection, solver, standardize, encoder
        As in `ElasticNet`.

    Examples
    --------
    >>> Lasso(alpha=1).fit([[-1, 1], [1, 1], [-1, -1], [1, -1]], [-3, 3, -3, 3]).coef_
    array([2., 0.])
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-6,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        solver: str = "auto",
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[LassoOptions],
    ) -> None:
        self._store_parameters(locals())
