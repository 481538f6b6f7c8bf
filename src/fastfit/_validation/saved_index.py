"""Columns that hold the labels of a frame's rows, and so are no features."""

import re
from typing import Any

from fastfit._typing import ArrayLike

# An index is saved with no name, and these are what pandas, Dask and R then call it.
_NAMES = re.compile(
    r"\s*|Unnamed: \d+(\.\d+|_level_\d+)*|__index_level_\d+__|__null_dask_index__"
    r"|\.\.\.\d+|row\.?names"
)


def saved_index(X: ArrayLike, labels: list[Any]) -> list[str]:
    """Return those of X's labels that name an index, or that pandas marked as one for Arrow."""
    is_arrow = type(X).__module__.startswith("pyarrow")
    marked = (X.schema.pandas_metadata or {}).get("index_columns", []) if is_arrow else []
    return [
        label
        for label in labels
        if isinstance(label, str) and (label in marked or _NAMES.fullmatch(label))
    ]
