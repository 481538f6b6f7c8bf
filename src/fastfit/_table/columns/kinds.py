"""Whether a column holds numbers, dates, durations or text, by what its cells look like."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._table.columns.dates import is_date
from fastfit._table.columns.durations import is_duration
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.numbers import NUMBER_LIKE, all_plain_numbers, is_numeric
from fastfit._table.columns.pandas_types import is_period, period_starts, without_extension
from fastfit._table.columns.text import to_text
from fastfit._table.libraries import Polars
from fastfit._table.polars import pl

_LEADING_ZERO = r"^[+-]?0\d[\d.,\s]*$"
_WHOLE = r"^[+-]?\d+$"


class KindCounts(NamedTuple):
    """How many of a column's cells look like each kind. They add up over its batches."""

    filled: int  # Those that could be levels.
    present: int  # Those that are surely not missing.
    numbers: int = 0
    dates: int = 0
    durations: int = 0
    clocks: int = 0  # The durations that may be times of day.
    padded: int = 0  # The numbers with a leading zero.
    whole: int = 0  # The whole numbers that a table with types holds as text.

    def kind(self) -> str:
        if not self.filled:  # It is left out later, whichever its kind.
            return "number"
        if self.clocks < self.durations == self.present:
            return "duration"
        if 2 * max(self.numbers, self.dates) <= self.present:
            return "text"
        if self.numbers <= self.dates:
            return "date"
        return "text" if self.padded or self.whole == self.present else "number"


def count_kinds(cells: pl.Series, notation: Notation, weights: Array | None = None) -> KindCounts:
    """`weights` are the numbers of rows that the cells stand for."""
    return count_kinds_of_each([cells], notation, weights)[0]


def count_kinds_of_each(
    columns: Sequence[pl.Series], notation: Notation, weights: Array | None = None
) -> list[KindCounts]:
    """Patterns are slow to start and to run, so they see all columns' distinct texts at once."""
    columns = [period_starts(c) if is_period(c) else without_extension(c) for c in columns]
    found = [_count_without_patterns(cells, notation, weights) for cells in columns]
    texts: list[str] = []
    rows_by_text = {}
    for j in (j for j, counts in enumerate(found) if counts is None):
        positions, distinct = core.number_arrow_texts(columns[j])
        if weights is None:
            rows = core.count_codes(positions, len(distinct) + 1)[:-1]
        else:  # A null has the position -1.
            rows = np.bincount(positions + 1, weights, len(distinct) + 1)[1:].astype(np.int64)
        rows_by_text[j] = slice(len(texts), len(texts) + len(distinct)), rows
        texts += distinct
    if rows_by_text:
        looks = _looks(pl.Series(texts, dtype=pl.String), notation)
        for j, (own, rows) in rows_by_text.items():
            found[j] = KindCounts(*(int(rows[marks[own]].sum()) for marks in looks))
    return [counts for counts in found if counts is not None]


def _count_without_patterns(
    cells: pl.Series, notation: Notation, weights: Array | None
) -> KindCounts | None:
    """Return None for text, unless it is all plain numbers."""

    def count(chosen: pl.Series) -> int:
        return int(chosen.sum() if weights is None else weights[_mask(chosen)].sum())

    if is_numeric(cells) or cells.dtype in (pl.Date, pl.Datetime, pl.Duration):
        if cells.dtype.is_float() and not math.isfinite(cells.sum()):
            present = count(cells.is_not_nan())
        elif weights is None:
            present = len(cells) - cells.null_count()
        else:
            present = count(cells.is_not_null())
        return KindCounts(present, present, **{f"{Polars.storage(cells)}s": present})
    if cells.dtype != pl.String:  # A categorical column is text by its maker's choice.
        filled = count(to_text(cells, notation.missing_levels).is_not_null())
        return KindCounts(filled, filled)
    if (plain := all_plain_numbers(cells, notation)) is None:
        return None
    padded = count(cells.str.contains(_LEADING_ZERO)) if core.any_leading_zero(cells) else 0
    whole = count(cells.str.contains(_WHOLE)) if notation.has_nulls else 0
    return count_kinds(plain, notation, weights)._replace(padded=padded, whole=whole)


def _looks(cells: pl.Series, notation: Notation) -> list[Array]:
    """Return a mask of these texts for each field of `KindCounts`."""
    levels = to_text(cells, notation.missing_levels)
    text = to_text(levels, notation.missing)
    dates = _mask(is_date(text, notation))
    numbers = _mask(text.str.contains(NUMBER_LIKE)) & ~dates
    clocks = durations = _mask(is_duration(text))
    if durations.any():
        clocks = durations & ~_mask(text.str.contains("[dP]"))
    padded = whole = numbers
    if numbers.any():
        padded = numbers & _mask(text.str.contains(_LEADING_ZERO))
        whole = numbers & _mask(text.str.contains(_WHOLE)) & notation.has_nulls
    filled, present = _mask(levels.is_not_null()), _mask(text.is_not_null())
    return [filled, present, numbers, dates, durations, clocks, padded, whole]


def _mask(chosen: pl.Series) -> Array:
    return (chosen.fill_null(False) if chosen.has_nulls() else chosen).to_numpy()
