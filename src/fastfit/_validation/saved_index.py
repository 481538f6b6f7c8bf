"""Detects columns that hold a saved row index, which are not features."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from fastfit._common.types import ArrayLike
from fastfit._validation.frames import is_arrow

# An index is saved with no name, and these are what pandas, Dask and R then call it.
_NAMES = re.compile(
    r"\s*|Unnamed: \d+(\.\d+|_level_\d+)*|__index_level_\d+__|__null_dask_index__"
    r"|\.\.\.\d+|row\.?names"
)


def marked_as_index(schema: Any) -> list[str]:
    """Return the columns of an Arrow schema that were a pandas frame's index."""
    try:
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    except (AttributeError, KeyError, TypeError, ValueError):  # Not written by pandas.
        return []


def saved_indexes(labels: Sequence[Any], marked: Collection[str]) -> list[str]:
    """Return the labels that are `marked`, or that have the name of an index."""
    names = (label for label in labels if isinstance(label, str))
    return [name for name in names if name in marked or _NAMES.fullmatch(name)]


def saved_indexes_of_frame(X: ArrayLike, labels: Sequence[Any]) -> list[str]:
    return saved_indexes(labels, marked_as_index(X.schema) if is_arrow(X) else [])
