"""Curves with a point for each distinct score."""

import math
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag
from fastfit._common.signals import warn
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import as_vector, to_numbers
from fastfit._validation.finite import non_finite_error
from fastfit._validation.labels import ANY_NUMBER, check_labels
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import (
    Scored,
    check_scored,
    list_weighted_classes,
    positive_label,
    warn_of_no_positive,
)


@checks_row_order
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """Return the false and true positive rates of ``y_score >= threshold``, and the thresholds.

    Parameters
    ----------
    y_true, y_score, sample_weight
        As in `roc_auc_score`. Rows of zero weight give no threshold.
    pos_label : label, optional
        The positive class; all others are negative. Needed unless the labels are {0, 1} or {−1, 1}.
    drop_intermediate : bool
        Leave out points between two equal steps, which do not change the curve.

    Returns
    -------
    fpr, tpr, thresholds : ndarray
        In order of decreasing threshold, from the point (0, 0) at infinity.
    """
    drop = check_flag(drop_intermediate, "drop_intermediate")
    scored = _one_against_rest(y_true, y_score, pos_label, sample_weight)
    fpr, tpr, thresholds = scored.run(core.trace_curve, core.CurveKind.roc, drop)
    for rates, kind, rate in ((fpr, "negative", "false"), (tpr, "positive", "true")):
        if math.isnan(rates[0]):
            present = list_weighted_classes(y_true, sample_weight)
            warn(
                f"No {kind} samples in y_true, so the {rate} positive rate is not defined. The "
                f"rows with positive weight are of {present}.",
                UndefinedMetricWarning,
            )
    return fpr, tpr, thresholds


@checks_row_order
def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Return the precision and recall of ``y_score >= threshold``, and the increasing thresholds.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_curve`.
    drop_intermediate : bool
        Leave out points whose recall equals both neighbours'.

    Returns
    -------
    precision, recall, thresholds : ndarray
        The last point, a precision of 1 at a recall of 0, has no threshold.
    """
    scored = _one_against_rest(y_true, y_score, pos_label, sample_weight)
    precision, recall, thresholds = scored.run(
        core.trace_curve, core.CurveKind.precision_recall, False
    )
    if math.isnan(recall[0]):
        warn_of_no_positive("recall is set to one", y_true, sample_weight)
        recall[0], recall[1:] = 0, 1
    if check_flag(drop_intermediate, "drop_intermediate"):
        kept = np.ones(len(recall), bool)
        kept[2:-1] = recall[1:-2] != recall[3:]
        precision, recall, thresholds = precision[kept], recall[kept], thresholds[kept]
    return precision[::-1], recall[::-1], thresholds[:0:-1]


@checks_row_order
def auc(x: ArrayLike, y: ArrayLike) -> float:
    """Return the area under the points (x, y) by the trapezoidal rule; x must be monotonic.

    Parameters
    ----------
    x, y : array-like of shape (n,)

    Returns
    -------
    float
    """
    xs = as_vector(to_numbers(x, "x"), "x")
    ys = as_vector(to_numbers(y, "y"), "y", len(xs), "x")
    if len(xs) < 2:
        raise ValueError("At least 2 points are needed to compute an area, but x has 1.")
    try:
        area, rises, falls = core.sum_trapezoids(xs, ys)
    except core.NonFiniteError:
        raise non_finite_error(x=xs, y=ys) from None
    if rises and falls:
        raise ValueError("x is neither increasing nor decreasing.")
    return -area if falls else area


def _one_against_rest(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike
) -> Scored:
    truth = check_labels(y_true, "y_true", most=2 if pos_label is None else ANY_NUMBER)
    return check_scored(truth, positive_label(truth, pos_label), y_score, sample_weight)
