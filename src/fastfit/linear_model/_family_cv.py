"""The cross-validated estimator of each family of counts, amounts and proportions."""

import warnings
from typing import Any, Unpack

from fastfit._common.types import ArrayLike
from fastfit.linear_model._binomial import BinomialRegressor
from fastfit.linear_model._negative_binomial import NegativeBinomialRegressor
from fastfit.linear_model._tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.linear_model.generalized_cv import GeneralizedRegressorCV
from fastfit.optimize.data import Data
from fastfit.optimize.options import GroupOptions
from fastfit.terms.encoder import TableEncoder


class PoissonRegressorCV(GeneralizedRegressorCV, PoissonRegressor):
    """`PoissonRegressor` with the alpha, and the L1 share, of the least held-out deviance.

    Parameters
    ----------
    alphas : int or array-like, optional
        The candidates, or how many geometric ones to take; by default four to each power of ten.
        The first is the least that zeroes every coefficient or, for a ridge penalty, 1,000 times
        the lasso's.
    eps : float, optional
        The last of those over the first. By default 1e-5 for the lasso and otherwise 1e-10, or
        less where a column in large units raises the first.
    l1_ratio : float or list of float
    cv : int, splitter or list of (train, test) rows, optional
        A number gives that many consecutive folds, or folds of whole groups; the default is 5.
    scoring : str or callable, optional
        A scikit-learn scorer, to choose by in place of the deviance. `score` stays D².
    rule : {"min", "1se"}
        Take the best mean, or the largest alpha within one standard error of it.
    n_jobs : int, optional
        The most folds to fit at once; by default, what threads and memory allow. For the number of
        threads, see `fastfit.set_num_threads`.
    verbose : bool
        Print progress to standard error.
    fit_intercept, solver, max_iter, tol, standardize, encoder, exposure, offset
        As in `PoissonRegressor`. With `standardize`, each fold uses its own deviations.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
    alphas_ : ndarray of shape (alphas,), or (l1 ratios, alphas) for several
    deviance_path_ : ndarray of shape (folds, l1 ratios, alphas)
        The weighted mean deviance of each test set.
    scores_ : ndarray of shape (folds, l1 ratios, alphas)
        Those of `scoring`, or else minus the deviances.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [1, 5] * 4
    >>> PoissonRegressorCV(alphas=[10, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _plain = PoissonRegressor


class GammaRegressorCV(GeneralizedRegressorCV, GammaRegressor):
    """`GammaRegressor` with the alpha, and the L1 share, of the least held-out deviance.

    Parameters
    ----------
    alphas, eps, l1_ratio, cv, scoring, rule, n_jobs, verbose
        As in `PoissonRegressorCV`.
    fit_intercept, solver, max_iter, tol, standardize, encoder, exposure, offset
        As in `GammaRegressor`.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_, deviance_path_, scores_
        As in `PoissonRegressorCV`.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [20, 400] * 4
    >>> GammaRegressorCV(alphas=[10, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _plain = GammaRegressor


class TweedieRegressorCV(GeneralizedRegressorCV, TweedieRegressor):
    """`TweedieRegressor` with the alpha, and the L1 share, of the least held-out deviance.

    Parameters
    ----------
    alphas, eps, l1_ratio, cv, scoring, rule, n_jobs, verbose
        As in `PoissonRegressorCV`.
    power, link, fit_intercept, solver, max_iter, tol, standardize, encoder, exposure, offset
        As in `TweedieRegressor`.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_, deviance_path_, scores_
        As in `PoissonRegressorCV`.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [20, 400] * 4
    >>> TweedieRegressorCV(power=1.5, alphas=[10, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _plain = TweedieRegressor

    def __init__(
        self,
        *,
        power: float = 0.0,
        link: str = "auto",
        alphas: ArrayLike = None,
        eps: float | None = None,
        l1_ratio: ArrayLike = 0.0,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        exposure: str | None = None,
        offset: str | None = None,
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())


class NegativeBinomialRegressorCV(GeneralizedRegressorCV, NegativeBinomialRegressor):
    """`NegativeBinomialRegressor` with the alpha, and the L1 share, of the least held-out deviance.

    Deviances under different thetas cannot be compared. So without `theta`, all folds use that of
    the least penalized fit to all rows, and the final fit finds its own.

    Parameters
    ----------
    alphas, eps, l1_ratio, cv, scoring, rule, n_jobs, verbose
        As in `PoissonRegressorCV`.
    theta, fit_intercept, solver, max_iter, tol, standardize, encoder, exposure, offset
        As in `NegativeBinomialRegressor`.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_, deviance_path_, scores_
        As in `PoissonRegressorCV`.
    theta_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [1, 5] * 4
    >>> NegativeBinomialRegressorCV(theta=2, alphas=[10, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _plain = NegativeBinomialRegressor

    def __init__(
        self,
        *,
        theta: float | None = None,
        alphas: ArrayLike = None,
        eps: float | None = None,
        l1_ratio: ArrayLike = 0.0,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        exposure: str | None = None,
        offset: str | None = None,
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())

    def _for_folds(self, weakest: GeneralizedRegressor, data: Data) -> GeneralizedRegressor:
        if self.theta is not None:
            return weakest
        with warnings.catch_warnings(action="ignore"):
            return weakest.set_params(theta=vars(weakest._fit(data))["theta_"])


class BinomialRegressorCV(GeneralizedRegressorCV, BinomialRegressor):
    """`BinomialRegressor` with the alpha, and the L1 share, of the least held-out deviance.

    Parameters
    ----------
    alphas, eps, l1_ratio, cv, scoring, rule, n_jobs, verbose
        As in `PoissonRegressorCV`.
    link, fit_intercept, solver, max_iter, tol, standardize, encoder, offset
        As in `BinomialRegressor`.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_, deviance_path_, scores_
        As in `PoissonRegressorCV`.
    link_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        Those of the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [0.1, 0.8] * 4
    >>> BinomialRegressorCV(alphas=[10, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _plain = BinomialRegressor

    def __init__(
        self,
        *,
        link: str = "logit",
        alphas: ArrayLike = None,
        eps: float | None = None,
        l1_ratio: ArrayLike = 0.0,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        offset: str | None = None,
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())
