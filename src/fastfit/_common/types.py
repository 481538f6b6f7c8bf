"""Type aliases."""

from typing import Any, NamedTuple, NotRequired, TypeAlias, TypedDict

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]

# An array, a list, or a pandas, Polars or Arrow frame or column.
ArrayLike: TypeAlias = Any


class CompressedRows(NamedTuple):
    """Sparse X with checked, ascending and distinct columns in each row."""

    starts: Array  # int64
    indices: Array  # int32
    values: Floats
    cols: int
    epsilon: float  # Of the dtype that the values came in.
    transposed: "CompressedRows | None" = None  # CSC input, sorted or not: it saves a copy.


class Factor(NamedTuple):
    """A category as codes. It stands for a column of X for each level, and is never expanded."""

    codes: Array  # Contiguous int32: each row's level, or -1 where the row is in none.
    levels: int  # At least one.
    values: Floats | None = None  # Contiguous: what a row holds in its level, if that is not 1.


class Curve(NamedTuple):
    """It stands for a column clip(position − j, 0, 1) for each segment j, and is never expanded."""

    positions: Floats  # Contiguous.
    segments: int


Part: TypeAlias = Array | Factor | Curve
# X as the core reads it: a 2-D array, a list of parts, or sparse rows.
Design: TypeAlias = Array | list[Part] | CompressedRows


class Digest(TypedDict):
    """The mergeable moments of some rows, as plain state. It is never changed in place."""

    rows: int
    merges: int
    centre: bool
    epsilons: Floats
    columns: Floats  # Rows of shifts, scales, offsets and squares, over [X | 1 | targets].
    cross: Floats
    # What an estimator adds.
    target_ndim: NotRequired[int]
    target_names: NotRequired[list[str]]
    column_names: NotRequired[list[str]]


# Labels, a row of each of their classes, and the number that each class is to be read as.
Coding: TypeAlias = tuple[Array, list[int], list[int]]
