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

    It minimizes Σ s·deviance / (2·Σ s) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²), where s is
    the sample weights. Without regularization, a categorical level whose counts are all zero gives
    a `SeparationWarning`.

    Parameters
    ----------
    alpha : float
        The regularization strength. Zero gives the same fit as R's ``glm``.
    l1_ratio : float
        The L1 fraction of the penalty: 0 is ridge (L2), and 1 is the lasso (L1).
    fit_intercept : bool
        Whether to fit an intercept, which is never penalized.
    solver : str
        Any solver of `fastfit.minimize`. scikit-learn's other solver names mean ``"auto"``.
    max_iter, tol : optional
        See `fastfit.minimize`.
    warm_start : bool
        Start from the previous fit's coefficients.
    verbose : int
        Accepted for compatibility with scikit-learn, and ignored.
    standardize : bool
        Regularize as if the columns were standardized, as glmnet does. Standard deviations are
        weighted, and fixed at 0.5 for categorical levels. Coefficients stay in X's own units.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.
    exposure : str, optional
        The name of a column of X that the mean is proportional to, such as years insured. It is not
        used as a feature: its logarithm is the offset, in `fit` and in every prediction, so
        predictions are expected counts. A row with an exposure of 0 must have y = 0, and does not
        affect the fit.
    offset : str, optional
        The name of a column of X that is added to the linear predictor, and not used as a feature.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
    intercept_ : float
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set by a fit on a data frame with named columns. A level's name is ``column=level``.
    encoder_ : TableEncoder
        Set by a fit on a data frame with text or categorical columns, or with an `encoder`.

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

    It minimizes Σ s·deviance / (2·Σ s) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²), where s
    is the sample weights.

    Parameters
    ----------
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As in `PoissonRegressor`.
    exposure, offset : str, optional
        As in `PoissonRegressor`, and y is the total for the row's whole exposure. But the model is
        fitted to y / exposure, with the exposure as a weight.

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
    """Tweedie regression, for targets whose variance is proportional to a power of their mean.

    It minimizes Σ s·deviance / (2·Σ s) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²), where s
    is the sample weights.

    Parameters
    ----------
    power : float
        0 is the normal distribution, 1 the Poisson, 2 the gamma and 3 the inverse Gaussian. Powers
        between 1 and 2 suit amounts that are often zero. y must be non-negative for a power above
        0, and positive for a power of 2 or more. Outside the range 1 to 2, the loss with the log
        link is not convex, and the fit is a local minimum.
    link : {"auto", "identity", "log"}
        ``"auto"`` is the log link if `power` is above 0. The identity link needs ``power=0``.
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As in `PoissonRegressor`.
    exposure, offset : str, optional
        As in `PoissonRegressor`, and y is the total for the row's whole exposure. But the model is
        fitted to y / exposure, with the exposure as a weight.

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
                "give a mean of zero or less, where the deviance is undefined. Use link='log'."
            )
        return SQUARED
