"""The lasso and the elastic net, with alpha chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import warning_about
from fastfit._typing import ArrayLike, Floats
from fastfit._validation.parameters import check_choice, check_reals
from fastfit.linear_model._elastic_net import ElasticNetBase, gap_at
from fastfit.linear_model._estimator import GroupedEstimator
from fastfit.linear_model._folds import (
    RULES,
    Fold,
    announce,
    check_cv,
    check_folds,
    choose,
    disjoint_groups,
    held_out_losses,
)
from fastfit.optimize._losses import squared_loss
from fastfit.optimize._path import Grid, check_grid, find_alphas, follow, path_settings, report_path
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

    l1_ratio: ArrayLike
    eps: float
    alphas: ArrayLike
    max_iter: int | None
    tol: float
    verbose: int
    solver: str
    rule: str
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
        folds = check_folds(self.cv, X, data, groups)
        moments = self._fold_moments(data, folds, grid, settings)

        alphas = np.array([find_alphas(data, loss, unit, grid, moments) for unit in units])
        errors = np.empty((*alphas.shape, len(folds)))
        for done, (r, k) in enumerate(np.ndindex(len(units), len(folds)), 1):
            with warning_about(f"fold {k} of cv"):
                errors[r, :, k] = _fold_errors(
                    data, units[r], Grid(alphas[r]), settings, folds[k], moments, k
                )
            announce(self.verbose, self, done, len(units) * len(folds))
        r, best = choose(errors, alphas, self.rule)

        penalty = units[r].times(alphas[r, best])
        result = solve(data, loss, penalty, settings, moments=moments)
        gap = (
            result.optimality
            if settings.solver == "cd"
            else gap_at(data, penalty, result.coef, result.intercept)
        )
        self._set_fitted(
            data.features,
            coef_=result.coef,
            intercept_=result.intercept,
            dual_gap_=gap * data.null_objective(),
            n_iter_=result.n_iter,
            alpha_=float(alphas[r, best]),
            alphas_=alphas if len(units) > 1 and not len(grid.alphas) else alphas[0],
            mse_path_=errors.squeeze(),
            **({} if isinstance(self, LassoCV) else {"l1_ratio_": float(ratios[r])}),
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
        # Uncentred moments do not give the deviations, and the matrices must be small beside X.
        if (
            settings.solver != "cd"
            or 0 in grid.alphas
            or (self.standardize and not data.fit_intercept)
        ):
            return None
        groups = disjoint_groups(folds, data.features.rows)
        if groups is None or len(groups) * data.features.cols**2 > max(
            2**24, data.features.rows * data.features.cols // 10
        ):
            return None
        moments: core.FoldMoments | None = data.run(
            core.fold_moments, groups, grid.size * len(folds)
        )
        return moments


def _fold_errors(
    data: Data,
    unit: Penalty,
    grid: Grid,
    settings: Settings,
    fold: Fold,
    moments: core.FoldMoments | None,
    number: int,
) -> Floats:
    loss = squared_loss()
    if moments and (
        found := data.run(core.path, None, loss.core, unit, grid, settings, None, moments, number)
    ):
        report_path(found, settings, data.features)
        return np.asarray(found["errors"])
    path = follow(fold.training_data(data), loss, unit, grid, settings)
    return 2 * held_out_losses(data, loss, fold.test, path.coefs, path.intercepts)


class LassoCV(ElasticNetCV):
    """`Lasso` with the alpha that gives the least held-out squared error.

    It is `ElasticNetCV` with ``l1_ratio=1``, and has the same other parameters and attributes.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [1, 3, 5, 7]
    >>> LassoCV(alphas=[1, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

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
