"""The terms that an additive model gives each column for which the user names none."""

import dataclasses
from typing import TYPE_CHECKING

from fastfit.terms.curves import Curve
from fastfit.terms.date_parts import DatePart
from fastfit.terms.elementwise import Missing
from fastfit.terms.functions import Function
from fastfit.terms.rules import Rules

if TYPE_CHECKING:
    from fastfit.terms.tally import ColumnTally, Totals

FINE_KNOTS = 256  # The fit chooses its own among these, by the number of rows and their weights.
_LEAST_IDS = 20  # So many distinct texts with no repeat tell nothing of later rows.
_CALENDAR = {
    "month": range(1, 13),
    "day": range(1, 32),
    "weekday": range(1, 8),
    "hour": range(24),
    "day_of_year": range(1, 367),
}
_TWO_YEARS = 730  # In fewer days, a day of the year is hardly seen twice.


def candidate_terms(name: str, kind: str) -> list[Function]:
    """Return those to tally, before it is known which of them vary."""
    parts = _CALENDAR if kind == "date" else ()
    return [Curve(name, FINE_KNOTS), *(DatePart(name, part) for part in parts)]


def with_automatic_terms(rules: Rules, totals: "Totals") -> tuple[Rules, "Totals"]:
    """Return rules that list all the terms, and the totals without any column of ids."""
    functions, chosen = list(rules.functions), rules.derived
    for name, tally in totals.columns.items():
        if tally.kind == "text" or not tally.present:
            continue
        if not (name in chosen and rules.is_replaced(name)):
            functions += _varying_terms(name, tally)
        if tally.present < totals.rows and Missing(name) not in rules.functions:
            functions.append(Missing(name))
    columns = {name: tally for name, tally in totals.columns.items() if not _is_id(tally)}
    rules = rules._replace(functions=functions, array_columns=list(totals.columns))
    return rules, totals._replace(columns=columns or totals.columns)


def _varying_terms(name: str, tally: "ColumnTally") -> list[Function]:
    curve, *parts = candidate_terms(name, tally.kind)
    seen = tally.distributions[curve.label]
    if len(seen.values) < 2:
        return []
    found = [curve]
    for part in parts:
        assert isinstance(part, DatePart)
        own = tally.distributions[part.label]
        is_too_short = part.part == "day_of_year" and seen.greatest - seen.values[0] < _TWO_YEARS
        if len(own.values) > 1 and not is_too_short:
            # A month that the fit did not see is no surprise, and gets no effect.
            whole = tuple(_CALENDAR[part.part])
            found.append(dataclasses.replace(part, time_zone=own.time_zone, seen=whole))
    return found


def _is_id(tally: "ColumnTally") -> bool:
    return tally.kind == "text" and len(tally.texts) >= _LEAST_IDS and tally.counts.max() == 1
