"""The sums of a regression's errors, in the form that chunks and partitions merge."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import ArrayLike, Floats
from fastfit.metrics._error_sums import combine_outputs, sum_errors
from fastfit.metrics._explained import r2_of_sums


class ErrorTotals(NamedTuple):
    """The absolute errors, beside the `ErrorSums` of the squared ones."""

    rows: int
    absolute: Floats
    squared: Floats
    spread: Floats
    weight: float
    reference: Floats
    mean: Floats

    @classmethod
    def of(cls, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike) -> "ErrorTotals":
        absolute = sum_errors(core.ErrorKind.absolute, y_true, y_pred, weights).errors
        squared = sum_errors(core.ErrorKind.squared, y_true, y_pred, weights, with_spread=True)
        return cls(len(y_true), absolute, *squared)

    def merged(self, other: "ErrorTotals") -> "ErrorTotals":
        b, a = sorted((self, other), key=lambda sums: sums.weight)
        if len(a.mean) != len(b.mean):
            raise ValueError("The chunks have different numbers of outputs.")
        share = b.weight / (a.weight + b.weight)
        gap = (b.reference - a.reference) + (b.mean - a.mean)
        return ErrorTotals(
            a.rows + b.rows,
            a.absolute + b.absolute,
            a.squared + b.squared,
            a.spread + b.spread + gap * (a.weight * share) * gap,
            a.weight + b.weight,
            a.reference,
            a.mean + gap * share,
        )

    def metric(self, name: str, multioutput: ArrayLike) -> Any:
        if name == "r2_score":
            return r2_of_sums(self.squared, self.spread, self.rows, multioutput)
        return combine_outputs(_ERRORS[name](self), multioutput)


_ERRORS: dict[str, Callable[[ErrorTotals], Floats]] = {
    "mean_absolute_error": lambda sums: sums.absolute / sums.weight,
    "mean_squared_error": lambda sums: sums.squared / sums.weight,
    "root_mean_squared_error": lambda sums: np.sqrt(sums.squared / sums.weight),
    "residual_sum_of_squares": lambda sums: sums.squared.copy(),
}
METRICS = (*_ERRORS, "r2_score")
