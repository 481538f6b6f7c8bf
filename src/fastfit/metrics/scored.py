"""Labels with their scores: which class is positive, and which class each column is for."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import as_vector, check_weights, position, to_array, to_numbers
from fastfit._validation.finite import nan_error
from fastfit._validation.labels import ANY_NUMBER, Labels, check_labels, is_table
from fastfit.exceptions import UndefinedMetricWarning

_Result = TypeVar("_Result")

MOST_BINS = 100_000  # Every chunk of rows keeps sums for each.


class Scored(NamedTuple):
    """One class against the rest. The core reads this tuple."""

    labels: Array
    positive_row: int  # −1 if no row is positive.
    scores: Array
    weights: Array | None

    def positive_mask(self) -> Array:
        if self.positive_row < 0:
            return np.zeros(len(self.labels), bool)
        return np.asarray(self.labels == self.labels[self.positive_row])

    def run(self, kernel: Callable[..., _Result], *options: Any) -> _Result:
        try:
            return kernel(self, *options)
        except core.NonFiniteError:
            raise nan_error(self.scores, "y_score") from None


def check_scored(
    truth: Labels, pos_label: Any, y_score: ArrayLike, sample_weight: ArrayLike
) -> Scored:
    """Without a `pos_label`, the greater of two labels is positive."""
    row = truth.first_rows[-1]
    if pos_label is not None:
        row = truth.row_of(positive_label(truth, pos_label))
    rows = len(truth.values)
    scores = as_vector(to_numbers(y_score, "y_score"), "y_score", rows, "y_true")
    return Scored(truth.values, row, scores, check_weights(sample_weight, rows, "y_true"))


def check_binary(
    y_true: ArrayLike, pos_label: Any, y_score: ArrayLike, sample_weight: ArrayLike = None
) -> Scored:
    truth = check_labels(y_true, "y_true", most=2)
    if len(truth.classes) > 2:
        raise _too_many_classes(truth)
    return check_scored(truth, pos_label, y_score, sample_weight)


def positive_label(truth: Labels, pos_label: Any) -> Any:
    """Check `pos_label`, which only the labels {0, 1} and {−1, 1} can do without."""
    classes = truth.classes.tolist()
    if pos_label is None:
        if len(classes) > 2:
            raise _too_many_classes(truth)
        if not (set(classes) <= {0, 1} or set(classes) <= {-1, 1}):
            raise ValueError(
                f"y_true takes values in {classes} and pos_label is not specified: "
                "pass pos_label, or use the labels {0, 1} or {-1, 1}."
            )
        return 1
    if len(classes) > 1 and truth.row_of(pos_label) < 0:
        raise ValueError(
            f"pos_label={pos_label!r} is not a label of y_true, which has {list_some(classes)}."
        )
    return pos_label


def column_classes(truth: Labels, labels: ArrayLike, columns: int, name: str) -> list[Any]:
    """Return the classes of a table's columns, which are in sorted order."""
    classes: list[Any] = truth.classes.tolist()
    if labels is not None:
        listed = check_labels(labels, "labels", ANY_NUMBER).classes.tolist()
        if unknown := sorted(set(classes) - set(listed)):
            raise ValueError(f"y_true has labels that `labels` lacks: {list_some(unknown)}.")
        if listed != to_array(labels, "labels").tolist():
            warn(f"The columns of {name} are taken in the sorted order {listed}.", UserWarning)
        classes = listed
    if columns != len(classes):
        raise ValueError(
            f"{name} is for {columns} classes, but the labels include {list_some(classes)}. "
            "List all the classes in `labels`, and give each a column."
        )
    return classes


def class_count(scores: Array) -> int:
    """Return how many classes these are for. A single column is for the second of two."""
    return int(scores.shape[1]) if is_table(scores) else 2


def are_probabilities(scores: Array) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def probability_error(values: Array, name: str) -> ValueError:
    """Return the error that names the first value outside [0, 1]."""
    index = np.argwhere(~((values >= 0) & (values <= 1)))[0].tolist()
    value = values[tuple(index)]
    shown = "NaN" if np.isnan(value) else value
    return ValueError(f"{name} must lie in [0, 1], but is {shown} at {position(index)}.")


def warn_of_one_class(metric: str, y_true: ArrayLike, sample_weight: ArrayLike = None) -> None:
    present = list_weighted_classes(y_true, sample_weight)
    warn(
        f"Only one class is present in y_true, or has any weight: {present}. "
        f"{metric} is not defined in that case.",
        UndefinedMetricWarning,
    )


def warn_of_no_positive(outcome: str, y_true: ArrayLike, sample_weight: ArrayLike) -> None:
    present = list_weighted_classes(y_true, sample_weight)
    warn(
        f"No positive class found in y_true, so {outcome}. The rows with positive weight are of "
        f"{present}.",
        UndefinedMetricWarning,
    )


def list_weighted_classes(y_true: ArrayLike, sample_weight: ArrayLike) -> str:
    """List the classes that count. It reads the labels again, so it is for messages."""
    truth = check_labels(y_true, "y_true", ANY_NUMBER)
    totals = np.bincount(truth.codes(), check_weights(sample_weight, len(truth.values), "y_true"))
    return list_some(truth.classes[totals > 0].tolist())


def _too_many_classes(truth: Labels) -> ValueError:
    listed = list_some(truth.classes.tolist(), 5)
    return ValueError(f"y_true must have two classes, but is multiclass: it has {listed}.")
