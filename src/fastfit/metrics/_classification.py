"""How well predicted classes agree with the true ones, over all classes at once."""

import math

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice, check_flag
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.labels import as_labels_array
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics._class_averages import note_class_average
from fastfit.metrics._multilabel import count_indicators
from fastfit.metrics.confusion import Confusion, count_confusion
from fastfit.metrics.row_order import checks_row_order


@checks_row_order
def accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike = None
) -> float:
    """Return the weighted share of rows whose predicted label is the true one.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,), or both of 0s and 1s and of shape (n, labels)
        For multilabel targets, a row is correct only if all its labels are.
    normalize : bool
        If False, return the number of those rows, or their total weight, instead of their share.
    sample_weight : array-like of shape (n,), optional

    Returns
    -------
    float
    """
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return right / (right + wrong) if check_flag(normalize, "normalize") else right


@checks_row_order
def zero_one_loss(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike = None
) -> float:
    """Return the weighted share of rows whose predicted label is wrong.

    Parameters
    ----------
    y_true, y_pred, normalize, sample_weight
        As in `accuracy_score`.

    Returns
    -------
    float
    """
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return wrong / (right + wrong) if check_flag(normalize, "normalize") else wrong


@checks_row_order
def balanced_accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None, adjusted: bool = False
) -> float:
    """Return the mean recall of the K true classes.

    Parameters
    ----------
    y_true, y_pred, sample_weight : array-like of shape (n,)
    adjusted : bool
        Return (score − 1/K) / (1 − 1/K), so that chance scores 0.

    Returns
    -------
    float
    """
    cells = count_confusion(y_true, y_pred, sample_weight)
    tp, _, fn = cells.class_counts()
    present = tp + fn > 0
    if not present.all():
        absent = _listed(cells, ~present)
        warn(f"y_pred contains classes not in y_true; they have no recall: {absent}.", UserWarning)
    note_class_average((tp + fn)[present])
    score, count = float(np.mean(tp[present] / (tp + fn)[present])), int(present.sum())
    if not check_flag(adjusted, "adjusted"):
        return score
    if count == 1:
        warn(
            f"y_true has one class, {_listed(cells, present)}, so chance cannot be adjusted for.",
            UndefinedMetricWarning,
        )
        return math.nan
    return (count * score - 1) / (count - 1)


@checks_row_order
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    normalize: str | None = None,
) -> Array:
    """Return C, where C[i, j] is the weight of the rows of class i that are predicted as j.

    Parameters
    ----------
    y_true, y_pred, sample_weight : array-like of shape (n,)
    labels : array-like, optional
        The classes and their order; by default all that occur, sorted.
    normalize : {"true", "pred", "all"}, optional
        Divide by the row sums, the column sums or the total.

    Returns
    -------
    ndarray of shape (classes, classes)
    """
    cells = count_confusion(y_true, y_pred, sample_weight)
    matrix = cells.restricted(labels).dense(normalize)
    if len(matrix) == 1 and labels is None:
        warn(
            f"A single label was found, {cells.classes[0]!r}; pass `labels` to get the full shape.",
            UserWarning,
        )
    return matrix


@checks_row_order
def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike = None,
    weights: str | None = None,
    sample_weight: ArrayLike = None,
    replace_undefined_by: float = math.nan,
) -> float:
    """Return Cohen's kappa: 1 − observed disagreement / the disagreement expected by chance.

    Parameters
    ----------
    y1, y2, labels, sample_weight
        As in `confusion_matrix`.
    weights : {"linear", "quadratic"}, optional
        Count a disagreement by the distance between the classes' positions, or by its square.
    replace_undefined_by : float
        The result, with a warning, where no disagreement is possible.

    Returns
    -------
    float
    """
    check_choice(weights, "weights", (None, "linear", "quadratic"))
    cells = count_confusion(y1, y2, sample_weight, ("y1", "y2")).restricted(labels, "y1")
    tp, fp, fn = cells.class_counts()
    first, second = tp + fn, tp + fp
    distance = np.abs(cells.truth - cells.prediction).astype(float)
    # Running sums give each class's distance from all others without a square matrix.
    if weights is None:
        distance, from_others = distance > 0, _sums_of_others(second)
    else:
        squared = weights == "quadratic"
        distance = distance**2 if squared else distance
        from_others = _distance_sums(second, squared) + _distance_sums(second[::-1], squared)[::-1]
    expected = first @ from_others
    if not expected:
        warn(
            "y1 and y2 have at most one label between them "
            f"({_listed(cells, first + second > 0) or 'none'}), so kappa is not defined; it is set "
            f"to {replace_undefined_by}.",
            UndefinedMetricWarning,
        )
        return replace_undefined_by
    return float(1 - (distance @ cells.weight) * first.sum() / expected)


@checks_row_order
def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None
) -> float:
    """Return the Matthews correlation coefficient.

    It is cov(T, P) / √(var T·var P), where T and P are the one-hot true and predicted classes.

    Parameters
    ----------
    y_true, y_pred, sample_weight : array-like of shape (n,)

    Returns
    -------
    float
    """
    cells = count_confusion(y_true, y_pred, sample_weight)
    counts = cells.class_counts()
    tp, fp, fn = counts / counts[::2].sum()
    true, predicted = tp + fn, tp + fp
    true_variance, not_predicted = true @ _sums_of_others(true), _sums_of_others(predicted)
    spread = math.sqrt(true_variance) * math.sqrt(predicted @ not_predicted)
    if spread == 0:
        name, shares = ("y_pred", predicted) if true_variance else ("y_true", true)
        warn(
            f"{name} has one class, {_listed(cells, shares > 0)}, so the correlation is set to 0.",
            UndefinedMetricWarning,
        )
        return 0.0
    return float(np.clip((tp @ not_predicted - fn @ predicted) / spread, -1, 1))


def _listed(cells: Confusion, chosen: Array) -> str:
    return list_some([cells.classes[k] for k in np.flatnonzero(chosen)])


def _sums_of_others(values: Floats) -> Floats:
    """Return the sum of all values but each one. Subtracting it would lose a rare class."""
    return _sums_before(values) + _sums_before(values[::-1])[::-1]


def _sums_before(values: Floats) -> Floats:
    return np.append(0.0, np.cumsum(values[:-1]))


def _distance_sums(values: Floats, squared: bool) -> Floats:
    """Return Σ (i − j)·values[j] over j < i, or the same with (i − j)²."""
    linear = np.cumsum(_sums_before(values))
    return linear + 2 * _sums_before(linear) if squared else linear


def _right_and_wrong(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike
) -> tuple[float, float]:
    truth, prediction = as_labels_array(y_true, "y_true"), as_labels_array(y_pred, "y_pred")
    if (indicators := count_indicators(truth, prediction, None, sample_weight)) is not None:
        is_wrong = indicators.of_rows[1:].any(axis=0)
        right, wrong = np.bincount(is_wrong, indicators.weights, 2)
        return float(right), float(wrong)
    tp, _, fn = count_confusion(truth, prediction, sample_weight).class_counts()
    return float(tp.sum()), float(fn.sum())
