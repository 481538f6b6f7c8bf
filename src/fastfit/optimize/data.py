"""Checked rows, as the core's solvers take them."""

from collections.abc import Callable
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import as_vector, to_numbers
from fastfit._validation.features import Features
from fastfit._validation.finite import non_finite_error

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def check_offset(offset: ArrayLike, rows: int) -> Array | None:
    return None if offset is None else as_vector(to_numbers(offset, "offset"), "offset", rows)


class Data(NamedTuple):
    features: Features
    targets: Array
    weights: Array | None
    fit_intercept: bool
    offset: Array | None = None

    @classmethod
    def of(
        cls, features: Features, targets: Array, weights: Array | None, fit_intercept: bool
    ) -> "Data":
        """Take over the offsets that came with the features."""
        if features.offset is None:
            return cls(features, targets, weights, fit_intercept)
        bare = features._replace(offset=None, exposure=None)
        return cls(bare, targets, weights, fit_intercept, features.offset)

    def total_weight(self) -> float:
        return self.features.rows if self.weights is None else float(self.weights.sum(dtype=float))

    def weighted_rows(self) -> int:
        return self.features.rows if self.weights is None else int(np.count_nonzero(self.weights))

    def counted(self, values: Array) -> Array:
        """Return the values of the rows that have weight."""
        return values if self.weights is None else values[self.weights > 0]

    @property
    def target_ndim(self) -> int:
        return self.targets.ndim

    @property
    def target_count(self) -> int:
        return self.targets.shape[1] if self.targets.ndim == 2 else 1

    def target(self, k: int) -> "Data":
        return self._replace(targets=self.targets[:, k]) if self.targets.ndim == 2 else self

    def null_objective(self) -> float:
        """Return the mean squared loss of the best constant, by which gaps are made relative."""
        other = self.targets if self.fit_intercept else np.broadcast_to(0.0, len(self.targets))
        errors, spread, weight, *_ = core.sum_errors(
            core.ErrorKind.squared, 0.0, self.targets, other, self.weights, True
        )
        return float((spread if self.fit_intercept else errors)[0]) / weight / 2

    def without_offset(self) -> "Data":
        """Take the offset off y, which changes no loss of the residual."""
        if self.offset is None:
            return self
        with np.errstate(all="ignore"):
            targets = np.subtract(self.targets, self.offset, dtype=np.float64)
        if not np.isfinite(targets).all():
            raise non_finite_error(y=self.targets, offset=self.offset)
        return self._replace(targets=targets, offset=None)

    def run(
        self,
        function: Callable[Concatenate[core.Source, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Call a function of the core on this data, and explain any value that is not finite."""
        source = self.source()
        try:
            return function(source, *arguments, **options)
        except core.NonFiniteError:
            raise non_finite_error(X=self.features, y=self.targets, offset=self.offset) from None

    def source(self) -> core.Source:
        return core.Source.of_rows(
            self.features.data, self.targets, self.weights, self.fit_intercept, self.offset
        )


class SearchedData(Data):
    """Rows that one thread fits many times. The core then finds their columns' scales only once."""

    _kept: core.Source | None = None

    def source(self) -> core.Source:
        self._kept = self._kept or super().source()
        return self._kept
