"""Deviances of predicted counts and amounts."""

import math
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.arguments import subject
from fastfit._common.parameters import check_real
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import check_outputs, check_weights
from fastfit._validation.finite import non_finite_error
from fastfit.metrics._error_sums import sum_errors
from fastfit.metrics._explained import undefined_for_one_row
from fastfit.metrics.row_order import checks_row_order


@checks_row_order
def mean_tweedie_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None, power: float = 0
) -> float:
    """Return the mean Tweedie deviance, for a target whose variance grows as a power of its mean.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        The true values and the predicted means. Unless `power` is 0, `y_pred` must be positive.
    sample_weight : array-like of shape (n,), optional
        The weight of each row.
    power : float
        At most 0, or at least 1. 0 gives the squared error, 1 the Poisson deviance and 2 the gamma
        deviance. From 1 up `y_true` must not be negative, and from 2 up it must be positive.

    Returns
    -------
    float
        The weighted mean, which is 0 for exact predictions.

    Examples
    --------
    >>> mean_tweedie_deviance([0, 4], [1, 4], power=1.5)
    2.0
    """
    deviance, weight = sum_deviances(y_true, y_pred, sample_weight, check_power(power))
    return deviance / weight


@checks_row_order
def mean_poisson_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None
) -> float:
    """Return the mean of 2·(y·ln(y / y_pred) − y + y_pred), for counts.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        The true values, which must not be negative, and the predicted means, which are positive.
    sample_weight : array-like of shape (n,), optional
        The weight of each row.

    Returns
    -------
    float
        The weighted mean, which is 0 for exact predictions.

    Examples
    --------
    >>> mean_poisson_deviance([0, 3], [0.5, 3])
    0.5
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=1)


@checks_row_order
def mean_gamma_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None
) -> float:
    """Return the mean of 2·(ln(y_pred / y) + y / y_pred − 1), which measures relative errors.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        The true values and the predicted means. Both must be positive.
    sample_weight : array-like of shape (n,), optional
        The weight of each row.

    Returns
    -------
    float
        The weighted mean, which is 0 for exact predictions.

    Examples
    --------
    >>> round(mean_gamma_deviance([100, 400], [200, 200]), 4)
    0.5
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=2)


@checks_row_order
def d2_tweedie_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None, power: float = 0
) -> float:
    """Return the share of the deviance that the predictions explain. With power 0 it is R².

    Parameters
    ----------
    y_true, y_pred, sample_weight, power
        As in `mean_tweedie_deviance`.

    Returns
    -------
    float
        1 − deviance / the deviance of predicting the mean of `y_true`. For a constant `y_true` it
        is 1 if the predictions are exact, and otherwise 0.

    Examples
    --------
    >>> round(d2_tweedie_score([0, 1, 5], [0.5, 1, 4], power=1), 4)
    0.8416
    """
    power = check_power(power)
    truth, prediction, weights = _check_one_output(y_true, y_pred, sample_weight)
    deviance, _ = sum_deviances(truth, prediction, weights, power)
    null = null_deviance(truth, weights, mean_of(truth, weights).value, power)
    return d2_of_sums(deviance, null, len(truth))


def check_power(power: float) -> float:
    number = check_real(power, "power", -math.inf, ends="()")
    if 0 < number < 1:
        raise ValueError(f"{subject('power')} must be at most 0 or at least 1; got {power!r}.")
    return number


def sum_deviances(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike, power: float
) -> tuple[float, float]:
    """Return the weighted sum of the rows' deviances, and the weight."""
    truth, prediction, weights = _check_one_output(y_true, y_pred, sample_weight)
    if power == 0:
        sums = sum_errors(core.ErrorKind.squared, truth, prediction, weights)
        return float(sums.errors[0]), sums.weight
    try:
        return core.sum_deviances(power, truth, prediction, weights)
    except core.NonFiniteError:
        raise _domain_error(truth, prediction, power) from None


class Mean(NamedTuple):
    """A weighted mean. That of equal values is exactly their value."""

    value: float
    weight: float

    def merged(self, other: "Mean") -> "Mean":
        weight = self.weight + other.weight
        return Mean(self.value + (other.value - self.value) * (other.weight / weight), weight)


def mean_of(y_true: ArrayLike, sample_weight: ArrayLike) -> Mean:
    sums = sum_errors(core.ErrorKind.absolute, y_true, y_true, sample_weight, with_spread=True)
    return Mean(float(sums.reference[0] + sums.mean[0]), sums.weight)


def null_deviance(y_true: ArrayLike, sample_weight: ArrayLike, mean: float, power: float) -> float:
    """Return the summed deviance of predicting `mean` for every row."""
    if power < 0 and mean <= 0:
        raise ValueError(f"With power={power:g}, D² needs a positive mean of y_true; got {mean:g}.")
    if power > 0 and mean <= 0:
        return 0.0  # Every value is zero.
    return sum_deviances(y_true, np.broadcast_to(mean, len(y_true)), sample_weight, power)[0]


def d2_of_sums(deviance: float, null: float, rows: int) -> float:
    if rows < 2:
        return undefined_for_one_row("D^2")
    return 1 - deviance / null if null > 0 else float(deviance == 0)


def _check_one_output(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike
) -> tuple[Array, Array, Array | None]:
    truth = check_outputs(y_true, "y_true")
    prediction = check_outputs(y_pred, "y_pred", len(truth), "y_true")
    for name, values in (("y_true", truth), ("y_pred", prediction)):
        if values.size != len(values):
            raise ValueError(f"A deviance takes one output; {name} has shape {values.shape}.")
    weights = check_weights(sample_weight, len(truth), "y_true")
    return truth.reshape(-1), prediction.reshape(-1), weights


def _domain_error(truth: Array, prediction: Array, power: float) -> ValueError:
    """Return the error that names the first value outside the domain, or that is not finite."""
    rules = [("y_pred", prediction, prediction <= 0, "be positive")]
    if power >= 2:
        rules.insert(0, ("y_true", truth, truth <= 0, "be positive"))
    elif power >= 1:
        rules.insert(0, ("y_true", truth, truth < 0, "not be negative"))
    kind = {1.0: "the Poisson deviance", 2.0: "the gamma deviance"}.get(power, f"power={power!r}")
    for name, values, outside, rule in rules:
        if outside.any():
            row = int(outside.argmax())
            return ValueError(f"For {kind}, {name} must {rule}; row {row} is {values[row]:g}.")
    return non_finite_error(y_true=truth, y_pred=prediction)
