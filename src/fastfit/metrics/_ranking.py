"""How well scores rank one class above the other."""

import math
from typing import Any

from fastfit import _fastfit_core as core
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.arrays import as_vector, check_weights, to_numbers
from fastfit._validation.features import list_some
from fastfit._validation.finite import nan_error, non_finite_error
from fastfit._validation.labels import ANY_NUMBER, Labels, check_labels
from fastfit._validation.parameters import check_choice, check_flag, check_real
from fastfit.exceptions import UndefinedMetricWarning


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: ArrayLike = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike = None,
    pos_label: Any = None,
) -> float:
    """Return the area under the ROC curve: P(a positive outscores a negative) + ½·P(they tie).

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Labels of two classes. With only one, the result is NaN, with a warning.
    y_score : array-like of shape (n,)
        Higher for the positive class. Infinities are ranked; NaN is refused.
    average, multi_class, labels
        As in scikit-learn, these have no effect on two classes.
    sample_weight : array-like of shape (n,), optional
        A pair counts with the product of its weights.
    max_fpr : float in (0, 1], optional
        Return the area up to this false positive rate, rescaled so that chance is ½ and a perfect
        ranking 1 (McClish's correction).
    pos_label : label, optional
        The positive class; by default the greater label.
    """
    check_choice(average, "average", ("micro", "macro", "samples", "weighted", None))
    check_choice(multi_class, "multi_class", ("raise", "ovr", "ovo"))
    limit = 1.0 if max_fpr is None else check_real(max_fpr, "max_fpr", 0, 1, "(]")
    truth = check_labels(y_true, "y_true", most=2)
    if len(truth.classes) > 2:
        raise _too_many_classes(truth)
    positive = truth.first_rows[-1] if pos_label is None else _positive_row(truth, pos_label)
    scores, weights = _scores_and_weights(truth, y_score, sample_weight)
    try:
        area = core.roc_area(truth.values, positive, scores, weights, limit)
    except core.NonFiniteError:
        raise nan_error(scores, "y_score") from None
    if math.isnan(area):
        cause = "is present in y_true" if len(truth.classes) < 2 else "has any weight"
        warn(
            f"Only one class {cause}. ROC AUC is not defined in that case.", UndefinedMetricWarning
        )
    return area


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
        In order of falling threshold, from the point (0, 0) at infinity.
    """
    drop = check_flag(drop_intermediate, "drop_intermediate")
    truth = check_labels(y_true, "y_true", most=2 if pos_label is None else ANY_NUMBER)
    if pos_label is None:
        classes = truth.classes.tolist()
        if len(classes) > 2:
            raise _too_many_classes(truth)
        if not (set(classes) <= {0, 1} or set(classes) <= {-1, 1}):
            raise ValueError(
                f"y_true takes values in {classes} and pos_label is not specified: "
                "pass pos_label, or use the labels {0, 1} or {-1, 1}."
            )
    positive = _positive_row(truth, 1 if pos_label is None else pos_label)
    scores, weights = _scores_and_weights(truth, y_score, sample_weight)
    try:
        fpr, tpr, thresholds = core.roc_curve(truth.values, positive, scores, weights, drop)
    except core.NonFiniteError:
        raise nan_error(scores, "y_score") from None
    for rates, kind, rate in ((fpr, "negative", "false"), (tpr, "positive", "true")):
        if math.isnan(rates[0]):
            message = f"No {kind} samples in y_true, so the {rate} positive rate is not defined."
            warn(message, UndefinedMetricWarning)
    return fpr, tpr, thresholds


def auc(x: ArrayLike, y: ArrayLike) -> float:
    """Return the area under the points (x, y) by the trapezoidal rule; x must be monotonic."""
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


def _too_many_classes(truth: Labels) -> ValueError:
    found = list_some(truth.classes.tolist(), 5)
    return ValueError(f"y_true must have two classes, but is multiclass: it has {found}.")


def _positive_row(truth: Labels, pos_label: Any) -> int:
    row = truth.row_of(pos_label)
    if row < 0 and len(truth.classes) > 1:
        found = list_some(truth.classes.tolist())
        raise ValueError(f"pos_label={pos_label!r} is not a label of y_true, which has {found}.")
    return row


def _scores_and_weights(
    truth: Labels, y_score: ArrayLike, sample_weight: ArrayLike
) -> tuple[Array, Array | None]:
    rows = len(truth.values)
    scores = as_vector(to_numbers(y_score, "y_score"), "y_score", rows, "y_true")
    return scores, check_weights(sample_weight, rows, "y_true")
