"""All that fastfit uses of Dask outside its public interface, and why.

This module is the reason for the upper bound on Dask's version. Before raising that, run
tests/test_dask_pairing.py: a step that Dask renames fails no import, but goes unrecognized.
"""

from typing import Any

from dask._task_spec import convert_legacy_graph, fuse_linear_task_spec
from dask.dataframe.dask_expr._expr import Elemwise, Expr, Filter, MapPartitions
from dask.dataframe.dask_expr._shuffle import DiskShuffle
from dask.dataframe.dask_expr.io.io import IO, FromArray, FromGraph, FromPandas
from dask.dataframe.dask_expr.io.parquet import ReadParquet
from dask.dataframe.shuffle import collect
from dask.task_spec import Task

# Task graphs. Collections still give some tasks as tuples, whose dependencies cannot be read, and
# `dask.optimization` fuses no others. Nothing public opens a fused task.

as_task_objects = convert_legacy_graph
fuse_chains = fuse_linear_task_spec


def fused_steps(task: Any) -> tuple[dict[Any, Any], Any] | None:
    """Return the tasks inside a fused one, and the key of the last."""
    if isinstance(task, Task) and task.has_subgraph():
        return task.args[0], task.args[1]
    return None


# A frame's plan. Nothing public says what kind a step is, or keeps the optimizer from giving each
# choice of columns its own copy of a shuffle.

# Steps that give the same rows in the same order, however often they run and for whichever columns.
REPEATABLE_STEPS = (Elemwise, Filter, FromArray, FromPandas, ReadParquet)
READING_STEPS = (IO,)
IN_MEMORY_STEPS = (FromPandas, FromGraph)


class _NeedsAllColumns:
    """Dask drops the columns that no step asks for, and takes a step to ask for its own output."""

    @property
    def _projection_columns(self: Any) -> list[Any]:
        return [column for source in self.dependencies() for column in source.columns]


class JointPlan(_NeedsAllColumns, Expr):  # type: ignore[misc]
    """Several frames as one expression for the optimizer. It is never computed."""

    @property
    def _meta(self) -> Any:
        return self.operands[0]._meta

    def _divisions(self) -> Any:
        return self.operands[0].divisions


class MapAllColumns(_NeedsAllColumns, MapPartitions):  # type: ignore[misc]
    """A ``map_partitions`` that Dask will not give a shuffle of its own."""


# The two halves of the shuffle through the disk. No option fixes the order of its rows.

write_shuffled = DiskShuffle._shuffle_group
read_shuffled = collect

# The names in tasks' keys. An array or a persisted frame has no plan, so only these show its past.

DISK_SHUFFLE, DISK_SHUFFLE_WRITE = "diskshuffle", "shuffle-partition-"
SHUFFLES = (DISK_SHUFFLE, "hashjoinp2p", "p2pshuffle", "simpleshuffle", "taskshuffle")
CONCATENATION, TO_ARRAY = "stackpartition", "values"
SOURCES = ("array", "fromarray", "frompandas", "read")  # Prefixes, of data in memory and readers.
# Steps that keep the rows and their index. Dask calls many others "operation".
ORDER_PRESERVING = {
    *(TO_ARRAY, "_to_string_dtype", "assign", "astype", "dropna", "fillna", "getitem"),
    *("add", "sub", "mul", "truediv", "pow", "neg"),
    *("eq", "ne", "lt", "le", "gt", "ge", "and_", "or_", "invert", "isin"),
}
