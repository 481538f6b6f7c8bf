"""Levels as integers: a column's distinct texts, and their positions among a model's levels."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._table.libraries import Dictionary
from fastfit._table.spelling import Level, LevelIndex, numbered, spell_all, tidied

# In place of a level's position.
UNSEEN, ABSENT = -1, -2


class Coded(NamedTuple):
    """A column's distinct texts, and the way from its rows to them."""

    texts: list[Level]
    counts: Array
    codes: Array  # Each row's entry of `entries`. The last, -1, is for a null.
    entries: Array  # Positions in `texts`.

    @classmethod
    def of(cls, dictionary: Dictionary, tidy: bool = False, missing: Sequence[str] = ()) -> "Coded":
        """Texts that are tidied become None if they are then among the `missing`."""
        counts, used, texts = _used_texts(dictionary)
        positions = np.arange(len(texts))
        if tidy:
            texts = tidied(texts)
            if absent := set(missing).intersection(texts if missing else ()):
                texts = [None if text in absent else text for text in texts]
        if tidy or not dictionary.are_distinct:
            positions, texts = numbered(texts)
        entries = np.zeros(dictionary.size + 1, np.int32)
        entries[used] = positions
        return cls(texts, summed(positions, counts[used]), dictionary.codes, entries)

    def by_row(self, by_text: Array, last_use: bool = False) -> Array:
        """Spread a number for each text over the rows. The last use may overwrite the codes."""
        return _mapped(self.codes, by_text.astype(np.int32, copy=False)[self.entries], last_use)


def by_value(dictionary: Dictionary, of_texts: Callable[[list[Level]], Array]) -> Array:
    """Return for each row the int32 that a function gives for its text."""
    _, used, texts = _used_texts(dictionary)
    by_code = np.zeros(dictionary.size + 1, np.int32)
    by_code[used] = of_texts(texts)
    return _mapped(dictionary.codes, by_code)


def _used_texts(dictionary: Dictionary) -> tuple[Array, Array, list[Level]]:
    """Return the count of each code, the codes that are in use, and their texts."""
    counts = core.count_codes(dictionary.codes, dictionary.size + 1)
    used, has_null = counts.nonzero()[0], bool(counts[-1])
    texts = spell_all(dictionary.values(used[: len(used) - has_null]))
    return counts, used, [*texts, None] if has_null else texts


def _mapped(codes: Array, by_code: Array, last_use: bool = False) -> Array:
    # Codes that belong to the frame come as views.
    is_own = last_use and codes.dtype == np.int32 and codes.flags.owndata
    rows = codes if is_own else np.empty(len(codes), np.int32)
    core.map_codes(codes, by_code, rows)
    return rows


def summed(groups: Array, counts: Array, size: int = 0) -> Array:
    return np.bincount(groups, counts, size).astype(np.int64)


def pair_keys(first: Array, second: Array) -> Array:
    keys = first.astype(np.int64)
    keys <<= 32
    keys += second
    return keys


def find_texts(
    texts: Sequence[Level], index: LevelIndex, missing: Collection[str], tidy: bool
) -> Array:
    """Return the positions of distinct texts, or `UNSEEN` or `ABSENT`, as int32."""
    found = core.find_listed(index.table, list(texts))
    if not len(others := (found == UNSEEN).nonzero()[0]):
        return found
    if (unknown := [texts[k] for k in others.tolist()]) == [None]:
        found[others] = ABSENT
        return found
    absent = {None, *(text for text in missing if text not in index.exact)}
    unknown = tidied(unknown) if tidy else unknown
    is_absent = np.fromiter(map(absent.__contains__, unknown), bool, len(unknown))
    found[others] = np.where(is_absent, ABSENT, index.find_all(unknown))
    return found
