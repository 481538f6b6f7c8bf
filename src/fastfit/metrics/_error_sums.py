"""What the regression metrics share: their input, the core's sums, and the mean over outputs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_outputs, check_weights, to_numbers
from fastfit._validation.finite import non_finite_error

AVERAGES = ("raw_values", "uniform_average")


class ErrorSums(NamedTuple):
    """Weighted sums, with an entry for each output. Those of y alone need `with_spread`."""

    errors: Floats
    spread: Floats  # The sum of y's squares about its mean.
    weight: float
    reference: Floats  # One of the true values,
    mean: Floats  # and their mean's distance from it.


def of_each_output(
    measure: Callable[[Array, Array, Array | None], float],
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
) -> Floats:
    truth, prediction, weights = check_errors_input(y_true, y_pred, sample_weight)
    ys, zs = truth.reshape(len(truth), -1).T, prediction.reshape(len(truth), -1).T
    try:
        return np.array([measure(y, z, weights) for y, z in zip(ys, zs, strict=True)])
    except core.NonFiniteError:
        raise non_finite_error(y_true=truth, y_pred=prediction) from None


def sum_errors(
    kind: core.ErrorKind,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
    parameter: float = 0.0,
    with_spread: bool = False,
) -> ErrorSums:
    truth, prediction, weights = check_errors_input(y_true, y_pred, sample_weight)
    try:
        sums = core.sum_errors(kind, parameter, truth, prediction, weights, with_spread)
    except core.NonFiniteError:
        raise non_finite_error(y_true=truth, y_pred=prediction) from None
    return ErrorSums._make(sums)


def check_errors_input(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike
) -> tuple[Array, Array, Array | None]:
    truth = check_outputs(y_true, "y_true")
    prediction = check_outputs(y_pred, "y_pred", len(truth), "y_true")
    if truth.size != prediction.size:
        raise ValueError(
            "y_true and y_pred have different numbers of outputs: "
            f"shapes {truth.shape} and {prediction.shape}."
        )
    return truth, prediction, check_weights(sample_weight, len(truth), "y_true")


def combine_outputs(values: Floats, multioutput: ArrayLike) -> Any:
    if multioutput is None or isinstance(multioutput, str):
        if check_choice(multioutput or "uniform_average", "multioutput", AVERAGES) == "raw_values":
            return values
        return float(values.sum()) / len(values)
    weights = to_numbers(multioutput, "multioutput")
    if weights.shape != values.shape:
        raise ValueError(
            f"multioutput must have one weight for each of {len(values)} outputs; "
            f"got shape {weights.shape}."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("multioutput weights must be finite, not negative and not all zero.")
    return float(np.average(values, weights=weights))
