"""What a fit in parts needs of an estimator."""

import inspect
from typing import Any, Protocol, TypeVar

from fastfit._common.types import ArrayLike
from fastfit._parts.passes import Parts
from fastfit._validation.features import Features
from fastfit.terms.fit_input import Encoding


class FitsInParts(Protocol):
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def _encoding(self) -> Encoding:
        """Return what decides how a frame is encoded, and any column of offsets."""

    def _with_given_offset(self, features: Features, offset: ArrayLike) -> Features:
        """Check the values of an argument ``offset``, and add them to the features."""

    def _fit_parts(self, parts: Parts) -> None:
        """Fit in place, by as many passes as it takes."""


AnyEstimator = TypeVar("AnyEstimator", bound=FitsInParts)


def check_fits_in_parts(estimator: object) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "_fit_parts"):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted in parts. fastfit's models of counts "
            "and amounts, LinearRegression, Ridge, Lasso, ElasticNet, LogisticRegression and "
            "HuberRegressor can."
        )


def check_takes_offset(estimator: Any) -> None:
    if "offset" not in inspect.signature(estimator.fit).parameters:
        raise TypeError(f"{type(estimator).__name__} takes no offset.")
