"""The groups of rows whose errors may be correlated, as codes."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._table.codes import pair_keys
from fastfit._table.column_names import find_columns
from fastfit._table.frame import frame_names
from fastfit._table.grouping import KeyColumn, key_columns
from fastfit._validation.frames import column_at, column_labels

# Cameron and Miller (2015) find that tests reject too often below 20 to 50 clusters.
_FEW_CLUSTERS = 20


class Clustering(NamedTuple):
    codes: Array  # int32
    size: int  # Above every code.

    @classmethod
    def of(cls, keys: KeyColumn) -> "Clustering":
        return cls(keys.codes, len(keys.values))

    def count(self, weights: Array | None) -> int:
        """Count the clusters that have a row with weight."""
        codes = self.codes if weights is None else self.codes[weights > 0]
        return int(np.count_nonzero(core.count_codes(codes, self.size)))

    def crossed(self, other: "Clustering") -> "Clustering":
        codes, firsts = core.number_values(pair_keys(self.codes, other.codes))
        return Clustering(codes, len(firsts))


def read_clusters(clusters: Any, X: ArrayLike, rows: int) -> list[Clustering]:
    keys = _with_named_columns(clusters, X, rows)
    _, columns = key_columns(keys, rows, "clusters", needs_order=False)
    if len(columns) not in (1, 2):
        raise ValueError(f"clusters must be one column or two; got {len(columns)}.")
    return [Clustering.of(check_complete(column, "clusters", "cluster")) for column in columns]


def check_complete(column: KeyColumn, name: str, role: str) -> KeyColumn:
    if column.has_missing:
        raise ValueError(
            f"{name} has a missing value at row {column.codes.argmax()}. Give the row a {role}, "
            "or leave it out of the fit."
        )
    return column


def least_count(ways: list[Clustering], weights: Array | None) -> int:
    count = min(way.count(weights) for way in ways)
    if count < 2:
        raise ValueError(
            "Clustered standard errors need at least 2 clusters, but all rows are in one."
        )
    if count < _FEW_CLUSTERS:
        warn(
            f"There are only {count} clusters. With fewer than {_FEW_CLUSTERS}, clustered standard "
            "errors tend to be too small.",
            UserWarning,
        )
    return count


def _with_named_columns(clusters: Any, X: ArrayLike, rows: int) -> ArrayLike:
    """Replace names by X's columns. A list of texts that is as long as X holds the keys."""
    listed = [clusters] if isinstance(clusters, str) else clusters
    is_short = isinstance(listed, list | tuple) and len(listed) < min(max(rows, 2), 10)
    if not (is_short and any(isinstance(one, str) for one in listed)):
        return clusters
    return {
        k: column_named(X, one, "clusters") if isinstance(one, str) else one
        for k, one in enumerate(listed)
    }


def column_named(X: ArrayLike, name: str, argument: str) -> ArrayLike:
    if column_labels(X) is None:
        raise TypeError(f"{argument} names {name!r}, but X is not a frame. Pass its values.")
    return column_at(X, *find_columns(frame_names(X), [name], "X"))
