"""Dask's shuffle through the disk, which is its default without a cluster.

It gives the rows in the order in which its threads happened to write them. The other methods give
them in the order of the partitions that they came from. In fastfit's graphs this one does too, so
that every pass sees the same rows, even after a step that chooses by position, such as a split.
"""

from typing import Any

import dask
import numpy as np
from dask.highlevelgraph import MaterializedLayer
from dask.task_spec import DataNode, Task

from fastfit._common.signals import warn
from fastfit._dask_graph.internals import DISK_SHUFFLE_WRITE, read_shuffled, write_shuffled


def with_ordered_shuffles(graph: dict[Any, Any]) -> dict[Any, Any]:
    """Return the graph with disk shuffles that give the same order in every run."""
    ordered: dict[Any, Any] = {}
    for key, task in graph.items():
        function = getattr(task, "func", None)
        if function is write_shuffled:
            ordered[key] = Task(key, _write_numbered, key[1], *task.args)
        elif function is read_shuffled:
            ordered[key] = Task(key, _collect_in_order, *task.args)
        elif function is _warn_of_order:
            ordered[key] = DataNode(key, None)
    return graph | ordered


def with_reversed_shuffles(graph: dict[Any, Any]) -> dict[Any, Any]:
    """Return an ordered graph as if the threads had written the partitions last to first."""
    return graph | {
        key: Task(key, _write_numbered, -key[1], *task.args[1:])
        for key, task in graph.items()
        if getattr(task, "func", None) is _write_numbered
    }


def _write_numbered(number: int, rows: Any, *arguments: Any) -> None:
    write_shuffled(rows.assign(_fastfit_partition=np.int32(number)), *arguments)


def _collect_in_order(*arguments: Any) -> Any:
    rows = read_shuffled(*arguments)
    if not len(rows):
        return rows
    return rows.iloc[np.argsort(rows.iloc[:, -1].to_numpy(), kind="stable"), :-1]


def order_warning(array: Any) -> Any:
    """Return a task that warns if Dask runs a disk shuffle behind the array, or else None."""
    listed = (layer for layer in array.dask.layers.values() if isinstance(layer, MaterializedLayer))
    names = {key[0] for layer in listed for key in layer if isinstance(key, tuple)}
    if any(name.startswith(DISK_SHUFFLE_WRITE) for name in names):
        return dask.delayed(_warn_of_order)()
    return None


def _warn_of_order() -> None:
    warn(
        "X is an array made from a merged, sorted or shuffled frame. Dask may reorder its rows in "
        "each run, so these predictions cannot be paired with the frame's rows. Pass the frame, or "
        "call t = t.persist() before making the array.",
        UserWarning,
    )
