"""The uncertainty of an AUC, by the method of DeLong, DeLong and Clarke-Pearson (1988)."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_real
from fastfit._common.signals import warn
from fastfit._common.types import ArrayLike
from fastfit._validation.arrays import as_vector, to_numbers
from fastfit._validation.finite import nan_error
from fastfit._validation.labels import check_labels
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import check_binary


@dataclass(frozen=True)
class AucInterval:
    """The result of `roc_auc_interval`.

    Attributes
    ----------
    auc : float
    low, high : float
        auc ± z·√variance, clipped to [0, 1]. NaN if the variance is 0, as for an AUC of 1.
    variance : float
    level : float
        The interval's confidence level.
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    auc: float
    low: float
    high: float
    variance: float
    level: float


@dataclass(frozen=True)
class AucTest:
    """The result of `roc_auc_test`.

    Attributes
    ----------
    statistic : float
        (auc_a − auc_b) / √variance.
    pvalue : float
        Two-sided. NaN if the variance is 0, unless the two scores rank the rows alike and neither
        separates the classes.
    auc_a, auc_b : float
    variance : float
        The variance of auc_a − auc_b.
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    statistic: float
    pvalue: float
    auc_a: float
    auc_b: float
    variance: float


@checks_row_order
def roc_auc_interval(
    y_true: ArrayLike, y_score: ArrayLike, level: float = 0.95, *, pos_label: Any = None
) -> AucInterval:
    """Return the AUC with DeLong's variance and a normal confidence interval, in O(n log n).

    Rows must be independent.

    Parameters
    ----------
    y_true, y_score, pos_label
        As in `roc_auc_score`.
    level : float
        The confidence level.

    Returns
    -------
    AucInterval

    Examples
    --------
    >>> roc_auc_interval([0, 0, 1, 1], [1, 3, 2, 4]).variance
    0.125
    """
    level = check_real(level, "level", 0, 1, "()")
    area, variance = check_binary(y_true, pos_label, y_score).run(core.estimate_area)
    _warn_of_variance(variance, y_true, "The scores are constant or separate the classes")
    if not variance > 0:
        return AucInterval(area, math.nan, math.nan, variance, level)
    margin = -NormalDist().inv_cdf((1 - level) / 2) * math.sqrt(variance)
    return AucInterval(area, max(area - margin, 0.0), min(area + margin, 1.0), variance, level)


@checks_row_order
def roc_auc_test(
    y_true: ArrayLike, score_a: ArrayLike, score_b: ArrayLike, *, pos_label: Any = None
) -> AucTest:
    """Test whether two scores of the same rows have the same AUC, by DeLong's paired test.

    Parameters
    ----------
    y_true, pos_label
        As in `roc_auc_score`.
    score_a, score_b : array-like of shape (n,)
        Higher for the positive class.

    Returns
    -------
    AucTest

    Examples
    --------
    >>> round(roc_auc_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).pvalue, 4)
    0.4795
    """
    first = as_vector(to_numbers(score_a, "score_a"), "score_a")
    second = as_vector(to_numbers(score_b, "score_b"), "score_b", len(first), "score_a")
    try:
        a, b, variance = core.compare_areas(check_binary(y_true, pos_label, first), second)
    except core.NonFiniteError:
        if math.isnan(first.min()):
            raise nan_error(first, "score_a") from None
        raise nan_error(second, "score_b") from None
    separate = a in (0, 1) and b in (0, 1)
    alike = "separate the classes" if separate else "differ in the same way on every row"
    _warn_of_variance(variance, y_true, f"score_a and score_b {alike}")
    if variance > 0:
        statistic = (a - b) / math.sqrt(variance)
    else:
        statistic = 0.0 if variance == 0 and a == b and not separate else math.nan
    return AucTest(statistic, math.erfc(abs(statistic) / math.sqrt(2)), a, b, variance)


def _warn_of_variance(variance: float, y_true: ArrayLike, cause_of_zero: str) -> None:
    if math.isnan(variance):
        truth = check_labels(y_true, "y_true", 2)
        counts = zip(np.bincount(truth.codes()), truth.classes.tolist(), strict=True)
        sizes = " and ".join(f"{count} of {label!r}" for count, label in counts)
        warn(
            f"DeLong's variance needs at least 2 rows of each class, but y_true has only {sizes}.",
            UndefinedMetricWarning,
        )
    elif variance == 0:
        warn(
            f"{cause_of_zero}, so DeLong's variance is 0 and does not measure the uncertainty.",
            UndefinedMetricWarning,
        )
