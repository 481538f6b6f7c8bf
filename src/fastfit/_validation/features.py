"""X as the core reads it, from an array or a frame of numbers, with its columns' names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike, CompressedRows, Design, Factor
from fastfit._validation.arrays import to_numbers
from fastfit._validation.frames import (
    FEW_ROWS,
    NamedArray,
    are_numbered,
    as_frame,
    column_labels,
    is_pandas,
    need_conversion,
    stored_columns,
)
from fastfit._validation.parts import mapped, width_of
from fastfit._validation.saved_index import saved_indexes_of_frame
from fastfit._validation.sparse import take_compressed_rows, to_compressed_rows


class Features(NamedTuple):
    data: Design
    rows: int
    cols: int
    labels: Sequence[Any] | None  # A frame's column labels; pandas allows any hashable.
    spec: Any = None  # The `ModelSpec` that encoded them, which a model is to keep.
    # What came with the rows, and is no feature. With an exposure, the offset is its logarithm.
    offset: Array | None = None
    exposure: Array | None = None
    sample: Any = None  # A `RowSample` of the table, for the fitted model's profile.

    @property
    def names(self) -> Sequence[str] | None:
        """The labels, if all are text."""
        if self.spec is not None:  # Its names are made only when they are read.
            return self.labels
        all_text = self.labels and all(isinstance(label, str) for label in self.labels)
        return self.labels if all_text else None

    def factor_columns(self) -> list[tuple[int, int, bool]]:
        """Return where each category's features begin and end, and whether they are all 0 or 1."""
        if self.spec is not None:  # Data in parts has no rows here.
            return self.spec.factor_columns()  # type: ignore[no-any-return]
        factors, end = [], 0
        for part in self.data if isinstance(self.data, list) else ():
            begin, end = end, end + width_of(part)
            if isinstance(part, Factor):
                factors.append((begin, end, part.values is None))
        return factors

    def stored_values(self) -> int:
        if isinstance(self.data, CompressedRows):
            return self.data.values.size
        return self.rows * (len(self.data) if isinstance(self.data, list) else self.cols)


def check_features(
    X: ArrayLike, fitted: Sequence[Any] | None = None, expected: int | None = None
) -> Features:
    """View X for the core. From a frame, take the `fitted` columns by their labels.

    `expected` is the number of a model's features, which matters where they go by position.
    """
    if isinstance(X, Features):
        return X
    if (present := column_labels(X)) is not None:
        return _frame_features(X, present, _choose_columns(X, present, fitted, expected))
    return array_features(X)


def array_features(X: ArrayLike) -> Features:
    """View X, which is no frame."""
    sparse = type(X) is not np.ndarray and hasattr(type(X), "tocsr")
    array: Any = X if sparse else to_numbers(X, "X")
    if array.ndim != 2:
        raise ValueError(
            f"X must be a 2D array of rows by features; got shape {array.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
    rows, cols = array.shape
    check_not_empty(rows, cols)
    return Features(to_compressed_rows(X) if sparse else array, rows, cols, None)


def as_table(X: ArrayLike, names: Sequence[str] | None = None) -> ArrayLike:
    """Return a frame as it is, and an array with these names for its columns, or else x0 and on."""
    if (labels := column_labels(X)) is not None:
        if not (names and NamedArray.are_own(names)) or names[0] in labels:
            return X
        X = as_frame(X).to_numpy()  # The fit had no names, so these go by position.
    if hasattr(type(X), "tocsr"):
        raise TypeError(
            "An additive model does not support sparse X. Pass X.toarray(), or a frame."
        )
    array: Any = array_features(X).data
    if names and array.shape[1] != len(names):
        raise ValueError(f"X has {array.shape[1]} columns, but the fit's X had {len(names)}.")
    return NamedArray(array, names)


def feature_labels(X: ArrayLike, present: list[Any]) -> list[Any]:
    """Return the labels of a frame's columns, less any index that was saved among them."""
    if not (saved := saved_indexes_of_frame(X, present)):
        return present
    warn(
        f"X has a saved index, which is left out: {list_some(saved)}. To use it as a "
        "feature, give it another name.",
        UserWarning,
    )
    return [label for label in present if label not in saved]


def take_rows(features: Features, rows: Array) -> Design:
    """Copy some rows, for the core."""
    data = features.data
    if isinstance(data, CompressedRows):
        return take_compressed_rows(data, rows)
    return (
        [mapped(lambda x: x[rows], own) for own in data] if isinstance(data, list) else data[rows]
    )


def rows_as_given(X: ArrayLike, rows: Array) -> ArrayLike:
    """Copy some rows in X's own type, for a user's function."""
    if (frame := as_frame(X)) is not None:
        return frame[rows.tolist()].to_native()
    return X.tocsr()[rows] if hasattr(type(X), "tocsr") else to_numbers(X, "X")[rows]


def check_not_empty(rows: int, cols: int) -> None:
    if rows == 0 or cols == 0:
        raise ValueError(
            f"X is empty: found 0 {'sample' if rows == 0 else 'feature'}(s) "
            f"(shape={(rows, cols)}) while a minimum of 1 is required."
        )


def _frame_features(X: ArrayLike, present: list[Any], labels: list[Any]) -> Features:
    if len(set(present)) < len(present):
        counts = Counter(present)
        if repeated := [label for label in labels if counts[label] > 1]:
            raise ValueError(f"X has more than one column named {repeated[0]!r}.")
    rows = len(X)
    check_not_empty(rows, len(labels))
    data: Design | None = _as_one_array(X) if rows <= FEW_ROWS and labels == present else None
    if data is None:
        places = {label: j for j, label in enumerate(present)}
        columns = stored_columns(X, [places[label] for label in labels])
        data = [
            to_numbers(cells, "X", label) if needs else cells
            for cells, needs, label in zip(columns, need_conversion(columns), labels, strict=True)
        ]
    return Features(data, rows, len(labels), labels)


def _choose_columns(
    X: ArrayLike, present: list[Any], fitted: Sequence[Any] | None, expected: int | None
) -> list[Any]:
    if fitted is not None:
        known = set(present)
        missing = [label for label in fitted if label not in known]
        if not missing:
            return list(fitted)
        if not (are_numbered(present) or are_numbered(fitted)):
            raise ValueError(
                f"X lacks {len(missing)} of the columns seen in fit: {list_some(missing)}. "
                f"It has {list_some(present)}."
            )
    if len(present) != expected:
        return feature_labels(X, present)
    if saved := saved_indexes_of_frame(X, present):
        raise ValueError(
            f"The model takes its {expected} features by position, and would read a saved index as "
            f"one: {list_some(saved)}. Add the feature that X lacks or, if the fit had that column "
            "too, pass X.to_numpy()."
        )
    return present


def _as_one_array(X: ArrayLike) -> Array | None:
    """Convert a frame as a whole, if that changes no column's values or precision."""
    if not is_pandas(X):
        names = {kind.__name__ for kind in set(map(type, getattr(X, "dtypes", ())))}
        return to_numbers(X.to_numpy(), "X") if names in ({"Float32"}, {"Float64"}) else None
    dtypes = X.dtypes.tolist()
    names = set(map(str, set(dtypes)))
    if names in ({"float32"}, {"float64"}):
        return to_numbers(X.to_numpy(), "X")
    if not names <= {"int64", "float64"}:
        return None
    array = to_numbers(X.to_numpy(float), "X")
    # Integers count as exact, which makes no difference until they are long.
    integers = array[:, [dtype.kind == "i" for dtype in dtypes]]
    return array if abs(integers).max() < 2**31 else None
