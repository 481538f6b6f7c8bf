"""What a graph shows of the steps that decided the order of a collection's rows."""

from collections import Counter
from typing import NamedTuple

from dask.task_spec import Alias, DataNode

from fastfit._dask_graph.frames import ROW_BY_ROW
from fastfit._dask_graph.internals import (
    CONCATENATION,
    DISK_SHUFFLE,
    ORDER_PRESERVING,
    SHUFFLES,
    SOURCES,
    TO_ARRAY,
)
from fastfit._dask_graph.joint import Graph, Key


class Origin(NamedTuple):
    keys: list[Key]
    shuffles: Counter[str]  # The number of partitions of each.
    stored: set[str]  # The names of what is data already, as a persisted frame is.
    indexed: list[Key]  # Frames with the index of each of its partitions, if there are such.
    is_persisted: bool  # It is a stored frame, with no step after that.

    @property
    def shuffle_kinds(self) -> list[tuple[str, int]]:
        return sorted((_steps(name)[0], count) for name, count in self.shuffles.items())

    @property
    def has_disk_shuffle(self) -> bool:
        return any(name.startswith(DISK_SHUFFLE) for name in self.shuffles)

    @property
    def has_unknown_past(self) -> bool:
        """Whether stored rows may have been shuffled. Dask keeps only their last steps' names."""
        return not all(
            name.startswith(SOURCES) or set(_steps(name)) <= {*ORDER_PRESERVING, ROW_BY_ROW}
            for name in self.stored
        )

    @property
    def is_concatenated(self) -> bool:
        return self.is_persisted and any(name.startswith(CONCATENATION) for name in self.stored)


def origin_of(graph: Graph, keys: list[Key], is_frame: bool) -> Origin:
    shuffles, stored, converted = Counter[str](), set(), {}
    seen, pending = set(keys), list(keys)
    while pending:
        key = pending.pop()
        task, name = graph.get(key), str(key[0]) if isinstance(key, tuple) else ""
        if task is None or isinstance(task, DataNode):
            stored.add(name)
            continue
        kind = name.rpartition("-")[0]
        if kind in SHUFFLES:
            shuffles[name] += 1
        elif kind == TO_ARRAY and len(key) == 2 and len(task.dependencies) == 1:
            converted[key] = next(iter(task.dependencies))
        sources = _row_sources(graph, task.dependencies)
        pending.extend(sources - seen)
        seen.update(sources)
    stored.discard("")
    if is_frame:
        return Origin(keys, shuffles, stored, keys, isinstance(graph.get(keys[0]), Alias))
    indexed = []
    if sorted(key[1] for key in converted) == list(range(len(keys))):
        indexed = [converted[key] for key in sorted(converted, key=lambda key: key[1])]
    if not converted:  # Of stored arrays, only those made from frames can have been shuffled.
        stored = {name if TO_ARRAY in _steps(name) else f"array-{name}" for name in stored}
    return Origin(keys, shuffles, stored, indexed, False)


def _row_sources(graph: Graph, inputs: set[Key]) -> set[Key]:
    """Leave out the inputs that all partitions get, such as a column's mean."""
    if len(inputs) < 2:
        return inputs
    partitioned = {
        key
        for key in inputs
        if isinstance(key, tuple) and (any(key[1:]) or (key[0], 1, *key[2:]) in graph)
    }
    return partitioned or inputs


def _steps(name: str) -> list[str]:
    """Return the steps that a result is named after: "getitem-values-⟨token⟩" has two."""
    return name.split("-")[:-1]
