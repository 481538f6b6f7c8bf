"""How well a score separates two classes, in the metrics that credit scorecards quote."""

import math
from typing import Any

from fastfit import _fastfit_core as core
from fastfit._common.types import ArrayLike
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import check_binary, warn_of_one_class


@checks_row_order
def ks_score(
    y_true: ArrayLike, y_score: ArrayLike, *, pos_label: Any = None, sample_weight: ArrayLike = None
) -> float:
    """Return the Kolmogorov-Smirnov distance between the two classes' scores.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_auc_score`, for two classes.

    Returns
    -------
    float
        The largest absolute difference of the true and false positive rates at any threshold,
        from 0 to 1. A reversed score has the same distance. With one class, NaN and a warning.

    Examples
    --------
    >>> ks_score([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    0.5
    """
    distance = check_binary(y_true, pos_label, y_score, sample_weight).run(core.ks_distance)
    if math.isnan(distance):
        warn_of_one_class("The KS distance", y_true, sample_weight)
    return distance


@checks_row_order
def gini_score(
    y_true: ArrayLike, y_score: ArrayLike, *, pos_label: Any = None, sample_weight: ArrayLike = None
) -> float:
    """Return the Gini coefficient of a score, 2·AUC − 1.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_auc_score`, for two classes.

    Returns
    -------
    float
        1 for a perfect ranking, 0 for chance, and negative for a reversed score. With one class,
        NaN and a warning.

    Examples
    --------
    >>> gini_score([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    0.5
    """
    area = check_binary(y_true, pos_label, y_score, sample_weight).run(core.roc_area, 1.0)
    if math.isnan(area):
        warn_of_one_class("The Gini coefficient", y_true, sample_weight)
    return 2 * area - 1
