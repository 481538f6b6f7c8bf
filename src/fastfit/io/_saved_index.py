"""Columns that hold the labels of rows, and are no features unless they are asked for."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from fastfit._signals import warn
from fastfit._validation.features import list_some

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


def saved_indexes(names: Sequence[str], marked: Collection[str]) -> list[str]:
    return [name for name in names if name in marked or _NAMES.fullmatch(name)]


def without_indexes(names: Sequence[str], indexes: Collection[str], source: object) -> list[str]:
    if found := [name for name in names if name in indexes]:
        warn(
            f"Left out of {source}, as a saved index is no feature: {list_some(found)}.",
            UserWarning,
        )
    return [name for name in names if name not in indexes]
