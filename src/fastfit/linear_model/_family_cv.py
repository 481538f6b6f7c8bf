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
    """`PoissonRegressor` with alpha and l1_ratio chosen by cross-validated deviance.

    Parameters
    ----------
    alphas : int or array-like, optional
        The alphas to try, or how many to space on a log scale; by default, four per power of ten.
        The largest is the smallest alpha that sets every coefficient to zero. For a pure L2
        penalty, it is 1,000 times that of the lasso.
    eps : float, optional
        The ratio of the smallest alpha to the largest. The default is 1e-5 for the lasso and
        otherwise 1e-10, or less if a column with a large scale raises the largest alpha.
    l1_ratio : float or list of float
    cv : int, splitter or list of (train, test) rows, optional
        An integer gives that many unshuffled folds, which keep any `groups` together. The default
        is 5.
    scoring : str or callable, optional
        A scikit-learn scorer to use instead of the deviance. The `score` method still returns D².
    rule : {"min", "1se"}
        Choose the alpha with the best mean score, or the largest within one standard error of it.
    n_jobs : int, optional
        The maximum number of folds to fit in parallel. By default, as many as the threads and
        memory allow. To set the number of threads, see `fastfit.set_num_threads`.
    verbose : bool
        Print progress to standard error.
    fit_intercept, solver, max_iter, tol, standardize, encoder, exposure, offset
        As in `PoissonRegressor`. With `standardize`, each fold uses its own standard deviations.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
    alphas_ : ndarray of shape (alphas,), or (l1 ratios, alphas) for several L1 ratios
    deviance_path_ : ndarray of shape (folds, l1 ratios, alphas)
        The weighted mean deviance of each test set.
    scores_ : ndarray of shape (folds, l1 ratios, alphas)
        The scores from `scoring`, or else the negative deviances.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        From the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [1, 5] * 4
    >>> PoissonRegressorCV(alphas=[10, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _plain = PoissonRegressor


class GammaRegressorCV(GeneralizedRegressorCV, GammaRegressor):
    """`GammaRegressor` with alpha and l1_ratio chosen by cross-validated deviance.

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
        From the final fit on all rows.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [20, 400] * 4
    >>> GammaRegressorCV(alphas=[10, 0.01], cv=2).fit(X, y).alpha_
    0.01
    """

    _plain = GammaRegressor


class TweedieRegressorCV(GeneralizedRegressorCV, TweedieRegressor):
    """`TweedieRegressor` with alpha and l1_ratio chosen by cross-validated deviance.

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
        From the final fit on all rows.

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
    """`NegativeBinomialRegressor` with alpha and l1_ratio chosen by cross-validated deviance.

    Deviances with different thetas are not comparable. So if `theta` is not given, all folds use
    the theta of the least regularized fit to all rows, and the final fit estimates its own.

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
        From the final fit on all rows.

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
    """`BinomialRegressor` with alpha and l1_ratio chosen by cross-validated deviance.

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
        From the final fit on all rows.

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
