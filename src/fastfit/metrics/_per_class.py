"""Ratios of one class's true and false positives and negatives, and their averages."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fastfit._common.parameters import check_flag
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import check_weights
from fastfit.metrics._class_counts import count_classes
from fastfit.metrics.row_order import checks_row_order


@checks_row_order
def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: ArrayLike = None,
    zero_division: Any = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Return the precision, recall, F-beta score and support of each class against the rest.

    Precision is TP / (TP + FP), recall is TP / (TP + FN), and the support is TP + FN.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,), or both of 0s and 1s and of shape (n, labels)
    sample_weight : array-like of shape (n,), optional
    beta : float
        F-beta is (1 + β²)·TP / ((1 + β²)·TP + β²·FN + FP).
    labels : array-like, optional
        The classes to score and their order; by default all that occur, sorted.
    pos_label : label
        The class to score for ``average="binary"``.
    average : {"binary", "micro", "macro", "weighted", "samples"}, optional
        ``"binary"`` scores only `pos_label`, and ``"micro"`` pools the counts of all classes.
        ``"macro"`` is the mean over the classes, and ``"weighted"`` weights that mean by support.
        ``"samples"`` is the mean over the rows of a multilabel target.
    warn_for : collection of str
        The metrics for which 0 / 0 gives a warning.
    zero_division : {"warn", 0, 1, NaN}
        The value of 0 / 0. ``"warn"`` gives 0. NaN is left out of averages.

    Returns
    -------
    precision, recall, fbeta, support : ndarray of shape (classes,)
        With an `average`, three floats and None.
    """
    counts = count_classes(y_true, y_pred, labels, pos_label, average, sample_weight)
    precision, recall, f_score = (
        counts.score(metric, average, zero_division, beta, quiet=metric not in warn_for)
        for metric in ("precision", "recall", "f-score")
    )
    support = counts.support if sample_weight is not None else counts.support.astype(np.int64)
    return precision, recall, f_score, support if average is None else None


@checks_row_order
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: Any = "warn",
) -> Any:
    """Return the precision, TP / (TP + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = count_classes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("precision", average, zero_division)


@checks_row_order
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: Any = "warn",
) -> Any:
    """Return the recall, TP / (TP + FN).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = count_classes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("recall", average, zero_division)


@checks_row_order
def specificity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: Any = "warn",
) -> Any:
    """Return the specificity, TN / (TN + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = count_classes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("specificity", average, zero_division)


@checks_row_order
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: Any = "warn",
) -> Any:
    """Return the F1 score, 2·TP / (2·TP + FN + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = count_classes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("f-score", average, zero_division)


@checks_row_order
def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: Any = "warn",
) -> Any:
    """Return the F-beta score, (1 + β²)·TP / ((1 + β²)·TP + β²·FN + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.
    beta : float
        The weight of recall relative to precision.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = count_classes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("f-score", average, zero_division, beta)


@checks_row_order
def multilabel_confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
    samplewise: bool = False,
) -> Array:
    """Return ``[[TN, FP], [FN, TP]]`` of each class or label against the rest.

    Parameters
    ----------
    y_true, y_pred, sample_weight, labels
        As in `precision_recall_fscore_support`.
    samplewise : bool
        For multilabel targets, return a matrix for each row instead of each label.

    Returns
    -------
    ndarray of shape (classes, 2, 2), or (n, 2, 2)
    """
    average = "samples" if check_flag(samplewise, "samplewise") else None
    counts = count_classes(y_true, y_pred, labels, None, average, sample_weight)
    cells = np.column_stack([counts.tn, counts.fp, counts.fn, counts.tp]).reshape(-1, 2, 2)
    if counts.row_weights is not None:
        cells *= counts.row_weights[:, None, None]
    weights = check_weights(sample_weight, np.size(sample_weight))
    are_whole = weights is None or weights.dtype.kind in "iub"
    return cells.astype(np.int64) if are_whole and cells.max(initial=0) < 2**63 else cells
