"""Areas under the ranking curves, for two classes or more."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice, check_real
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import check_outputs, check_weights, to_numbers
from fastfit._validation.finite import nan_error
from fastfit._validation.labels import ANY_NUMBER, Labels, as_labels_array, check_labels, is_table
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics._class_averages import note_class_average
from fastfit.metrics._label_ranking import area_of_labels
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import (
    Scored,
    check_binary,
    class_count,
    column_classes,
    warn_of_no_positive,
    warn_of_one_class,
)

_AVERAGES = ("micro", "macro", "samples", "weighted", None)


@checks_row_order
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
) -> Any:
    """Return the area under the ROC curve: P(a positive outscores a negative) + ½·P(they tie).

    Parameters
    ----------
    y_true : array-like of shape (n,), or 0s and 1s of shape (n, labels)
        With only one class, the result is NaN, with a warning.
    y_score : array-like of shape (n,), or (n, classes) for more than two
        Higher for the positive class. Infinite scores are allowed; NaN raises an error.
    multi_class : {"raise", "ovr", "ovo"}
        For more than two classes: score each against the rest, or each pair.
    average : {"macro", "weighted", "micro", "samples"} or None
        ``"macro"`` is the mean of those areas, and ``"weighted"`` weights it by class size.
        ``"micro"`` pools all scores (not for ``"ovo"``), and ``"samples"`` ranks the labels within
        each row. None returns the area of each class or pair.
    labels : array-like, optional
        The sorted classes of the columns, where `y_true` lacks some.
    sample_weight : array-like of shape (n,), optional
        A pair of a positive and a negative row counts with the product of their weights.
    max_fpr : float in (0, 1], optional
        Return the area up to this false positive rate, rescaled so that chance is ½ and a perfect
        ranking 1 (McClish's correction).
    pos_label : label, optional
        The positive class; by default the greater label.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    check_choice(average, "average", _AVERAGES)
    check_choice(multi_class, "multi_class", ("raise", "ovr", "ovo"))
    limit = 1.0 if max_fpr is None else check_real(max_fpr, "max_fpr", 0, 1, "(]")
    scores = to_numbers(y_score, "y_score")
    if not isinstance(y_true, Labels) and is_table(y_true := as_labels_array(y_true, "y_true")):
        return area_of_labels("roc_area", limit, y_true, scores, pos_label, sample_weight, average)
    if class_count(scores) == 2:
        scored = check_binary(y_true, pos_label, scores, sample_weight)
        area = scored.run(core.roc_area, limit)
        if math.isnan(area):
            warn_of_one_class("ROC AUC", y_true, sample_weight)
        return area
    if multi_class == "raise":
        raise ValueError("y_score is multiclass, so multi_class must be 'ovo' or 'ovr'.")
    if limit < 1 or pos_label is not None:
        raise ValueError("max_fpr and pos_label are for two classes, but y_score is multiclass.")
    combine = _each_against_rest if multi_class == "ovr" else _each_pair
    classes, codes, weights = _check_multiclass(y_true, scores, labels, sample_weight)
    areas = combine(lambda scored: scored.run(core.roc_area, 1.0), codes, scores, weights, average)
    if multi_class == "ovo" and average is not None:  # It leaves out an absent class's pairs.
        note_class_average(np.bincount(codes, weights, len(classes)))
    if np.isnan(areas).any():
        absent = _without_weight(classes, codes, weights)
        if len(absent) == len(classes) - 1:
            warn_of_one_class("ROC AUC", y_true, sample_weight)
        else:
            warn(
                f"Only one class is present in the comparison of {list_some(absent)} with the "
                "rest: y_true has no such row with positive weight. ROC AUC is not defined in "
                "that case.",
                UndefinedMetricWarning,
            )
    return areas


@checks_row_order
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: ArrayLike = None,
) -> Any:
    """Return Σ (the gain in recall)·precision over the thresholds of `precision_recall_curve`.

    More than two classes are each scored against the rest.

    Parameters
    ----------
    y_true, y_score, average, sample_weight
        As in `roc_auc_score`.
    pos_label : label
        The positive class, for a binary target.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    check_choice(average, "average", _AVERAGES)
    scores = to_numbers(y_score, "y_score")
    if not isinstance(y_true, Labels) and is_table(y_true := as_labels_array(y_true, "y_true")):
        return area_of_labels(
            "average_precision", 1.0, y_true, scores, pos_label, sample_weight, average
        )
    if class_count(scores) == 2:
        scored = check_binary(y_true, pos_label, scores, sample_weight)
        area = scored.run(core.average_precision)
        if math.isnan(area):
            warn_of_no_positive("the average precision is set to 0", y_true, sample_weight)
            return 0.0
        return area
    if pos_label != 1:
        raise ValueError("pos_label is for two classes, but y_score is multiclass.")
    classes, codes, weights = _check_multiclass(y_true, scores, None, sample_weight)

    if average == "samples":
        one_hot = codes[:, None] == np.arange(len(classes))
        return area_of_labels("average_precision", 1.0, one_hot, scores, 1, weights, average)

    def precision(scored: Scored) -> float:
        area = scored.run(core.average_precision)
        if not math.isnan(area):
            return float(area)
        absent = list_some(_without_weight(classes, codes, weights))
        warn(
            f"No positive class found in y_true for {absent}, whose rows have no weight, so the "
            "average precision is set to 0.",
            UndefinedMetricWarning,
        )
        return 0.0

    return _each_against_rest(precision, codes, scores, weights, average)


def _without_weight(classes: list[Any], codes: Array, weights: Array | None) -> list[Any]:
    return [classes[k] for k in np.flatnonzero(np.bincount(codes, weights, len(classes)) == 0)]


def _check_multiclass(
    y_true: ArrayLike, scores: Array, labels: ArrayLike, sample_weight: ArrayLike
) -> tuple[list[Any], Array, Array | None]:
    """Return the columns' classes, each row's position among them, and the weights."""
    truth = check_labels(y_true, "y_true", ANY_NUMBER)
    check_outputs(scores, "y_score", len(truth.values), "y_true")
    if np.isnan(scores.min()):  # Later steps rearrange the rows, and could not name one.
        raise nan_error(scores, "y_score")
    classes = column_classes(truth, labels, scores.shape[1], "y_score")
    codes = core.encode_labels(truth.coding(classes))
    return classes, codes, check_weights(sample_weight, len(codes), "y_true")


def two_classes(positive: Array, scores: Array, weights: Array | None) -> Scored:
    return Scored(positive, int(positive.argmax()) if positive.any() else -1, scores, weights)


def _each_against_rest(
    metric: Callable[[Scored], float],
    codes: Array,
    scores: Array,
    weights: Array | None,
    average: str | None,
) -> Any:
    check_choice(average, "average", ("micro", "macro", "weighted", None))
    count = scores.shape[1]
    if average == "micro":
        positive = codes[:, None] == np.arange(count)
        repeated = None if weights is None else weights.repeat(count)
        return metric(two_classes(positive.ravel(), scores.ravel(), repeated))
    shares = np.bincount(codes, weights, count) if average == "weighted" else np.ones(count)
    values = np.array(
        [metric(two_classes(codes == k, scores[:, k], weights)) for k in np.flatnonzero(shares)]
    )
    return values if average is None else float(np.average(values, weights=shares[shares > 0]))


def _each_pair(
    metric: Callable[[Scored], float],
    codes: Array,
    scores: Array,
    weights: Array | None,
    average: str | None,
) -> Any:
    check_choice(average, "average", ("macro", "weighted", None))
    totals = np.bincount(codes, weights)
    members = {k: np.flatnonzero(codes == k) for k in np.flatnonzero(totals)}
    values, shares = [], []
    for a, b in itertools.combinations(members, 2):
        rows = np.append(members[a], members[b])
        pair_weights = None if weights is None else weights[rows]
        both = (two_classes(codes[rows] == k, scores[rows, k], pair_weights) for k in (a, b))
        values.append(sum(map(metric, both)) / 2)
        shares.append(totals[a] + totals[b])
    if not values:
        return math.nan
    if average is None:
        return np.array(values)
    return float(np.average(values, weights=shares if average == "weighted" else None))
