"""The runs of features that a column, or a pair of columns, makes.

A term takes the inputs by name: for numbers their values, and for levels each row's level or -1.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastfit._common.types import Array, Factor
from fastfit._table.cells import Cells, pair_keys

_MOST_TABLE_ENTRIES = 1 << 20  # Of a table of all pairs of levels, which then takes 4 MB.
_NO_CELL = -2  # In place of a feature, as -1 is for a cell that has none.


class TermParts(NamedTuple):
    """A term is the product of some numbers, in the feature that some levels choose."""

    numbers: Sequence[str]
    levels: Sequence[str] = ()
    dropped: int = 0  # Of one category's leading levels, which have no feature.
    # Of two categories: the keys of the pairs that the fit saw, and their features or -1.
    pairs: Array = np.empty(0, np.int64)
    pair_features: Array = np.empty(0, np.int32)
    origins: Sequence[float] = ()  # For each number, what is first subtracted from it.


class NumberTerm:
    """A number, or the product of two."""

    size = 1

    def __init__(self, names: Sequence[str], origins: Sequence[float]) -> None:
        self._names, self._origins = names, origins

    def names(self) -> list[str]:
        return [":".join(self._names)]

    def name(self, feature: int) -> str:
        return self.names()[feature]

    def parts(self) -> TermParts:
        return TermParts(self._names, origins=self._origins)

    def encode(self, inputs: dict[str, Array], cells: Cells) -> Array:
        if len(self._names) == 1:
            return inputs[self._names[0]]
        with np.errstate(all="ignore"):  # What overflows is reported later, as infinity.
            first, second = map(_measured_from, map(inputs.__getitem__, self._names), self._origins)
            return np.multiply(first, second, dtype=np.float64)


class LevelTerm:
    """A column's levels, perhaps times a number. `names` has them in the order of the user."""

    def __init__(
        self, column: dict[str, Any], drops: bool, names: Sequence[str], origins: Sequence[float]
    ) -> None:
        self._column, self._first, self._names, self._origins = column, int(drops), names, origins
        self.size = level_count(column) - self._first
        self.gives_indicators = len(names) == 1

    def names(self) -> list[str]:
        names = level_names(self._column)[self._first :]
        if len(self._names) == 1:
            return names
        first, second = self._names
        if first == self._column["name"]:
            return [f"{name}:{second}" for name in names]
        return [f"{first}:{name}" for name in names]

    def name(self, feature: int) -> str:
        level = level_name(self._column, feature + self._first)
        return ":".join(level if name == self._column["name"] else name for name in self._names)

    def parts(self) -> TermParts:
        own = self._column["name"]
        numbers = [name for name in self._names if name != own]
        return TermParts(numbers, [own], self._first, origins=self._origins)

    def encode(self, inputs: dict[str, Array], cells: Cells) -> Factor:
        codes, values = inputs[self._column["name"]], None
        if self._first:
            codes = codes - 1
            np.maximum(codes, -1, out=codes)
        for name in set(self._names) - {self._column["name"]}:
            values = np.require(
                _measured_from(inputs[name], *self._origins), np.float64, ["C", "A"]
            )
        return Factor(codes, self.size, values)


class CellTerm:
    """The pairs of two columns' levels that the fit saw, as sorted rows of `cells`."""

    gives_indicators = True

    def __init__(self, columns: list[dict[str, Any]], cells: Array, drops: bool) -> None:
        self._columns, self._cells = columns, cells
        self._shape = level_count(columns[0]), level_count(columns[1])
        self._kept = ~implied_cells(cells, self._shape) if drops else np.ones(len(cells), bool)
        self._features = np.where(self._kept, np.cumsum(self._kept) - 1, -1).astype(np.int32)
        self.size = int(self._kept.sum())

    def names(self) -> list[str]:
        first, second = map(level_names, self._columns)
        rows, columns = self._cells[self._kept].T.tolist()
        return [f"{first[i]}:{second[j]}" for i, j in zip(rows, columns, strict=True)]

    def name(self, feature: int) -> str:
        cell = self._cells[np.flatnonzero(self._kept)[feature]]
        return ":".join(map(level_name, self._columns, cell))

    def parts(self) -> TermParts:
        names = [column["name"] for column in self._columns]
        return TermParts((), names, 0, self._keys, self._features)

    def encode(self, inputs: dict[str, Array], cells: Cells) -> Factor:
        names = [column["name"] for column in self._columns]
        first, second = (inputs[name] for name in names)
        if self._shape[0] * self._shape[1] <= _MOST_TABLE_ENTRIES:
            codes = self._table[first, second]
        else:
            keys = pair_keys(first, second)
            places = np.searchsorted(self._keys[:-1], keys)
            codes = np.where(self._keys[places] == keys, self._features[places], _NO_CELL)
        if codes.min(initial=0) == _NO_CELL:
            # An unseen level has been reported for its own column.
            if (unseen := (codes == _NO_CELL) & (first >= 0) & (second >= 0)).any():
                cells.report_unseen(names, unseen)
            np.maximum(codes, -1, out=codes)
        return Factor(codes, self.size)

    @functools.cached_property
    def _table(self) -> Array:
        table = np.full(np.add(self._shape, 1), _NO_CELL, np.int32)  # With a place for -1.
        table[tuple(self._cells.T)] = self._features
        return table

    @functools.cached_property
    def _keys(self) -> Array:
        return pair_keys(*self._cells.T)


Term: TypeAlias = NumberTerm | LevelTerm | CellTerm


def level_count(column: dict[str, Any]) -> int:
    """Count the pool of the rare levels, which comes last, as one."""
    return len(column["levels"]) + ("rare" in column)


def shown_levels(column: dict[str, Any]) -> list[str]:
    levels = ["(missing)" if level is None else level for level in column["levels"]]
    return levels + ["(rare)"] * ("rare" in column)


def level_names(column: dict[str, Any]) -> list[str]:
    prefix = column["name"] + "="
    return [prefix + level for level in shown_levels(column)]


def level_name(column: dict[str, Any], level: int) -> str:
    # Past the last level is the pool of the rare ones.
    return level_names(column | {"levels": column["levels"][level : level + 1]})[0]


def _measured_from(values: Array, origin: float) -> Array:
    return np.subtract(values, origin, dtype=np.float64) if origin else values


def implied_cells(cells: Array, shape: tuple[int, int]) -> Array:
    """Mark the cells that the two columns' own features and the other cells add up to.

    With the levels as nodes and the cells as edges, any spanning forest is such a set. The one that
    prefers the cells of a reference level is treatment coding, if all of those were seen.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    count, nodes = len(cells), sum(shape)
    # Distinct costs leave only one cheapest forest, and each tells which cell it is.
    costs = 1.0 + np.arange(count) + count * (cells.min(axis=1) > 0)
    graph = coo_array((costs, (cells[:, 0], cells[:, 1] + shape[0])), shape=(nodes, nodes))
    implied = np.zeros(count, bool)
    implied[(minimum_spanning_tree(graph).data.astype(np.int64) - 1) % count] = True
    return implied
