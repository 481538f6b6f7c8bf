"""X: an array or a data frame, and its columns' names."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._typing import Array, ArrayLike, CompressedRows, Design
from fastfit._validation.arrays import to_numbers
from fastfit._validation.sparse import take_compressed_rows, to_compressed_rows

# Fetching a column costs some 30 µs, which is more than copying this many of its values.
_FEW_ROWS = 2048
_LEAST_PART = 16 * _FEW_ROWS


class Features(NamedTuple):
    data: Design
    rows: int
    cols: int
    labels: list[Any] | None  # A frame's column labels; pandas allows any hashable.

    @property
    def names(self) -> list[str] | None:
        """The labels, if all are text."""
        return self.labels if self.labels and _all_text(self.labels) else None


def check_features(X: ArrayLike, fitted: Sequence[Any] | None = None) -> Features:
    """View X for the core. From a frame, take the `fitted` columns by their labels."""
    if isinstance(X, Features):
        return X
    if (frame := as_frame(X)) is not None:
        return _frame_features(frame, fitted)
    sparse = type(X) is not np.ndarray and hasattr(type(X), "tocsr")
    array: Any = X if sparse else to_numbers(X, "X")
    if array.ndim != 2:
        raise ValueError(
            f"X must be a 2D array of rows by features; got shape {array.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
    rows, cols = array.shape
    _check_not_empty(rows, cols)
    return Features(to_compressed_rows(X) if sparse else array, rows, cols, None)


def contiguous_parts(X: ArrayLike, labels: Sequence[Any] | None) -> list[ArrayLike]:
    """Cut a Polars or Arrow frame between its chunks, so that no column has to be joined."""
    if (
        type(X) is np.ndarray
        or not hasattr(type(X), "slice")
        or as_frame(X) is None
        or len(X) <= _LEAST_PART
    ):
        return [X]
    names = getattr(X, "column_names", X.columns)
    column = X[labels[0] if labels is not None and labels[0] in names else names[0]]
    lengths = (
        column.chunk_lengths()
        if hasattr(column, "chunk_lengths")
        else map(len, getattr(column, "chunks", [column]))
    )
    cuts = [0]
    for end in itertools.accumulate(lengths):
        if end - cuts[-1] >= _LEAST_PART or end == len(X) > cuts[-1]:
            cuts.append(end)
    return [X.slice(begin, end - begin) for begin, end in itertools.pairwise(cuts)]


def take_rows(features: Features, rows: Array) -> Design:
    """Copy some rows, for the core."""
    data = features.data
    if isinstance(data, CompressedRows):
        return take_compressed_rows(data, rows)
    return [column[rows] for column in data] if isinstance(data, list) else data[rows]


def rows_as_given(X: ArrayLike, rows: Array) -> ArrayLike:
    """Copy some rows in X's own type, for a user's function."""
    if (frame := as_frame(X)) is not None:
        return frame[rows.tolist()].to_native()
    return X.tocsr()[rows] if hasattr(type(X), "tocsr") else to_numbers(X, "X")[rows]


def _check_not_empty(rows: int, cols: int) -> None:
    if rows == 0 or cols == 0:
        raise ValueError(
            f"X is empty: found 0 {'sample' if rows == 0 else 'feature'}(s) "
            f"(shape={(rows, cols)}) while a minimum of 1 is required."
        )


def _all_text(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, str) for label in labels)


def as_frame(X: ArrayLike) -> Any:
    """Return X as a narwhals frame, or None if it is no frame."""
    if type(X) is np.ndarray or not hasattr(type(X), "columns"):
        return None
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect or compute it first.")
    if isinstance(frame, nw.DataFrame):
        return frame
    return nw.from_arrow(X, backend="pyarrow") if hasattr(X, "column_names") else None


def _frame_features(frame: Any, fitted: Sequence[Any] | None) -> Features:
    present = list(frame.columns)
    if repeated := [label for label, count in Counter(present).items() if count > 1]:
        raise ValueError(f"X has more than one column named {repeated[0]!r}.")
    labels = _match(present, fitted)
    _check_not_empty(len(frame), len(labels))
    data: Design
    if len(frame) <= _FEW_ROWS and labels == present and _is_float_table(frame):
        data = to_numbers(frame.to_numpy(), "X")
    else:
        data = [_column(frame, label) for label in labels]
    return Features(data, len(frame), len(labels), labels)


def _match(present: list[Any], fitted: Sequence[Any] | None) -> list[Any]:
    if fitted is None:
        return present
    known = set(present)
    missing = [label for label in fitted if label not in known]
    if not missing:
        return list(fitted)
    # pandas numbers the columns of a frame made from an array; such numbers are not names.
    if present == list(range(len(present))) or list(fitted) == list(range(len(fitted))):
        return present
    raise ValueError(
        f"X lacks {len(missing)} of the columns seen in fit: {list_some(missing)}. "
        f"It has {list_some(present)}."
    )


def _is_float_table(frame: Any) -> bool:
    dtypes = set(frame.schema.values())
    return len(dtypes) == 1 and dtypes.pop().is_float()


def _column(frame: Any, label: Any) -> Array:
    return to_numbers(frame.get_column(label).to_numpy(), "X", label)


def list_some(items: Sequence[Any], most: int = 20) -> str:
    """List items for a message, cut short if there are many."""
    listed = ", ".join(map(repr, items[:most]))
    return listed if len(items) <= most else f"{listed} and {len(items) - most} more"
