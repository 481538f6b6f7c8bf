"""The parts of a date as levels: its weekday, month, hour and the like."""

import dataclasses
from collections.abc import Callable
from typing import Any, Generic, Self

import numpy as np

from fastfit._common.parameters import check_choice
from fastfit._common.types import Array
from fastfit._table.cells import Cells
from fastfit.terms.arithmetic import Arithmetic, E, linear
from fastfit.terms.columns import Clock, NumberColumn
from fastfit.terms.distribution import Distribution
from fastfit.terms.functions import DerivedLevels, Function, Variable

_DAY = 86_400
# The days to 1970 from two first days, after which every leap day ends a run of four years.
_FROM_JANUARY, _FROM_MARCH = 719_162, 719_468
_NAMES = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "month": "January February March April May June July August September October November "
    "December",
}
CALENDAR_NAMES = " ".join(_NAMES.values()).split()
_MOST_NUMBER = 300_000  # A year that 64 bits of microseconds cannot reach.


def _day_of_year(days: Any, since: int) -> Any:
    """Count from 0, by the method of Neri and Schneider (2022)."""
    day_of_century = (4 * (days + since) + 3) % 146_097 // 4
    return (4 * day_of_century + 3) % 1461 // 4


def _year(days: Any) -> Any:
    quarters = 4 * (days + _FROM_JANUARY) + 3
    return (4 * (quarters % 146_097 // 4) + 3) // 1461 + 100 * (quarters // 146_097) + 1


def _month(days: Any) -> Any:
    """Count from 0. From March on, every five months have 153 days."""
    return ((5 * _day_of_year(days, _FROM_MARCH) + 2) // 153 + 2) % 12


# Of the seconds since 1970, as NumPy's integers or as a `_Whole`.
_PARTS: dict[str, Callable[[Any], Any]] = {
    "year": lambda t: _year(t // _DAY),
    "quarter": lambda t: _month(t // _DAY) // 3 + 1,
    "month": lambda t: _month(t // _DAY) + 1,
    # A week of ISO 8601 belongs to the year of its Thursday.
    "week": lambda t: _day_of_year(7 * ((t // _DAY + 3) // 7), _FROM_JANUARY) // 7 + 1,
    "day_of_year": lambda t: _day_of_year(t // _DAY, _FROM_JANUARY) + 1,
    "day": lambda t: (5 * _day_of_year(t // _DAY, _FROM_MARCH) + 2) % 153 // 5 + 1,
    "weekday": lambda t: (t // _DAY + 3) % 7 + 1,
    "hour": lambda t: t // 3600 % 24,
    "minute": lambda t: t // 60 % 60,
}


@dataclasses.dataclass(frozen=True)
class _Whole(Generic[E]):
    """An export's expression for the whole number scale·value + shift, with Python's operators.

    Sums and products wait for the next division, which keeps the expression shallow.
    """

    arithmetic: Arithmetic[E]
    value: E
    scale: int = 1
    shift: int = 0

    def expression(self) -> E:
        return linear(
            self.arithmetic, linear(self.arithmetic, self.value, 0, self.scale), self.shift
        )

    def __add__(self, other: "int | _Whole[E]") -> "_Whole[E]":
        if isinstance(other, int):
            return dataclasses.replace(self, shift=self.shift + other)
        sides = [linear(self.arithmetic, own.value, 0, own.scale) for own in (self, other)]
        return _Whole(self.arithmetic, self.arithmetic.add(sides), 1, self.shift + other.shift)

    def __rmul__(self, factor: int) -> "_Whole[E]":
        return _Whole(self.arithmetic, self.value, factor * self.scale, factor * self.shift)

    def __floordiv__(self, divisor: int) -> "_Whole[E]":
        # The half keeps a quotient that should be whole from rounding down.
        shift, scale = (self.shift + 0.5) / self.scale, self.scale / divisor
        quotient = linear(self.arithmetic, self.value, shift, scale)
        return _Whole(self.arithmetic, self.arithmetic.floor(quotient))

    def __mod__(self, divisor: int) -> "_Whole[E]":
        return -divisor * (self // divisor) + self


@dataclasses.dataclass(frozen=True)
class DatePart(Function):
    part: str
    time_zone: str | None = None
    seen: tuple[int, ...] = dataclasses.field(default=(), repr=False)

    name, learns = "date_part", True

    def __post_init__(self) -> None:
        check_choice(self.part, "part", tuple(_PARTS))
        if not isinstance(self.time_zone, str | None):
            raise TypeError(f"time_zone must be a name such as 'UTC'; got {self.time_zone!r}.")

    @property
    def label(self) -> str:
        return f"{self.part}({self.column})"

    @property
    def is_learnt(self) -> bool:
        most = len(_NAMES.get(self.part, "").split()) or _MOST_NUMBER
        are_parts = all(type(k) is int and abs(k) <= most for k in self.seen)
        return bool(self.time_zone and self.seen and are_parts and min(np.diff(self.seen)) > 0)

    def tally(self, values: Array, counts: Array | None, cells: Cells) -> Distribution:
        if cells.parsed_kind(self.column, counts) != "date":
            raise ValueError(f"{self.label} needs a column of dates, which {self.column!r} is not.")
        clock, gaps = cells.numbers(self.column, "clock", {"time_zone": self.time_zone})
        parts = (
            self.of_values(clock) if gaps is None else np.where(gaps, np.nan, self.of_values(clock))
        )
        zone = cells.styles[self.column]["time_zone"]
        return Distribution.of(parts, counts)._replace(time_zone=zone)

    def learnt(self, seen: Distribution) -> Self:
        return dataclasses.replace(self, time_zone=seen.time_zone, seen=(*map(int, seen.values),))

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        found: E = _PARTS[self.part](_Whole(arithmetic, x) // 1_000_000).expression()
        return found

    def of_values(self, values: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(_PARTS[self.part](values.astype(np.int64) // 1_000_000))

    def variables(self, column: NumberColumn) -> list[Variable]:
        names = dict(enumerate(_NAMES.get(self.part, "").split(), 1))
        levels = {k: names.get(k, str(k)) for k in self.seen}
        return [DerivedLevels(Clock.of(column, self.time_zone), self, self.label, levels=levels)]


def date_part(column: str, part: str, time_zone: str | None = None) -> Function:
    """Replace a date column with one part of the date, such as the weekday, as a categorical term.

    The levels are those in the training data, in calendar order, and the first is the reference
    level. If the training data has missing dates, a `missing` indicator is added.

    Parameters
    ----------
    column : str
        The column's name.
    part : {"year", "quarter", "month", "week", "day_of_year", "day", "weekday", "hour", "minute"}
        ``"week"`` is the ISO 8601 week number, and ``"day"`` is the day of the month.
    time_zone : str, optional
        The time zone to convert to, such as ``"Europe/Paris"``. The default is the column's time
        zone in the training data, or UTC if it has none. Dates without a zone are not converted.

    Returns
    -------
    term
        A term to list in ``TableEncoder(terms=[...])``.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[date_part("day", "weekday")])
    >>> encoder.fit(pl.DataFrame({"day": ["2024-01-06", "2024-01-08"]})).get_feature_names_out()
    ['weekday(day)=Monday', 'weekday(day)=Saturday']
    """
    return DatePart(column, part, time_zone)
