"""A Polars column as dates: in days, or in a clock's microseconds."""

import contextlib
import re

from fastfit._common.arguments import argument
from fastfit._table.columns.notation import DAYS_A_MICROSECOND, Notation
from fastfit._table.columns.pandas_types import is_period, period_starts
from fastfit._table.columns.text import is_text, refuse_any, to_text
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
_LOCAL_OFFSET = r":\d\d(\.\d+)? ?[-+](0[1-9]|1\d|00:?[1-9])"


def is_date(text: pl.Series, notation: Notation) -> pl.Series:
    """Tell which cells were meant as dates, whether or not they can be read."""
    dates = text.str.contains(_DATE_LIKE)
    if notation.date_format:
        dates |= _parse_dates(text, [notation.date_format], notation).is_not_null()
    return dates


def to_days(cells: pl.Series, notation: Notation) -> pl.Series:
    """Return days since 1970, in UTC where the cells have a zone."""
    return to_clock(cells, notation) * DAYS_A_MICROSECOND


def time_zone_of(cells: pl.Series, given: str | None) -> str:
    """Return the `given` zone, or else the cells' own. Dates without one count as in UTC."""
    if given:
        try:
            pl.Series(dtype=pl.Datetime(time_zone="UTC")).dt.convert_time_zone(given)
        except pl.exceptions.ComputeError:
            raise ValueError(
                f"time_zone must be a name such as 'Europe/Paris'; got {given!r}."
            ) from None
        return given
    if is_text(cells.dtype):
        problem = "{} has an offset from UTC, but no zone. Give its term a `time_zone`."
        refuse_any(cells.cast(pl.String).str.contains(_LOCAL_OFFSET), cells, problem)
    return getattr(cells.dtype, "time_zone", None) or "UTC"


def to_clock(cells: pl.Series, notation: Notation) -> pl.Series:
    """Return microseconds since 1970. A cell with a zone is read in the notation's, or in UTC."""
    cells = period_starts(cells) if is_period(cells) else cells
    if cells.dtype in (pl.Date, pl.Datetime):
        return _microseconds(cells, notation)
    text = to_text(cells, notation.missing)
    ticks = _parse_dates(text, _own_formats(notation.date_format), notation)
    if ticks.null_count() > text.null_count():
        # %Y would also take the 01 of 01-02-24.
        full = text.set(~text.str.contains(r"\d{4}").fill_null(True), None)
        full = full.str.replace(r"^(\d{4}-\d\d)$", "${1}-01")  # A month, as pandas saves one.
        full = full.str.replace(r"(\d)T(\d)", "${1} ${2}")
        dates = (*_BY_ORDER[notation.day_first], *_DATES)
        ticks = ticks.fill_null(
            _parse_dates(full, [d + t for d in dates for t in _TIMES], notation)
        )
    advice = f"Correct it or, for a file, pass its {argument('date_format')}, such as '%d/%m/%Y'."
    if "%Z" in (notation.date_format or ""):
        advice = (
            "%Z reads only UTC, GMT and offsets such as -05:00, since other names of zones have "
            "several meanings. Write offsets or, if all have one zone, put its name in "
            f"{argument('date_format')} in place of %Z."
        )
    unread = ticks.is_null() & text.is_not_null()
    refuse_any(unread, text, f"{{}} is not a date, or is an ambiguous one. {advice}")
    return ticks


def _own_formats(pattern: str | None) -> list[str]:
    if not pattern:
        return []
    if "%Z" in pattern and not re.search("%[:#]*z", pattern):
        return [pattern.replace("%Z", zone) for zone in _ZONES]
    return [pattern]


def _microseconds(moments: pl.Series, notation: Notation) -> pl.Series:
    if notation.time_zone and getattr(moments.dtype, "time_zone", None):
        moments = moments.dt.convert_time_zone(notation.time_zone).dt.replace_time_zone(None)
    return moments.dt.epoch("us").cast(pl.Float64)


def _parse_dates(text: pl.Series, formats: list[str], notation: Notation) -> pl.Series:
    ticks = text.clear(len(text)).cast(pl.Float64)
    for pattern in formats:
        if ticks.null_count() == text.null_count():
            break
        with contextlib.suppress(pl.exceptions.ComputeError):  # A format that Polars refuses.
            found = text.str.to_datetime(pattern, time_unit="us", strict=False)
            own = _microseconds(found, notation)
            if "%Y" in pattern:  # It also takes a year of two digits, as one of the first century.
                own = own.set((found.dt.year() < 100).fill_null(False), None)
            ticks = ticks.fill_null(own)
    return ticks
