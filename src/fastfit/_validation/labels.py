"""Class labels: numbers, booleans, text or any other sortable values."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Array, ArrayLike, Coding
from fastfit._validation.arrays import as_vector, to_array, to_numbers
from fastfit._validation.finite import non_finite_error

ANY_NUMBER = 2**62
_FEW_CLASSES = 1000


class Labels(NamedTuple):
    values: Array  # Numbers that the core can compare: the labels themselves, or codes for them.
    classes: Array  # Sorted.
    first_rows: list[int]  # A row of each class.

    def row_of(self, label: Any) -> int:
        """Return a row that has this label, or −1."""
        wanted = label.item() if isinstance(label, np.generic) else label
        rows = zip(self.classes.tolist(), self.first_rows, strict=True)
        return next((row for known, row in rows if known == wanted), -1)

    def coding(self, classes: list[Any]) -> Coding:
        """Return how the core is to read each label as its position in `classes`."""
        code_of = {label: code for code, label in enumerate(classes)}
        return self.values, self.first_rows, [code_of[label] for label in self.classes.tolist()]

    def codes(self) -> Array:
        """Return each row's class number."""
        numbers = list(range(len(self.classes)))
        if self.values.dtype.kind == "i" and self.values[self.first_rows].tolist() == numbers:
            return self.values
        return core.encode_labels((self.values, self.first_rows, numbers))


def union_of_classes(truth: Labels, prediction: Labels) -> list[Any]:
    """Return the sorted classes of both. Python compares integers with floats exactly."""
    try:
        return sorted({*truth.classes.tolist(), *prediction.classes.tolist()})
    except TypeError:
        raise ValueError(
            "y_true and y_pred mix types of label, such as "
            f"{truth.classes.tolist()[0]!r} and {prediction.classes.tolist()[0]!r}."
        ) from None


def check_labels(values: ArrayLike, name: str, most: int) -> Labels:
    """Find the classes. The search may stop once it has found more than `most`."""
    array = as_vector(to_array(values, name), name)
    if array.dtype.kind in "OUSTMm":
        classes, codes = _encode(array, name)
        if all(isinstance(label, float) for label in classes):
            return check_labels(array.astype(np.float64), name, most)
        return Labels(codes, classes, core.distinct_rows(codes, len(classes)))
    array = to_numbers(array, name)
    try:
        # Continuous values show in the first few, without a search for them all.
        rows = core.distinct_rows(array, min(most, _FEW_CLASSES))
        if _FEW_CLASSES < len(rows) <= most and not (array[rows] != np.floor(array[rows])).any():
            rows = core.distinct_rows(array, most)
    except core.NonFiniteError:
        raise non_finite_error(**{name: array}) from None
    classes = array[rows]
    if classes.dtype.kind == "f":
        if np.isinf(classes).any():
            raise non_finite_error(**{name: array})
        if (fractional := classes != np.floor(classes)).any():
            row = min(np.compress(fractional, rows))
            raise ValueError(
                f"Unknown label type: continuous. {name} must hold class labels, "
                f"but row {row} is {array[row]}."
            )
    return Labels(array, classes, rows)


def _encode(array: Array, name: str) -> tuple[Array, Array]:
    items = array.tolist()
    distinct = set(items)
    for label in distinct:
        if label is None or type(label).__name__ == "NAType" or label != label:
            row = next(row for row, item in enumerate(items) if item is label)
            raise ValueError(f"{name} has a missing label (NaN) at row {row}.")
    try:
        ordered = sorted(distinct)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in distinct}))
        raise TypeError(f"{name} mixes labels of types {kinds}.") from None
    code_of = {label: code for code, label in enumerate(ordered)}
    codes = np.fromiter(map(code_of.get, items), np.min_scalar_type(len(ordered)), len(items))
    return np.array(ordered, dtype=array.dtype), codes
