"""The one confusion matrix under every metric of predicted classes."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import as_vector, check_rows, check_weights, to_array
from fastfit._validation.labels import ANY_NUMBER, check_labels, comparable, union_of_classes

_MOST_CELLS = 2**30  # 8 GiB of counts.


class Confusion(NamedTuple):
    """The cells that have rows. Being sparse, it serves any number of classes."""

    classes: list[Any]
    truth: Array  # Each cell's true class, as a position in `classes`.
    prediction: Array
    weight: Array  # Integers, unless the sample weights were not, or would overflow.

    def class_counts(self) -> Floats:
        """Return each class's true positives, false positives and false negatives."""
        right = self.truth == self.prediction
        parts = ((self.truth, right), (self.prediction, ~right), (self.truth, ~right))
        return np.array(
            [np.bincount(at, self.weight * kept, len(self.classes)) for at, kept in parts]
        )

    def positions(self, labels: list[Any]) -> Array:
        """Return where each of these is in `classes`, or −1."""
        known = {label: k for k, label in enumerate(self.classes)}
        return np.array([known.get(label, -1) for label in labels], np.intp)

    def restricted(self, labels: ArrayLike, name: str = "y_true") -> "Confusion":
        """Keep only the cells between these labels, in their order."""
        if labels is None:
            return self
        listed = list_labels(labels)
        if len(set(listed)) < len(listed):
            raise ValueError("labels must not repeat.")
        new = np.full(len(self.classes) + 1, -1)
        new[self.positions(listed)] = np.arange(len(listed))
        truth, prediction = new[self.truth], new[self.prediction]
        if truth.max() < 0:
            raise ValueError(f"At least one label specified must be in {name}.")
        kept = (truth >= 0) & (prediction >= 0)
        return Confusion(listed, truth[kept], prediction[kept], self.weight[kept])

    def dense(self, normalize: str | None = None) -> Array:
        axes = {None: None, "true": 1, "pred": 0, "all": None}
        check_choice(normalize, "normalize", axes)
        size = len(self.classes)
        if size * size > _MOST_CELLS:
            raise MemoryError(
                f"A confusion matrix of {size:,} labels would take {size * size / 2**27:,.0f} GiB. "
                "Choose some with `labels`."
            )
        matrix = np.zeros((size, size), self.weight.dtype)
        matrix[self.truth, self.prediction] = self.weight
        if normalize is None:
            return matrix
        sums = matrix.sum(axes[normalize], keepdims=True)
        return np.asarray(matrix / np.where(sums > 0, sums, 1))


def list_labels(labels: ArrayLike) -> list[Any]:
    return list(as_vector(to_array(labels, "labels"), "labels").tolist())


def count_confusion(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
    names: tuple[str, str] = ("y_true", "y_pred"),
) -> Confusion:
    truth, y = comparable(y_true, names[0])
    prediction, z = comparable(y_pred, names[1])
    check_rows(z, names[1], len(y), names[0])
    weights = check_weights(sample_weight, len(y), names[0])
    try:
        # Continuous values show in the first rows, before a table of all their pairs is built.
        for name, numbers in zip(names, (y, z), strict=True):
            if numbers.dtype.kind == "f":
                check_labels(numbers[:256], name, ANY_NUMBER)
        rows, totals = core.count_label_pairs(y, z, weights)
        true = check_labels(truth[rows], names[0], ANY_NUMBER)
        predicted = check_labels(prediction[rows], names[1], ANY_NUMBER)
    except ValueError:  # The whole arrays give the message its right row.
        check_labels(truth, names[0], ANY_NUMBER)
        check_labels(prediction, names[1], ANY_NUMBER)
        raise
    classes = union_of_classes(true.classes, predicted.classes, " and ".join(names))
    if weights is None or (weights.dtype.kind in "iub" and totals.sum() < 2**63):
        totals = totals.astype(np.int64)
    true_codes = core.encode_labels(true.coding(classes))
    return Confusion(classes, true_codes, core.encode_labels(predicted.coding(classes)), totals)
