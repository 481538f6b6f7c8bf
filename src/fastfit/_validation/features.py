"""X: an array or a data frame, and its columns' names."""

import itertools
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, CompressedRows, Design, Factor
from fastfit._validation.arrays import to_numbers
from fastfit._validation.saved_index import saved_indexes_of_frame
from fastfit._validation.sparse import take_compressed_rows, to_compressed_rows

# Fetching a column costs some 30 µs, which is more than copying this many of its values.
_FEW_ROWS = 2048
_LEAST_PART = 16 * _FEW_ROWS


class Features(NamedTuple):
    data: Design
    rows: int
    cols: int
    labels: Sequence[Any] | None  # A frame's column labels; pandas allows any hashable.
    encoder: Any = None  # The fitted `TableEncoder` that made them, which a model is to keep.

    @property
    def names(self) -> Sequence[str] | None:
        """The labels, if all are text."""
        if self.encoder is not None:  # Its names are made only when they are read.
            return self.labels
        all_text = self.labels and all(isinstance(label, str) for label in self.labels)
        return self.labels if all_text else None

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


def contiguous_parts(X: ArrayLike, labels: Sequence[Any] | None) -> list[ArrayLike]:
    """Cut a Polars or Arrow frame between its chunks, so that no column has to be joined."""
    if type(X) is np.ndarray or not hasattr(type(X), "slice"):
        return [X]
    if not (names := column_labels(X)) or len(X) <= _LEAST_PART:
        return [X]
    column = column_at(
        X, names.index(labels[0]) if labels is not None and labels[0] in names else 0
    )
    if hasattr(column, "chunk_lengths"):  # Polars
        lengths = column.chunk_lengths()
    else:
        lengths = map(len, getattr(column, "chunks", [column]))
    cuts = [0]
    for end in itertools.accumulate(lengths):
        if end - cuts[-1] >= _LEAST_PART or (end == len(X) and end > cuts[-1]):
            cuts.append(end)
    return [X.slice(begin, end - begin) for begin, end in itertools.pairwise(cuts)]


def take_rows(features: Features, rows: Array) -> Design:
    """Copy some rows, for the core."""
    data = features.data
    if isinstance(data, CompressedRows):
        return take_compressed_rows(data, rows)
    return [_take(part, rows) for part in data] if isinstance(data, list) else data[rows]


def _take(part: Array | Factor, rows: Array) -> Array | Factor:
    if not isinstance(part, Factor):
        return part[rows]
    return Factor(part.codes[rows], part.levels, None if part.values is None else part.values[rows])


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


def column_labels(X: ArrayLike) -> list[Any] | None:
    """Return a frame's labels, which may repeat, or None if X is no frame. No column is read."""
    if type(X) is np.ndarray or not hasattr(type(X), "columns"):
        return None
    if is_arrow(X):
        return list(X.column_names)
    if is_pandas(X):
        return list(X.columns.tolist())
    if is_polars(X):
        return list(X.columns)
    return None if (frame := as_frame(X)) is None else list(frame.columns)


def has_empty_column(X: ArrayLike) -> bool:
    """Tell whether X is a frame in which some column has no values."""
    if is_pandas(X):
        return bool((X.count() == 0).any())
    if column_labels(X) is None:
        return False
    if is_arrow(X):
        return any(column.null_count == len(X) for column in X.columns)
    return len(X) in as_frame(X).null_count().row(0)


def is_arrow(X: ArrayLike) -> bool:
    return type(X).__module__.startswith("pyarrow")


def is_pandas(X: ArrayLike) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame)


def is_polars(X: ArrayLike) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(X, polars.DataFrame)


def _frame_features(X: ArrayLike, present: list[Any], labels: list[Any]) -> Features:
    counts = Counter(present)
    if repeated := [label for label in labels if counts[label] > 1]:
        raise ValueError(f"X has more than one column named {repeated[0]!r}.")
    rows = len(X)
    check_not_empty(rows, len(labels))
    data: Design | None = _as_one_array(X) if rows <= _FEW_ROWS and labels == present else None
    if data is None:
        positions = {label: j for j, label in enumerate(present)}
        columns = columns_at(X, [positions[label] for label in labels])
        data = [to_numbers(cells, "X", label) for cells, label in zip(columns, labels, strict=True)]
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
        warn(
            f"The model takes its {expected} features by position, and so reads a saved index as "
            f"one: {list_some(saved)}.",
            UserWarning,
        )
    return present


def are_numbered(labels: Sequence[Any]) -> bool:
    """Tell whether they are 0, 1, …, as pandas labels an array's columns. Those are no names."""
    return list(labels) == list(range(len(labels)))


def _as_one_array(X: ArrayLike) -> Array | None:
    """Convert a frame as a whole, if that changes no column's values or precision."""
    dtypes = list(getattr(X, "dtypes", ()))
    names = set(map(str, set(dtypes)))
    if not is_pandas(X):
        return to_numbers(X.to_numpy(), "X") if names in ({"Float32"}, {"Float64"}) else None
    if names in ({"float32"}, {"float64"}):
        return to_numbers(X.to_numpy(), "X")
    if not names <= {"int64", "float64"}:
        return None
    array = to_numbers(X.to_numpy(float), "X")
    # Integers count as exact, which makes no difference until they are long.
    integers = array[:, [dtype.kind == "i" for dtype in dtypes]]
    return array if abs(integers).max() < 2**31 else None


def column_at(X: ArrayLike, position: int) -> ArrayLike:
    """Return a column in its own library's type. Its position serves where labels repeat."""
    if is_arrow(X):
        return X.column(position)
    if is_pandas(X):
        return X.iloc[:, position]
    if hasattr(type(X), "to_series"):  # Polars
        return X.to_series(position)
    return as_frame(X)[:, position]


def columns_at(X: ArrayLike, positions: Sequence[int]) -> list[ArrayLike]:
    if is_pandas(X) and 2 * len(positions) > X.shape[1]:  # Iterating takes half as long a column.
        columns = [column for _, column in X.items()]
        return [columns[j] for j in positions]
    return [column_at(X, j) for j in positions]


def finite_float_columns(X: ArrayLike) -> dict[int, Array]:
    """Return those of a short pandas frame by position. One copy is quicker than fetching each."""
    if not is_pandas(X) or len(X) > _FEW_ROWS:
        return {}
    positions = [j for j, dtype in enumerate(X.dtypes) if isinstance(dtype, np.dtypes.Float64DType)]
    columns = X.iloc[:, positions].to_numpy(float).T
    finite = np.isfinite(columns).all(axis=1).tolist()
    return dict(itertools.compress(zip(positions, columns, strict=True), finite))


def list_some(items: Sequence[Any], most: int = 20) -> str:
    """List items for a message, cut short if there are many."""
    listed = ", ".join(map(repr, items[:most]))
    return listed if len(items) <= most else f"{listed} and {len(items) - most} more"
