"""The confusion of rows that may each have several labels, given as tables of 0s and 1s."""

from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_rows, check_weights, to_numbers
from fastfit._validation.labels import check_indicators, is_table
from fastfit.metrics.confusion import list_labels


class Indicators(NamedTuple):
    labels: list[int]
    of_labels: Floats  # The weights of TP, FP, FN and TN, with a column for each label.
    of_rows: Floats  # The counts of TP, FP and FN, with a column for each row.
    weights: Array | None


def count_indicators(
    truth: Array, prediction: Array, labels: ArrayLike, sample_weight: ArrayLike
) -> Indicators | None:
    """Return None if both have one label a row. `labels` are positions of columns."""
    if not is_table(truth) and not is_table(prediction):
        return None
    if truth.shape != prediction.shape:
        raise ValueError(
            f"y_true has shape {truth.shape}, but y_pred has {prediction.shape}. Both must have "
            "one label per row, or both one column per label."
        )
    check_rows(truth, "y_true", None, "y_true")
    y, z = to_numbers(truth, "y_true"), to_numbers(prediction, "y_pred")
    weights, columns = check_weights(sample_weight, len(y), "y_true"), list(range(y.shape[1]))
    if labels is not None:
        listed = list_labels(labels)
        if unknown := set(listed).difference(columns):
            raise ValueError(
                f"labels must be columns, from 0 to {columns[-1]}; got {unknown.pop()!r}."
            )
        columns = list(map(int, listed))
        y, z = check_indicators(y, "y_true")[:, columns], check_indicators(z, "y_pred")[:, columns]
    try:
        of_labels, of_rows = core.count_indicators(y, z, weights)
    except core.NonFiniteError:
        check_indicators(y, "y_true")
        check_indicators(z, "y_pred")
        raise
    return Indicators(columns, np.asarray(of_labels).T, of_rows, weights)
