"""One task graph for several collections, in which what they have in common runs once.

Dask optimizes each collection alone. It moves the choice of columns ahead of a shuffle, so X and y
get a shuffle each, and it fuses a shared step into the tasks of both. A shuffle does not fix the
order of its rows, and nor need a user's function, so two runs of either cannot be paired.
"""

import operator
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Alias, DataNode, Task, TaskRef

from fastfit._dask_graph import internals
from fastfit._dask_graph.disk_shuffle import with_ordered_shuffles

Key = Any
Graph = dict[Key, Any]


def joint_graph(collections: Sequence[Any]) -> tuple[Graph, list[list[Key]]]:
    """Return a graph with a task for each step, and the keys of each collection's partitions."""
    arrays = [c for c in collections if isinstance(c, da.Array)]
    frames = _optimized([c.expr for c in collections if not isinstance(c, da.Array)])
    remaining = iter(frames)
    sources = [c if isinstance(c, da.Array) else next(remaining) for c in collections]
    keys = [list(flatten(source.__dask_keys__())) for source in sources]

    graph: Graph = {}
    if arrays:
        layers = HighLevelGraph.merge(*(array.__dask_graph__() for array in arrays))
        # Fusing an array's layers would hide those that a frame also has.
        graph.update(layers if frames else da.optimize(layers, keys))
    for frame in frames:
        graph.update(frame.__dask_graph__())
    graph = _unfused(internals.as_task_objects(graph))
    needed, _ = MaterializedLayer(graph).cull(set(flatten(keys)), graph)
    return with_ordered_shuffles(dict(needed)), keys


def _optimized(frames: list[Any]) -> list[Any]:
    """Plan the frames together. Tuning is left out, as it would cut a narrow y otherwise than X."""
    if not frames:
        return []
    plan = _simplified(internals.JointPlan(*frames))
    return list(_simplified(plan.lower_completely()).operands)


def _simplified(plan: Any) -> Any:
    """Simplify a plan, unless that makes two of a step that may not give the same rows twice."""
    simple = plan.simplify()
    before, after = _unrepeatable_steps(plan), _unrepeatable_steps(simple)
    return plan if any(after[kind] > count for kind, count in before.items()) else simple


def _unrepeatable_steps(plan: Any) -> Counter[type]:
    kinds = map(type, plan.walk())
    return Counter(kind for kind in kinds if not issubclass(kind, internals.REPEATABLE_STEPS))


def _unfused(graph: Graph) -> Graph:
    """Open the fused tasks, so that a step that is inside two of them has one key again."""
    opened: Graph = {}
    pending = list(graph.items())
    while pending:
        key, task = pending.pop()
        if inside := internals.fused_steps(task):
            steps, last = inside
            # The steps of an array's fused layers have no block number, and so no key of their own.
            if all(isinstance(step, tuple) for step in steps):
                pending.extend(steps.items())
                if last == key:
                    continue
                task = Alias(key, last)
        # Linear fusion leaves an alias from a step to the task that now holds it.
        if key not in opened or isinstance(opened[key], Alias):
            opened[key] = task
    return opened


def fused(graph: Graph, roots: Sequence[Task]) -> tuple[Graph, list[Task]]:
    """Move into each root the steps that it alone needs. Return what is left, and the new roots.

    Root i takes only steps of partition i, so that no work is lost to parallelism.
    """
    users = Counter(key for task in (*graph.values(), *roots) for key in task.dependencies)
    rest, whole = dict(graph), []
    for number, root in enumerate(roots):
        steps, uses = [root], Counter[Key]()
        for step in steps:
            for key in step.dependencies:
                uses[key] += 1
                if uses[key] == users[key] and _can_move(graph, key, number):
                    steps.append(rest.pop(key).substitute({}, key=key))
        whole.append(Task.fuse(*steps))
    return internals.fuse_chains(rest, {key for root in whole for key in root.dependencies}), whole


def _can_move(graph: Graph, key: Key, number: int) -> bool:
    task = graph.get(key)
    return (
        task is not None
        and not isinstance(task, DataNode)
        and isinstance(key, tuple)
        and key[1:2] == (number,)
        # What follows the barrier of a peer-to-peer shuffle must run on the worker that has it.
        and not any(graph[k].block_fusion for k in task.dependencies if k in graph)
    )


def delayed_map(
    graph: Graph, function: Callable[..., Any], inputs: Sequence[Any], common: Sequence[Any] = ()
) -> list[Any]:
    """Return function(number, input, *common) for each input. The function is sent once."""
    token = uuid.uuid4().hex
    name, shared = f"fastfit-{token}", f"fastfit-function-{token}"
    tasks = {
        (name, number): Task(
            (name, number), operator.call, TaskRef(shared), number, argument, *common
        )
        for number, argument in enumerate(inputs)
    }
    whole = HighLevelGraph.from_collections(
        name, graph | {shared: DataNode(shared, function)} | tasks
    )
    return [Delayed(key, whole, layer=name) for key in tasks]
