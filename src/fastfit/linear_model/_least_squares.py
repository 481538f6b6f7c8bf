"""Ordinary least squares, and what ridge regression shares with it."""

import functools
import itertools
from typing import Any, Self, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag, check_integer, check_real
from fastfit._common.types import Floats
from fastfit.linear_model._incremental import IncrementalRegressor, kept_moments
from fastfit.linear_model.estimation import Estimation
from fastfit.optimize.by_feature import demands_of_terms
from fastfit.optimize.digested import AnyData
from fastfit.optimize.driver import Objective, solve
from fastfit.optimize.families import SQUARED
from fastfit.optimize.normal_equations import TargetFits, least_squares
from fastfit.optimize.options import NO_OPTIONS, BoundOptions, Options
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.settings import Settings, choose_solver, make_settings
from fastfit.terms.encoder import TableEncoder


@functools.cache  # Choosing takes a tenth of a small fit's time.
def _plain_solver(solver: str) -> str:
    return choose_solver(solver, SQUARED, Penalty())


class LeastSquaresBase(IncrementalRegressor):
    copy_X: bool

    def _estimation(self) -> Estimation:
        return Estimation(LinearRegression(), "LinearRegression")

    def _choose_solver(self, solver: str, options: Options) -> str:
        check_flag(self.copy_X, "copy_X")
        if options is NO_OPTIONS:
            return _plain_solver(solver)
        if options.positive and solver == "lbfgs":  # scikit-learn's only solver for that.
            solver = "auto"
        return choose_solver(solver, SQUARED, Penalty(options=options))

    def _iterate(
        self, data: AnyData, unit: Penalty, alphas: list[float], settings: Settings
    ) -> TargetFits:
        """Fit each target by one of the general solvers."""
        results = []
        for k, alpha in zip(range(data.target_count), itertools.cycle(alphas)):
            penalty = unit.times(alpha / data.total_weight())
            with self._warning_about_target(data, k):
                results.append(solve(data.target(k), SQUARED, penalty, settings))
        return TargetFits(
            np.array([result.coef for result in results]),
            np.array([result.intercept for result in results]),
            [result.n_iter for result in results],
        )


class LinearRegression(LeastSquaresBase):
    """Ordinary least squares: minimizes Σ s·(y − X·w − b)², where s is the sample weights.

    If the solution is not unique, the result is the one with the minimum norm, and a `RankWarning`
    names the linearly dependent columns.

    Parameters
    ----------
    fit_intercept : bool
        Whether to fit the intercept b.
    copy_X, n_jobs
        Accepted for compatibility with scikit-learn. X is never modified, and
        `fastfit.set_num_threads` sets the number of threads.
    tol : float, optional
        Treat singular values of the centred X up to `tol` times the largest as zero, as
        scikit-learn does. By default, only what is within X's rounding error is discarded, whatever
        the scale of its columns.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_ : float or ndarray of shape (targets,)
    rank_ : int
        The rank of the centred X. Like ``singular_``, it is absent after an iterative fit: one with
        constraints or a smoothed curve, or on a large sparse X. Either may also be absent if the
        categorical columns have many levels.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set by a fit on a data frame with named columns. A level's name is ``column=level``.
    encoder_ : TableEncoder
        Set by a fit on a data frame with text or categorical columns, or with an `encoder`.

    Examples
    --------
    >>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).predict([[10]])
    array([21.])
    """

    tol: float | None
    n_jobs: int | None
    rank_: int
    _singular: Floats  # The singular values or, until they are first read, a matrix that has them.
    _singular_count: int

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float | None = None,
        n_jobs: int | None = None,
        encoder: TableEncoder | None = None,
        **options: Unpack[BoundOptions],
    ) -> None:
        self._store_parameters(locals())

    def _check_parameters(self, outputs: int, features: int) -> tuple[Options, str, float | None]:
        cutoff = None if self.tol is None else check_real(self.tol, "tol")
        if self.n_jobs is not None:
            check_integer(self.n_jobs, "n_jobs", -(2**31))
        options = self._penalty_options()
        return options, self._choose_solver("auto", options), cutoff

    def _objective(self, outputs: int, features: int) -> Objective | None:
        options, solver, cutoff = self._check_parameters(outputs, features)
        if cutoff is not None:
            return None
        return Objective(SQUARED, Penalty(options=options), make_settings(solver, None, None))

    def _fit(self, data: AnyData) -> Self:
        options, solver, cutoff = self._check_parameters(data.target_count, data.features.cols)
        fitted: dict[str, Any] = {}
        spec = data.features.spec
        if solver == "normal" and (spec is None or not demands_of_terms(spec)):
            solution = least_squares(data, 0.0, cutoff, keep_root=True)
            rank, root = solution.rank, solution.root
            if rank >= 0:
                fitted["rank_"] = rank
            if root.size or rank == 0:
                fitted["_singular"] = root
                fitted["_singular_count"] = min(data.features.rows, data.features.cols)
        else:
            solution = self._iterate(
                data, Penalty(options=options), [0.0], make_settings(solver, None, None)
            )
        self._set_fitted(
            data.features,
            coef_=solution.coef[0] if data.target_ndim == 1 else solution.coef,
            intercept_=self._intercept(data, solution.intercept),
            **fitted,
            **kept_moments(data, solution.digest),
        )
        return self

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred and weighted X, computed when first read."""
        self._check_fitted()
        if "_singular" not in vars(self):
            raise AttributeError("An iterative fit, or one with many levels, has no singular_.")
        known = self._singular
        if known.ndim == 2:
            values = core.singular_values(known)[: self._singular_count]
            known = self._singular = np.pad(values, (0, self._singular_count - len(values)))
        return known
