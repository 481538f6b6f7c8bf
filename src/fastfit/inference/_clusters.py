"""The groups of rows whose errors may be correlated, as codes."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._encoding.column_names import find_columns
from fastfit._encoding.frame_cells import frame_names
from fastfit._encoding.libraries import Arrow, Pandas, Polars
from fastfit._encoding.tally import pair_keys
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike
from fastfit._validation.arrays import check_rows, to_array
from fastfit._validation.features import column_at, column_labels

# Cameron and Miller (2015) find that tests reject too often below 20 to 50 clusters.
_FEW_CLUSTERS = 20
_LIBRARIES = {"pandas": Pandas, "polars": Polars, "pyarrow": Arrow}


class Clustering(NamedTuple):
    codes: Array  # int32
    size: int  # Above every code.

    def count(self, weights: Array | None) -> int:
        """Count the clusters that have a row with weight."""
        codes = self.codes if weights is None else self.codes[weights > 0]
        return int(np.count_nonzero(core.count_codes(codes, self.size)))

    def crossed(self, other: "Clustering") -> "Clustering":
        codes, firsts = core.number_values(pair_keys(self.codes, other.codes))
        return Clustering(codes, len(firsts))


def read_clusters(clusters: Any, X: ArrayLike, rows: int) -> list[Clustering]:
    columns = _columns_of(clusters, X, rows)
    if len(columns) not in (1, 2):
        raise ValueError(f"clusters must be one column or two; got {len(columns)}.")
    return [_clustering(column, rows) for column in columns]


def least_count(ways: list[Clustering], weights: Array | None) -> int:
    count = min(way.count(weights) for way in ways)
    if count < 2:
        raise ValueError("Clustered errors need at least 2 clusters, but all rows are in one.")
    if count < _FEW_CLUSTERS:
        warn(
            f"There are only {count} clusters. With fewer than {_FEW_CLUSTERS}, clustered errors "
            "tend to be too small.",
            UserWarning,
        )
    return count


def _columns_of(clusters: Any, X: ArrayLike, rows: int) -> list[ArrayLike]:
    if isinstance(clusters, str):
        if column_labels(X) is None:
            raise TypeError(f"clusters names {clusters!r}, but X is no frame. Pass the column.")
        return [column_at(X, *find_columns(frame_names(X), [clusters], "X"))]
    if isinstance(clusters, list | tuple) and clusters:
        is_names = isinstance(clusters[0], str) and len(clusters) < min(rows, 10)
        if is_names or (
            len(clusters) != rows
            and hasattr(clusters[0], "__len__")
            and not isinstance(clusters[0], str)
        ):
            return [column for one in clusters for column in _columns_of(one, X, rows)]
        clusters = np.array(clusters, object)  # NumPy would spell a missing one as text.
    if (labels := column_labels(clusters)) is not None:
        return [column_at(clusters, j) for j in range(len(labels))]
    if _library_of(clusters):
        return [clusters]
    array = to_array(clusters, "clusters")
    if array.ndim not in (1, 2):
        raise ValueError(f"clusters must be one column or two; got shape {array.shape}.")
    return list(array.T) if array.ndim == 2 else [array]


def _library_of(column: ArrayLike) -> Any:
    library = _LIBRARIES.get(type(column).__module__.partition(".")[0])
    return None if library is Pandas and not hasattr(column, "array") else library


def _clustering(column: ArrayLike, rows: int) -> Clustering:
    check_rows(column, "clusters", rows, "X")
    library = _library_of(column)
    if library and library.storage(column) in ("text", "category"):
        codes, size, values_of, _ = library.dictionary(column)
        used = np.flatnonzero(core.count_codes(codes, size + 1)[:-1])
        values = np.fromiter(values_of(used), object, len(used))
        # Two codes may stand for one value.
        by_code = np.full(size + 1, -1, np.int32)
        by_code[used] = _number(values) if len(used) else []
        numbers = np.empty(rows, np.int32)
        core.map_codes(codes, by_code, numbers)
    else:
        numbers = _number(to_array(column, "clusters"))
    if numbers.min() < 0:
        raise ValueError(
            f"clusters has a missing value at row {numbers.argmin()}. Give the row a cluster, or "
            "leave it out of the fit."
        )
    return Clustering(numbers, int(numbers.max()) + 1)


def _number(values: Array) -> Array:
    """Give equal values one number, and -1 for a missing one."""
    if values.dtype.kind == "f":
        values = values.astype(np.float64) + 0.0  # Their bytes are compared, and 0 has two signs.
    elif values.dtype.kind == "T":
        values = values.astype(object)
    codes, firsts = core.number_values(values)
    distinct = values[firsts]
    if values.dtype == object:
        missing = np.fromiter(map(_is_missing, distinct), bool, len(distinct))
    else:
        missing = distinct != distinct
    return np.where(missing[codes], np.int32(-1), codes) if missing.any() else codes


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)
