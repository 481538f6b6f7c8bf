"""How good predicted probabilities are."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag
from fastfit._common.signals import of_part, warn
from fastfit._common.types import Array, ArrayLike, Coding
from fastfit._validation.arrays import check_outputs, check_weights, to_array
from fastfit._validation.labels import ANY_NUMBER, Labels, check_labels, decode_one_hot, is_table
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import class_count, column_classes, positive_label, probability_error


@checks_row_order
def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
    y_pred: ArrayLike = None,
) -> float:
    """Return the weighted mean of −ln(the probability given to the true class).

    Parameters
    ----------
    y_true : array-like of shape (n,), or one-hot of shape (n, classes)
    y_proba : array-like of shape (n, classes), or (n,) for the second of two classes
        Columns follow the sorted labels. Values are clipped to [eps, 1 − eps] for their dtype.
    normalize : bool
        If False, return the sum.
    sample_weight : array-like of shape (n,), optional
    labels : array-like, optional
        All the classes, where `y_true` lacks some.
    y_pred
        The older name of `y_proba`.

    Returns
    -------
    float
    """
    if y_proba is not None and y_pred is not None:
        raise ValueError("Pass y_proba or its older name y_pred, not both.")
    loss, weight = sum_loss(y_true, y_pred if y_proba is None else y_proba, sample_weight, labels)
    return loss / weight if check_flag(normalize, "normalize") else loss


@checks_row_order
def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    pos_label: Any = None,
    labels: ArrayLike = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """Return the Brier score: the weighted mean squared error of predicted probabilities.

    A row's error is Σ (p − y)² over the classes, where y is 1 for the true class and otherwise 0.

    Parameters
    ----------
    y_true, y_proba, sample_weight, labels
        As in `log_loss`.
    pos_label : label, optional
        The class of a single column of probabilities; by default the greater numeric label.
    scale_by_half : bool or "auto"
        Halve the result. ``"auto"`` does so for two classes, which gives the usual mean (p − y)².

    Returns
    -------
    float
    """
    given = to_array(y_proba, "y_proba")
    if is_table(given):
        loss, weight = sum_loss(y_true, given, sample_weight, labels, squared=True)
    else:
        loss, weight, _ = _sum_coded(positive_coding(y_true, pos_label), given, sample_weight, True)
    return loss / weight / brier_divisor(given, scale_by_half)


def brier_divisor(probabilities: Array, scale_by_half: bool | str) -> int:
    is_halved = class_count(probabilities) == 2 if scale_by_half == "auto" else scale_by_half
    return 2 if check_flag(is_halved, "scale_by_half") else 1


def positive_coding(y_true: ArrayLike, pos_label: Any) -> Coding:
    """Read the class of a single column of probabilities as 1, and the other as 0."""
    truth = check_labels(y_true, "y_true", most=2)
    if len(truth.classes) > 2:
        raise ValueError("y_proba has one column, but y_true is multiclass.")
    greatest = truth.classes.tolist()[-1]
    if pos_label is None and not isinstance(greatest, str | bytes) and greatest not in (-1, 0):
        pos_label = greatest
    row = truth.row_of(positive_label(truth, pos_label))
    return truth.values, truth.first_rows, [int(r == row) for r in truth.first_rows]


def epsilon_of(probabilities: Array) -> float:
    return float(
        np.finfo(probabilities.dtype if probabilities.dtype.char in "ef" else np.float64).eps
    )


def sum_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    sample_weight: ArrayLike,
    labels: ArrayLike,
    squared: bool = False,
) -> tuple[float, float]:
    """Return the weighted sum of the rows' losses, and their weight."""
    target, given = to_array(y_true, "y_true"), to_array(y_proba, "y_proba")
    columns = class_count(given)
    if is_table(target):
        target, labels = decode_one_hot(target, "y_true"), np.arange(target.shape[1])

    def sum_for(truth: Labels) -> tuple[float, float, bool]:
        classes = column_classes(truth, labels, columns, "y_proba")
        return _sum_coded(truth.coding(classes), given, sample_weight, squared)

    # The search stops once it has a label for each column; the pass then shows if there are more.
    loss, weight, all_known = sum_for(check_labels(target, "y_true", columns - 1))
    if not all_known:
        loss, weight, _ = sum_for(check_labels(target, "y_true", ANY_NUMBER))
    return loss, weight


def _sum_coded(
    coding: Coding, given: Array, sample_weight: ArrayLike, squared: bool
) -> tuple[float, float, bool]:
    probabilities = check_outputs(given, "y_proba", len(coding[0]), "y_true")
    weights = check_weights(sample_weight, len(probabilities), "y_true")
    loss, weight, all_known, in_range, sum_to_one = core.sum_probability_loss(
        coding, probabilities, weights, epsilon_of(given), squared
    )
    if not in_range:
        raise probability_error(probabilities, "y_proba")
    if not sum_to_one:
        sums = probabilities.sum(axis=1, dtype=np.float64)
        row = int(np.abs(sums - 1).argmax())
        warn(
            f"The rows of y_proba do not sum to one: row {row}{of_part()} sums to {sums[row]:.9g}. "
            "Pass probabilities.",
            UserWarning,
        )
    return loss, weight, all_known
