"""Dask collections as aligned partitions, and a pass over them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
from dask.task_spec import Task, TaskRef

from fastfit._common.runtime import on_this_thread
from fastfit._common.signals import in_part
from fastfit._dask_graph.joint import delayed_map, fused, joint_graph
from fastfit._dask_graph.pairing import check_indexes, indexes_to_compare
from fastfit._validation.arrays import counts_for_nothing, to_array

# A merge task then holds this many parts' moments at once.
_FAN_IN = 8


class Partitions:
    """The first collection's partitions, each with those rows of the others and the weights."""

    def __init__(self, sample_weight: Any, **collections: Any) -> None:
        (first_name, first), *others = collections.items()
        if sample_weight is not None:
            others.append(("sample_weight", sample_weight))
        first = by_rows(first, first_name)
        # Persisted data stays on the workers only while its collection is held.
        self._collections = {first_name: first} | {
            name: _aligned(other, name, first, first_name) for name, other in others
        }
        graph, keys = joint_graph(list(self._collections.values()))
        for name, own in zip(self._collections, keys, strict=True):
            if len(own) != len(keys[0]):
                raise ValueError(
                    f"{first_name} has {len(keys[0])} partitions, but {name} has {len(own)}. Take "
                    "both from one collection, or pass arrays whose chunk sizes are known."
                )
        pairs = indexes_to_compare(graph, self._collections, keys)
        roots = []
        for number, part in enumerate(zip(*keys, strict=True)):
            blocks = [TaskRef(key) for key in part]
            if sample_weight is None:
                blocks.append(None)
            indexes = [
                Task(None, _as_tuple, check, TaskRef(a[number]), TaskRef(b[number]))
                for check, a, b in pairs
            ]
            checks = Task(None, _as_tuple, *indexes)
            roots.append(Task(("fastfit-part", number), _paired, number, checks, *blocks))
        self._graph, self._parts = fused(graph, roots)
        self._shared: list[Any] = []

    def __len__(self) -> int:
        return len(self._parts)

    def share(self, value: Any, *, persist: bool) -> None:
        """Pass a value last to the function of each later pass. If persisted, it is sent once."""
        shared = dask.delayed(value, traverse=False)
        self._shared.append(shared.persist() if persist else shared)
        self._graph.update(self._shared[-1].__dask_graph__())

    def map(self, function: Callable[..., Any], otherwise: Any = None) -> list[Any]:
        """Return delayed results, with `otherwise` for a partition that has no rows or weight."""
        shared = [TaskRef(value.key) for value in self._shared]
        return delayed_map(self._graph, _Task(function, otherwise), self._parts, shared)

    def reduce(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        """Merge the results in a tree of fixed shape, on the workers."""
        level = self.map(function)
        while len(level) > 1:
            level = [
                dask.delayed(_merge_all)(merge, *level[at : at + _FAN_IN])
                for at in range(0, len(level), _FAN_IN)
            ]
        return level[0].compute()

    def total(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        """Do as `reduce`, and refuse data in which no partition counts."""
        if (total := self.reduce(function, merge)) is None:
            raise ValueError("The data has no rows, or none with positive weight.")
        return total


class _Task:
    def __init__(self, function: Callable[..., Any], otherwise: Any) -> None:
        self.function, self.otherwise = function, otherwise

    def __call__(self, number: int, part: tuple[Any, ...], *shared: Any) -> Any:
        # Dask has a thread on every core.
        with in_part(f"partition {number}"), on_this_thread():
            if counts_for_nothing(part[-1], *part[:-1]):
                return self.otherwise
            return self.function(*part, *shared)


def _as_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _paired(number: int, indexes: Sequence[Any], *blocks: Any) -> tuple[Any, ...]:
    with in_part(f"partition {number}"):
        check_indexes(indexes)
    return blocks


def by_rows(collection: Any, name: str) -> Any:
    """Check for a Dask array or frame, and make each partition hold whole rows."""
    has_rows = hasattr(collection, "npartitions") and hasattr(collection, "ndim")
    if not (has_rows and dask.is_dask_collection(collection)):
        raise TypeError(
            f"{name} must be a Dask array or data frame; got {type(collection).__name__}. For data "
            "in memory, use fastfit's ordinary functions."
        )
    if not isinstance(collection, da.Array) or collection.ndim == 1:
        return collection
    if collection.ndim != 2:
        raise ValueError(f"{name} must have one or two dimensions; got shape {collection.shape}.")
    return collection.rechunk({1: -1}) if collection.numblocks[1] > 1 else collection


def _aligned(other: Any, name: str, first: Any, first_name: str) -> Any:
    if other is not None and isinstance(first, da.Array) and not math.isnan(first.shape[0]):
        if not dask.is_dask_collection(other):
            array = to_array(other, name)
            other = da.from_array(array, -1 if array.dtype.hasobject else "auto")
        if isinstance(other, da.Array) and other.ndim and not math.isnan(other.shape[0]):
            if other.shape[0] != first.shape[0]:
                raise ValueError(
                    f"{first_name} has {first.shape[0]} rows, but {name} has {other.shape[0]}."
                )
            other = other.rechunk({0: first.chunks[0]})
    return by_rows(other, name)


def _merge_all(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    total = None
    for result in results:
        if result is not None:
            total = result if total is None else merge(total, result)
    return total
