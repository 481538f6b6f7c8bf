"""The runs of features that a column, a function of one, or a product of those makes."""

import abc
import functools
import math
from collections.abc import Sequence

import numpy as np

from fastfit._common.types import Array, Factor, Floats, Part
from fastfit._table.cells import Cells
from fastfit._table.codes import pair_keys
from fastfit.terms.columns import Column, LevelColumn, NumberColumn
from fastfit.terms.functions import Levels, Number, Values, Variable

_MOST_TABLE_ENTRIES = 1 << 20  # Of a table of all cells of levels, which then takes 4 MB.
_NO_CELL = -2  # In place of a feature, as -1 is for a cell that has none.


class Term(abc.ABC):
    """A run of `size` features. A row's levels pick one, which holds the product of its numbers."""

    size: int
    sign = 0  # If 1 or -1, the sign that all its coefficients must have.
    quadratic_penalty: Floats | None = None
    has_origins = False  # Whether each number's origin is subtracted from it.

    def __init__(self, *columns: Variable) -> None:
        self.columns = columns  # In the user's order.

    @property
    def name(self) -> str:
        return ":".join(column.name for column in self.columns if column.label)

    @property
    def label(self) -> str:
        """The name with any functions, such as ``log(income):town``."""
        return ":".join(column.label for column in self.columns if column.label)

    @property
    def numbers(self) -> list[Number]:
        return [column for column in self.columns if not isinstance(column, Levels)]

    @property
    def categories(self) -> list[Levels]:
        return [column for column in self.columns if isinstance(column, Levels)]

    @property
    def origins(self) -> list[float]:
        """What is first subtracted from each number."""
        return [column.origin * self.has_origins for column in self.numbers]

    @property
    def pieces(self) -> list["Term"]:
        """The same features as terms that are such products, if this one is not."""
        return [self]

    @property
    def feature_levels(self) -> Array:
        """Features × categories: the positions of the levels that choose each feature."""
        return np.empty((self.size, 0), np.int32)

    @abc.abstractmethod
    def encode(self, values: Values, cells: Cells | None = None) -> Part:
        """Return the features as the core reads them. Report unseen pairs to any `cells`."""

    def feature_names(self) -> list[str]:
        positions, parts = iter(self.feature_levels.T.tolist()), []
        for column in self.columns:
            if isinstance(column, Levels):
                parts.append(list(map(column.level_names().__getitem__, next(positions))))
            elif column.label:
                parts.append([column.label + column.suffix] * self.size)
        return parts[0] if len(parts) == 1 else list(map(":".join, zip(*parts, strict=True)))

    def feature_name(self, feature: int) -> str:
        """Return one name for a message, without making the others."""
        positions = iter(self.feature_levels[feature].tolist())
        return ":".join(
            own.level_name(next(positions)) if isinstance(own, Levels) else own.label + own.suffix
            for own in self.columns
            if own.label
        )

    def _product(self, values: Values) -> Floats | None:
        with np.errstate(all="ignore"):  # What overflows is reported later, as infinity.
            factors = [
                np.subtract(values[column.key], origin, dtype=float)
                if origin
                else np.require(values[column.key], np.float64, ["C", "A"])
                for column, origin in zip(self.numbers, self.origins, strict=True)
            ]
            return functools.reduce(np.multiply, factors) if factors else None


class NumberTerm(Term):
    """A number, or a product of numbers."""

    size = 1

    def encode(self, values: Values, cells: Cells | None = None) -> Array:
        is_alone = len(self.columns) == 1
        return values[self.columns[0].key] if is_alone else np.asarray(self._product(values))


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
    """A column's levels, perhaps times numbers."""

    def __init__(self, *columns: Variable, drops_reference: bool) -> None:
        super().__init__(*columns)
        (self._category,), self.drops_reference = self.categories, drops_reference
        self.size = self._category.size - drops_reference

    @property
    def feature_levels(self) -> Array:
        return np.arange(int(self.drops_reference), self._category.size, dtype=np.int32)[:, None]

    def encode(self, values: Values, cells: Cells | None = None) -> Factor:
        codes = values[self._category.key]
        if self.drops_reference:
            codes = codes - 1
            np.maximum(codes, -1, out=codes)
        return Factor(codes, self.size, self._product(values) if len(self.columns) > 1 else None)


class CellTerm(Term):
    """Combinations of several columns' levels, which are the sorted rows of `cells`.

    `drops` says for each column whether the cells of its reference level get no feature, and
    `drops_first` that of the first cell.
    """

    def __init__(
        self, *columns: Variable, cells: Array, drops: Sequence[bool], drops_first: bool = False
    ) -> None:
        super().__init__(*columns)
        self.cells, self.drops_reference = cells, all(drops)
        self._shape = tuple(column.size for column in self.categories)
        self.read_names = [own.name for own in self.categories if isinstance(own, LevelColumn)]
        if self.drops_reference and len(self.read_names) == len(self._shape) == 2:
            kept = ~implied_cells(cells, self._shape)
        else:
            kept = np.asarray((cells >= drops).all(axis=1))
        kept[: int(drops_first)] = False
        self.cell_features = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)  # Or -1.
        self.size = int(kept.sum())

    @property
    def feature_levels(self) -> Array:
        return np.asarray(self.cells[self.cell_features >= 0])

    @functools.cached_property
    def keys(self) -> Array:
        return np.asarray(np.ravel_multi_index(tuple(self.cells.T), self._shape), np.int64)

    def encode(self, values: Values, cells: Cells | None = None) -> Factor:
        levels = tuple(values[column.key] for column in self.categories)
        if math.prod(self._shape) <= _MOST_TABLE_ENTRIES:
            codes = self._table[levels]
        else:
            keys = np.ravel_multi_index(levels, self._shape, "clip")
            places = np.searchsorted(self.keys[:-1], keys)
            codes = np.where(self.keys[places] == keys, self.cell_features[places], _NO_CELL)
            codes[functools.reduce(np.minimum, levels) < 0] = -1
        if codes.min(initial=0) == _NO_CELL:
            if cells:
                cells.report_unseen(self.read_names, codes == _NO_CELL)
            np.maximum(codes, -1, out=codes)
        return Factor(codes, self.size, self._product(values))

    @functools.cached_property
    def _table(self) -> Array:
        # It has a place for -1, which has been reported for its own column.
        table = np.pad(np.full(self._shape, _NO_CELL, np.int32), (0, 1), constant_values=-1)
        table[tuple(self.cells.T)] = self.cell_features
        return table


class PairTerm(CellTerm):
    """The interaction of exactly two categorical columns."""

    @functools.cached_property
    def pair_keys(self) -> Array:
        return pair_keys(*self.cells.T)


def implied_cells(cells: Array, shape: tuple[int, ...]) -> Array:
    """Mark the cells that the two columns' own features and the other cells add up to.

    With the levels as nodes and the cells as edges, any spanning forest is such a set. The one that
    prefers the cells of a reference level is treatment coding, if all of those were seen.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    count, nodes = len(cells), sum(shape)
    # Distinct costs leave only one cheapest forest, and each tells which cell it is.
    costs = 1.0 + np.arange(count) + count * (cells.min(axis=1) > 0)
    ends = np.add(cells, [0, shape[0]]).astype(np.int32)  # Older SciPy takes no wider indices here.
    graph = coo_array((costs, (ends[:, 0], ends[:, 1])), shape=(nodes, nodes))
    implied = np.zeros(count, bool)
    implied[(minimum_spanning_tree(graph).data.astype(np.int64) - 1) % count] = True
    return implied
