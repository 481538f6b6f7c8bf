"""A Polars column as dates, in days."""

import contextlib
import re

from fastfit._common.arguments import argument
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.pandas_types import is_period, period_starts
from fastfit._table.columns.text import refuse_any, to_text
from fastfit._table.polars import pl

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_LIKE = (
    rf"(?i)^(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{{4}})"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ T]\d\d?:.*)?$"
)
# Those that only one reading fits. 01/02/2024 is not among them.
_DATES = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
)
_TIMES = (
    "",
    " %H:%M:%S%.f",
    " %H:%M",
    " %H:%M:%S%.f%#z",
    " %H:%M%#z",
    " %I:%M:%S%.f %p",
    " %I:%M %p",
)
_BY_ORDER = {None: (), True: ("%d/%m/%Y", "%d-%m-%Y"), False: ("%m/%d/%Y", "%m-%d-%Y")}
# Polars would skip a zone's name. Only these mean one thing: CST is in Chicago, Havana and China.
_ZONES = ("UTC", "GMT", "%#z")
_MICROSECONDS_A_DAY = 86_400e6


def is_date(text: pl.Series, notation: Notation) -> pl.Series:
    """Tell which cells were meant as dates, whether or not they can be read."""
    dates = text.str.contains(_DATE_LIKE)
    if notation.date_format:
        dates |= _parse_dates(text, [notation.date_format]).is_not_null()
    return dates


def to_days(cells: pl.Series, notation: Notation) -> pl.Series:
    """Return days since 1970, in UTC where the cells have a zone."""
    cells = period_starts(cells) if is_period(cells) else cells
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us") / _MICROSECONDS_A_DAY
    text = to_text(cells, notation.missing)
    days = _parse_dates(text, _own_formats(notation.date_format))
    if days.null_count() > text.null_count():
        # %Y would also take the 01 of 01-02-24.
        full = text.set(~text.str.contains(r"\d{4}").fill_null(True), None)
        full = full.str.replace(r"^(\d{4}-\d\d)$", "${1}-01")  # A month, as pandas saves one.
        full = full.str.replace(r"(\d)T(\d)", "${1} ${2}")
        dates = (*_BY_ORDER[notation.day_first], *_DATES)
        days = days.fill_null(_parse_dates(full, [d + t for d in dates for t in _TIMES]))
    advice = f"Correct it or, for a file, pass its {argument('date_format')}, such as '%d/%m/%Y'."
    if "%Z" in (notation.date_format or ""):
        advice = (
            "%Z reads only UTC, GMT and offsets such as -05:00, since other names of zones have "
            "several meanings. Write offsets or, if all have one zone, put its name in "
            f"{argument('date_format')} in place of %Z."
        )
    unread = days.is_null() & text.is_not_null()
    refuse_any(unread, text, f"{{}} is not a date, or is an ambiguous one. {advice}")
    return days


def _own_formats(pattern: str | None) -> list[str]:
    if not pattern:
        return []
    if "%Z" in pattern and not re.search("%[:#]*z", pattern):
        return [pattern.replace("%Z", zone) for zone in _ZONES]
    return [pattern]


def _parse_dates(text: pl.Series, formats: list[str]) -> pl.Series:
    days = text.clear(len(text)).cast(pl.Float64)
    for pattern in formats:
        if days.null_count() == text.null_count():
            break
        with contextlib.suppress(pl.exceptions.ComputeError):  # A format that Polars refuses.
            found = text.str.to_datetime(pattern, time_unit="us", strict=False).dt
            own = found.epoch("us") / _MICROSECONDS_A_DAY
            if "%Y" in pattern:  # It also takes a year of two digits, as one of the first century.
                own = own.set((found.year() < 100).fill_null(False), None)
            days = days.fill_null(own)
    return days
