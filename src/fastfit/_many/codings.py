"""The encodings that many groups of rows would each learn alone, as tables with a row for each.

A window is a group here too. A slot is a level of the spec of all rows, or a pair of them, or a
feature of a term that `is_shared`.
"""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Factor, Floats, Part
from fastfit._many.inputs import Inputs
from fastfit._table.cells import Cells
from fastfit._table.codes import pair_keys
from fastfit._table.spelling import commonest_first
from fastfit.terms.columns import LevelColumn
from fastfit.terms.functions import DerivedLevels, Values
from fastfit.terms.origins import learn_origins
from fastfit.terms.spec import ModelSpec
from fastfit.terms.term import PairTerm, Term, implied_cells

# In place of a level's rank, or of a feature.
NONE, UNSEEN_PAIR = -1, -2

# For each term without numbers, each group's number of rows in each slot.
Counts: TypeAlias = dict[Term, Array]


def is_shared(term: Term) -> bool:
    """Tell whether every group has the spec's own features of this term.

    So it is for curves, for the levels of a function, and for products of three.
    """
    is_made = any(isinstance(column, DerivedLevels) for column in term.columns)
    return is_made or len(term.columns) > 2 or term.pieces != [term]


def counted_terms(spec: ModelSpec) -> list[Term]:
    """Return the terms whose features depend on how many rows each slot has."""
    return [term for term in spec.terms if not (term.numbers or is_shared(term))]


def slots_of_rows(inputs: Inputs, term: Term) -> tuple[Array, int]:
    """Return each row's slot in a term of levels, and the number of slots."""
    slots = [inputs.slots(own) for own in term.categories if isinstance(own, LevelColumn)]
    if isinstance(term, PairTerm):
        return np.searchsorted(term.pair_keys, pair_keys(*slots)), len(term.cells)
    return slots[0], term.categories[0].size


@dataclasses.dataclass(frozen=True)
class Codings:
    """A group's features have the order of its own spec's. Each term is padded to the widest."""

    spec: ModelSpec
    size: int
    # For each column that has a fill, each group's mean, or NaN if it has no value there.
    fills: dict[str, Floats]
    origins: dict[str, Floats]  # What each group takes off a number in its interactions.
    # For each category, groups × slots: the position among the group's own levels, with its
    # reference first and its pool last. One more slot, the last, is for a level that no row had.
    ranks: dict[str, Array]
    # For each pair of categories, the sorted `_pair_keys` of the groups, above their features.
    pairs: list[Array]
    least_width: int = 1  # Of a padded term. The core takes no factor without features.

    @classmethod
    def of_groups(cls, inputs: Inputs, groups: Array, size: int) -> "Codings":
        spec, rows = inputs.spec, core.count_codes(groups, size)
        counts = {
            term: core.group_counts(groups, size, *slots_of_rows(inputs, term))
            for term in counted_terms(spec)
        }
        empty = {
            c.name: core.count_codes(groups[inputs.missing[c.name]], size) == rows
            for c in spec.categories
            if spec.rules.cleans and c.name in inputs.missing
        }
        fills = {
            c.name: core.group_means(
                groups, size, inputs.values[c.name], inputs.missing.get(c.name)
            )
            for c in spec.numbers
            if c.fill is not None
        }
        codings = cls.of_counts(spec, counts, rows, empty)
        extent = functools.partial(_extent, inputs, groups, size)
        has_levels = np.any([codings.has_values(name) for name in codings.ranks], axis=0)
        origins = learn_origins(spec.rules, [c.name for c in spec.numbers], extent, has_levels)
        return dataclasses.replace(codings, fills=fills, origins=origins)

    @classmethod
    def of_counts(
        cls, spec: ModelSpec, counts: Counts, rows: Array, empty: dict[str, Array]
    ) -> "Codings":
        """Learn the levels. `empty` marks by column the groups that have no value in it."""
        least, ranks = spec.rules.least_rows(rows), {}
        for term, own in counts.items():
            if len(term.columns) == 1 and isinstance(column := term.columns[0], LevelColumn):
                levels, is_chosen = column.levels, term.name in spec.rules.reference
                by_text = np.argsort(commonest_first(levels, np.zeros(len(levels))))
                ranks[term.name] = core.level_ranks(own, by_text, least, is_chosen)
                ranks[term.name][empty.get(term.name, [])] = NONE
        codings = cls(spec, len(rows), {}, {}, ranks, [])
        return codings._with_pairs([counts[term] for term in codings._crossed])

    @classmethod
    def shared(cls, spec: ModelSpec) -> "Codings":
        """Return one group, whose features are the spec's own."""
        ranks = {c.name: np.array([[*range(c.size), NONE]], np.int32) for c in spec.categories}
        middles = {name: np.array([own]) for name, own in spec.origins.items()}
        codings = cls(spec, 1, {}, middles, ranks, [], least_width=0)
        return codings._with_pairs([np.ones((1, len(term.cells))) for term in codings._crossed])

    def like_shared(self) -> "Codings":
        """Return the same levels and pools, with the references and origins of the spec."""
        ranks = {}
        for name, own in self.ranks.items():
            first = np.maximum(own[:, :1], 0)
            ranks[name] = np.where(own == 0, first, own)
            ranks[name][own == first] = 0
        middles = {name: np.full(self.size, own) for name, own in self.spec.origins.items()}
        seen = [self.slot_features(term) != UNSEEN_PAIR for term in self._crossed]
        return dataclasses.replace(self, ranks=ranks, origins=middles)._with_pairs(seen)

    @functools.cached_property
    def sizes(self) -> Array:
        """Groups × terms: the numbers of features."""
        return np.column_stack([self._size(term) for term in self.spec.terms])

    @functools.cached_property
    def starts(self) -> list[int]:
        """Where each padded term begins, and the last ends."""
        return [0, *np.cumsum(self.sizes.max(axis=0, initial=self.least_width)).tolist()]

    def has_values(self, name: str) -> Array:
        """Tell which groups keep a column."""
        if name in self.ranks:
            return np.asarray(self._level_counts[name] > 0)
        return ~np.isnan(self.fills[name]) if name in self.fills else np.ones(self.size, bool)

    def drops(self, term: Term) -> Array:
        """Tell which groups give their reference level no feature in a term of one category."""
        rules = self.spec.rules
        if rules.has_intercept or term.numbers or not rules.drop_reference:
            return np.full(self.size, rules.drop_reference)
        return np.asarray(self._first_category < list(self.ranks).index(term.name))

    def slot_features(self, term: Term, slots: Any = None) -> Array:
        """Return groups × slots: the feature in this term that each is scored by, if any.

        `slots` may list other levels of each of its categories.
        """
        if is_shared(term):
            return np.tile(np.arange(term.size), (self.size, 1))
        if not term.categories:
            return self._size(term)[:, None] - 1
        if slots is None:
            slots = term.cells.T if isinstance(term, PairTerm) else [slice(-1)]
        sides = zip(term.categories, slots, strict=True)
        ranks = [self.ranks[column.name][:, levels] for column, levels in sides]
        return self._features(term, np.arange(self.size)[:, None], ranks)

    def encode(self, inputs: Inputs, groups: Array, cells: Cells | None = None) -> list[Part]:
        """Return a part for each term. Report imputed values and unseen levels to `cells`.

        A row whose group is -1 has features that mean nothing, and is not reported.
        """
        shared = inputs.with_fills(self.fills, groups)
        values = shared | {n: core.look_up(own, groups, shared[n]) for n, own in self.ranks.items()}
        for column in self.spec.categories:
            if column.new_is_rare:
                codes = shared[column.name]
                shared[column.name] = np.where(codes < 0, np.int32(len(column.levels)), codes)
        if cells is not None:
            for name in self.spec.inputs:
                if name in self.ranks or name in inputs.missing:
                    self._report(name, inputs, values[name], groups, cells)
        runs = zip(self.spec.terms, itertools.pairwise(self.starts), strict=True)
        return [
            term.encode(shared, cells)
            if is_shared(term) and term.size
            else self._part(term, end - begin, values, groups, cells)
            for term, (begin, end) in runs
        ]

    def _report(self, name: str, inputs: Inputs, own: Array, groups: Array, cells: Cells) -> None:
        if (
            name not in inputs.missing
            and min(own.min(initial=0), inputs.values[name].min(initial=0)) == 0
        ):
            return
        counted = (groups >= 0) & self.has_values(name)[groups]
        missing = inputs.missing.get(name, np.False_)
        lacking = (own < 0) | (inputs.values[name] < 0) if name in self.ranks else np.False_
        filled = "filled" if name in self.ranks or name in self.fills else "refused"
        for marked, outcome in ((missing & ~lacking, filled), (missing & lacking, "unseen")):
            if (rows := counted & marked).any():
                cells.report_missing(name, rows, outcome)
        if (rows := counted & lacking & ~missing).any():
            cells.report_unseen([name], rows)

    def _part(
        self, term: Term, width: int, values: Values, groups: Array, cells: Cells | None
    ) -> Array | Factor:
        if is_shared(term):  # It has no features, and only pads.
            return np.zeros(len(groups))
        numbers = [values[column.key] for column in term.numbers]
        if len(term.columns) > 1:
            with np.errstate(all="ignore"):  # What overflows is reported later, as infinity.
                numbers = [
                    np.subtract(own, self.origins[column.key][groups], dtype=np.float64)
                    if column.key in self.origins
                    else np.require(own, np.float64, ["C", "A"])
                    for column, own in zip(term.numbers, numbers, strict=True)
                ]
                numbers = [numbers[0] * numbers[1]] if len(numbers) == 2 else numbers
        if not (names := [column.name for column in term.categories]):
            return numbers[0]
        codes = self._features(term, groups, [values[name] for name in names])
        if isinstance(term, PairTerm):
            if cells is not None and (unseen := (groups >= 0) & (codes == UNSEEN_PAIR)).any():
                cells.report_unseen(names, unseen)
            np.maximum(codes, NONE, out=codes)
        return Factor(codes.astype(np.int32, copy=False), width, *numbers)

    @functools.cached_property
    def _crossed(self) -> list[PairTerm]:
        return [term for term in self.spec.terms if isinstance(term, PairTerm)]

    @functools.cached_property
    def _first_category(self) -> Array:
        """Each group's first categorical column with values. It replaces an absent intercept."""
        kept = np.array([*map(self.has_values, self.ranks), np.ones(self.size, bool)])
        return np.asarray(kept.argmax(axis=0))

    @functools.cached_property
    def _level_counts(self) -> dict[str, Array]:
        return {name: ranks.max(axis=1) + 1 for name, ranks in self.ranks.items()}

    def _shape(self, term: PairTerm) -> tuple[int, ...]:
        return self.size, *(column.size + 1 for column in term.categories)

    def _pair_keys(self, term: PairTerm, groups: Array, ranks: Sequence[Array]) -> Array:
        _, rows, cols = self._shape(term)
        return np.asarray((groups.astype(np.int64) * rows + ranks[0]) * cols + ranks[1])

    def _with_pairs(self, counts: list[Array]) -> "Codings":
        return dataclasses.replace(self, pairs=list(map(self._learn_pairs, self._crossed, counts)))

    def _learn_pairs(self, term: PairTerm, counts: Array) -> Array:
        groups, seen = np.nonzero(counts)
        sides = zip(term.categories, term.cells[seen].T, strict=True)
        ranks = [self.ranks[column.name][groups, slots] for column, slots in sides]
        keys = np.unique(self._pair_keys(term, groups, ranks)[np.minimum(*ranks) >= 0])
        size, rows, cols = self._shape(term)
        groups, first, second = np.unravel_index(keys, (size, rows, cols))
        kept = np.ones(len(keys), bool)
        if term.drops_reference and len(keys):
            # All groups' levels make one graph, in which a reference level's pairs come first.
            order = np.argsort(np.minimum(first, second) > 0, kind="stable")
            edges = np.column_stack([groups * rows + first, groups * cols + second])[order]
            kept[order] = ~implied_cells(edges, (size * rows, size * cols))
        before = np.cumsum(kept) - kept
        return np.stack([keys, np.where(kept, before - before[groups.searchsorted(groups)], NONE)])

    def _features(self, term: Term, groups: Array, ranks: Sequence[Array]) -> Array:
        if not isinstance(term, PairTerm):
            if not (drops := self.drops(term)).any():
                return ranks[0]
            features = ranks[0] - (1 if drops.all() else drops[groups])
            return np.asarray(np.maximum(features, NONE, out=features))
        known, features = self.pairs[self._crossed.index(term)]
        keys = self._pair_keys(term, groups, ranks)
        places = np.searchsorted(known, keys)
        is_seen = np.append(known, -1)[places] == keys
        found = np.where(is_seen, np.append(features, NONE)[places], UNSEEN_PAIR)
        return np.where(np.minimum(*ranks) < 0, NONE, found)  # Its own column reports that level.

    def _size(self, term: Term) -> Array:
        if is_shared(term):
            return np.full(self.size, term.size)
        if isinstance(term, PairTerm):
            keys, features = self.pairs[self._crossed.index(term)]
            groups = np.unravel_index(keys[features >= 0], self._shape(term))[0]
            return np.bincount(groups, minlength=self.size)
        if term.categories:
            levels = self._level_counts[term.categories[0].name]
            return np.asarray(np.maximum(levels - self.drops(term), 0))
        return np.asarray(np.all([self.has_values(c.name) for c in term.columns], axis=0), np.int64)


def _extent(inputs: Inputs, groups: Array, size: int, name: str) -> tuple[Floats, Floats]:
    low, high = np.full((2, size), np.nan)
    values = np.where(np.isfinite(inputs.values[name]), inputs.values[name], np.float64("nan"))
    np.fmin.at(low, groups, values)
    np.fmax.at(high, groups, values)
    return low, high
