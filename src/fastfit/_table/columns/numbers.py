"""A Polars column as numbers, however its text writes them."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from fastfit._common.arguments import argument
from fastfit._table.columns.notation import Notation
from fastfit._table.columns.pandas_types import without_extension
from fastfit._table.columns.text import CellError, refuse_any, to_text
from fastfit._table.polars import pl
from fastfit._table.spelling import MISSING, SYMBOL

_BLANKS = r" '’\u00a0\u2009\u202f"  # These separate thousands, whichever the decimal mark is.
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
_is_ambiguous = re.compile(_AMBIGUOUS).match
_MISSING_CODE = re.compile(r"[+-]?[0-9]+(\.[0-9]{1,2})?")  # Such as -999, however it is stored.
# What was meant as a number, whether or not it can be read.
NUMBER_LIKE = (
    rf"(?i)^([-+−(]?{SYMBOL}?\s*[-+−(]?[.,]?\d[\d.,'’\s]*(e[-+−]?\d+)?({SYMBOL}|[\s)-])*"
    r"|true|false)$"
)
_match_number = re.compile(NUMBER_LIKE).match
_starts_plainly = re.compile(r"(?i)[-+]?([\d.]|inf|nan)").match
_TO_ONES = str.maketrans("23456789", "11111111")
_STRAY_RATIO = 20  # A mark that under one in so many fractions show is taken for a typo.
_FIRST_CELLS = 16  # They show most columns of words for what they are.


def is_number_like(cell: str) -> bool:
    return _match_number(cell) is not None


def decimal_mark(columns: Iterable[list[str]], usual: str | None) -> tuple[str | None, bool]:
    """Return the mark that columns of numbers show, and whether 1.234 stays ambiguous.

    `usual` is the mark that goes with the file's separator. Only a column's own cells can show that
    it marks thousands there.
    """
    marks, unsettled = set(), set()
    for cells in columns:
        shapes = _shapes(cells)
        if 2 * sum(shapes[shape] for shape in shapes if is_number_like(shape)) <= len(cells):
            continue
        shown, possible = Counter[str](), Counter[str]()
        for shape, count in shapes.items():
            for counter, found in zip((shown, possible), marks_shown([shape]), strict=True):
                counter.update(dict.fromkeys(found, count))
        # A stray cell outvotes neither the others' mark, nor makes thousands of their decimals.
        own = {mark for mark in shown if _STRAY_RATIO * shown[mark] >= shown.total()}
        for mark in own - {usual}:
            if _STRAY_RATIO * shown[mark] < possible.total() - possible[mark]:
                return None, True
        marks |= own
        if not own:
            unsettled |= set(possible)
    if len(marks) != 1:
        return None, usual == ","
    if usual in unsettled - marks:
        return None, True
    return marks.pop(), False


def _shapes(cells: list[str]) -> Counter[str]:
    """Make most digits alike, but no leading zero. That leaves few texts to look at."""
    text = "\0".join(cells).translate(_TO_ONES)
    return Counter(text.replace("100", "111").replace("10", "11").split("\0"))


def marks_shown(cells: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the decimal marks of these numbers, and the marks that may also separate thousands."""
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
    if is_numeric(cells):
        needs_cast = cells.dtype in (pl.Float16, pl.Decimal, pl.Int128, pl.UInt128, pl.Null)
        return cells.cast(pl.Float64) if needs_cast else cells
    if cells.dtype != pl.String:
        return _written_numbers(cells, notation)
    # A cast reads most cells, so a few odd ones do not send all the others the slow way.
    numbers = cells.cast(pl.Float64, strict=False)
    is_read = numbers.is_finite()
    if tuple(notation.missing) != MISSING:
        is_read &= ~cells.is_in(list(notation.missing))
    if not _point_is_decimal(notation):
        is_read &= ~cells.str.contains(".", literal=True)
    others = (~is_read.fill_null(False) & cells.is_not_null()).arg_true()
    try:
        return numbers.scatter(others, _written_numbers(cells.gather(others), notation))
    except CellError as error:
        raise error.among(others, len(cells)) from None


def _written_numbers(cells: pl.Series, notation: Notation) -> pl.Series:
    """Read numbers with group marks, decimal commas, units and the like."""
    text = to_text(cells, notation.missing)
    digits = text.str.replace_all("−", "-")
    if (has_symbol := text.str.contains(SYMBOL).fill_null(False)).any():
        digits = _without_symbol(digits).zip_with(has_symbol, digits)
    digits = digits.str.to_lowercase().replace({"true": "1", "false": "0"})
    if notation.decimal is None:
        ambiguous = digits.str.contains(r"^[+-]?[\d.]*,[\d,.]+(e[+-]?\d+)?$")
        if notation.ambiguous_point:
            ambiguous |= digits.str.contains(_AMBIGUOUS)
        comma, point = (argument("decimal", repr(mark)) for mark in ",.")
        advice = f"For a file, pass {comma} or {point}."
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
    refuse_any(unread, text, f"{{}} is not a number{written}. {number_advice()}")
    return numbers


def _without_symbol(text: pl.Series) -> pl.Series:
    """Drop one sign of a currency or a percentage. Accountants put a debit in brackets."""
    bare = text.str.replace(f"{_SYMBOL_FIRST}|{_SYMBOL_LAST}", "${1}${2}${3}${4}")
    return bare.str.replace(r"^\((.*?)\s*\)$", "-${1}")


def is_numeric(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)


def all_plain_numbers(cells: pl.Series, notation: Notation) -> pl.Series | None:
    """Take the quick way, where no cell can mean anything else."""
    if cells.dtype == pl.Float64 and tuple(notation.missing) == MISSING:
        return cells
    if not may_be_plain(cells, notation):
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if are_all_read(cells, numbers) else None


def may_be_plain(cells: pl.Series, notation: Notation) -> bool:
    """Judge by the notation and by the first cells."""
    has_options = notation.date_format or tuple(notation.missing) != MISSING
    if cells.dtype != pl.String or has_options or not _point_is_decimal(notation):
        return False
    first = filter(None, cells.head(_FIRST_CELLS).to_list())
    return all(cell in MISSING or _starts_plainly(cell) for cell in first)


def _point_is_decimal(notation: Notation) -> bool:
    return notation.decimal != "," and not notation.ambiguous_point


def are_all_read(cells: pl.Series, numbers: pl.Series) -> bool:
    """Tell whether a cast has read all but the missing cells. NA alone may be a level."""
    if numbers.null_count() == cells.null_count():
        return True
    unread = cells.filter(numbers.is_null())
    return unread.is_in(["", *MISSING]).all() and numbers.is_not_nan().any()


def has_infinity(numbers: pl.Series) -> bool:
    return not math.isfinite(numbers.sum()) and numbers.is_infinite().any()


def number_advice() -> str:
    missing, text = argument("missing"), argument("text")
    return (
        f"Correct it or, for a file, list it in {missing}. To fit the column as categorical, list "
        f"the column in {text}."
    )
