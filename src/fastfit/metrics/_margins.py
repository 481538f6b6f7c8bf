"""Metrics that compare the score of a row's true class with its scores for the other classes."""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag, check_integer
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import check_outputs, check_weights
from fastfit._validation.finite import non_finite_error
from fastfit._validation.labels import ANY_NUMBER, check_labels, is_table
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import are_probabilities, class_count, column_classes


@checks_row_order
def hinge_loss(
    y_true: ArrayLike,
    pred_decision: ArrayLike,
    *,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> float:
    """Return the weighted mean of max(0, 1 − margin).

    The margin is Crammer and Singer's: the score of the true class minus the highest other score.

    Parameters
    ----------
    y_true : array-like of shape (n,)
    pred_decision : array-like of shape (n, classes), or (n,) for the second of two classes
        Columns follow the sorted labels.
    labels : array-like, optional
        All the classes, where `y_true` lacks some.
    sample_weight : array-like of shape (n,), optional

    Returns
    -------
    float
    """
    scores = check_outputs(pred_decision, "pred_decision")
    hinge, _, weight = _sum_margins(y_true, scores, 0.0, labels, sample_weight, 1, "pred_decision")
    return hinge / weight


@checks_row_order
def top_k_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
) -> float:
    """Return the weighted share of rows whose true class is among the k highest-scoring classes.

    Parameters
    ----------
    y_true, sample_weight, labels
        As in `hinge_loss`.
    y_score : array-like of shape (n, classes), or (n,) for the second of two classes
        In a tie, the later class ranks higher. A single column predicts the second class where it
        exceeds ½ if all scores lie in [0, 1], and otherwise where it exceeds 0.
    k : int
    normalize : bool
        If False, return the number of those rows, or their total weight, instead of their share.

    Returns
    -------
    float
    """
    k, scores = check_integer(k, "k", 1), check_outputs(y_score, "y_score")
    classes, threshold = class_count(scores), 0.0
    if not is_table(scores):
        threshold = np.nextafter(0.5 if are_probabilities(scores) else 0.0, 1.0)
    _, hits, weight = _sum_margins(y_true, scores, threshold, labels, sample_weight, k, "y_score")
    if k >= classes:
        warn(
            f"k={k} covers all {classes} classes, so the score is perfect.",
            UndefinedMetricWarning,
        )
    return hits / weight if check_flag(normalize, "normalize") else hits


def _sum_margins(
    y_true: ArrayLike,
    scores: Array,
    first_score: float,
    labels: ArrayLike,
    sample_weight: ArrayLike,
    top: int,
    name: str,
) -> tuple[float, float, float]:
    """Give the first class `first_score` if there are scores only for the second."""
    truth = check_labels(y_true, "y_true", ANY_NUMBER)
    rows = len(check_outputs(scores, name, len(truth.values), "y_true"))
    if is_table(scores):
        columns = list(scores.T)
    else:
        columns = [np.broadcast_to(first_score, rows), scores.reshape(rows)]
        if labels is None and truth.classes.tolist() in ([-1], [0], [1]):
            labels = [min(truth.classes.item(), 0), 1]
    codes = core.encode_labels(truth.coding(column_classes(truth, labels, len(columns), name)))
    try:
        return core.sum_margins(codes, columns, check_weights(sample_weight, rows, "y_true"), top)
    except core.NonFiniteError:
        raise non_finite_error(**{name: scores}) from None
