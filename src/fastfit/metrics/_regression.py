"""Errors of real-valued predictions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_outputs, check_weights, position, to_numbers
from fastfit._validation.finite import non_finite_error
from fastfit._validation.parameters import check_choice, check_flag, check_real
from fastfit.exceptions import UndefinedMetricWarning

_AVERAGES = ("raw_values", "uniform_average")


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return Σ s·|y_true − y_pred| / Σ s.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,) or (n, outputs)
        The true and the predicted values.
    sample_weight : array-like of shape (n,), optional
        The weights s.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (outputs,)
        Average the outputs' errors, return them all, or average them with these weights.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    errors, _, weight, *_ = sum_errors(core.ErrorKind.absolute, y_true, y_pred, sample_weight)
    return combine_outputs(errors / weight, multioutput)


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return Σ s·(y_true − y_pred)² / Σ s.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    errors, _, weight, *_ = sum_errors(core.ErrorKind.squared, y_true, y_pred, sample_weight)
    return combine_outputs(errors / weight, multioutput)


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
    errors, _, weight, *_ = sum_errors(core.ErrorKind.squared, y_true, y_pred, sample_weight)
    return combine_outputs(np.sqrt(errors / weight), multioutput)


def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return Σ s·|y_true − y_pred| / |y_true| / Σ s, as a share and not in per cent.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`. A true value of 0 counts as 2⁻⁵², which makes the result huge.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    errors, _, weight, *_ = sum_errors(core.ErrorKind.relative, y_true, y_pred, sample_weight)
    return combine_outputs(errors / weight, multioutput)


def mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return Σ s·(ln(1 + y_true) − ln(1 + y_pred))² / Σ s.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`. The values must be above −1.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    truth, prediction, weights = _check(y_true, y_pred, sample_weight)
    try:
        errors, _, weight, *_ = sum_errors(core.ErrorKind.squared_log, truth, prediction, weights)
    except ValueError:
        for name, values in (("y_true", truth), ("y_pred", prediction)):
            for index in np.argwhere(values <= -1)[:1].tolist():
                found = f"{values[tuple(index)]} at {position(index)}"
                raise ValueError(f"{name} must be above -1, but is {found}.") from None
        raise
    return combine_outputs(errors / weight, multioutput)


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


def residual_sum_of_squares(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return Σ s·(y_true − y_pred)².

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    errors, *_ = sum_errors(core.ErrorKind.squared, y_true, y_pred, sample_weight)
    return combine_outputs(errors, multioutput)


def mean_pinball_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    alpha: float = 0.5,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return Σ s·r·(alpha − [r < 0]) / Σ s for r = y_true − y_pred.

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
    errors, _, weight, *_ = sum_errors(core.ErrorKind.pinball, y_true, y_pred, sample_weight, level)
    return combine_outputs(errors / weight, multioutput)


def mean_huber_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    delta: float = 1.0,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the mean of ½r² up to |r| = delta, and delta·(|r| − delta/2) beyond.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_absolute_error`.
    delta : float
        Where the loss turns linear.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    limit = check_real(delta, "delta", ends="(]")
    errors, _, weight, *_ = sum_errors(core.ErrorKind.huber, y_true, y_pred, sample_weight, limit)
    return combine_outputs(errors / weight, multioutput)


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


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return 1 − Σ s·(y_true − y_pred)² / Σ s·(y_true − mean)².

    Parameters
    ----------
    y_true, y_pred, sample_weight
        As in `mean_absolute_error`.
    multioutput : str or array-like
        As there, or ``"variance_weighted"`` to weight each output by its variance.
    force_finite : bool
        For a constant `y_true`, return 1 for exact predictions and 0 for others, in place of NaN
        and −inf.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    check_flag(force_finite, "force_finite")
    truth = check_outputs(y_true, "y_true")
    errors, spread, *_ = sum_errors(
        core.ErrorKind.squared, truth, y_pred, sample_weight, with_spread=True
    )
    return r2_of_sums(errors, spread, len(truth), multioutput, force_finite)


def explained_variance_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return 1 − var(y_true − y_pred) / var(y_true), which is R² but for a constant error.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput, force_finite
        As in `r2_score`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    check_flag(force_finite, "force_finite")
    truth, prediction, weights = _check(y_true, y_pred, sample_weight)
    _, spread, *_ = sum_errors(core.ErrorKind.squared, truth, prediction, weights, with_spread=True)
    errors = of_each_output(core.residual_squares, truth, prediction, weights)
    return _share_explained(errors, spread, multioutput, force_finite)


def r2_of_sums(
    errors: Floats, spread: Floats, rows: int, multioutput: ArrayLike, force_finite: bool = True
) -> Any:
    if rows < 2:
        warn(
            "R^2 score is not well-defined with less than two samples, and y_true has one row.",
            UndefinedMetricWarning,
        )
        return math.nan
    return _share_explained(errors, spread, multioutput, force_finite)


def _share_explained(
    errors: Floats, spread: Floats, multioutput: ArrayLike, force_finite: bool
) -> Any:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        scores = 1 - errors / spread
    if force_finite:
        scores = np.where(spread > 0, scores, errors == 0)
    if isinstance(multioutput, str):
        check_choice(multioutput, "multioutput", (*_AVERAGES, "variance_weighted"))
        if multioutput == "variance_weighted":
            with np.errstate(invalid="ignore"):
                return float(np.average(scores, weights=spread if spread.any() else None))
    return combine_outputs(scores, multioutput)


def of_each_output(
    measure: Callable[[Array, Array, Array | None], float],
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
) -> Floats:
    truth, prediction, weights = _check(y_true, y_pred, sample_weight)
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
) -> tuple[Floats, Floats, float, Floats, Floats]:
    """Return the errors, y's squares about its mean, the weight, and that mean in two parts."""
    truth, prediction, weights = _check(y_true, y_pred, sample_weight)
    try:
        return core.sum_errors(kind, parameter, truth, prediction, weights, with_spread)
    except core.NonFiniteError:
        raise non_finite_error(y_true=truth, y_pred=prediction) from None


def _check(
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
        if check_choice(multioutput or "uniform_average", "multioutput", _AVERAGES) == "raw_values":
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
