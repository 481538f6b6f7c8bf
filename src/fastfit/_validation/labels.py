"""Class labels: numbers, Booleans, text or any other sortable values."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike, Coding
from fastfit._validation.arrays import as_vector, check_rows, to_array, to_numbers
from fastfit._validation.columns import is_missing
from fastfit._validation.finite import non_finite_error

ANY_NUMBER = 2**62
_FEW_CLASSES = 1000


class _NoLabelError(TypeError, ValueError):
    """Code written for scikit-learn expects the second."""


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


def listed_classes(classes: Array) -> list[Any]:
    """Return them as Python's values. NumPy lists nanoseconds as integers."""
    return list((classes.astype("M8[us]") if classes.dtype == "M8[ns]" else classes).tolist())


def union_of_classes(first: Array, second: Array, owners: str) -> list[Any]:
    """Return the sorted classes of both. Python compares integers with floats exactly."""
    try:
        return sorted({*first.tolist(), *second.tolist()})
    except TypeError:
        raise ValueError(
            f"{owners} mix types of label, such as {first.tolist()[0]!r} and "
            f"{second.tolist()[0]!r}."
        ) from None


def check_labels(values: ArrayLike, name: str, most: int) -> Labels:
    """Find the classes. The search may stop once it has found more than `most`."""
    if isinstance(values, Labels):
        return values
    array = as_vector(to_array(values, name), name)
    if array.dtype.kind in "OUSTMm":
        labels = _encode_objects(array, name)
        if all(isinstance(label, float) for label in labels.classes):
            return check_labels(array.astype(np.float64), name, most)
        return labels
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


def comparable(values: ArrayLike, name: str) -> tuple[Array, Array]:
    """Return the labels, and numbers that are equal where they are. Numbers are left unchecked."""
    array = as_vector(to_array(values, name), name)
    if array.dtype.kind in "OUSTMm":
        return array, check_labels(array, name, ANY_NUMBER).values
    return array, to_numbers(array, name)


def decode_one_hot(array: Array, name: str) -> Array:
    """Return the column of each row's 1."""
    check_rows(array, name, None, name)
    codes = core.decode_one_hot(to_numbers(array, name))
    if codes.min() < 0:
        raise ValueError(
            f"{name} is a table, so it must be one-hot, but row {codes.argmin()} is not a single 1 "
            "among 0s."
        )
    return codes


def as_labels_array(values: ArrayLike, name: str) -> Array:
    """Convert labels, which as a table of indicators may be sparse."""
    is_sparse_table = hasattr(values, "tocsr") and values.shape[1:] > (1,)
    return to_array(values.toarray() if is_sparse_table else values, name)


def check_indicators(values: ArrayLike, name: str) -> Array:
    """Return a table of 0s and 1s, with a column for each label."""
    array = to_numbers(as_labels_array(values, name), name)
    check_rows(array, name, None, name)
    if (is_other := (array != 0) & (array != 1)).any():
        row, column = np.argwhere(is_other)[0]
        raise ValueError(
            f"{name} is a table, so it must hold 0 or 1 for each label, but row {row}, column "
            f"{column} is {array[row, column]}."
        )
    return array


def is_table(array: Array) -> bool:
    return array.ndim == 2 and array.shape[1] > 1


def _encode_objects(array: Array, name: str) -> Labels:
    try:
        codes, first = core.number_values(
            array.astype(object) if array.dtype.kind == "T" else array
        )
    except TypeError as error:
        raise _NoLabelError(
            f"{name} has a value that cannot be a label: {error}. For several labels per row, "
            "pass a table of 0s and 1s."
        ) from None
    rows, distinct = first.tolist(), array[first].tolist()
    for label, row in zip(distinct, rows, strict=True):
        if is_missing(label):
            raise ValueError(f"{name} has a missing label (NaN) at row {row}.")
    try:
        ordered = [rows[k] for k in sorted(range(len(rows)), key=distinct.__getitem__)]
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in distinct}))
        raise TypeError(f"{name} mixes labels of types {kinds}.") from None
    return Labels(codes, array[ordered], ordered)
