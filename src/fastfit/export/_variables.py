"""The columns of a model and their functions, as expressions in an engine's arithmetic."""

import functools
from collections.abc import Callable
from typing import Generic

from fastfit.terms.arithmetic import Arithmetic, E, linear
from fastfit.terms.columns import Clock, NumberColumn
from fastfit.terms.functions import Derived, DerivedLevels, GapFlag, Number
from fastfit.terms.spec import ModelSpec

_NO_LEVEL = 1e9  # Far from the number of any level.


class Variables(Generic[E]):
    """`read` gives a column's numbers with the given fill, or else with the model's own.

    `keep` may name a variable's value, so that it is computed once however often it is used.
    """

    def __init__(
        self,
        arithmetic: Arithmetic[E],
        read: Callable[[NumberColumn, float | None], E],
        keep: Callable[[Number, E], E] = lambda _, value: value,
    ) -> None:
        self._arithmetic: Arithmetic[E] = arithmetic
        self._read: Callable[[NumberColumn, float | None], E] = read
        self.value: Callable[[Number], E] = functools.cache(lambda own: keep(own, self._value(own)))

    def guards(self, spec: ModelSpec) -> list[E]:
        """Return zeros that are null where a cell cannot be read, which a function may hide."""
        derived = [column for column in spec.numbers if column.name in spec.rules.derived]
        return [linear(self._arithmetic, self.value(column), 0, 0.0) for column in derived]

    def _value(self, variable: Number) -> E:
        """Of levels, that is the function's own number."""
        if isinstance(variable, Clock) and variable.time_zone not in ("UTC", "Etc/UTC"):
            raise ValueError(
                f"Cannot export the parts of column {variable.name!r} in the time zone "
                f"{variable.time_zone}. Fit to its local times without a zone, or use `score_file`."
            )
        if not isinstance(variable, Derived):
            return self._read(variable, None)
        if isinstance(variable, GapFlag):
            return self._gaps(variable.column)
        found = variable.function.of(self.value(variable.source), self._arithmetic)
        if not (isinstance(variable, DerivedLevels) and variable.is_of_column):
            return found
        moved = linear(self._arithmetic, self._gaps(variable.column), 0, _NO_LEVEL)
        return self._arithmetic.add([found, moved])

    def _gaps(self, column: NumberColumn) -> E:
        """Give 1 for a missing cell: only there do two fills make a difference."""
        without = linear(self._arithmetic, self._read(column, 0.0), 0, -1)
        return self._arithmetic.add([self._read(column, 1.0), without])
