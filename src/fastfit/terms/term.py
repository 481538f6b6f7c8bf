"""The runs of features that a column, or a pair of columns, makes."""

import abc
import functools
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from fastfit._common.types import Array, Factor, Floats
from fastfit._table.cells import Cells
from fastfit._table.codes import pair_keys
from fastfit.terms.columns import Column, LevelColumn, NumberColumn

_MOST_TABLE_ENTRIES = 1 << 20  # Of a table of all pairs of levels, which then takes 4 MB.
_NO_CELL = -2  # In place of a feature, as -1 is for a cell that has none.

Values: TypeAlias = Mapping[str, Array]  # By column, what its `read` gives.


class Term(abc.ABC):
    """The product of some numbers, in the one of `size` features that some levels choose."""

    size: int
    sign = 0  # That all its coefficients must have, if it is 1 or -1.
    quadratic_penalty: Floats | None = None

    def __init__(self, *columns: Column) -> None:
        self.columns = columns  # In the user's order.

    @property
    def name(self) -> str:
        return ":".join(column.name for column in self.columns)

    @property
    def label(self) -> str:
        """The name with any functions, such as ``log(income):town``."""
        return ":".join(c.label if isinstance(c, NumberColumn) else c.name for c in self.columns)

    @property
    def numbers(self) -> list[NumberColumn]:
        return [column for column in self.columns if isinstance(column, NumberColumn)]

    @property
    def categories(self) -> list[LevelColumn]:
        return [column for column in self.columns if isinstance(column, LevelColumn)]

    @property
    def origins(self) -> list[float]:
        """What is first subtracted from each number."""
        return [column.origin if len(self.columns) > 1 else 0.0 for column in self.numbers]

    @property
    @abc.abstractmethod
    def feature_levels(self) -> Array:
        """Features × categories: the positions of the levels that choose each feature."""

    @abc.abstractmethod
    def encode(self, values: Values, cells: Cells | None = None) -> Array | Factor:
        """Return the features as the core reads them. Any `cells` hear of unseen pairs."""

    def feature_names(self) -> list[str]:
        positions, parts = iter(self.feature_levels.T.tolist()), []
        for column in self.columns:
            if isinstance(column, LevelColumn):
                parts.append(list(map(column.level_names().__getitem__, next(positions))))
            else:
                parts.append([column.label] * self.size)
        return parts[0] if len(parts) == 1 else list(map(":".join, zip(*parts, strict=True)))

    def feature_name(self, feature: int) -> str:
        """Return one name for a message, without making the others."""
        positions = iter(self.feature_levels[feature].tolist())
        return ":".join(
            column.level_name(next(positions)) if isinstance(column, LevelColumn) else column.label
            for column in self.columns
        )

    def _product(self, values: Values) -> Array:
        with np.errstate(all="ignore"):  # What overflows is reported later, as infinity.
            first, *others = (
                np.subtract(values[column.name], origin, dtype=float)
                if origin
                else values[column.name]
                for column, origin in zip(self.numbers, self.origins, strict=True)
            )
            return functools.reduce(functools.partial(np.multiply, dtype=float), others, first)


class NumberTerm(Term):
    """A number, or a product of numbers."""

    size = 1

    @property
    def feature_levels(self) -> Array:
        return np.empty((1, 0), np.int32)

    def encode(self, values: Values, cells: Cells | None = None) -> Array:
        return values[self.columns[0].name] if len(self.columns) == 1 else self._product(values)


class NumberRun:
    """Neighbouring columns of numbers, each of which is a feature as it is.

    A table may have many thousands, so they are learnt, read, named and stored together. Only what
    needs a column or a term for each has those made.
    """

    def __init__(self, names: list[str], fills: list[float | None]) -> None:
        self.names, self.fills = names, fills

    @property
    def size(self) -> int:
        return len(self.names)

    @functools.cached_property
    def columns(self) -> list[NumberColumn]:
        return [
            NumberColumn(name, fill=fill) for name, fill in zip(self.names, self.fills, strict=True)
        ]

    def feature_names(self) -> list[str]:
        return self.names

    def feature_name(self, feature: int) -> str:
        return self.names[feature]

    def read(self, cells: Cells, known: Values) -> list[Array]:
        finite = cells.finite_numbers
        return [
            known[name]
            if name in known
            else finite[name]
            if name in finite
            else cells.filled_numbers(name, "number", fill, {})
            for name, fill in zip(self.names, self.fills, strict=True)
        ]


def add_number(columns: list[Column | NumberRun], name: str, fill: float | None) -> None:
    """Append a column that has no function, style or interaction, to any run that ends the list."""
    if not (columns and isinstance(run := columns[-1], NumberRun)):
        columns.append(run := NumberRun([], []))
    run.names.append(name)
    run.fills.append(fill)


class LevelTerm(Term):
    """A column's levels, perhaps times a number."""

    def __init__(self, *columns: Column, drops_reference: bool) -> None:
        super().__init__(*columns)
        (self._category,), self.drops_reference = self.categories, drops_reference
        self.size = self._category.size - drops_reference

    @property
    def feature_levels(self) -> Array:
        return np.arange(int(self.drops_reference), self._category.size, dtype=np.int32)[:, None]

    def encode(self, values: Values, cells: Cells | None = None) -> Factor:
        codes = values[self._category.name]
        if self.drops_reference:
            codes = codes - 1
            np.maximum(codes, -1, out=codes)
        if len(self.columns) == 1:
            return Factor(codes, self.size)
        return Factor(codes, self.size, np.require(self._product(values), np.float64, ["C", "A"]))


class PairTerm(Term):
    """The pairs of two columns' levels that the fit saw, as the sorted rows of `pairs`."""

    def __init__(self, *columns: LevelColumn, pairs: Array, drops_reference: bool) -> None:
        super().__init__(*columns)
        self.pairs, self.drops_reference = pairs, drops_reference
        self._shape = columns[0].size, columns[1].size
        kept = ~implied_cells(pairs, self._shape) if drops_reference else np.ones(len(pairs), bool)
        self.pair_features = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)  # Or -1.
        self.size = int(kept.sum())

    @property
    def feature_levels(self) -> Array:
        return np.asarray(self.pairs[self.pair_features >= 0])

    @functools.cached_property
    def pair_keys(self) -> Array:
        return pair_keys(*self.pairs.T)

    def encode(self, values: Values, cells: Cells | None = None) -> Factor:
        names = [column.name for column in self.columns]
        first, second = (values[name] for name in names)
        if self._shape[0] * self._shape[1] <= _MOST_TABLE_ENTRIES:
            codes = self._table[first, second]
        else:
            keys = pair_keys(first, second)
            places = np.searchsorted(self.pair_keys[:-1], keys)
            codes = np.where(self.pair_keys[places] == keys, self.pair_features[places], _NO_CELL)
        if codes.min(initial=0) == _NO_CELL:
            # An unseen level has been reported for its own column.
            if cells and (unseen := (codes == _NO_CELL) & (first >= 0) & (second >= 0)).any():
                cells.report_unseen(names, unseen)
            np.maximum(codes, -1, out=codes)
        return Factor(codes, self.size)

    @functools.cached_property
    def _table(self) -> Array:
        table = np.full(np.add(self._shape, 1), _NO_CELL, np.int32)  # With a place for -1.
        table[tuple(self.pairs.T)] = self.pair_features
        return table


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
