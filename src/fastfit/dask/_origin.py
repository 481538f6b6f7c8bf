"""What a graph shows of the steps that decided the order of a collection's rows."""

from collections import Counter
from typing import NamedTuple

from dask._task_spec import Alias, DataNode

from fastfit.dask._graph import Graph, Key

# Dask's names for the last step of a shuffle.
_SHUFFLES = ("diskshuffle", "hashjoinp2p", "p2pshuffle", "simpleshuffle", "taskshuffle")
# How its names start for data in memory and for its own readers.
_SOURCES = ("array", "fromarray", "frompandas", "read")
# Its names for steps that keep the rows and their index. It calls many others "operation".
_PLAIN_STEPS = {
    *(
        "_predict_frame",
        "_to_string_dtype",
        "assign",
        "astype",
        "dropna",
        "fillna",
        "getitem",
        "values",
    ),
    *("add", "sub", "mul", "truediv", "pow", "neg"),
    *("eq", "ne", "lt", "le", "gt", "ge", "and_", "or_", "invert", "isin"),
}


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
        return any(name.startswith("diskshuffle") for name in self.shuffles)

    @property
    def has_unknown_past(self) -> bool:
        """Whether stored rows may have been shuffled. Dask keeps only their last steps' names."""
        return not all(
            name.startswith(_SOURCES) or _PLAIN_STEPS.issuperset(_steps(name))
            for name in self.stored
        )

    @property
    def is_concatenated(self) -> bool:
        return self.is_persisted and any(name.startswith("stackpartition") for name in self.stored)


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
        if kind in _SHUFFLES:
            shuffles[name] += 1
        elif kind == "values" and len(key) == 2 and len(task.dependencies) == 1:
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
        stored = {name if "values" in _steps(name) else f"array-{name}" for name in stored}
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
