"""The labels and columns of a frame of pandas, Polars or Arrow, none of which is imported."""

import collections
import contextlib
import itertools
import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from fastfit._common.types import Array, ArrayLike

# Fetching a column costs some 30 µs, which is more than copying this many of its values.
FEW_ROWS = 2048
_LEAST_PART = 16 * FEW_ROWS
_MANY_COLUMNS = 12  # Of Polars or Arrow. Reading them together costs as much as fetching this many.

# The types that the core reads in place.
READABLE = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfd")
_POLARS_NUMBERS = {
    "Float32",
    "Float64",
    *(f"{u}Int{n}" for u in ("", "U") for n in (8, 16, 32, 64)),
}


class NamedArray:
    """A 2-D array of numbers as a frame, for a model that encodes an array's columns."""

    def __init__(self, array: Array, names: Sequence[str] | None = None) -> None:
        self.array, self.names = array, list(names or self.own_names(array.shape[1]))

    def __len__(self) -> int:
        return len(self.array)

    @staticmethod
    def own_names(count: int) -> list[str]:
        return [f"x{j}" for j in range(count)]

    @classmethod
    def are_own(cls, names: Sequence[str]) -> bool:
        return list(names) == cls.own_names(len(names))


def is_arrow(X: ArrayLike) -> bool:
    return type(X).__module__.startswith("pyarrow")


def is_pandas(X: ArrayLike) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame)


def is_polars(X: ArrayLike) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(X, polars.DataFrame)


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
        return X.names if type(X) is NamedArray else None
    if is_arrow(X):
        return list(X.column_names)
    if is_pandas(X):
        return list(X.columns.tolist())
    if is_polars(X):
        return list(X.columns)
    return None if (frame := as_frame(X)) is None else list(frame.columns)


def are_numbered(labels: Sequence[Any]) -> bool:
    """Tell whether they are 0, 1, …, as pandas labels an array's columns. Those are no names."""
    return list(labels) == list(range(len(labels)))


def has_empty_column(X: ArrayLike) -> bool:
    """Tell whether X is a frame in which some column has no values."""
    if is_pandas(X):
        return bool((X.count() == 0).any())
    if column_labels(X) is None or type(X) is NamedArray:
        return False
    if is_arrow(X):
        return any(column.null_count == len(X) for column in X.columns)
    return len(X) in as_frame(X).null_count().row(0)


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


def without_column(X: ArrayLike, position: int) -> ArrayLike:
    """Return a frame's other columns, with no copy of their values."""
    if is_arrow(X):
        return X.remove_column(position)
    if is_pandas(X):
        others = X.copy(deep=False)
        del others[X.columns[position]]
        return others
    frame = as_frame(X)
    return frame[:, [j for j in range(frame.shape[1]) if j != position]].to_native()


def with_columns(X: ArrayLike, columns: dict[str, Array]) -> ArrayLike:
    """Return a frame in which these columns are added or replaced."""
    if is_pandas(X):
        return X.assign(**columns)
    import narwhals.stable.v2 as nw

    frame = as_frame(X)
    backend = nw.get_native_namespace(frame)
    listed = {name: own.tolist() if own.dtype == object else own for name, own in columns.items()}
    added = (nw.new_series(name, own, backend=backend) for name, own in listed.items())
    return frame.with_columns(*added).to_native()


def stored_columns(X: ArrayLike, positions: Sequence[int]) -> list[ArrayLike]:
    """Return these columns in the form that is quickest to get, and only to be read.

    An array of NumPy's is as `as_numpy` would give it. Any other column is one of the frame's own
    library: for pandas, a series or an extension array.
    """
    if is_pandas(X):
        # No public call gives the arrays without making a series of each, at ten times the cost.
        if not hasattr(X, "_iter_column_arrays") or 20 * len(positions) < X.shape[1]:
            return columns_at(X, positions)
        arrays = list(X._iter_column_arrays())
        return [arrays[j] for j in positions]
    together: dict[int, Array] = {}
    if len(positions) >= _MANY_COLUMNS and 0 < len(X) <= FEW_ROWS:
        if is_polars(X):
            together = _polars_numbers(X, positions)
        elif is_arrow(X):
            together = _arrow_numbers(X, positions)
    return [together[j] if j in together else column_at(X, j) for j in positions]


def need_conversion(columns: Iterable[ArrayLike]) -> list[bool]:
    """Tell which of those the core cannot read as they are."""
    return [
        type(own) is not np.ndarray or own.dtype not in READABLE or own.dtype.byteorder not in "=|"
        for own in columns
    ]


def _by_type(types: Sequence[Hashable], positions: Sequence[int]) -> dict[Any, list[int]]:
    """Group the positions, but for those of a type that few have."""
    groups = collections.defaultdict(list)
    for j in dict.fromkeys(positions):
        groups[types[j]].append(j)
    return {key: group for key, group in groups.items() if len(group) >= _MANY_COLUMNS}


def _polars_numbers(X: Any, positions: Sequence[int]) -> dict[int, Array]:
    found: dict[int, Array] = {}
    names = X.columns
    for stored, group in _by_type(list(map(type, X.dtypes)), positions).items():
        if stored.__name__ in _POLARS_NUMBERS:
            block = X[[names[j] for j in group]].to_numpy()
            if block.dtype.name == stored.__name__.lower():  # One null makes floats of integers.
                found.update(zip(group, block.T, strict=True))
    return found


def _arrow_numbers(X: Any, positions: Sequence[int]) -> dict[int, Array]:
    import pyarrow as pa

    found: dict[int, Array] = {}
    types = X.schema.types
    for group in _by_type([own.id for own in types], positions).values():
        stored = types[group[0]]
        if pa.types.is_integer(stored) or stored in (pa.float32(), pa.float64()):
            own = X.select(group)
            batch = own.combine_chunks().to_batches()[0] if isinstance(own, pa.Table) else own
            with contextlib.suppress(pa.ArrowTypeError):  # An integer is null.
                block = batch.to_tensor(pa.types.is_floating(stored), row_major=False).to_numpy()
                found.update(zip(group, block.T, strict=True))
    return found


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
