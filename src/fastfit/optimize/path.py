"""Regularization paths: fits along a decreasing sequence of alphas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_integer, check_real
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_values, to_numbers
from fastfit._validation.finite import non_finite_error
from fastfit.optimize.by_feature import by_feature
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Callback, Grid, find_alphas, run_path, solve
from fastfit.optimize.families import linear_scores
from fastfit.optimize.options import LassoOptions, check_options, with_options
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.optimize.result import MinimizeResult, has_converged, report
from fastfit.optimize.settings import Settings, choose_solver, make_settings, settings_for_terms
from fastfit.optimize.single_fit import check_callback, check_problem, check_start
from fastfit.terms.encoder import TableEncoder, encoder_of, spec_of
from fastfit.terms.fit_input import Encoding, any_differs
from fastfit.terms.spec import MatrixSpec


@dataclass(frozen=True, eq=False)
class Path:
    """The result of `fit_path`, for k alphas.

    Attributes
    ----------
    alphas : ndarray of shape (k,)
        In decreasing order.
    coefs : ndarray of shape (k, features), or (k, classes, features) for the multinomial loss
        In X's own units.
    intercepts : ndarray of shape (k,) or (k, classes)
    gaps : ndarray of shape (k,)
        The measure that is compared with ``tol``. For the squared loss, it is the duality gap
        relative to the objective of the null model.
    objectives, n_iter, converged : ndarray of shape (k,)
    feature_names : sequence of str, or None
        The feature names, if X was a data frame. A level's name is ``column=level``.
    encoder : TableEncoder or None
        The fitted encoder, if X was a data frame that was encoded.
    deviations : ndarray of shape (features,), or None
        The features' weighted standard deviations or, with no intercept, their root mean squares.
        None if every alpha was solved separately from the path, as an alpha of zero is.
    """

    alphas: Floats
    coefs: Floats = field(repr=False)
    intercepts: Floats = field(repr=False)
    gaps: Floats = field(repr=False)
    objectives: Floats = field(repr=False)
    n_iter: Array = field(repr=False)
    converged: Array = field(repr=False)
    feature_names: Sequence[str] | None = field(repr=False)
    _labels: Sequence[Any] | None = field(repr=False)
    encoder: TableEncoder | None = field(default=None, repr=False)
    deviations: Floats | None = field(default=None, repr=False)

    def predict(self, X: ArrayLike) -> Floats:
        """Return X·w + b at each of the k alphas. No offset is added.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix

        Returns
        -------
        ndarray of shape (n, k), or (n, k, classes)
        """
        cols = self.coefs.shape[-1]
        spec = spec_of(self.encoder) if self.encoder else MatrixSpec(self._labels, cols)
        features = spec.features(X)
        if features.cols != cols:
            raise ValueError(f"X has {features.cols} features, but the path has {cols}.")
        try:
            scores = linear_scores(features.data, self.coefs.reshape(-1, cols), self.intercepts)
        except core.NonFiniteError:
            raise non_finite_error(X=features) from None
        return scores.reshape(features.rows, *self.intercepts.shape)


def check_grid(alphas: ArrayLike, eps: Any) -> Grid:
    span = check_real(eps, "eps", 0, 1, "(]")
    if isinstance(alphas, Integral):
        return Grid(np.empty(0), check_integer(alphas, "alphas", 1, 10**6), span)
    values = to_numbers(alphas, "alphas").ravel()
    if not len(values):
        raise ValueError("alphas is empty.")
    return Grid(np.sort(check_values(values, "alphas", values.shape, least=0))[::-1], len(values))


@with_options
def fit_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: Any = "squared",
    alphas: ArrayLike = 100,
    eps: float = 1e-3,
    l1_ratio: float = 1.0,
    tol: float = 1e-6,
    fit_intercept: bool = True,
    standardize: bool = False,
    solver: str = "auto",
    sample_weight: ArrayLike = None,
    offset: ArrayLike = None,
    coef_init: ArrayLike = None,
    intercept_init: ArrayLike = None,
    max_iter: int | None = None,
    callback: Callable[[MinimizeResult], Any] | None = None,
    quantile: float = 0.5,
    delta: float = 1.0,
    power: float = 1.5,
    theta: float = 1.0,
    encoder: TableEncoder | None = None,
    **options: Unpack[LassoOptions],
) -> Path:
    """Compute a regularization path: `minimize` at each of many alphas, with warm starts.

    Parameters
    ----------
    alphas : int or array-like
        The alphas, or how many to space on a log scale. The largest is then the smallest alpha that
        sets every penalized coefficient to zero. A pure L2 penalty has no such alpha, so it uses
        the grid of ``l1_ratio=0.001``, and raises the largest alpha if necessary, until the
        coefficients there are a hundredth of their size at the smallest.
    eps : float
        The ratio of the smallest alpha to the largest, if `alphas` is a number.
    tol : float
        For the squared loss, the tolerance on the duality gap, relative to the objective of the
        null model. For other losses, the fit stops when every violation of the optimality
        conditions is below √tol·alpha.
    standardize : bool
        Regularize as if the columns were standardized, as glmnet does. Standard deviations are
        weighted, and fixed at 0.5 for categorical levels. Coefficients stay in X's own units.
    callback : callable, optional
        Called with the result so far after each iteration. Return True to go to the next alpha.
    X, y, loss, l1_ratio, fit_intercept, solver, sample_weight, offset
        As in `minimize`.
    coef_init, intercept_init, max_iter, quantile, delta, power, theta, encoder
        As in `minimize`.

    Returns
    -------
    Path
        With the `alphas`, and `coefs` and `intercepts` at each.

    Examples
    --------
    >>> fit_path([[-1], [0], [1]], [-3, 0, 3], alphas=[2, 1, 0]).coefs
    array([[0. ],
           [1.5],
           [3. ]])
    """
    own = check_options(options)
    encoding = Encoding(encoder, lambda: any_differs(alphas, own.positive), fit_intercept)
    parameters = {"quantile": quantile, "delta": delta, "power": power, "theta": theta}
    data, family = check_problem(X, y, loss, sample_weight, offset, encoding, **parameters)
    unit = check_penalty(1.0, l1_ratio, own, standardize)
    start = check_start(coef_init, intercept_init, family.outputs, data.features.cols)
    settings = path_settings(solver, family, unit, tol, max_iter)._replace(start=start)
    grid, callback = check_grid(alphas, eps), check_callback(callback)
    if not unit.l1 and not len(grid.alphas) and grid.size > 1:
        grid = _ridge_grid(data, family, unit, grid)
    return solve_path(data, family, unit, grid, settings, callback)


def _ridge_grid(data: Data, family: core.Family, unit: Penalty, grid: Grid) -> Grid:
    """Raise the first alpha until it leaves a hundredth of the last one's coefficients."""
    first, last = find_alphas(data, family, unit, grid)[[0, -1]]
    settings = path_settings("auto", family, unit, 1e-6, None)
    factors = by_feature(unit.options, data.features).factors

    def size_at(alpha: float) -> float:
        path = run_path(data, family, unit, Grid(np.array([alpha])), settings)
        counted = path.deviations * (factors > 0 if len(factors) else 1)
        return float(np.linalg.norm(path.coefs.reshape(-1, len(counted)) * counted))

    goal = size_at(last) / 100
    while first < 1e100 and size_at(first) > goal > 0:
        first *= 10
    return Grid(np.geomspace(first, last, grid.size))


def path_settings(
    solver: Any, family: core.Family, unit: Penalty, tol: Any, max_iter: Any
) -> Settings:
    # Coordinate descent keeps its model from one alpha to the next, so it serves ridge paths too.
    if solver == "auto" and family.has_curvature:
        solver = "cd"
    return make_settings(choose_solver(solver, family, unit), tol, max_iter)


def solve_path(
    data: Data,
    family: core.Family,
    unit: Penalty,
    grid: Grid,
    settings: Settings,
    callback: Callback = None,
) -> Path:
    """Fit the path of `unit`, the penalty at alpha = 1."""
    settings = settings_for_terms(settings, family, unit, data.features.spec)
    if settings.solver != "cd":
        grid = Grid(find_alphas(data, family, unit, grid))
    # The normal equations take one alpha at a time. So does an alpha of zero, which leaves a smooth
    # problem that other solvers than coordinate descent do exactly.
    alone = (grid.alphas == 0) | (settings.solver == "normal")
    shape = (family.outputs,) if family.outputs > 1 else ()
    alphas, figures, deviations = np.empty(0), [], None
    coefs, intercepts = np.empty((0, *shape, data.features.cols)), np.empty((0, *shape))
    if not len(alone) or not alone.all():
        together = grid._replace(alphas=grid.alphas[~alone])
        path = run_path(data, family, unit, together, settings, callback)
        report(path.outcomes, settings, data.features)
        alphas, deviations = path.alphas, path.deviations
        coefs = path.coefs.reshape(-1, *shape, data.features.cols)
        intercepts = path.intercepts.reshape(-1, *shape)
        figures = [(o.optimality, o.objective, o.n_iter, has_converged(o)) for o in path.outcomes]
    for alpha in grid.alphas[alone]:
        if figures:
            settings = settings._replace(start=(coefs[-1], intercepts[-1]))
        result = solve(data, family, unit.times(alpha), settings, callback)
        alphas = np.append(alphas, alpha)
        coefs = np.append(coefs, [result.coef], 0)
        intercepts = np.append(intercepts, [result.intercept], 0)
        figures.append((result.optimality, result.objective, result.n_iter, result.converged))
    gaps, objectives, n_iter, converged = map(np.array, zip(*figures, strict=True))
    columns = (
        data.features.names,
        data.features.labels,
        data.features.spec and encoder_of(data.features.spec),
    )
    return Path(
        alphas, coefs, intercepts, gaps, objectives, n_iter, converged, *columns, deviations
    )
