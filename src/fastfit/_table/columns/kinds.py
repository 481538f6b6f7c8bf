"""Whether a column holds numbers, dates, durations or text, by what its cells look like."""

from typing import NamedTuple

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
# Comparing is quicker than matching, and clears a column of plain numbers.
_MAY_LEAD_WITH_ZERO = pl.any_horizontal(
    pl.first().is_between(pl.lit(f"{sign}00"), pl.lit(f"{sign}0:")).any() for sign in ("", "-", "+")
)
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

    def count(chosen: pl.Series) -> int:
        chosen = chosen.fill_null(False)
        return int(chosen.sum() if weights is None else weights[chosen.to_numpy()].sum())

    cells = period_starts(cells) if is_period(cells) else without_extension(cells)
    if is_numeric(cells) or cells.dtype in (pl.Date, pl.Datetime, pl.Duration):
        present = count(cells.is_not_nan() if cells.dtype.is_float() else cells.is_not_null())
        return KindCounts(present, present, **{f"{Polars.storage(cells)}s": present})

    def codes(text: pl.Series) -> dict[str, int]:
        whole = count(text.str.contains(_WHOLE)) if notation.has_nulls else 0
        has_doubt = text.to_frame().select(_MAY_LEAD_WITH_ZERO).item()
        padded = count(text.str.contains(_LEADING_ZERO)) if has_doubt else 0
        return {"padded": padded, "whole": whole}

    plain = all_plain_numbers(cells, notation)
    if plain is not None:
        return count_kinds(plain, notation, weights)._replace(**codes(cells))
    levels = to_text(cells, notation.missing_levels)
    filled = count(levels.is_not_null())
    if cells.dtype != pl.String:  # A categorical column is text by its maker's choice.
        return KindCounts(filled, filled)
    text = to_text(levels, notation.missing)
    dates = is_date(text, notation)
    numbers = text.str.contains(NUMBER_LIKE) & ~dates
    durations = is_duration(text)
    clocks = durations & ~text.str.contains("[dP]") if durations.any() else durations
    counts = map(count, (text.is_not_null(), numbers, dates, durations, clocks))
    return KindCounts(filled, *counts)._replace(**codes(text.set(~numbers.fill_null(False), None)))
