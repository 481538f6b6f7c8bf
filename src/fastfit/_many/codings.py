"""The encoders that many groups of rows would each learn alone, as tables with a row for each.

A window is a group here too. A slot is a level of the encoder of all rows, or a pair of them.
"""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastfit._common.types import Array, Factor, Floats
from fastfit._many.inputs import Inputs
from fastfit._table.cells import Cells, pair_keys
from fastfit._table.spelling import commonest_first
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.origins import origins
from fastfit.terms.stored_state import spec_state
from fastfit.terms.term import implied_cells

# In place of a level's rank, or of a feature.
NONE, UNSEEN_PAIR = -1, -2
STATE = ("fills", "origins", "ranks", "pairs")


def level_count(column: dict[str, Any]) -> int:
    return len(column["levels"]) + ("rare" in column)


class Term(NamedTuple):
    """The product of some numbers, in the feature that some levels choose."""

    numbers: tuple[str, ...]
    texts: tuple[str, ...]
    cells: Array | None = None  # Of two texts: the pairs of slots that some row has, in order.

    @property
    def names(self) -> tuple[str, ...]:
        return self.numbers + self.texts


def terms_of(encoder: TableEncoder) -> list[Term]:
    texts = [column.name for column in encoder._spec.categories]
    listed = [{"columns": [column["name"]]} for column in encoder.columns_]
    return [
        Term(
            tuple(name for name in own["columns"] if name not in texts),
            tuple(name for name in own["columns"] if name in texts),
            own.get("cells"),
        )
        for own in (*listed, *spec_state(encoder._spec).get("_interactions", ()))
    ]


def slots_of_rows(inputs: Inputs, term: Term) -> tuple[Array, int]:
    """Return each row's slot in a term of levels, and the number of slots."""
    columns = inputs.texts
    slots = [np.minimum(inputs.values[name], len(columns[name]["levels"])) for name in term.texts]
    if term.cells is None:
        return slots[0], level_count(columns[term.texts[0]])
    return np.searchsorted(pair_keys(*term.cells.T), pair_keys(*slots)), len(term.cells)


def least_rows(encoder: TableEncoder, rows: Array) -> Array:
    """Return how many of so many rows a level needs, not to be pooled."""
    least = encoder._spec.rules.min_frequency
    return np.asarray(np.maximum(1, least * rows if least < 1 else np.full(len(rows), least)))


# By a term's texts, each group's number of rows in each slot.
Counts: TypeAlias = dict[tuple[str, ...], Array]


@dataclasses.dataclass(frozen=True)
class Codings:
    """A group's features have the order of its own encoder's. Each term is padded to the widest."""

    encoder: TableEncoder
    size: int
    # For each column that the encoder fills, each group's mean, or NaN if it has no value there.
    fills: dict[str, Floats]
    origins: dict[str, Floats]  # What each group takes off a number in its interactions.
    # For each text, groups × slots: the position among the group's own levels, with its reference
    # first and its pool last. One more slot, the last, is for a level that no row had.
    ranks: dict[str, Array]
    # For each pair of texts, the sorted `_pair_keys` that the groups have, above their features.
    pairs: list[Array]

    @classmethod
    def of_groups(cls, inputs: Inputs, groups: Array, size: int) -> "Codings":
        encoder, rows = inputs.encoder, np.bincount(groups, minlength=size)
        counts: Counts = {}
        for term in terms_of(encoder):
            if term.texts and not term.numbers:
                slots, count = slots_of_rows(inputs, term)
                places = groups.astype(np.intp) * count + slots
                counts[term.texts] = np.bincount(places, minlength=size * count).reshape(size, -1)
        empty = {n: np.bincount(groups, gaps, size) == rows for n, gaps in inputs.gaps.items()}
        names = [column["name"] for column in encoder.columns_ if "fill" in column]
        fills = {name: _means(inputs, name, groups, size) for name in names}
        codings = cls.of_counts(
            encoder, counts, rows, {} if (not encoder._spec.rules.cleans) else empty
        )
        return dataclasses.replace(codings, fills=fills, origins=_origins(inputs, groups, codings))

    @classmethod
    def of_counts(
        cls, encoder: TableEncoder, counts: Counts, rows: Array, empty: dict[str, Array]
    ) -> "Codings":
        """Learn the levels. `empty` marks by column the groups that have no value in it."""
        least, chosen = least_rows(encoder, rows), encoder._spec.rules.reference
        ranks = {}
        for column in encoder.columns_:
            if column["kind"] == "text":
                name = column["name"]
                ranks[name] = _ranks(column, counts[name,], least, name in chosen)
                ranks[name][empty.get(name, [])] = NONE
        codings = cls(encoder, len(rows), {}, {}, ranks, [])
        pairs = [codings._learn_pairs(term, counts[term.texts]) for term in codings._crossed]
        return dataclasses.replace(codings, pairs=pairs)

    @classmethod
    def shared(cls, encoder: TableEncoder) -> "Codings":
        """Return one group, whose features are the encoder's own."""
        texts = [column for column in encoder.columns_ if column["kind"] == "text"]
        ranks = {c["name"]: np.array([[*range(level_count(c)), NONE]], np.int32) for c in texts}
        middles = {name: np.array([own]) for name, own in encoder._spec.origins.items()}
        codings = cls(encoder, 1, {}, middles, ranks, [])
        pairs = [
            codings._learn_pairs(term, np.ones((1, len(np.asarray(term.cells)))))
            for term in codings._crossed
        ]
        return dataclasses.replace(codings, pairs=pairs)

    def like_shared(self) -> "Codings":
        """Return the same levels and pools, with the references and origins of the encoder."""
        ranks = {}
        for name, own in self.ranks.items():
            first = np.maximum(own[:, :1], 0)
            ranks[name] = np.where(own == first, 0, np.where(own == 0, first, own))
        middles = {n: np.full(self.size, o) for n, o in self.encoder._spec.origins.items()}
        codings = dataclasses.replace(self, ranks=ranks, origins=middles)
        pairs = [
            codings._learn_pairs(term, self.slot_features(term) != UNSEEN_PAIR)
            for term in self._crossed
        ]
        return dataclasses.replace(codings, pairs=pairs)

    def state(self) -> dict[str, Any]:
        """Return what pickles and model files hold."""
        return {name: getattr(self, name) for name in STATE}

    @functools.cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.encoder)

    @functools.cached_property
    def sizes(self) -> Array:
        """Groups × terms: the numbers of features."""
        return np.column_stack([self._size(term) for term in self.terms])

    @functools.cached_property
    def starts(self) -> list[int]:
        """Where each padded term begins, and the last ends. Each has room for a feature."""
        return [0, *np.cumsum(self.sizes.max(axis=0, initial=1)).tolist()]

    def has_values(self, name: str) -> Array:
        """Tell which groups keep a column."""
        if name in self.ranks:
            return np.asarray(self._level_counts[name] > 0)
        return ~np.isnan(self.fills[name]) if name in self.fills else np.ones(self.size, bool)

    def drops(self, term: Term) -> Array:
        """Tell which groups give their reference level no feature in a term of one text."""
        drops = np.full(self.size, self.encoder.drop_reference)
        if (
            not self.encoder._spec.rules.has_intercept
        ) and not term.numbers:  # Their first text stands in for it.
            earlier = list(self.ranks)[: list(self.ranks).index(term.texts[0])]
            drops &= np.any([self.has_values(name) for name in earlier], axis=0)
        return drops

    def slot_features(self, term: Term) -> Array:
        """Return groups × slots: the feature in this term that each is scored by, if any."""
        groups = np.arange(self.size)[:, None]
        if not term.texts:
            return self._size(term)[:, None] - 1
        if term.cells is None:
            return self._features(term, groups, [self.ranks[term.texts[0]][:, :-1]])
        sides = zip(term.texts, term.cells.T, strict=True)
        return self._features(term, groups, [self.ranks[name][:, slots] for name, slots in sides])

    def encode(
        self, inputs: Inputs, groups: Array, cells: Cells | None = None
    ) -> list[Array | Factor]:
        """Return a part for each term. `cells` hear of the rows that are filled or not known.

        A row whose group is -1 has features that mean nothing, and is not reported.
        """
        values = dict(inputs.values)
        for name, column in inputs.texts.items():
            values[name] = self.ranks[name][groups, np.minimum(values[name], len(column["levels"]))]
        for name in inputs.filled.keys() & self.fills.keys():
            means = np.nan_to_num(self.fills[name])[groups]
            values[name] = np.where(inputs.gaps[name], means, values[name])
        parts = [
            self._encode_term(term, values, groups, end - begin)
            for term, begin, end in zip(self.terms, self.starts, self.starts[1:], strict=False)
        ]
        if cells is not None:
            self._report(inputs, values, parts, groups, cells)
        for part, term in zip(parts, self.terms, strict=True):
            if isinstance(part, Factor) and term.cells is not None:
                np.maximum(part.codes, NONE, out=part.codes)
        return parts

    def _encode_term(
        self, term: Term, values: dict[str, Array], groups: Array, width: int
    ) -> Array | Factor:
        numbers = [values[name] for name in term.numbers]
        if len(term.names) > 1:
            with np.errstate(all="ignore"):  # What overflows is reported later, as infinity.
                numbers = [
                    np.subtract(own, self.origins[name][groups], dtype=np.float64)
                    if name in self.origins
                    else np.require(own, np.float64, ["C", "A"])
                    for name, own in zip(term.numbers, numbers, strict=True)
                ]
                numbers = [numbers[0] * numbers[1]] if len(numbers) == 2 else numbers
        if not term.texts:
            return numbers[0]
        codes = self._features(term, groups, [values[name] for name in term.texts])
        return Factor(codes.astype(np.int32, copy=False), width, *numbers)

    def _report(
        self,
        inputs: Inputs,
        values: dict[str, Array],
        parts: Sequence[Array | Factor],
        groups: Array,
        cells: Cells,
    ) -> None:
        for term, part in zip(self.terms, parts, strict=True):
            name = term.names[0]
            counted = (groups >= 0) & self.has_values(name)[groups]
            if isinstance(part, Factor) and term.cells is not None:
                if (rows := counted & (part.codes == UNSEEN_PAIR)).any():
                    cells.report_unseen(term.texts, rows)
            elif len(term.names) == 1:
                gaps = counted & inputs.gaps.get(name, False)
                lacking = (
                    counted & bool(term.texts) & ((values[name] < 0) | (inputs.values[name] < 0))
                )
                filled = "filled" if term.texts or name in self.fills else "refused"
                for rows, outcome in ((gaps & ~lacking, filled), (gaps & lacking, "unseen")):
                    if rows.any():
                        cells.report_missing(name, rows, outcome)
                if (rows := lacking & ~gaps).any():
                    cells.report_unseen([name], rows)

    @functools.cached_property
    def _crossed(self) -> list[Term]:
        return [term for term in self.terms if term.cells is not None]

    @functools.cached_property
    def _level_counts(self) -> dict[str, Array]:
        return {name: ranks.max(axis=1) + 1 for name, ranks in self.ranks.items()}

    def _pairs_of(self, term: Term) -> Array:
        return self.pairs[[own.texts for own in self._crossed].index(term.texts)]

    def _shape(self, term: Term) -> tuple[int, ...]:
        return self.size, *(self.ranks[name].shape[1] for name in term.texts)

    def _pair_keys(self, term: Term, groups: Array, ranks: Sequence[Array]) -> Array:
        _, rows, cols = self._shape(term)
        return np.asarray((groups.astype(np.int64) * rows + ranks[0]) * cols + ranks[1])

    def _learn_pairs(self, term: Term, counts: Array) -> Array:
        groups, seen = np.nonzero(counts)
        sides = zip(term.texts, np.asarray(term.cells)[seen].T, strict=True)
        ranks = [self.ranks[name][groups, slots] for name, slots in sides]
        keys = np.unique(self._pair_keys(term, groups, ranks)[np.minimum(*ranks) >= 0])
        size, rows, cols = self._shape(term)
        groups, first, second = np.unravel_index(keys, (size, rows, cols))
        kept = np.ones(len(keys), bool)
        if self.encoder.drop_reference and len(keys):
            # All groups' levels make one graph, in which a reference level's pairs come first.
            order = np.argsort(np.minimum(first, second) > 0, kind="stable")
            edges = np.column_stack([groups * rows + first, groups * cols + second])[order]
            kept[order] = ~implied_cells(edges, (size * rows, size * cols))
        before = np.cumsum(kept) - kept
        return np.stack([keys, np.where(kept, before - before[groups.searchsorted(groups)], NONE)])

    def _features(self, term: Term, groups: Array, ranks: Sequence[Array]) -> Array:
        if term.cells is None:
            return np.asarray(np.maximum(ranks[0] - self.drops(term)[groups], NONE))
        (known, features), keys = self._pairs_of(term), self._pair_keys(term, groups, ranks)
        places = np.searchsorted(known, keys)
        is_seen = np.append(known, -1)[places] == keys
        found = np.where(is_seen, np.append(features, NONE)[places], UNSEEN_PAIR)
        return np.where(np.minimum(*ranks) < 0, NONE, found)  # Its own column reports that level.

    def _size(self, term: Term) -> Array:
        if term.cells is not None:
            keys, features = self._pairs_of(term)
            groups = np.unravel_index(keys[features >= 0], self._shape(term))[0]
            return np.bincount(groups, minlength=self.size)
        if term.texts:
            return np.asarray(np.maximum(self._level_counts[term.texts[0]] - self.drops(term), 0))
        return np.asarray(np.all([self.has_values(name) for name in term.names], axis=0), np.int64)


def _ranks(column: dict[str, Any], counts: Array, least: Array, first_is_chosen: bool) -> Array:
    """Order each group's levels as `commonest_first` does, and pool its rare ones."""
    levels = len(column["levels"])
    kept = counts[:, :levels] * (counts[:, :levels] >= least[:, None])
    has_pool = kept.sum(axis=1) < counts.sum(axis=1)
    if first_is_chosen:
        kept[:, 0] *= counts.sum(axis=1) + 1
    by_text = commonest_first(column["levels"], np.zeros(levels))
    order = by_text[np.argsort(-kept[:, by_text], axis=1, kind="stable")]
    pools = np.where(has_pool, np.count_nonzero(kept, axis=1), NONE)[:, None]
    ranks = pools.astype(np.int32).repeat(counts.shape[1] + 1, axis=1)
    ranks[:, :levels] = np.where(kept > 0, np.argsort(order, axis=1), pools)
    return ranks


def _means(inputs: Inputs, name: str, groups: Array, size: int) -> Floats:
    values = inputs.values[name]
    if not (is_read := np.isfinite(values) & ~inputs.gaps.get(name, np.False_)).all():
        values, groups = values[is_read], groups[is_read]
    counts = np.bincount(groups, minlength=size)
    with np.errstate(all="ignore"):
        means = np.bincount(groups, values, size) / counts
        # The second pass makes a constant column's mean exact.
        return np.asarray(means + np.bincount(groups, values - means[groups], size) / counts)


def _origins(inputs: Inputs, groups: Array, codings: Codings) -> dict[str, Floats]:
    """Do what `learn_origins` does, for each group."""
    products = [term.numbers for term in codings.terms if len(term.names) > 1]

    def extent(name: str) -> tuple[Floats, Floats]:
        low, high = np.full((2, codings.size), np.nan)
        values = np.where(np.isfinite(inputs.values[name]), inputs.values[name], np.float64("nan"))
        np.fmin.at(low, groups, values)
        np.fmax.at(high, groups, values)
        return low, high

    found = {name: origins(*extent(name)) for name in dict.fromkeys(itertools.chain(*products))}
    if (not codings.encoder._spec.rules.has_intercept) and any(own.any() for own in found.values()):
        constants = [codings.has_values(name) for name in codings.ranks]
        for low, high in map(extent, inputs.values.keys() - codings.ranks.keys()):
            constants.append((low == high) & (low != 0))
        has_origin = {name: (own != 0) & ~np.any(constants, axis=0) for name, own in found.items()}
        for pair in (pair for pair in products if len(pair) == 2):
            for name in pair:
                found[name][has_origin[pair[0]] & has_origin[pair[1]]] = 0
    return {name: own for name, own in found.items() if own.any()}
