"""Parses a column in its style: the order of day and month, and the sign and mark of amounts."""

import math

from fastfit._table.columns.batch import Batch
from fastfit._table.columns.dates import time_zone_of, to_clock, to_days
from fastfit._table.columns.durations import to_durations
from fastfit._table.columns.notation import Notation, Style
from fastfit._table.columns.numbers import NUMBER_LIKE, all_plain_numbers, marks_shown, to_numbers
from fastfit._table.columns.survey import Examples
from fastfit._table.columns.text import CellError, is_text, refuse_any, to_text
from fastfit._table.polars import pl
from fastfit._table.spelling import SYMBOL

_YEAR_LAST = r"^\s*(\d\d?)[-/](\d\d?)[-/]\d{4}"
_MONTHS = 12
_WRITTEN_WITH_POINT = ("$", "US$", "£", "¥", "₹")  # After these, 1,200 is no fraction.
_PARSERS = {"number": to_numbers, "date": to_days, "clock": to_clock, "duration": to_durations}


def read_numbers(batch: Batch, name: str) -> pl.Series:
    """Return finite numbers, and null for the missing."""
    return parse_column(batch, name, "number", {}, check_finite=True)[0]


def parse_column(
    batch: Batch, name: str, kind: str, learnt: Style, check_finite: bool
) -> tuple[pl.Series, Style]:
    """Return numbers or days, with null for the missing, and the style that they were read in."""
    cells = batch.columns[name]
    try:
        values = all_plain_numbers(cells, batch.notation) if kind == "number" else None
        style = _style_of(batch, name, kind, learnt) if values is None else {}
        if kind == "clock":
            style = {**style, "time_zone": time_zone_of(cells, learnt["time_zone"])}
        if values is None:
            notation = _in_style(batch.notation, style) if style else batch.notation
            values = _PARSERS[kind](cells, notation)
        if not check_finite or not values.dtype.is_float() or math.isfinite(values.sum()):
            return values, style
        refuse_any(values.is_infinite(), cells, "{} is infinite.")
    except CellError as error:
        raise batch.cell_error(*error.args) from None
    return values.fill_nan(None), style


def _style_of(batch: Batch, name: str, kind: str, learnt: Style) -> Style:
    """Return what this batch's cells need. The table's own cells count before what was `learnt`."""
    cells = batch.columns[name]
    if not is_text(cells.dtype):
        return {}
    cells = cells.cast(pl.String)
    if kind == "number" and cells.str.contains(SYMBOL).any():
        text = to_text(cells, batch.notation.missing)
        if (doubtful := text.str.contains(SYMBOL) & text.str.contains(NUMBER_LIKE)).any():
            return _style_of_amounts(batch, name, doubtful, learnt)
    needs_order = kind in ("date", "clock") and not batch.notation.date_format
    if needs_order and (doubtful := cells.str.contains(_YEAR_LAST)).any():
        return _style_of_dates(batch, name, doubtful, learnt)
    return {}


def _in_style(notation: Notation, style: Style) -> Notation:
    # A price seldom has three decimals, so 1.200 € is in doubt even where 1.200 would not be.
    is_price = style.get("symbol", "%") != "%"
    return notation._replace(
        decimal=style.get("decimal", notation.decimal),
        ambiguous_point=notation.ambiguous_point or is_price,
        day_first=style.get("day_first"),
        time_zone=style.get("time_zone"),
    )


def _style_of_dates(batch: Batch, name: str, doubtful: pl.Series, learnt: Style) -> Style:
    orders = batch.examples(name, _orders)
    if len(orders) > 1:
        problem = (
            f"{{}} cannot be read, as the column has the day first in {orders[True]!r:.60} and the "
            f"month first in {orders[False]!r:.60}. Use one date format throughout."
        )
        refuse_any(doubtful, batch.columns[name], problem)
    day_first = next(iter(orders), learnt.get("day_first"))
    return {} if day_first is None else {"day_first": day_first}


def _style_of_amounts(batch: Batch, name: str, doubtful: pl.Series, learnt: Style) -> Style:
    cells, notation = batch.columns[name], batch.notation
    (symbol,) = _symbols(cells.filter(doubtful).head(1), notation)
    for other, example in batch.examples(name, _symbols).items():
        if other != symbol:
            problem = (
                f"{{}} and {example!r:.60} may be in different units. Use one symbol, or none."
            )
            refuse_any(doubtful, cells, problem)
    if learnt.get("symbol", "") is None:
        if symbol == "%":  # The fit may have had 12.5 or 0.125 for it.
            problem = "{} is a percentage, but the fit had plain numbers. Write it as those were."
            refuse_any(doubtful, cells, problem)
    elif symbol != learnt.get("symbol", symbol):
        refuse_any(doubtful, cells, f"{{}} is not in {learnt['symbol']}, as the fit's cells were.")
    mark = notation.decimal
    if mark is None:
        marks, possible = marks_shown(batch.examples(name, _shapes))
        if not marks and "decimal" in learnt:
            marks = {learnt["decimal"]}
        elif not (marks or "." in possible or notation.ambiguous_point):
            marks = {"."} if symbol in _WRITTEN_WITH_POINT else marks
        mark = marks.pop() if len(marks) == 1 else None
    return {"symbol": symbol} | ({"decimal": mark} if mark else {})


def _orders(cells: pl.Series, notation: Notation) -> Examples:
    """Find whether the day is first, by the dates that have one above 12."""
    if not is_text(cells.dtype):
        return {}
    text = to_text(cells, notation.missing)
    first, second = (text.str.extract(_YEAR_LAST, k).cast(pl.Int8, strict=False) for k in (1, 2))
    is_settled = (first > _MONTHS) != (second > _MONTHS)
    return _first_of_each((first > _MONTHS).filter(is_settled), text.filter(is_settled))


def _symbols(cells: pl.Series, notation: Notation) -> Examples:
    """Find the signs of the numbers, with None for those that have none."""
    text = _numbers(cells, notation)
    return _first_of_each(text.str.extract(SYMBOL, 0), text)


def _shapes(cells: pl.Series, notation: Notation) -> Examples:
    """Make all digits alike, but for a leading zero. That leaves few numbers to look at."""
    text = _numbers(cells, notation)
    return _first_of_each(text.str.replace_all(r"[1-9]|\B0", "1"), text)


def _numbers(cells: pl.Series, notation: Notation) -> pl.Series:
    text = to_text(cells if is_text(cells.dtype) else pl.Series(dtype=pl.String), notation.missing)
    return text.filter(text.str.contains(NUMBER_LIKE))


def _first_of_each(ways: pl.Series, text: pl.Series) -> Examples:
    rows = ways.arg_unique()
    return dict(zip(ways.gather(rows), text.gather(rows), strict=True))
