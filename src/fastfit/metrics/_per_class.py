"""Ratios of one class's true and false positives and negatives, and their averages."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fastfit._signals import warn
from fastfit._typing import ArrayLike, Floats
from fastfit._validation.features import list_some
from fastfit._validation.parameters import check_choice, check_real
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics._confusion import Confusion, count_confusion, list_labels

_LACKS = {
    "precision": "predicted samples",
    "recall": "true samples",
    "f-score": "true nor predicted samples",
    "specificity": "samples of another class",
}


class ClassCounts(NamedTuple):
    labels: list[Any]
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, cells: Confusion, labels: list[Any]) -> "ClassCounts":
        at, margins = cells.positions(labels), cells.margins()
        tp, fp, fn = np.where(at >= 0, margins[:, at], 0.0)
        if len(cells.classes) == 2:  # The other class's tp, which no subtraction has rounded.
            tn = np.where(at >= 0, margins[0, 1 - at.clip(0)], cells.weight.sum())
        else:
            tn = np.maximum(cells.weight.sum() - (tp + fn) - fp, 0)
        return cls(labels, tp, fp, fn, tn)

    @property
    def support(self) -> Floats:
        return self.tp + self.fn

    def score(
        self,
        metric: str,
        average: str | None,
        zero_division: Any,
        beta: float = 1.0,
        quiet: bool = False,
    ) -> Any:
        fill = _check_zero_division(zero_division)
        beta = check_real(beta, "beta", ends="[]")
        # Each ratio is good / (good + bad). F-beta's bad lies between precision's and recall's.
        share = {"precision": 1.0, "recall": 0.0}.get(metric, 1 / (1 + beta * beta))
        good, bad = self.tp, share * self.fp + (1 - share) * self.fn
        if metric == "specificity":
            good, bad = self.tn, self.fp
        if average == "micro":
            good, bad = good.sum(keepdims=True), bad.sum(keepdims=True)
        defined = good + bad > 0
        values = np.divide(good, good + bad, out=np.full(len(good), fill), where=defined)
        if zero_division == "warn" and not quiet and not defined.all():
            undefined = np.broadcast_to(~defined, len(self.labels))  # "micro" has one for all.
            lacking = [self.labels[k] for k in np.flatnonzero(undefined)]
            warn(
                f"{metric.capitalize()} is ill-defined and being set to 0.0 for "
                f"{list_some(lacking, 5)}, with no {_LACKS[metric]}. "
                "Use `zero_division` to control this.",
                UndefinedMetricWarning,
            )
        if average is None:
            return values
        kept = ~np.isnan(values)
        weights = self.support[kept] if average == "weighted" and self.support[kept].any() else None
        return float(np.average(values[kept], weights=weights)) if kept.any() else math.nan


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
    """Return TP / (TP + FP), TP / (TP + FN), F-beta and TP + FN of each class against the rest.

    Parameters
    ----------
    y_true, y_pred, sample_weight : array-like of shape (n,)
    beta : float
        F-beta is (1 + β²)·TP / ((1 + β²)·TP + β²·FN + FP).
    labels : array-like, optional
        The classes to score and their order; by default all that occur, sorted.
    pos_label : label
        The class to score for ``average="binary"``.
    average : {"binary", "micro", "macro", "weighted"}, optional
        Score one of two classes; pool the counts; or take the classes' plain mean, or their mean by
        support. The support is then None.
    warn_for : collection of str
        The ratios whose 0 / 0 is warned of.
    zero_division : {"warn", 0, 1, NaN}
        The value of 0 / 0. ``"warn"`` gives 0. NaN is left out of averages.

    Returns
    -------
    precision, recall, fbeta, support : ndarray of shape (classes,)
        With an `average`, three floats and None.
    """
    counts = _counts(y_true, y_pred, labels, pos_label, average, sample_weight)
    precision, recall, f_score = (
        counts.score(metric, average, zero_division, beta, quiet=metric not in warn_for)
        for metric in ("precision", "recall", "f-score")
    )
    support = counts.support if sample_weight is not None else counts.support.astype(np.int64)
    return precision, recall, f_score, support if average is None else None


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
    """Return TP / (TP + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = _counts(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("precision", average, zero_division)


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
    """Return TP / (TP + FN).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = _counts(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("recall", average, zero_division)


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
    """Return TN / (TN + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = _counts(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("specificity", average, zero_division)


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
    """Return 2·TP / (2·TP + FN + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = _counts(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("f-score", average, zero_division)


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
    """Return (1 + β²)·TP / ((1 + β²)·TP + β²·FN + FP).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`.
    beta : float
        How many times as much recall counts as precision.

    Returns
    -------
    float, or ndarray of shape (classes,) if `average` is None
    """
    counts = _counts(y_true, y_pred, labels, pos_label, average, sample_weight)
    return counts.score("f-score", average, zero_division, beta)


def _check_zero_division(value: Any) -> float:
    if value == "warn":
        return 0.0
    if isinstance(value, str) or not (value in (0, 1) or value != value):
        raise ValueError(f"zero_division must be 'warn', 0, 1 or NaN; got {value!r}.")
    return float(value)


def _counts(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike,
    pos_label: Any,
    average: str | None,
    sample_weight: ArrayLike,
) -> ClassCounts:
    check_choice(average, "average", ("binary", "micro", "macro", "weighted", None))
    cells = count_confusion(y_true, y_pred, sample_weight)
    if average != "binary":
        if pos_label not in (None, 1):
            warn(
                f"pos_label is ignored with average={average!r}; use labels=[{pos_label!r}].",
                UserWarning,
            )
        return ClassCounts.of(cells, cells.classes if labels is None else list_labels(labels))
    if len(cells.classes) > 2:
        raise ValueError(
            "Target is multiclass but average='binary'. "
            "Choose None, 'micro', 'macro' or 'weighted'."
        )
    if len(cells.classes) == 2 and pos_label not in cells.classes:
        raise ValueError(
            f"pos_label={pos_label!r} is not a valid label. It should be one of {cells.classes}."
        )
    return ClassCounts.of(cells, [pos_label])
