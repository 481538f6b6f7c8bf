"""Rows are paired by position, so pandas arguments whose labels say otherwise are refused."""

import itertools
import sys
from typing import Any

import numpy as np

_MOST_COLUMNS = 32  # A longer list holds rows, and not the columns of keys or of scores.


def check_row_order(**arguments: Any) -> None:
    """Refuse two arguments that have the same index labels in different orders.

    Labels that differ, as after ``reset_index`` on one side, say nothing of the pairing.
    """
    indexes: list[tuple[str, Any]] = []
    for name, value in arguments.items():
        if value is not None and type(value) is not np.ndarray:  # Small fits feel each call.
            indexes += _indexes(name, value)
    if len(indexes) < 2:
        return
    for (first, ours), (second, theirs) in itertools.combinations(indexes, 2):
        if len(ours) == len(theirs) and not ours.equals(theirs) and _same_labels(ours, theirs):
            raise ValueError(
                f"{first} and {second} have the same index labels in different orders, so their "
                f"rows would be paired wrongly. Pass {second}.loc[{first}.index] to pair them by "
                f"label, or {second}.to_numpy() to pair them by position."
            )


def _indexes(name: str, value: Any) -> list[tuple[str, Any]]:
    """Return the index of a pandas argument, or those of a list or dict of such columns."""
    if (pandas := sys.modules.get("pandas")) is None:
        return []
    if isinstance(value, pandas.Series | pandas.DataFrame):
        return [(name, value.index)]
    if not isinstance(value, list | tuple | dict) or len(value) > _MOST_COLUMNS:
        return []
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [(f"{name}[{k!r}]", item.index) for k, item in items if isinstance(item, pandas.Series)]


def _same_labels(ours: Any, theirs: Any) -> bool:
    if ours.nlevels != theirs.nlevels:
        return False
    if ours.dtype.kind in "iu" and theirs.dtype.kind in "iu" and ours.max() != theirs.max():
        return False  # Spares the usual case, a sample beside a new index, the hashing.
    codes, labels = ours.append(theirs).factorize(use_na_sentinel=False)
    first, second = (np.bincount(half, minlength=len(labels)) for half in np.split(codes, 2))
    return np.array_equal(first, second)
