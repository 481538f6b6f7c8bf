"""What a column shows over all the batches of its table."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from fastfit.io._columns.notation import Notation
from fastfit.io._polars import pl

Examples: TypeAlias = dict[Any, str]  # Each way of writing that was found, with a cell that has it.
Finder: TypeAlias = Callable[[pl.Series, Notation], Examples]


class Survey:
    """A column takes a pass of its own, which is made only when some cell of it raises a doubt."""

    def __init__(self, batches_of: Callable[[str], Iterable[pl.Series]]) -> None:
        self._batches_of = batches_of
        self._found: dict[tuple[str, Finder], Examples] = {}
        self._lock = threading.Lock()  # Several batches are scored at once.

    def examples(self, name: str, find: Finder, notation: Notation) -> Examples:
        with self._lock:
            if (name, find) not in self._found:
                found: Examples = {}
                for cells in self._batches_of(name):
                    found = find(cells, notation) | found
                self._found[name, find] = found
            return self._found[name, find]
