"""Finds the cells of a batch that are spelled exactly as a level is."""

import re
import threading
import weakref
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._table.codes import ABSENT, UNSEEN
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.survey import Examples
from fastfit._table.columns.text import untidied_text
from fastfit._table.polars import pl
from fastfit._table.spelling import LevelIndex

_SHORT_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
_SURROGATE = re.compile("[\ud800-\udfff]")
# Parquet's writers give up on a dictionary at a megabyte, and Polars then hashes slower than we do.
_MOST_CATEGORIES = 50_000
_MOST_TEXTS = 500_000  # That one column's categories may gather. They take some 25 MB.


class TooManyTextsError(Exception):
    """Categories keep every text that a scan has met, so it must start again without them."""


class _Categories(NamedTuple):
    dtype: pl.Categorical
    levels: pl.Series  # Polars keeps the codes for as long as this lasts.


class KnownLevels:
    def __init__(self, index: LevelIndex) -> None:
        try:
            levels = pl.Series(index.levels, dtype=pl.String)
        except UnicodeEncodeError:  # No file holds half a surrogate pair, so it is never found.
            kept = [None if text and _SURROGATE.search(text) else text for text in index.levels]
            levels = pl.Series(kept, dtype=pl.String)
        self._levels, self._table = levels, core.LevelTable(levels)
        self._categories = _categories_of(levels)

    @property
    def category_type(self) -> pl.Categorical | None:
        """A type whose codes are the levels' positions. Other texts get the codes after those."""
        return self._categories and self._categories.dtype

    def positions(self, cells: pl.Series) -> Array:
        """Return them as int32, with `UNSEEN` for any other text, and `ABSENT` for a null."""
        dtype = cells.dtype
        if dtype.base_type() in (pl.Categorical, pl.Enum):
            if (positions := self._positions_by_code(cells)) is not None:
                return positions
        elif dtype in _SHORT_INTEGERS:
            positions = self._table.find_integers(cells.cast(pl.Int64).fill_null(0).to_numpy())
            if cells.has_nulls():
                positions[cells.is_null().to_numpy()] = ABSENT
            return positions
        return self._table.find_texts(untidied_text(cells), ABSENT)

    def _positions_by_code(self, cells: pl.Series) -> Array | None:
        """Look each category up once, unless they outnumber the rows."""
        physical = cells.to_physical()
        present = physical.cast(pl.Int32).fill_null(ABSENT) if cells.has_nulls() else physical
        codes = present.to_numpy()
        codes = codes.view(np.int32) if codes.itemsize == 4 else codes.astype(np.int32)
        size = int(codes.max(initial=0)) + 1
        if self._categories and cells.dtype == self._categories.dtype:
            if size <= len(self._levels):
                return codes
            if size > _MOST_TEXTS:
                raise TooManyTextsError
            return np.where(codes < len(self._levels), codes, np.int32(UNSEEN))
        if size > len(codes):
            return None
        every_code = pl.int_range(size).cast(physical.dtype)
        texts = pl.select(every_code.cat.to(cells.dtype, strict=False).cast(pl.String)).to_series()
        by_code = np.append(
            self._table.find_texts(texts, UNSEEN), np.full(-ABSENT, ABSENT, np.int32)
        )
        positions = np.empty(len(codes), np.int32)
        core.map_codes(codes, by_code, positions)
        return positions


_KNOWN: weakref.WeakKeyDictionary[LevelIndex, KnownLevels] = weakref.WeakKeyDictionary()
_KNOWN_LOCK = threading.Lock()  # Several batches are scored at once.


def known_levels(index: LevelIndex, anew: bool = False) -> KnownLevels:
    """`anew` drops the other texts that the categories have gathered."""
    with _KNOWN_LOCK:
        if anew or index not in _KNOWN:
            _KNOWN[index] = KnownLevels(index)
        return _KNOWN[index]


def exact_positions(batch: Batch, name: str, index: LevelIndex) -> Array:
    """Do as `KnownLevels.positions`, but give the level "" to the CSV fields that stand for it."""
    codes = known_levels(index).positions(batch.columns[name])
    level = None if batch.notation.has_nulls else index.exact.get("")
    if level is None or not (empty := (codes == ABSENT) | (codes == level)).any():
        return codes
    # Polars quotes empty text and leaves a null bare, but pandas writes the two alike.
    found = batch.examples(name, _ways_to_be_missing)
    if None in found and "" in found:
        return codes
    if index.missing >= 0 and all(text is None or text in index.exact for text in found):
        problem = (
            "an empty field may be the level '' or a missing value, and the model has both. "
            "Write missing values as NA, or score a Parquet file."
        )
        raise batch.cell_error(name, empty, problem)
    codes[empty] = level
    return codes


def _ways_to_be_missing(cells: pl.Series, notation: Notation) -> Examples:
    texts = cells.cast(pl.String).unique()
    return dict.fromkeys(texts.filter(texts.is_in(["", *notation.missing]).fill_null(True)), "")


def _categories_of(levels: pl.Series) -> _Categories | None:
    if len(levels) > _MOST_CATEGORIES:
        return None
    categories = pl.Categories.random()
    dtype = pl.Categorical(categories)
    # The missing level's position goes to a text that no file has.
    coded = levels.fill_null(categories.name()).cast(dtype)
    is_in_order = np.array_equal(coded.to_physical().to_numpy(), np.arange(len(levels)))
    return _Categories(dtype, coded) if is_in_order else None
