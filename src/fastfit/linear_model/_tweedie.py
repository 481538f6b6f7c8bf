"""Models whose variance is a power of the mean."""

import math
from typing import Unpack

from fastfit import _fastfit_core as core
from fastfit._common.parameters import ConflictError, check_choice, check_real
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.optimize.families import SQUARED, named_family
from fastfit.optimize.options import GroupOptions
from fastfit.terms.encoder import TableEncoder


class PoissonRegressor(GeneralizedRegressor):
    """Poisson regression, for counts or rates y ≥ 0 whose mean is exp(X·w + b + offset).

    It minimizes Σ s·deviance / (2·Σ s) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²). Without a
    penalty, a level whose counts are all zero gives a `SeparationWarning`.

    Parameters
    ----------
    alpha : float
        The penalty's strength. Zero gives the plain fit of R's ``glm``.
    l1_ratio : float
        The penalty's L1 share.
    fit_intercept : bool
        Whether to fit an intercept, which is never penalized.
    solver : str
        One of `fastfit.minimize`'s. scikit-learn's other names mean ``"auto"``.
    max_iter, tol : optional
        See `fastfit.minimize`.
    warm_start : bool
        Start from the last fit.
    verbose : int
        Accepted for scikit-learn's sake.
    standardize : bool
        Penalize each coefficient times its column's weighted standard deviation, which is 0.5 for
        any level of a category. ``coef_`` stays in X's own units.
    encoder : TableEncoder, optional
        How a frame becomes features. By default text and categorical columns are read as levels.
    exposure : str, optional
        A column of X that is no feature: what each row's mean is in proportion to, such as years
        insured. Its logarithm is the offset. `fit` and all that scores rows read it, so predictions
        are expected counts. A row with an exposure of 0 must have y = 0, and adds nothing to a fit.
    offset : str, optional
        A column of X that is no feature, but is added to the linear predictor as it is.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
    intercept_ : float
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Present after a fit on a frame with named columns. A level is named ``column=level``.
    encoder_ : TableEncoder
        Present after a fit on a frame with levels, or with an `encoder`.

    Examples
    --------
    >>> import polars as pl
    >>> policies = pl.DataFrame({"town": ["Ely", "Ely", "Rye", "Rye"], "years": [1, 3, 1, 3]})
    >>> model = PoissonRegressor(alpha=0, exposure="years").fit(policies, [1, 3, 2, 10])
    >>> model.predict(policies)
    array([1., 3., 3., 9.])
    """

    def _first_family(self) -> core.Family:
        return named_family("poisson")


class GammaRegressor(GeneralizedRegressor):
    """Gamma regression, for amounts y > 0 whose mean is exp(X·w + b + offset).

    It minimizes Σ s·deviance / (2·Σ s) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²).

    Parameters
    ----------
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As in `PoissonRegressor`.
    exposure, offset : str, optional
        As in `PoissonRegressor`, but y is the total over the exposure: the fit is that of
        y / exposure, with the exposure as a weight.

    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        As in `PoissonRegressor`.

    Examples
    --------
    >>> GammaRegressor(alpha=0).fit([[0], [0], [1], [1]], [10, 30, 200, 600]).predict([[0], [1]])
    array([ 20., 400.])
    """

    _models_counts = False

    def _first_family(self) -> core.Family:
        return named_family("gamma")


class TweedieRegressor(GeneralizedRegressor):
    """Tweedie regression, for targets whose variance is in proportion to a power of their mean.

    It minimizes Σ s·deviance / (2·Σ s) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²).

    Parameters
    ----------
    power : float
        0 is the normal distribution, 1 the Poisson, 2 the gamma and 3 the inverse Gaussian. Those
        between 1 and 2 are for amounts that are often zero. Above 0, y must be at least 0, and
        from 2 on it must be positive. Outside 1 to 2 the loss of the log link is not convex, and
        the fit is a local minimum.
    link : {"auto", "identity", "log"}
        ``"auto"`` is the log if `power` is above 0. The identity link needs ``power=0``.
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As in `PoissonRegressor`.
    exposure, offset : str, optional
        As in `PoissonRegressor`, but y is the total over the exposure: the fit is that of
        y / exposure, with the exposure as a weight.

    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        As in `PoissonRegressor`.

    Examples
    --------
    >>> model = TweedieRegressor(power=1.5, alpha=0).fit([[0], [0], [1], [1]], [0, 40, 0, 800])
    >>> model.predict([[0], [1]])
    array([ 20., 400.])
    """

    power: float
    link: str
    _models_counts = False

    def __init__(
        self,
        *,
        power: float = 0.0,
        link: str = "auto",
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        exposure: str | None = None,
        offset: str | None = None,
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())

    def _estimation(self) -> Estimation:
        reference = TweedieRegressor(alpha=0, power=self.power, link=self.link)
        return Estimation(reference, loss="deviance", shape={"power": self.power})

    def _first_family(self) -> core.Family:
        power = check_real(self.power, "power", -math.inf, math.inf, "()")
        link = check_choice(self.link, "link", ("auto", "identity", "log"))
        if link == "log" or (link == "auto" and power > 0):
            return named_family("tweedie", power=power)
        if power != 0:
            raise ConflictError(
                f"link={link!r} with power={self.power!r} is not supported: the identity link can "
                "give a mean of zero or less, which has no deviance. Use link='log'."
            )
        return SQUARED
