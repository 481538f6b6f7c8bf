"""How good predicted probabilities are."""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import warn
from fastfit._typing import ArrayLike
from fastfit._validation.arrays import check_outputs, check_weights, position, to_array
from fastfit._validation.features import list_some
from fastfit._validation.labels import ANY_NUMBER, check_labels
from fastfit._validation.parameters import check_flag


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
    y_true : array-like of shape (n,)
    y_proba : array-like of shape (n, classes), or (n,) for the second of two classes
        Columns follow the sorted labels. Values are kept their dtype's epsilon away from 0 and 1.
    normalize : bool
        If False, return the sum.
    sample_weight : array-like of shape (n,), optional
    labels : array-like, optional
        All the classes, where `y_true` lacks some.
    y_pred
        The older name of `y_proba`.
    """
    if y_proba is not None and y_pred is not None:
        raise ValueError("Pass y_proba or its older name y_pred, not both.")
    truth = check_labels(y_true, "y_true", ANY_NUMBER)
    given = to_array(y_pred if y_proba is None else y_proba, "y_proba")
    probabilities = check_outputs(given, "y_proba", len(truth.values), "y_true")
    weights = check_weights(sample_weight, len(truth.values), "y_true")

    classes = truth.classes.tolist()
    if labels is not None:
        listed = check_labels(labels, "labels", ANY_NUMBER).classes.tolist()
        if unknown := sorted(set(classes) - set(listed)):
            raise ValueError(f"y_true has labels that `labels` lacks: {list_some(unknown)}.")
        if listed != to_array(labels, "labels").tolist():
            warn(f"The columns of y_proba are taken in the sorted order {listed}.", UserWarning)
        classes = listed
    columns = max(probabilities.size // len(probabilities), 2)
    if columns != len(classes):
        raise ValueError(
            f"y_proba is for {columns} classes, but there are {len(classes)} labels: "
            f"{list_some(classes)}. List all the classes in `labels`."
        )

    eps = float(np.finfo(given.dtype if given.dtype.char in "ef" else np.float64).eps)
    loss, weight, in_range, sum_to_one = core.sum_log_loss(
        truth.coding(classes), probabilities, weights, eps
    )
    if not in_range:
        index = np.argwhere(~((probabilities >= 0) & (probabilities <= 1)))[0].tolist()
        value = probabilities[tuple(index)]
        shown = "NaN" if np.isnan(value) else value
        raise ValueError(f"y_proba must lie in [0, 1], but is {shown} at {position(index)}.")
    if not sum_to_one:
        warn("The rows of y_proba do not sum to one. Pass probabilities.", UserWarning)
    return loss / weight if check_flag(normalize, "normalize") else loss
