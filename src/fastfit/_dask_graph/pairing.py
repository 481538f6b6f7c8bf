"""Whether the rows of several collections can be paired by their position.

Columns of one frame share one run of each shuffle. An array made from a frame has its plan fixed
already, and so has shuffles of its own, but like shuffles give the same order. The order may differ
after unlike ones, and in stored results of a disk shuffle. Checking it takes a pass over the data.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.task_spec import TaskRef
from dask.tokenize import tokenize
from dask.utils import get_default_shuffle_method

from fastfit._common.types import Array
from fastfit._dask_graph.disk_shuffle import with_reversed_shuffles
from fastfit._dask_graph.joint import Graph, Key, delayed_map, joint_graph
from fastfit._dask_graph.origin import Origin, origin_of

_LABELS_SENT = 16  # Partitions that are numbered alike share nearly all their labels.

_REMEDY = (
    "A merge, sort or shuffle in Dask may order the rows differently in each run. Pass columns of "
    "one Dask frame, such as t[['x']] and t.y, or call t = t.persist() before selecting them."
)


class IndexCheck(NamedTuple):
    names: str
    must_be_equal: bool  # If False, different labels are allowed, but not reordered ones.


def indexes_to_compare(
    graph: Graph, collections: dict[str, Any], keys: list[list[Key]]
) -> list[tuple[IndexCheck, list[Key], list[Key]]]:
    """Refuse collections that cannot be paired. Return the pairs whose indexes each pass checks."""
    origins = {
        name: origin_of(graph, own, not isinstance(collection, da.Array))
        for (name, collection), own in zip(collections.items(), keys, strict=True)
    }
    pairs = []
    for (a, first), (b, second) in itertools.combinations(origins.items(), 2):
        indexed = bool(first.indexed and second.indexed)
        if first.shuffle_kinds == second.shuffle_kinds:
            may_differ = not first.shuffles and _may_be_shuffled_apart(first, second)
        else:
            lazy, other = (first, second) if first.shuffles else (second, first)
            may_differ = not _repeats_stored_order(graph, lazy, other)
            if not may_differ and lazy.has_disk_shuffle and other.has_unknown_past:
                continue  # The rows agree, but a merge before the sort has numbered them anew.
        if may_differ and not (indexed and _has_unique_index(graph, first)):
            raise ValueError(
                f"The rows of {a} and {b} cannot be paired: they were shuffled or persisted "
                f"separately, and have no unique index to check their order by. {_REMEDY}"
            )
        if indexed:
            check = IndexCheck(f"{a} and {b}", may_differ or first.shuffles != second.shuffles)
            pairs.append((check, first.indexed, second.indexed))
    return pairs


def check_indexes(pairs: Sequence[tuple[IndexCheck, Any, Any]]) -> None:
    for check, *frames in pairs:
        first, second = map(_index_of, frames)
        if first.equals(second):
            continue
        if check.must_be_equal or np.array_equal(_sorted_hashes(first), _sorted_hashes(second)):
            raise ValueError(
                f"The rows of {check.names} cannot be paired: their indexes are not in the same "
                f"order. {_REMEDY}"
            )


def check_fixed_order(collection: Any, name: str) -> None:
    """Refuse a collection that is to be computed alone, if each run may reorder its rows."""
    graph, (keys,) = joint_graph([collection])
    if not _has_fixed_order(graph, origin_of(graph, keys, not isinstance(collection, da.Array))):
        raise ValueError(
            f"{name} comes from a merge, sort or shuffle in Dask, which may reorder the rows in "
            "each run, so they cannot be paired with others. Use the functions of fastfit.dask, "
            "or call t = t.compute() before taking columns from the frame."
        )


def _may_be_shuffled_apart(first: Origin, second: Origin) -> bool:
    """Tell whether both may be stored results of disk shuffles."""
    if first.stored & second.stored or not (first.stored and second.stored):
        return False
    # Plain steps alone show that a column was taken from a stored frame, or was persisted in the
    # same call as the other. But a column of concatenated frames has no other name either.
    unknown = first.has_unknown_past and second.has_unknown_past
    concatenated = first.is_concatenated or second.is_concatenated
    return (unknown or concatenated) and get_default_shuffle_method() == "disk"


def _repeats_stored_order(graph: Graph, lazy: Origin, other: Origin) -> bool:
    """Tell whether `other` can be an earlier run of `lazy`'s shuffles, and all runs agree."""
    if other.shuffles or not other.stored or other.stored & lazy.stored:
        return False
    return _has_fixed_order(graph, lazy)


def _has_fixed_order(graph: Graph, origin: Origin) -> bool:
    if not origin.has_disk_shuffle:
        return True
    # After a sort by a unique key, say, it does not matter which thread wrote first.
    forward, backward = (
        _map_partitions(lambda part: tokenize(np.asarray(part)), run, origin.keys)
        for run in (graph, with_reversed_shuffles(graph))
    )
    return forward == backward


def _has_unique_index(graph: Graph, origin: Origin) -> bool:
    labels = np.concatenate(_map_partitions(_some_labels, graph, origin.indexed))
    return len(np.unique(labels)) == len(labels)


def _map_partitions(
    function: Callable[[Any], Any], graph: Graph, keys: list[Key]
) -> tuple[Any, ...]:
    results = delayed_map(graph, lambda _, part: function(part), list(map(TaskRef, keys)))
    return tuple(dask.compute(*results))


def _some_labels(frame: Any) -> Array:
    """Return hashes of a partition's labels, among which a label that is not unique repeats."""
    hashes = _sorted_hashes(_index_of(frame))
    repeated = hashes[1:][hashes[1:] == hashes[:-1]][:1]
    return np.concatenate([hashes[:_LABELS_SENT], repeated, repeated])


def _index_of(frame: Any) -> Any:
    return frame if isinstance(frame, pd.Index) else frame.index


def _sorted_hashes(index: Any) -> Array:
    return np.sort(pd.util.hash_pandas_object(index, index=False).to_numpy())
