"""Some rows of a table, as the encoder reads them."""

import abc
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._table.libraries import Dictionary
from fastfit._table.spelling import Level, LevelIndex, numbered, spell_all, tidied

# In place of a level's position.
UNSEEN, ABSENT = -1, -2

# What only a whole column of text can show: its "symbol", its "decimal" mark, or "day_first".
Style: TypeAlias = Mapping[str, Any]


class Coded(NamedTuple):
    """A column's distinct texts, and the way from its rows to them."""

    texts: list[Level]
    counts: Array
    codes: Array  # Each row's entry of `entries`. The last, -1, is for a null.
    entries: Array  # Positions in `texts`.

    @classmethod
    def of(cls, dictionary: Dictionary, tidy: bool = False) -> "Coded":
        counts = core.count_codes(dictionary.codes, dictionary.size + 1)
        used = np.flatnonzero(counts)
        has_null = bool(counts[-1])
        texts = spell_all(dictionary.values(used[: len(used) - has_null])) + [None] * has_null
        positions = np.arange(len(texts))
        if tidy or not dictionary.are_distinct:
            positions, texts = numbered(tidied(texts) if tidy else texts)
        entries = np.zeros(dictionary.size + 1, np.int32)
        entries[used] = positions
        return cls(texts, summed(positions, counts[used]), dictionary.codes, entries)

    def by_row(self, by_text: Array, last_use: bool = False) -> Array:
        """Spread a number for each text over the rows. The last use may overwrite the codes."""
        codes, by_text = self.codes, by_text.astype(np.int32, copy=False)
        if len(self.entries) > len(codes):  # A few rows of a column with many categories.
            return by_text[self.entries[codes]]
        by_code = by_text[self.entries]
        # Codes that belong to the frame come as views.
        is_own = last_use and codes.dtype == np.int32 and codes.flags.owndata
        rows = codes if is_own else np.empty(len(codes), np.int32)
        core.map_codes(codes, by_code, rows)
        return rows


class Cells(abc.ABC):
    """A frame, or a batch of a file."""

    rows: int
    styles: dict[str, Style]  # Of the columns that `numbers` has read from text.

    @abc.abstractmethod
    def numbers(
        self, name: str, kind: str, learnt: Style | None = None
    ) -> tuple[Array, Array | None]:
        """Return numbers or days, in place if they can be, and a mask if some are missing.

        What was `learnt` in the fit settles what the text itself leaves open.
        """

    def filled_numbers(self, name: str, kind: str, fill: float | None, learnt: Style) -> Array:
        """Return them with `fill` for the missing ones, which are refused if there is none."""
        values, gaps = self.numbers(name, kind, learnt)
        if gaps is None:
            return values
        self.report_missing(name, gaps, "refused" if fill is None else "filled")
        return np.where(gaps, np.float64(fill), values)

    @abc.abstractmethod
    def coded(self, name: str) -> Coded:
        """Return a column's texts, as a fit takes them."""

    @abc.abstractmethod
    def positions(self, name: str, index: LevelIndex, verbatim: bool) -> Array:
        """Return each row's position in the index, or `UNSEEN` or `ABSENT`, as int32.

        Unless `verbatim`, a text such as NA is absent even where the table has nulls.
        """

    @abc.abstractmethod
    def report_missing(self, name: str, rows: Array, outcome: str) -> None:
        """Count or refuse these cells, which are "filled", are "unseen", or must be "refused"."""

    @abc.abstractmethod
    def report_unseen(self, names: Sequence[str], rows: Array) -> None:
        """Count or refuse the unseen levels of a column, or pairs of levels of two."""

    @abc.abstractmethod
    def refuse(self, name: str, rows: Array, problem: str) -> None:
        """Raise an error that names the first of these cells."""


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
    """Return the positions of distinct texts, as `Cells.positions` does."""
    found = np.fromiter(map(index.exact.get, texts, itertools.repeat(UNSEEN)), np.int32, len(texts))
    others = np.flatnonzero(found == UNSEEN)
    unknown = [texts[k] for k in others.tolist()]
    absent = {None, *(text for text in missing if text not in index.exact)}
    unknown = tidied(unknown) if tidy else unknown
    is_absent = np.fromiter(map(absent.__contains__, unknown), bool, len(unknown))
    found[others] = np.where(is_absent, ABSENT, index.find_all(unknown)) if unknown else []
    return found
