"""The deviances of counts and amounts."""

import functools
from typing import Any

import numpy as np

from fastfit._common.types import ArrayLike, Floats
from fastfit.dask._partitions import Partitions
from fastfit.metrics.deviance import (
    Mean,
    check_power,
    d2_of_sums,
    mean_of,
    null_deviance,
    sum_deviances,
)


def mean_tweedie_deviance(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, power: float = 0
) -> float:
    """Return the mean Tweedie deviance, in one pass.

    Parameters
    ----------
    y_true, y_pred, sample_weight : Dask arrays or series
    power : float
        As in `fastfit.metrics.mean_tweedie_deviance`.

    Returns
    -------
    float

    Examples
    --------
    >>> import dask.array as da
    >>> mean_tweedie_deviance(da.zeros(4, chunks=2), da.ones(4, chunks=2), power=1.5)
    4.0
    """
    sums = functools.partial(_sums, check_power(power), None)
    partitions = Partitions(sample_weight, y_true=y_true, y_pred=y_pred)
    deviance, weight, *_ = partitions.total(sums, np.add)
    return float(deviance / weight)


def mean_poisson_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the mean Poisson deviance, in one pass.

    Parameters
    ----------
    y_true, y_pred, sample_weight : Dask arrays or series
        As in `fastfit.metrics.mean_poisson_deviance`.

    Returns
    -------
    float

    Examples
    --------
    >>> import dask.array as da
    >>> mean_poisson_deviance(da.zeros(4, chunks=2), da.ones(4, chunks=2))
    2.0
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=1)


def mean_gamma_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the mean gamma deviance, in one pass.

    Parameters
    ----------
    y_true, y_pred, sample_weight : Dask arrays or series
        As in `fastfit.metrics.mean_gamma_deviance`.

    Returns
    -------
    float

    Examples
    --------
    >>> import dask.array as da
    >>> round(mean_gamma_deviance(da.from_array([100, 400], 1), [200, 200]), 4)
    0.5
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=2)


def d2_tweedie_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, power: float = 0
) -> float:
    """Return D², the fraction of the Tweedie deviance that is explained, in two passes.

    Parameters
    ----------
    y_true, y_pred, sample_weight : Dask arrays or series
    power : float
        As in `fastfit.metrics.d2_tweedie_score`.

    Returns
    -------
    float

    Examples
    --------
    >>> import dask.array as da
    >>> round(d2_tweedie_score(da.from_array([0, 1, 5], 2), [0.5, 1, 4], power=1), 4)
    0.8416
    """
    power = check_power(power)
    partitions = Partitions(sample_weight, y_true=y_true, y_pred=y_pred)
    mean = partitions.total(_mean, Mean.merged)
    sums = functools.partial(_sums, power, mean.value)
    deviance, _, null, rows = partitions.total(sums, np.add).tolist()
    return d2_of_sums(deviance, null, int(rows))


def _mean(y_true: ArrayLike, _y_pred: ArrayLike, weights: ArrayLike) -> Mean:
    return mean_of(y_true, weights)


def _sums(
    power: float, mean: float | None, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike
) -> Floats:
    deviance, weight = sum_deviances(y_true, y_pred, weights, power)
    null = 0.0 if mean is None else null_deviance(y_true, weights, mean, power)
    return np.array([deviance, weight, null, len(y_true)])
