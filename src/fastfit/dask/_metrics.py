"""The metrics that have accumulators. Each returns its value, after one pass."""

import copy
import functools
from typing import Any

import numpy as np

from fastfit import metrics
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.labels import ANY_NUMBER, check_labels, union_of_classes
from fastfit.dask._partitions import Partitions
from fastfit.metrics.error_totals import ErrorTotals


def mean_absolute_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean absolute error.

    Parameters
    ----------
    y_true, y_pred : Dask collection
    sample_weight : Dask collection, optional
    multioutput
        As in `fastfit.metrics.mean_absolute_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    return _regression_metric("mean_absolute_error", y_true, y_pred, sample_weight, multioutput)


def mean_squared_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean squared error.

    Parameters
    ----------
    y_true, y_pred : Dask collection
    sample_weight : Dask collection, optional
    multioutput
        As in `fastfit.metrics.mean_squared_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    return _regression_metric("mean_squared_error", y_true, y_pred, sample_weight, multioutput)


def root_mean_squared_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the square root of each output's `mean_squared_error`, combined by `multioutput`.

    Parameters
    ----------
    y_true, y_pred : Dask collection
    sample_weight : Dask collection, optional
    multioutput
        As in `fastfit.metrics.root_mean_squared_error`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    return _regression_metric("root_mean_squared_error", y_true, y_pred, sample_weight, multioutput)


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return R², the coefficient of determination, with any sample weights.

    Parameters
    ----------
    y_true, y_pred : Dask collection
    sample_weight : Dask collection, optional
    multioutput
        As in `fastfit.metrics.r2_score`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    return _regression_metric("r2_score", y_true, y_pred, sample_weight, multioutput)


def log_loss(
    y_true: Any, y_proba: Any, *, sample_weight: Any = None, labels: ArrayLike = None
) -> float:
    """Return the log loss (cross-entropy). Without `labels`, it takes one more pass.

    Parameters
    ----------
    y_true, y_proba : Dask collection
    sample_weight : Dask collection, optional
    labels
        As in `fastfit.metrics.log_loss`.

    Returns
    -------
    float
    """
    if labels is None:
        labels = Partitions(None, y_true=y_true).total(_classes_of, merge_classes)
    partitions = Partitions(sample_weight, y_true=y_true, y_proba=y_proba)
    return float(_accumulate(metrics.LogLossAccumulator(labels=labels), partitions).result())


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: ArrayLike = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> Array:
    """Return the confusion matrix: ``C[i, j]`` is the weight of class i predicted as class j.

    Parameters
    ----------
    y_true, y_pred : Dask collection
    labels, normalize
        As in `fastfit.metrics.confusion_matrix`.
    sample_weight : Dask collection, optional

    Returns
    -------
    ndarray of shape (classes, classes)
    """
    partitions = Partitions(sample_weight, y_true=y_true, y_pred=y_pred)
    total = _accumulate(metrics.ConfusionAccumulator(labels=labels), partitions)
    return np.asarray(total.result(normalize=normalize))


def merge_classes(first: Array, second: Array) -> Array:
    return np.array(union_of_classes(first, second, "The partitions"), dtype=object)


def _classes_of(y: ArrayLike, *_: Any) -> Array:
    return check_labels(y, "y_true", ANY_NUMBER).classes


def _regression_metric(
    name: str, y_true: Any, y_pred: Any, weights: Any, multioutput: ArrayLike
) -> Any:
    partitions = Partitions(weights, y_true=y_true, y_pred=y_pred)
    return partitions.total(ErrorTotals.of, ErrorTotals.merged).metric(name, multioutput)


def _accumulate(empty: Any, partitions: Partitions) -> Any:
    return partitions.total(functools.partial(_updated, empty), _merged)


# A task may be run again, so neither of these changes its arguments.
def _updated(empty: Any, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike) -> Any:
    return copy.copy(empty).update(y_true, y_pred, sample_weight=weights)


def _merged(first: Any, second: Any) -> Any:
    return copy.copy(first).merge(second)
