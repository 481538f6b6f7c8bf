"""The lasso and the elastic net, with alpha chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import ArrayLike, Floats
from fastfit._validation.parameters import check_choice, check_reals
from fastfit.linear_model._cross_validation import RULES, CrossValidation
from fastfit.linear_model._elastic_net import ElasticNetBase, gap_at
from fastfit.linear_model._estimator import GroupedEstimator
from fastfit.linear_model._folds import Fold, check_cv, disjoint_sets, held_out_losses
from fastfit.optimize._losses import squared_loss
from fastfit.optimize._path import (
    Grid,
    Path,
    check_grid,
    find_alphas,
    follow,
    path_settings,
    report_path,
)
from fastfit.optimize._problem import Data, Penalty, solve
from fastfit.optimize._settings import Settings


class ElasticNetCV(GroupedEstimator, ElasticNetBase):
    """`ElasticNet` with the alpha, and the L1 share, that give the least held-out squared error.

    Parameters
    ----------
    l1_ratio : float or list of float
    eps, alphas
        The candidates, as in `fastfit.fit_path`.
    cv : int, splitter or list of (train, test) rows, optional
        A number gives that many consecutive folds, or folds of whole groups; the default is 5.
    rule : {"min", "1se"}
        Take the least mean error, or the largest alpha within one standard error of it.
    verbose : bool
        Print progress to standard error.
    n_jobs
        Accepted for scikit-learn's sake; see `fastfit.set_num_threads`.

    The others are `ElasticNet`'s. With `standardize`, each fold uses its own deviations.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
    alphas_ : ndarray of shape (alphas,), or (l1 ratios, alphas) for several automatic grids
    mse_path_ : ndarray of shape (alphas, folds), or (l1 ratios, alphas, folds)
    coef_, intercept_, dual_gap_, n_iter_, n_features_in_, feature_names_in_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 5, 7]
    >>> ElasticNetCV(alphas=[1, 0.01], l1_ratio=[0.5, 1], cv=2).fit(X, y).l1_ratio_
    1.0
    """

    _chooses_l1_ratio = True

    l1_ratio: ArrayLike
    eps: float
    alphas: ArrayLike
    max_iter: int | None
    tol: float
    solver: str
    alpha_: float
    alphas_: Floats
    mse_path_: Floats

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        eps: float = 1e-3,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = None,
        tol: float = 1e-6,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        solver: str = "auto",
        penalty_factor: ArrayLike = None,
        standardize: bool = False,
        rule: str = "min",
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        groups: ArrayLike = None,
    ) -> Self:
        """Fit to X of shape (n, features) and y (n,). Each of `groups` is held out whole."""
        data, loss = self._check_data(X, y, sample_weight), squared_loss()
        ratios, units, grid, settings = self._check_parameters(1, data.features.cols)
        cv = CrossValidation(self, X, data, groups)
        moments = self._fold_moments(data, cv.folds, grid, settings)
        alphas = np.array([find_alphas(data, loss, unit, grid, moments) for unit in units])

        def fit_fold(fold: Fold, r: int) -> Path:
            return follow(fold.training_data(data), loss, units[r], Grid(alphas[r]), settings)

        def score_fold(fold: Fold, path: Path) -> Floats:
            return 2 * held_out_losses(data, loss, fold.test, path.coefs, path.intercepts)

        def from_moments(fold: Fold, r: int) -> Floats | None:
            return _errors_from_moments(data, units[r], Grid(alphas[r]), settings, moments, fold)

        errors, r, best = cv.run(alphas, fit_fold, score_fold, from_moments if moments else None)
        penalty = units[r].times(alphas[r, best])
        result = solve(data, loss, penalty, settings, moments=moments)
        gap = result.optimality
        if settings.solver != "cd":
            gap = gap_at(data, penalty, result.coef, result.intercept)
        self._set_fitted(
            data.features,
            coef_=result.coef,
            intercept_=result.intercept,
            dual_gap_=gap * data.null_objective(),
            n_iter_=result.n_iter,
            alpha_=float(alphas[r, best]),
            alphas_=alphas if len(units) > 1 and not len(grid.alphas) else alphas[0],
            mse_path_=errors.squeeze(),
            **({"l1_ratio_": float(ratios[r])} if self._chooses_l1_ratio else {}),
        )
        return self

    def _check_parameters(
        self, outputs: int, features: int
    ) -> tuple[list[float], list[Penalty], Grid, Settings]:
        check_choice(self.rule, "rule", RULES)
        check_cv(self.cv)
        ratios = check_reals(self.l1_ratio, "l1_ratio", 0, 1, "[]")
        units = [self._penalty(1.0, ratio, features) for ratio in ratios]
        settings = path_settings(self.solver, squared_loss(), units[0], self.tol, self.max_iter)
        return ratios, units, check_grid(self.alphas, self.eps), settings

    def _fold_moments(
        self, data: Data, folds: list[Fold], grid: Grid, settings: Settings
    ) -> core.FoldMoments | None:
        """Return the test sets' moments, if every fold can be fitted and scored from them."""
        # Uncentred moments do not give the deviations, and the matrices must be small beside X.
        needs_rows = self.standardize and not data.fit_intercept
        if needs_rows or settings.solver != "cd" or 0 in grid.alphas:
            return None
        rows, cols = data.features.rows, data.features.cols
        sets = disjoint_sets(folds, rows)
        if sets is None or len(sets) * cols**2 > max(2**24, rows * cols // 10):
            return None
        moments: core.FoldMoments | None = data.run(core.fold_moments, sets, grid.size * len(folds))
        return moments


def _errors_from_moments(
    data: Data, unit: Penalty, grid: Grid, settings: Settings, moments: Any, fold: Fold
) -> Floats | None:
    """Return a fold's mean squared errors, or None if the core needs its rows."""
    loss = squared_loss()
    path = data.run(core.path, None, loss.core, unit, grid, settings, None, moments, fold.number)
    if not path:
        return None
    report_path(path, settings, data.features)
    return np.asarray(path["errors"])


class LassoCV(ElasticNetCV):
    """`Lasso` with the alpha that gives the least held-out squared error.

    It is `ElasticNetCV` with ``l1_ratio=1``, and has the same other parameters and attributes.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 5, 7]
    >>> LassoCV(alphas=[1, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _chooses_l1_ratio = False
    l1_ratio = 1.0

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = None,
        tol: float = 1e-6,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        solver: str = "auto",
        penalty_factor: ArrayLike = None,
        standardize: bool = False,
        rule: str = "min",
    ) -> None:
        self._store_parameters(locals())
