"""Ordinary least squares and ridge regression."""

from typing import Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_outputs, check_weights, to_numbers
from fastfit._validation.features import Features, check_features, list_some
from fastfit._validation.finite import non_finite_error
from fastfit._validation.parameters import check_choice, check_flag, check_integer, check_real
from fastfit.exceptions import RankWarning
from fastfit.linear_model._base import LinearRegressor

_SKLEARN_SOLVERS = ("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


class _LeastSquares(LinearRegressor):
    _multi_output = True

    fit_intercept: bool
    copy_X: bool
    positive: bool

    def _check_inputs(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike
    ) -> tuple[Features, Array, Array | None]:
        check_flag(self.fit_intercept, "fit_intercept")
        check_flag(self.copy_X, "copy_X")
        if check_flag(self.positive, "positive"):
            raise ValueError("positive=True is not supported.")
        features = check_features(X)
        targets = check_outputs(self._require_target(y), "y", features.rows)
        return features, targets, check_weights(sample_weight, features.rows)

    def _solve(
        self,
        features: Features,
        targets: Array,
        weights: Array | None,
        alphas: ArrayLike,
        cutoff: float | None = None,
        keep_root: bool = False,
    ) -> tuple[Floats, Any, list[int], int, Floats]:
        try:
            coef, intercept, passes, rank, dependent, root = core.least_squares(
                features.data, targets, weights, self.fit_intercept, alphas, cutoff, keep_root
            )
        except core.NonFiniteError:
            raise non_finite_error(X=features, y=targets) from None
        rows = features.rows if weights is None or not dependent else np.count_nonzero(weights)
        if dependent and not np.any(alphas) and rows - self.fit_intercept >= features.cols:
            columns = [features.labels[j] for j in dependent] if features.labels else dependent
            kind = "linearly dependent" + (" or constant" if self.fit_intercept else " or zero")
            warn(
                f"X has rank {rank} with {features.cols} columns. These are {kind}: "
                f"{list_some(columns)}. Their coefficients are those of least norm.",
                RankWarning,
            )
        if not self.fit_intercept:
            return coef, 0.0, passes, rank, root
        return coef, intercept[0] if targets.ndim == 1 else intercept, passes, rank, root


class LinearRegression(_LeastSquares):
    """Ordinary least squares: minimises Σ s·(y − X·w − b)².

    Where many w do so, the result is the one of least norm, and a `RankWarning` names the
    dependent columns.

    Parameters
    ----------
    fit_intercept : bool
        Whether to fit b.
    copy_X, n_jobs
        Accepted for scikit-learn's sake. X is never written to; see `fastfit.set_num_threads`.
    tol : float, optional
        Also discard singular values of the centred X up to `tol` times the largest, as scikit-learn
        does. By default only what is lost in the rounding of X is discarded, whatever its units.
    positive : bool
        Must be False.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_ : float or ndarray of shape (targets,)
    rank_ : int
        The rank of the centred X.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Present after a fit on a frame with named columns.

    Examples
    --------
    >>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).predict([[10]])
    array([21.])
    """

    rank_: int
    _singular: Floats  # A matrix that has them, until they are asked for.
    _singular_count: int

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Fit to X of shape (n, features) and y of shape (n,) or (n, targets)."""
        cutoff = None if self.tol is None else check_real(self.tol, "tol")
        if self.n_jobs is not None:
            check_integer(self.n_jobs, "n_jobs", -(2**31))
        features, targets, weights = self._check_inputs(X, y, sample_weight)
        coef, intercept, _, rank, root = self._solve(features, targets, weights, 0.0, cutoff, True)
        self._set_fitted(
            features,
            coef_=coef[0] if targets.ndim == 1 else coef,
            intercept_=intercept,
            rank_=rank,
            _singular=root,
            _singular_count=min(features.rows, features.cols),
        )
        return self

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred and weighted X, computed when first read."""
        self._check_fitted()
        known = self._singular
        if known.ndim == 2:
            values = core.singular_values(known)[: self._singular_count]
            known = self._singular = np.pad(values, (0, self._singular_count - len(values)))
        return known


class Ridge(_LeastSquares):
    """Ridge regression: minimises Σ s·(y − X·w − b)² + alpha·‖w‖².

    Parameters
    ----------
    alpha : float or array-like of shape (targets,)
        The penalty's strength; zero gives `LinearRegression`'s result.
    fit_intercept : bool
        Whether to fit b, which is not penalised.
    solver : str
        ``"auto"``, ``"normal"`` or one of scikit-learn's names. All solve the normal equations.
    copy_X, max_iter, tol, random_state
        Accepted for scikit-learn's sake; the solution does not depend on them.
    positive : bool
        Must be False.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_ : float or ndarray of shape (targets,)
    n_iter_ : ndarray of shape (targets,)
        The solve and its refinement steps.
    solver_ : str
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Present after a fit on a frame with named columns.

    Examples
    --------
    >>> Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5]).coef_
    array([1.])
    """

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
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Fit to X of shape (n, features) and y of shape (n,) or (n, targets)."""
        check_choice(self.solver, "solver", ("auto", "normal", *_SKLEARN_SOLVERS))
        if self.tol is not None:
            check_real(self.tol, "tol")
        if self.max_iter is not None:
            check_integer(self.max_iter, "max_iter", 1)
        features, targets, weights = self._check_inputs(X, y, sample_weight)
        alphas = self._check_alphas(targets.size // len(targets))
        coef, intercept, passes, _, _ = self._solve(features, targets, weights, alphas)
        self._set_fitted(
            features,
            coef_=coef[0] if len(coef) == 1 else coef,
            intercept_=intercept,
            n_iter_=np.array(passes),
            solver_="normal",
        )
        return self

    def _check_alphas(self, count: int) -> list[float]:
        if np.isscalar(self.alpha) or self.alpha is None:
            return [check_real(self.alpha, "alpha")]
        alphas = to_numbers(self.alpha, "alpha").ravel().tolist()
        if len(alphas) not in (1, count):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {count} target(s).")
        return [check_real(alpha, "alpha") for alpha in alphas]
