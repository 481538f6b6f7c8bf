"""The lasso and the elastic net, with alpha chosen by cross-validation."""

from typing import Any, Self, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import check_reals
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._elastic_net import ElasticNetBase, relative_gap
from fastfit.linear_model.cross_validation import RULES, CrossValidation, HeldOutErrors
from fastfit.linear_model.estimator import GroupedEstimator
from fastfit.linear_model.folds import Fold, check_cv, disjoint_sets
from fastfit.linear_model.held_out import held_out_deviances
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Grid, find_alphas, needs_rows, run_path, solve
from fastfit.optimize.families import SQUARED
from fastfit.optimize.options import GroupOptions, LassoOptions
from fastfit.optimize.path import Path, check_grid, path_settings, solve_path
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.result import report
from fastfit.optimize.settings import Settings
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.fit_input import any_differs


class ElasticNetCV(GroupedEstimator, ElasticNetBase):
    """`ElasticNet` with alpha and l1_ratio chosen by cross-validated squared error.

    With `standardize`, each fold uses its own standard deviations.

    Parameters
    ----------
    l1_ratio : float or list of float
    eps, alphas
        The alphas to try, as in `fastfit.fit_path`.
    cv : int, splitter or list of (train, test) rows, optional
        An integer gives that many unshuffled folds, which keep any `groups` together. The default
        is 5.
    rule : {"min", "1se"}
        Choose the alpha with the lowest mean error, or the largest within one standard error of it.
    verbose : bool
        Print progress to standard error.
    n_jobs : int, optional
        The maximum number of folds to fit in parallel. By default, as many as the threads and
        memory allow. To set the number of threads, see `fastfit.set_num_threads`.
    fit_intercept, precompute, max_iter, tol, copy_X, random_state, selection, solver
        As in `ElasticNet`.
    standardize, encoder
        As in `ElasticNet`.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
    alphas_ : ndarray of shape (alphas,), or (l1 ratios, alphas) for several automatic grids
    mse_path_ : ndarray of shape (alphas, folds), or (l1 ratios, alphas, folds)
    coef_, intercept_, dual_gap_, n_iter_, n_features_in_, feature_names_in_, encoder_
        From the final fit on all rows.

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
        random_state: Any = None,
        selection: str = "cyclic",
        solver: str = "auto",
        standardize: bool = False,
        rule: str = "min",
        encoder: TableEncoder | None = None,
        **options: Unpack[GroupOptions],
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
        """Choose the regularization by cross-validation, and fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A data frame's text and categorical columns are one-hot encoded.
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
        groups : array-like of shape (n,), optional
            Group labels. The rows of a group are always held out together.

        Returns
        -------
        self
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        data = self._check_data(X, y, sample_weight)
        ratios, units, grid, settings = self._check_parameters(1, data.features.cols)
        cv = CrossValidation(self, X, data, groups)
        moments = self._fold_moments(data, cv.folds, grid, settings)
        of_all_rows = moments.without(-1) if moments else None
        alphas = np.array([find_alphas(data, SQUARED, unit, grid, of_all_rows) for unit in units])

        def fit_fold(fold: Fold, r: int) -> Path:
            return solve_path(
                fold.training_data(data), SQUARED, units[r], Grid(alphas[r]), settings
            )

        def score_fold(fold: Fold, path: Path) -> Floats:
            return held_out_deviances(data, SQUARED, fold.test, path.coefs, path.intercepts)

        def from_moments(fold: Fold, r: int) -> Floats | None:
            """Return a fold's mean squared errors, or None if the moments are not enough."""
            if moments is None or (training := moments.without(fold.number)) is None:
                return None
            path = run_path(data, SQUARED, units[r], Grid(alphas[r]), settings, moments=training)
            if needs_rows(path):
                return None
            report(path.outcomes, settings, data.features)
            return moments.mean_squared_errors(fold.number, path.coefs[:, 0], path.intercepts)

        errors, r, best = cv.run(alphas, fit_fold, score_fold, from_moments)
        penalty = units[r].times(alphas[r, best])
        if penalty.options.concavity and best:  # Reach the same local minimum as the folds.
            above = Grid(alphas[r, :best])
            path = run_path(data, SQUARED, units[r], above, settings, moments=of_all_rows)
            settings = settings._replace(start=(path.coefs[-1], path.intercepts[-1]))
        result = solve(data, SQUARED, penalty, settings, moments=of_all_rows)
        self._set_fitted(
            data.features,
            coef_=result.coef,
            intercept_=result.intercept,
            dual_gap_=relative_gap(data, penalty, settings, result) * data.null_objective(),
            n_iter_=result.n_iter,
            alpha_=float(alphas[r, best]),
            alphas_=alphas if len(units) > 1 and not len(grid.alphas) else alphas[0],
            mse_path_=errors.squeeze(),
            **({"l1_ratio_": float(ratios[r])} if self._chooses_l1_ratio else {}),
        )
        return self

    def __fastfit_cv_errors__(self) -> HeldOutErrors | None:
        if "mse_path_" not in vars(self):
            return None
        errors = self.mse_path_.reshape(np.size(self.l1_ratio), self.alphas_.shape[-1], -1)
        return HeldOutErrors("alpha", self.alphas_, errors, "Held-out mean squared error")

    def _is_penalized(self) -> bool:
        return any_differs(self.alphas)

    def _check_parameters(
        self, outputs: int, features: int
    ) -> tuple[list[float], list[Penalty], Grid, Settings]:
        check_choice(self.rule, "rule", RULES)
        check_cv(self.cv)
        ratios = check_reals(self.l1_ratio, "l1_ratio", 0, 1, "[]")
        units = [self._penalty(1.0, ratio) for ratio in ratios]
        settings = path_settings(self.solver, SQUARED, units[0], self.tol, self.max_iter)
        return ratios, units, check_grid(self.alphas, self.eps), settings

    def _fold_moments(
        self, data: Data, folds: list[Fold], grid: Grid, settings: Settings
    ) -> core.FoldMoments | None:
        """Return the test sets' moments, if every fold can be fitted and scored from them."""
        lacks_stds = self.standardize and not data.fit_intercept  # Its moments are uncentred.
        if lacks_stds or settings.solver != "cd" or 0 in grid.alphas:
            return None
        sets = disjoint_sets(folds, data.features.rows)
        if sets is None:
            return None
        return data.run(core.fold_moments, SQUARED, sets, grid.size * len(folds))


class LassoCV(ElasticNetCV):
    """`Lasso` with alpha chosen by cross-validated squared error.

    It is `ElasticNetCV` with ``l1_ratio=1``, and has the same attributes.

    Parameters
    ----------
    eps, alphas, fit_intercept, precompute, max_iter, tol, copy_X, cv, verbose, n_jobs
        As in `ElasticNetCV`.
    random_state, selection, solver, standardize, rule, encoder
        As in `ElasticNetCV`.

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
        random_state: Any = None,
        selection: str = "cyclic",
        solver: str = "auto",
        standardize: bool = False,
        rule: str = "min",
        encoder: TableEncoder | None = None,
        **options: Unpack[LassoOptions],
    ) -> None:
        self._store_parameters(locals())
