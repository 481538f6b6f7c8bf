"""Finds a fitted group by its key, however a table spells or types it."""

from collections.abc import Sequence

import numpy as np

from fastfit._common.types import Array
from fastfit._table.codes import ABSENT, find_texts, pair_keys
from fastfit._table.grouping import KeyColumn, listed_keys
from fastfit._table.spelling import LevelIndex, numbered, spell_all


class KeyIndex:
    def __init__(self, columns: Sequence[Array], ignores_case: bool) -> None:
        spelled = [numbered(spell_all(listed_keys(column))) for column in columns]
        self.levels = [LevelIndex(texts, ignores_case) for _, texts in spelled]
        self.positions = [positions for positions, _ in spelled]  # The groups', in those.
        # Each further column pairs the keys so far with its own levels.
        self._pairs, so_far = [], self.positions[0]
        for positions in self.positions[1:]:
            pairs, so_far = np.unique(pair_keys(so_far, positions), return_inverse=True)
            self._pairs.append(pairs)
        self._groups = np.full(len(so_far) + 1, -1, np.int32)
        self._groups[so_far] = np.arange(len(so_far))

    def find(self, positions: Sequence[Array]) -> Array:
        """Return each row's group or -1, from what `Cells.positions` gives for each column."""
        so_far, *others = (
            np.where(found == ABSENT, index.missing, found)
            for found, index in zip(positions, self.levels, strict=True)
        )
        for pairs, own in zip(self._pairs, others, strict=True):
            wanted = pair_keys(so_far, own)
            places = np.searchsorted(pairs[:-1], wanted)
            so_far = np.where((pairs[places] == wanted) & (own >= 0), places, -1)
        return self._groups[so_far]

    def find_keys(self, columns: Sequence[KeyColumn]) -> Array:
        positions = [
            find_texts(spell_all(listed_keys(column.values)), index, (), tidy=False)[column.codes]
            for column, index in zip(columns, self.levels, strict=True)
        ]
        return self.find(positions)
