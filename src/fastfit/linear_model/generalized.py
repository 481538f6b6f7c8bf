"""What the models of counts and amounts share."""

from typing import Any, Self, Unpack

from fastfit import _fastfit_core as core
from fastfit._common.arguments import argument
from fastfit._common.parameters import ConflictError, check_flag
from fastfit._common.types import ArrayLike, Floats
from fastfit._parts.passes import Parts, check_descent_size
from fastfit._validation.features import Features
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._generalized_parts import data_in_parts
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.estimator import OffsetEstimator
from fastfit.linear_model.regressor import LinearRegressor
from fastfit.linear_model.theta import Start
from fastfit.optimize.data import Data
from fastfit.optimize.deviance import deviance_explained
from fastfit.optimize.digested import AnyData, Digested
from fastfit.optimize.driver import Objective, solve
from fastfit.optimize.exposure import as_weighted_rates, without_unexposed_rows
from fastfit.optimize.families import check_domain
from fastfit.optimize.options import GroupOptions
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.optimize.settings import SolverOptions, resolve_solver
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.offset_column import OffsetColumn

_SKLEARN_SOLVERS = ("newton-cg", "newton-cholesky")


class FamilyRegressor(OffsetEstimator, LinearRegressor):
    """A model of one target through a family's link, with any exposure or offset."""

    _models_counts = True  # If so, an exposure is an offset. Otherwise it weights y / exposure.

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        offset: ArrayLike = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
        offset : array-like of shape (n,), optional
            Added to each row's ``X @ coef_ + intercept_``; usually the log of its exposure. The
            constructor's `exposure` and `offset` name a column of X instead, which later calls then
            read by themselves.

        Returns
        -------
        self
        """
        self._fit(self._check_data(X, y, sample_weight, offset))
        return self._note_offsets(offset is not None)

    def predict(self, X: ArrayLike, *, offset: ArrayLike = None) -> Floats:
        """Predict each row's mean.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list of dicts
        offset : array-like of shape (n,), optional
            Used instead of the model's exposure or offset column. With neither, a model that was
            fitted with log exposures predicts the rate per unit of exposure.

        Returns
        -------
        ndarray of shape (n,)
            The inverse link of ``X @ coef_ + intercept_ + offset``: with the log link, its ``exp``.
        """
        return self.__fastfit_model__().predict(X, offset)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        offset: ArrayLike = None,
    ) -> float:
        """Return D², the fraction of the deviance that the model explains.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `fit`. A model that was fitted with `offset` values needs them here too.

        Returns
        -------
        float
            1 for a perfect model, and 0 for one that is as good as the best intercept-only model
            with the same offset.
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, offset=offset)
        self._check_has_offsets(offset)
        model = self.__fastfit_model__()
        data = self._with_targets(model.features(X, offset), y, sample_weight)
        _check_has_weight(data)
        scores = model.apply(model.scores, data.features._replace(offset=data.offset))
        return deviance_explained(model.family, data, scores)

    def _check_data(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike, offset: ArrayLike = None
    ) -> Data:
        check_row_order(X=X, y=y, sample_weight=sample_weight, offset=offset)
        data = self._with_targets(self._features_to_fit(X, offset), y, sample_weight)
        _check_has_weight(data)
        check_domain(self._first_family(), data)
        return data

    def _with_targets(self, features: Features, y: ArrayLike, sample_weight: ArrayLike) -> Data:
        data = without_unexposed_rows(super()._with_targets(features, y, sample_weight))
        if features.exposure is None or self._models_counts:
            return data
        return as_weighted_rates(data, features.exposure)


class GeneralizedRegressor(FamilyRegressor):
    """Minimizes half the weighted mean deviance of a family, plus an elastic net."""

    alpha: float
    l1_ratio: float
    solver: str
    max_iter: int | None
    tol: float | None
    warm_start: bool
    standardize: bool
    n_iter_: int

    def __init__(
        self,
        *,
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self, "power", 1) != 0
        return tags

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        self._check_parameters(1, 1)  # Before any pass.
        if getattr(self, "theta", 0) is None:
            raise ValueError(
                "Fitting theta needs all rows in memory. For streamed or distributed data, give "
                f"{argument('theta')}."
            )
        data = data_in_parts(self._part_reader()._with_targets, self._first_family(), parts)
        self._fit(data)._note_offsets(parts.has_given_offsets)

    def _estimation(self) -> Estimation:
        return Estimation(type(self)().set_params(alpha=0), loss="deviance")

    def _check_parameters(self, outputs: int, features: int) -> tuple[Penalty, SolverOptions]:
        self._first_family()
        check_flag(self.warm_start, "warm_start")
        penalty = check_penalty(
            self.alpha, self.l1_ratio, self._penalty_options(), self.standardize
        )
        solver = resolve_solver(self.solver, _SKLEARN_SOLVERS)
        return penalty, SolverOptions.checked(solver, self.tol, self.max_iter)

    def _objective(self, outputs: int, features: int) -> Objective | None:
        penalty, options = self._check_parameters(outputs, features)
        family = self._first_family()
        return Objective(family, penalty, options.settings(family, penalty))

    def _column_to_fit(self) -> OffsetColumn | None:
        column = super()._column_to_fit()
        if column and column.kind == "exposure" and self._first_family().is_quadratic:
            raise ConflictError(
                f"{argument('exposure')} needs the log link, and power=0 has the identity "
                "link. For amounts that are often zero, give power=1.5."
            )
        return column

    def _fit(self, data: AnyData) -> Self:
        penalty, options = self._check_parameters(1, data.features.cols)
        if isinstance(data, Digested):
            options.solver = "auto"  # Passes are expensive, so the core chooses the solver.
            if data.parts:
                check_descent_size(data, penalty, 1)
        start = self._last_fit(self.warm_start, data.features, ())
        family, start, spent, shape = self._fit_family(data, penalty, options, start)
        result = solve(data, family, penalty, options.settings(family, penalty, start))
        self._set_fitted(
            data.features,
            coef_=result.coef,
            intercept_=result.intercept,
            n_iter_=spent + result.n_iter,
            **shape,
        )
        return self

    def _fit_family(
        self, data: AnyData, penalty: Penalty, options: SolverOptions, start: Start
    ) -> tuple[core.Family, Start, int, dict[str, Any]]:
        """Return the last fit's family and start, the iterations so far, and any attributes."""
        return self._first_family(), start, 0, {}


def _check_has_weight(data: Data) -> None:
    if data.weights is not None and not data.weights.any():
        raise ValueError("No row has both an exposure and a weight above 0.")
