"""How an estimator found its coefficients, as far as their standard errors depend on it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from fastfit._common.types import ArrayLike
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._validation.features import Features
from fastfit.optimize.by_feature import SMOOTH, demands_of_terms
from fastfit.optimize.data import Data

if TYPE_CHECKING:
    from fastfit.linear_model.base import LinearModel


class Estimation(NamedTuple):
    reference: "LinearModel"  # Unfitted, with the same loss, no penalty and full accuracy.
    remedy: str = "alpha=0"  # How a user asks for no penalty.
    loss: str | None = None  # What was minimized, if the model's family does not say it.
    shape: Mapping[str, float] = {}  # The loss's parameters.
    fitted_shapes: int = 0  # How many of those the likelihood was maximized over.
    negligible_alpha: float = 0.0  # A penalty that counts as none.
    is_penalized: bool = False
    constraint: str | None = None  # What else moved the fit from the plain optimum.

    def checked_data(self, features: Features, y: ArrayLike, sample_weight: ArrayLike) -> Data:
        """Return the rows as a fit takes them, with any classes as their positions."""
        checked = self.reference._check_data(features, y, sample_weight)  # type: ignore[attr-defined]
        return checked if isinstance(checked, Data) else checked[0]

    def refit(self, data: Data, **parameters: Any) -> FittedModel:
        offset = {} if data.offset is None else {"offset": data.offset}
        estimator: Any = self.reference.set_params(**parameters)
        return fitted_model(estimator.fit(data.features, data.targets, data.weights, **offset))


def estimation_of(estimator: "LinearModel") -> Estimation:
    """Add what any estimator's parameters say to what a fitted one declares."""
    options, declared = estimator.get_params(deep=False), estimator._estimation()
    declared.reference.set_params(fit_intercept=estimator.fit_intercept)
    demands = demands_of_terms(fitted_model(estimator).spec)
    is_penalized = estimator._is_penalized() or "cv" in options
    if SMOOTH in demands and not is_penalized:
        return declared._replace(is_penalized=True, remedy="smoothness=0 in each curve")
    constraints = [estimator._penalty_options().constraint, *demands]
    constraints += ["class_weight"] * (options.get("class_weight") is not None)
    return declared._replace(
        is_penalized=is_penalized, constraint=next(filter(None, constraints), None)
    )
