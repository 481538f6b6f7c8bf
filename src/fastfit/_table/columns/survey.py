"""What a column shows over all the batches of its table."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from fastfit._table.columns.notation import Notation
from fastfit._table.polars import pl

Examples: TypeAlias = dict[Any, str]  # Each way of writing that was found, with a cell that has it.
Finder: TypeAlias = Callable[[pl.Series, Notation], Examples]


class SurveyNeededError(Exception):
    """Stops a scan, which is to start again after `run` has been called."""

    def __init__(self, run: Callable[[], None]) -> None:
        super().__init__()
        self.run = run


class Survey:
    """A column takes a pass of its own, which is made only when some cell of it raises a doubt."""

    def __init__(self, batches_of: Callable[[str], Iterable[pl.Series]]) -> None:
        self._batches_of = batches_of
        self._found: dict[tuple[str, Finder], Examples] = {}
        # Set where Polars' threads ask. One that read the table would wait for itself.
        self.defers = False

    def examples(self, name: str, find: Finder, notation: Notation) -> Examples:
        if (name, find) not in self._found:
            if self.defers:
                raise SurveyNeededError(functools.partial(self._run, name, find, notation))
            self._run(name, find, notation)
        return self._found[name, find]

    def _run(self, name: str, find: Finder, notation: Notation) -> None:
        found: Examples = {}
        for cells in self._batches_of(name):
            found = find(cells, notation) | found
        self._found[name, find] = found
