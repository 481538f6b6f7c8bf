"""Errors of real-valued predictions."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_real
from fastfit._common.types import ArrayLike
from fastfit._validation.arrays import position
from fastfit.metrics._error_sums import (
    check_errors_input,
    combine_outputs,
    of_each_output,
    sum_errors,
)
from fastfit.metrics.row_order import checks_row_order


@checks_row_order
def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of |y_true − y_pred|.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,) or (n, outputs)
        The true and the predicted values.
    sample_weight : array-like of shape (n,), optional
        The weight of each row.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (outputs,)
        Average the outputs' errors, return them all, or average them with these weights.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    sums = sum_errors(core.ErrorKind.absolute, y_true, y_pred, sample_weight)
    return combine_outputs(sums.errors / sums.weight, multioutput)


@checks_row_order
def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of (y_true − y_pred)².

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    sums = sum_errors(core.ErrorKind.squared, y_true, y_pred, sample_weight)
    return combine_outputs(sums.errors / sums.weight, multioutput)


@checks_row_order
def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the square root of each output's `mean_squared_error`, combined by `multioutput`.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    sums = sum_errors(core.ErrorKind.squared, y_true, y_pred, sample_weight)
    return combine_outputs(np.sqrt(sums.errors / sums.weight), multioutput)


@checks_row_order
def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of |y_true − y_pred| / |y_true|, as a fraction, not a percentage.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`. A true value of 0 counts as 2⁻⁵², which makes the result huge.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    sums = sum_errors(core.ErrorKind.relative, y_true, y_pred, sample_weight)
    return combine_outputs(sums.errors / sums.weight, multioutput)


@checks_row_order
def mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of (ln(1 + y_true) − ln(1 + y_pred))².

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`. The values must be above −1.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    truth, prediction, weights = check_errors_input(y_true, y_pred, sample_weight)
    try:
        sums = sum_errors(core.ErrorKind.squared_log, truth, prediction, weights)
    except ValueError:
        for name, values in (("y_true", truth), ("y_pred", prediction)):
            for index in np.argwhere(values <= -1)[:1].tolist():
                found = f"{values[tuple(index)]} at {position(index)}"
                raise ValueError(f"{name} must be above -1, but is {found}.") from None
        raise
    return combine_outputs(sums.errors / sums.weight, multioutput)


@checks_row_order
def root_mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the square root of each output's `mean_squared_log_error`, combined by `multioutput`.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    errors = mean_squared_log_error(
        y_true, y_pred, sample_weight=sample_weight, multioutput="raw_values"
    )
    return combine_outputs(np.sqrt(errors), multioutput)


@checks_row_order
def max_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the largest |y_true − y_pred|.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)

    Returns
    -------
    float
    """
    largest = of_each_output(core.largest_error, y_true, y_pred, None)
    if len(largest) > 1:
        raise ValueError(f"max_error takes one output, but y_true has {len(largest)}.")
    return float(largest[0])


@checks_row_order
def residual_sum_of_squares(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted sum of (y_true − y_pred)².

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    sums = sum_errors(core.ErrorKind.squared, y_true, y_pred, sample_weight)
    return combine_outputs(sums.errors, multioutput)


@checks_row_order
def mean_pinball_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    alpha: float = 0.5,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of the pinball loss, which quantile regression minimizes.

    For the residual r = y_true − y_pred, the loss is alpha·r if r ≥ 0, and otherwise (alpha − 1)·r.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.
    alpha : float
        The quantile that `y_pred` estimates.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    level = check_real(alpha, "alpha", 0, 1, "[]")
    sums = sum_errors(core.ErrorKind.pinball, y_true, y_pred, sample_weight, level)
    return combine_outputs(sums.errors / sums.weight, multioutput)


@checks_row_order
def mean_huber_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    delta: float = 1.0,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of the Huber loss.

    For the residual r, the loss is ½r² up to |r| = delta, and delta·(|r| − delta/2) beyond.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.
    delta : float
        The absolute residual at which the loss becomes linear.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    limit = check_real(delta, "delta", ends="(]")
    sums = sum_errors(core.ErrorKind.huber, y_true, y_pred, sample_weight, limit)
    return combine_outputs(sums.errors / sums.weight, multioutput)


@checks_row_order
def median_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    multioutput: ArrayLike = "uniform_average",
    sample_weight: ArrayLike = None,
) -> Any:
    """Return the weighted median of |y_true − y_pred|.

    Parameters
    ----------
    y_true, y_pred, multioutput, sample_weight
        As in `mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    medians = of_each_output(core.median_absolute_error, y_true, y_pred, sample_weight)
    return combine_outputs(medians, multioutput)
