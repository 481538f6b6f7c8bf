"""Huber regression, which outliers in y do not dominate."""

from typing import NamedTuple, Self, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag, check_real
from fastfit._common.progress import Stage
from fastfit._common.types import Array, ArrayLike
from fastfit._parts.passes import FirstPass, Parts, check_descent_size
from fastfit._validation.features import Features
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.regressor import LinearRegressor
from fastfit.optimize.digested import AnyData, Digested
from fastfit.optimize.driver import check_standardizable
from fastfit.optimize.families import linear_scores, named_family
from fastfit.optimize.options import FactorOptions
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.optimize.result import report, to_result
from fastfit.optimize.settings import Settings, choose_solver, make_settings
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.spec import ModelSpec

_NEGLIGIBLE_ALPHA = 1e-4  # Huber's default, which counts as no penalty.
_ANY_HUBER = named_family("huber", delta=1.0)  # The same solvers take any delta.


class _Location(NamedTuple):
    """The median of y in a part, and a typical distance from it."""

    rows: int
    median: float
    spread: float

    def merged(self, other: "_Location") -> "_Location":
        # The largest part's median is as good a centre as the whole's, and needs no rows.
        return other if other.rows > self.rows else self


class HuberRegressor(LinearRegressor):
    """Linear regression that is robust to outliers in y.

    It minimizes Σ s·(σ + H(r/σ)·σ) + alpha·‖w‖² over the coefficients and a scale σ, where s is the
    sample weights and r the residuals. H(z) is z² up to |z| = epsilon, and 2·epsilon·|z| − epsilon²
    beyond.

    Parameters
    ----------
    epsilon : float, at least 1
        Rows with |r| > epsilon·σ are outliers.
    max_iter, tol : optional
        The iteration limit of the search for σ, and the tolerance, as in `fastfit.minimize`.
    alpha : float
        The strength of the L2 regularization.
    warm_start : bool
        Start from the previous fit's coefficients. This is ignored for a wide sparse X with
        ``solver="auto"``.
    fit_intercept : bool
    solver : str
        Any solver of `fastfit.minimize`. It is used for the fit at each σ.
    standardize : bool
        Regularize as if the columns were standardized, as glmnet does. Standard deviations are
        weighted, and fixed at 0.5 for categorical levels. Coefficients stay in X's own units.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
    intercept_, scale_ : float
    outliers_ : Boolean ndarray of shape (n,)
        Absent after a streamed or distributed fit.
    n_iter_ : int
        The number of scales tried or, on a wide sparse X, of interior-point steps.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set by a fit on a data frame with named columns. A level's name is ``column=level``.
    encoder_ : TableEncoder
        Set by a fit on a data frame with text or categorical columns, or with an `encoder`.

    Examples
    --------
    >>> model = HuberRegressor().fit([[0], [1], [2], [3], [4]], [1, 3, 90, 7, 9])
    >>> model.coef_.round(6)
    array([2.])
    """

    epsilon: float
    standardize: bool
    max_iter: int | None
    alpha: float
    warm_start: bool
    tol: float | None
    solver: str
    scale_: float
    outliers_: Array
    n_iter_: int

    def __init__(
        self,
        *,
        epsilon: float = 1.35,
        max_iter: int | None = None,
        alpha: float = 0.0001,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float | None = None,
        solver: str = "auto",
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[FactorOptions],
    ) -> None:
        self._store_parameters(locals())

    def _estimation(self) -> Estimation:
        reference = HuberRegressor(epsilon=self.epsilon, alpha=0)
        shape = {"delta": self.epsilon * self.scale_, "scale": self.scale_}
        return Estimation(reference, loss="huber", shape=shape, negligible_alpha=self.alpha)

    def _is_penalized(self) -> bool:
        return check_real(self.alpha, "alpha") > _NEGLIGIBLE_ALPHA

    def _check_parameters(self, outputs: int, features: int) -> tuple[float, Penalty, Settings]:
        check_flag(self.warm_start, "warm_start")
        epsilon = check_real(self.epsilon, "epsilon", 1)
        penalty = check_penalty(self.alpha, 0.0, self._penalty_options(), self.standardize)
        return epsilon, penalty, self._settings(self.solver, penalty, None)

    def _settings(self, solver: str, penalty: Penalty, spec: ModelSpec | None) -> Settings:
        solver = choose_solver(solver, _ANY_HUBER, penalty, spec)
        max_iter = 200 if self.max_iter is None else self.max_iter
        # Without an L1 term, coordinate descent stops as the smooth solvers do.
        settings = make_settings("auto" if solver == "cd" else solver, self.tol, max_iter)
        return settings._replace(solver=solver)

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        reader = self._part_reader()
        digested, (_, median, spread) = parts.first_pass(reader._summarize_part)
        self._fit(parts.with_passes(digested, reader._check_data, [median], median, spread))

    def _summarize_part(self, features: Features, y: ArrayLike, weights: ArrayLike) -> FirstPass:
        data = self._check_data(features, y, weights)
        first = FirstPass.of(data)
        location = _Location(features.rows, *data.run(core.locate_targets, first.digested.digest))
        return first._replace(targets=location)

    def _fit(self, data: AnyData) -> Self:
        epsilon, penalty, _ = self._check_parameters(1, data.features.cols)
        solver = "auto" if isinstance(data, Digested) else self.solver
        settings = self._settings(solver, penalty, data.features.spec)
        if isinstance(data, Digested):
            check_descent_size(data, penalty, 1)
        if start := self._last_fit(self.warm_start, data.features, ()):
            settings = settings._replace(start=start)
        scale = getattr(self, "scale_", 0.0) if start else 0.0
        unit = penalty._replace(l2=0.0)
        check_standardizable(data, unit)
        form, request = unit.form(data.features, _ANY_HUBER), settings.request(unit, data.features)
        with Stage():
            fit = data.run(core.fit_joint_huber, form, epsilon, penalty.l2, scale, request)
        report([fit.outcome], settings, data.features)
        result = to_result(fit.coef, fit.intercept, fit.outcome, settings.solver)
        fitted = {
            "coef_": result.coef,
            "intercept_": result.intercept,
            "scale_": fit.scale,
            "n_iter_": result.n_iter,
        }
        if not isinstance(data, Digested):
            residuals = linear_scores(data.features.data, result.coef, result.intercept)
            residuals -= data.targets
            fitted["outliers_"] = np.abs(residuals, out=residuals) > epsilon * fit.scale
        self._set_fitted(data.features, **fitted)
        return self
