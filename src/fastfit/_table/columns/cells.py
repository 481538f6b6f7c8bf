"""A column's cells as numbers, days or text."""

import contextlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from fastfit._common.types import Array
from fastfit._table.columns.durations import is_duration, stored_days, written_days
from fastfit._table.columns.notation import MISSING, Notation
from fastfit._table.columns.pandas_types import is_period, period_starts, without_extension
from fastfit._table.polars import pl
from fastfit._table.spelling import SYMBOL, spell_all

_BLANKS = r" '’\u00a0\u2009\u202f"  # These part thousands, whichever the decimal mark is.
# In threes, or as in India in twos before the last three.
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})*|(?:[{group}]\d\d)+)[{group}]\d{{3}}"
# A whole number with one group mark, or else a fraction with three decimals.
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_FRACTION = re.compile(
    rf"(?:\d*|\d{{1,3}}(?:[.,{_BLANKS}]\d\d)*(?:[.,{_BLANKS}]\d{{3}})+)([.,])\d+(?:[eE][+-]?\d+)?"
)
_AROUND_DIGITS = re.compile(r"^[^\d.,]+|\D+$")
_SYMBOL_FIRST = rf"^([-+(]?)\s*{SYMBOL}\s*([-+(]?[\d.,])"
_SYMBOL_LAST = rf"([\d.,)])\s*{SYMBOL}(\)?)$"
_LEADING_ZERO = r"^[+-]?0\d[\d.,\s]*$"
# Comparing is quicker than matching, and clears a column of plain numbers.
_MAY_LEAD_WITH_ZERO = pl.any_horizontal(
    pl.first().is_between(pl.lit(f"{sign}00"), pl.lit(f"{sign}0:")).any() for sign in ("", "-", "+")
)
_WHOLE = r"^[+-]?\d+$"
_is_ambiguous = re.compile(_AMBIGUOUS).match
_MISSING_CODE = re.compile(r"[+-]?[0-9]+(\.[0-9]{1,2})?")  # Such as -999, however it is stored.
# These say what a cell was meant to be, whether or not it can be read.
NUMBER_LIKE = (
    rf"(?i)^([-+−(]?{SYMBOL}?\s*[-+−(]?[.,]?\d[\d.,'’\s]*(e[-+−]?\d+)?({SYMBOL}|[\s)-])*"
    r"|true|false)$"
)
_match_number = re.compile(NUMBER_LIKE).match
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
NUMBER_ADVICE = (
    "Correct it or, for a file, list it in `missing`; a fit can also take the column as `text`."
)


class CellError(ValueError):
    """A bad cell. Whoever knows where its rows came from names the place."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(f"Row {row}, column {column!r}: {problem}")
        self.column, self.row, self.problem = column, row, problem


def named(cells: pl.Series, name: str) -> pl.Series:
    """Attach a column's name, behind a mark that keeps Polars from taking it for a pattern."""
    return cells.alias(":" + name)


def refuse_any(bad: pl.Series, cells: pl.Series, problem: str) -> None:
    """Raise for the first bad cell, whose value stands for ``{}`` in `problem`."""
    if bad.any():
        row = bad.arg_true()[0]
        raise CellError(cells.name[1:], row, problem.replace("{}", f"{cells[row]!r:.60}", 1))


def is_number_like(cell: str) -> bool:
    return _match_number(cell) is not None


def decimal_mark(columns: Iterable[list[str]], usual: str | None) -> tuple[str | None, bool]:
    """Return the mark that columns of numbers show, and whether 1.234 stays ambiguous.

    `usual` is the mark that goes with the file's separator. Only a column's own cells can show that
    it marks thousands there.
    """
    marks, unsettled = set(), set()
    for cells in columns:
        if 2 * sum(map(is_number_like, cells)) <= len(cells):
            continue
        own, possible = marks_shown(cells)
        marks |= own
        if not own:
            unsettled |= possible
    if len(marks) != 1:
        return None, usual == ","
    if usual in unsettled - marks:
        return None, True
    return marks.pop(), False


def marks_shown(cells: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the decimal marks of these numbers, and the marks that may also part thousands."""
    marks, possible = set[str](), set[str]()
    for cell in cells:
        digits = cell.lstrip("+-")
        if not (digits[:1].isdigit() and digits[-1].isdigit()):
            digits = _AROUND_DIGITS.sub("", cell) if is_number_like(cell) else ""
        if not (match := _FRACTION.fullmatch(digits)):
            continue
        if digits.count(match[1]) > 1:  # As in 1,200,000, or else in no number.
            if re.search(r"[.,]\d{3}$", digits):
                marks.add("." if match[1] == "," else ",")
        else:
            (possible if _is_ambiguous(digits) else marks).add(match[1])
    return marks, possible


def to_text(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Trim the cells, and make the missing ones null."""
    cells = without_extension(cells)
    if cells.dtype == pl.Duration:
        distinct = cells.drop_nulls().unique()
        texts = pl.Series(spell_all(distinct.to_list()), dtype=pl.String)
        cells = cells.to_physical().replace_strict(distinct.to_physical(), texts, default=None)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise ValueError(f"Column {cells.name[1:]!r} has the unusable type {cells.dtype}.")
    text = cells.cast(pl.String).str.strip_chars().str.normalize("NFC")
    text = text.str.replace_all("\u00a0", " ", literal=True)
    if cells.dtype.is_float():  # Whole numbers become floats beside a missing value.
        text, missing = text.str.strip_suffix(".0"), [*missing, "NaN"]
    return text.set(text.is_in(["", *missing]).fill_null(False), None)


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
    if _is_numeric(cells):
        present = count(cells.is_not_nan() if cells.dtype.is_float() else cells.is_not_null())
        return KindCounts(present, present, numbers=present)
    if cells.dtype in (pl.Date, pl.Datetime):
        present = count(cells.is_not_null())
        return KindCounts(present, present, dates=present)
    if cells.dtype == pl.Duration:
        present = count(cells.is_not_null())
        return KindCounts(present, present, durations=present)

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
    dates = text.str.contains(_DATE_LIKE)
    if notation.date_format:
        dates |= _parse_dates(text, [notation.date_format]).is_not_null()
    numbers = text.str.contains(NUMBER_LIKE) & ~dates
    durations = is_duration(text)
    clocks = durations & ~text.str.contains("[dP]") if durations.any() else durations
    counts = map(count, (text.is_not_null(), numbers, dates, durations, clocks))
    return KindCounts(filled, *counts)._replace(**codes(text.set(~numbers.fill_null(False), None)))


def to_numbers(cells: pl.Series, notation: Notation) -> pl.Series:
    """Return numbers, with null or NaN for the missing. A numeric column is not copied."""
    numbers = _parse_numbers(without_extension(cells), notation)
    codes = [float(text) for text in notation.missing if _MISSING_CODE.fullmatch(text)]
    if not codes:
        return numbers
    floats = numbers if numbers.dtype.is_float() else numbers.cast(pl.Float64)
    is_code = floats.is_in(pl.Series(codes).cast(floats.dtype).implode())
    return floats.set(is_code.fill_null(False), None)


def _parse_numbers(cells: pl.Series, notation: Notation) -> pl.Series:
    if _is_numeric(cells):
        needs_cast = cells.dtype in (pl.Float16, pl.Decimal, pl.Int128, pl.UInt128, pl.Null)
        return cells.cast(pl.Float64) if needs_cast else cells
    plain = all_plain_numbers(cells, notation)
    if plain is not None:
        return plain
    text = to_text(cells, notation.missing)
    digits = text.str.replace_all("−", "-")
    if (has_symbol := text.str.contains(SYMBOL).fill_null(False)).any():
        digits = _without_symbol(digits).zip_with(has_symbol, digits)
    digits = digits.str.to_lowercase().replace({"true": "1", "false": "0"})
    if notation.decimal is None:
        ambiguous = digits.str.contains(r"^[+-]?[\d.]*,[\d,.]+(e[+-]?\d+)?$")
        if notation.ambiguous_point:
            ambiguous |= digits.str.contains(_AMBIGUOUS)
        advice = "For a file, pass `decimal=','` or `decimal='.'`."
        refuse_any(ambiguous, text, f"the decimal mark of {{}} is ambiguous. {advice}")
    mark, group = (",", ".") if notation.decimal == "," else (".", ",")
    pattern = _GROUPED.format(group=group + _BLANKS) + rf"(?:[{mark}]\d*)?$"
    grouped = digits.str.contains(pattern).fill_null(False)
    digits = digits.str.replace_all(rf"[^\d{mark}+-]", "").zip_with(grouped, digits)
    if has_symbol.any():  # Dividing would round twice, and 1.1% would not be 0.011.
        digits = (digits + "e-2").zip_with(text.str.contains("%").fill_null(False), digits)
    numbers = digits.str.replace_many([group, mark], ["?", "."]).cast(pl.Float64, strict=False)
    written = " with a decimal comma" if mark == "," else ""
    unread = numbers.is_null() & text.is_not_null()
    refuse_any(unread, text, f"{{}} is not a number{written}. {NUMBER_ADVICE}")
    return numbers


def _without_symbol(text: pl.Series) -> pl.Series:
    """Drop one sign of a currency or a percentage. Accountants put a debit in brackets."""
    bare = text.str.replace(f"{_SYMBOL_FIRST}|{_SYMBOL_LAST}", "${1}${2}${3}${4}")
    return bare.str.replace(r"^\((.*?)\s*\)$", "-${1}")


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
    advice = "Correct it or, for a file, pass its `date_format`, such as '%d/%m/%Y'."
    if "%Z" in (notation.date_format or ""):
        advice = (
            "%Z reads only UTC, GMT and offsets such as -05:00, since other names of zones have "
            "several meanings. Write offsets or, if all have one zone, put its name in "
            "`date_format` in place of %Z."
        )
    unread = days.is_null() & text.is_not_null()
    refuse_any(unread, text, f"{{}} is not a date, or is an ambiguous one. {advice}")
    return days


def to_durations(cells: pl.Series, notation: Notation) -> pl.Series:
    """Return days. A bare number is refused, as nothing tells its unit."""
    if cells.dtype == pl.Duration:
        return stored_days(cells)
    text = to_text(cells, notation.missing)
    days = written_days(text)
    problem = "{} is not a duration, such as '1 days 02:30:00' or 'P1DT2H30M'."
    refuse_any(days.is_null() & text.is_not_null(), text, problem)
    return days


def _is_numeric(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)


def all_plain_numbers(cells: pl.Series, notation: Notation) -> pl.Series | None:
    """Take the quick way, where no cell can mean anything else."""
    point_is_decimal = notation.decimal != "," and not notation.ambiguous_point
    has_options = notation.date_format or tuple(notation.missing) != MISSING
    if cells.dtype != pl.String or has_options or not point_is_decimal:
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else None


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
