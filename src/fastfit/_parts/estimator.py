"""What a fit in parts needs of an estimator."""

from typing import Any, Protocol, TypeVar

from fastfit._common.types import ArrayLike
from fastfit._parts.passes import Parts
from fastfit._validation.features import Features
from fastfit.terms.fit_input import Encoding


class FitsInParts(Protocol):
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def __fastfit_encoding__(self) -> Encoding:
        """Return what decides how a frame is encoded, and any column of offsets."""

    def __fastfit_with_offset__(self, features: Features, offset: ArrayLike) -> Features:
        """Check the values of an argument ``offset``, and add them to the features."""

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        """Fit in place, by as many passes as it takes."""


AnyEstimator = TypeVar("AnyEstimator", bound=FitsInParts)


def check_fits_in_parts(estimator: object) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "__fastfit_fit_parts__"):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted in parts (from a stream or Dask). These "
            "can: LinearRegression, Ridge, Lasso, ElasticNet, LogisticRegression, HuberRegressor, "
            "the generalized linear models such as PoissonRegressor, and the additive models."
        )


def check_takes_offset(estimator: FitsInParts) -> None:
    if "offset" not in estimator.get_params(deep=False):
        raise TypeError(f"{type(estimator).__name__} takes no offset.")
