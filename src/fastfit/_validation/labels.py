"""Class labels: numbers, booleans, text or any other sortable values."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Array, ArrayLike
from fastfit._validation.arrays import as_vector, to_array, to_numbers
from fastfit._validation.finite import non_finite_error


class Labels(NamedTuple):
    values: Array  # Numbers that the core can compare: the labels themselves, or codes for them.
    classes: Array  # Sorted.
    first_rows: list[int]  # A row of each class.

    def row_of(self, label: Any) -> int:
        """Return a row that has this label, or −1."""
        wanted = label.item() if isinstance(label, np.generic) else label
        rows = zip(self.classes.tolist(), self.first_rows, strict=True)
        return next((row for known, row in rows if known == wanted), -1)


def check_labels(values: ArrayLike, name: str, most: int) -> Labels:
    """Find the classes. The search may stop once it has found more than `most`."""
    array = as_vector(to_array(values, name), name)
    if array.dtype.kind in "OUSTMm":
        classes, codes = _encode(array, name)
        return Labels(codes, classes, core.distinct_rows(codes, len(classes)))
    array = to_numbers(array, name)
    try:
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
