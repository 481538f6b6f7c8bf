"""How often predicted classes are right."""

from fastfit import _fastfit_core as core
from fastfit._typing import ArrayLike
from fastfit._validation.arrays import check_rows, check_weights
from fastfit._validation.labels import ANY_NUMBER, check_labels, union_of_classes
from fastfit._validation.parameters import check_flag


def accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike = None
) -> float:
    """Return the weighted share of rows whose predicted label is the true one.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
    normalize : bool
        If False, return those rows' weight instead of their share.
    sample_weight : array-like of shape (n,), optional
    """
    truth = check_labels(y_true, "y_true", ANY_NUMBER)
    prediction = check_labels(y_pred, "y_pred", ANY_NUMBER)
    check_rows(prediction.values, "y_pred", len(truth.values), "y_true")
    weights = check_weights(sample_weight, len(truth.values), "y_true")
    classes = union_of_classes(truth, prediction)
    right, wrong = core.count_agreement(truth.coding(classes), prediction.coding(classes), weights)
    return right / (right + wrong) if check_flag(normalize, "normalize") else right
