"""Warnings and refusals for columns that can be read, but perhaps not as they were meant."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from fastfit._common.arguments import argument, with_flag
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.types import Array
from fastfit._table.spelling import SYMBOL, Level, matching

# What pandas and Polars call an index that is made a column. A real feature may be called so too.
RESET_INDEXES = ("index", "level_0", "row_nr")
_LEAD = rf"[<>~]?[-+−(]?(?:{SYMBOL} ?[-+−]?)?"
_DIGITS = r"\d+(?:[.,]\d+| \d{3})*"
_WORD = r"[^\0\d\s.,:+-][^\0\d\s]{0,11}"
# Such as mm, sq ft, kg/m2, or the days and clock of a duration. 4th is a rank, and has none.
_UNIT = rf"(?!(?:st|nd|rd|th)\b){_WORD}(?: {_WORD})?(?:(?<=m)[23])?"
_CLOCK = r"(?: \+?\d+:[\d:.]+)?"
_MEASUREMENT = rf"(?:{_LEAD}{_DIGITS} ?{_UNIT}{_CLOCK}|[-+−(]?{SYMBOL} ?[-+−]?{_DIGITS})"
_MOST_UNITS = 3  # Of fractions or amounts, such as mm, cm and m.
_NUMBER = r" *[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)? *"
_LEAST_MEASUREMENTS = 5  # Fewer are likely to be choices, such as "36 months" and "60 months".
_LEAST_QUANTITIES = 20  # Fewer are likely to be a scale, such as 1 to 9 and "10+".
_MOST_STRAY_WORDS = 3  # Such as "?", "-" and "n.a.".
_SAMPLED_TEXTS = 30  # If none of so many is a measurement, most of the others are none either.
_LEAST_WORD = 3  # Red and red stay apart like codes, but are a likelier typo than Aa and AA.
_LEAST_IDS = 50  # A small table may well have a row for each level.
_ID_SHARE = 0.9
MOST_EXAMINED = 10_000  # The commonest levels, which take some 10 ms.


def without_indexes(names: Sequence[str], indexes: Collection[str], source: object) -> list[str]:
    if found := [name for name in names if name in indexes]:
        message = f"Left out of {source}, as a saved index is not a feature: {list_some(found)}."
        warn(message, UserWarning)
    return [name for name in names if name not in indexes]


def warn_of_row_numbers(name: str, values: Array, source: str) -> None:
    """Point out one of the `RESET_INDEXES` that looks like an index by its values too."""
    if values.dtype.kind in "iu" and len(np.unique(values)) == len(values):
        warn(
            f"Column {name!r} of {source} is taken as a feature. If it is a saved index, "
            f"leave it out{with_flag('drop')}.",
            UserWarning,
        )


def warn_of_ids(name: str, levels: int, cells: int, cleans: bool) -> None:
    if cells >= _LEAST_IDS and levels > _ID_SHARE * cells:
        warn(
            f"Column {name!r} is nearly all distinct, like an id: {levels:,} levels in {cells:,} "
            f"cells. Leave it out{with_flag('drop')}, or {_remedy(cleans)} if this is intended.",
            UserWarning,
        )


def refuse_quantities(name: str, levels: Sequence[Level], cleans: bool) -> None:
    """Refuse text of many quantities that are not read, where each value would be a level."""
    if len(levels) < _LEAST_QUANTITIES:
        return
    texts = list(filter(None, levels[:MOST_EXAMINED]))
    found = _measurements(texts)[1]
    advice = (
        f"Convert it to plain numbers or, if each value is meant as a level, {_remedy(cleans)}."
    )
    if len(found) >= _LEAST_QUANTITIES:
        if not cleans:
            advice += " `encoder=TableEncoder()` can parse currency and percent signs."
        raise ValueError(f"Column {name!r} holds quantities such as {found[0]!r:.60}. {advice}")
    if cleans and (padded := matching(r"[-+]?0\d[\d.,]*", texts)):
        fractions = len(matching(r"[-+]?\d*[.,]\d+", texts))
        if fractions >= _LEAST_QUANTITIES and 2 * fractions > len(texts):
            raise ValueError(
                f"Column {name!r} holds fractions, but {texts[padded[0]]!r:.60} has a leading "
                f"zero, as a code does. {advice}"
            )


def warn_of_numbers_as_text(name: str, levels: Sequence[Level]) -> None:
    """Point out text that looks like quantities: fractions, or many numbers and a stray word."""
    texts = [level for level in levels[:MOST_EXAMINED] if level is not None]
    numbers = {texts[k] for k in matching(_NUMBER, texts)}
    words = [text for text in texts if text not in numbers]
    if len(numbers) < _LEAST_QUANTITIES or len(words) > _MOST_STRAY_WORDS:
        return
    if words or any("." in number for number in numbers):
        but = f" except for {list_some(words):.60}" if words else ""
        warn(
            f"Column {name!r} is text, so it is treated as categorical, though it holds numbers"
            f"{but}. Convert it to numbers, or make it categorical if this is intended.",
            UserWarning,
        )


def warn_of_levels(name: str, levels: Sequence[Level]) -> None:
    """Point out levels that look like variants of one another, or like numbers with a unit."""
    texts = list(filter(None, levels[:MOST_EXAMINED]))
    advice = f"Correct the cells or, if this is intended, list the column in {argument('text')}."
    first: dict[str, str] = {}
    for text in texts:
        if (form := _plain_form(text)) and first.setdefault(form, text) != text:
            pair = f"{first[form]!r:.60} and {text!r:.60}"
            warn(f"In column {name!r}, {pair} are taken as two levels. {advice}", UserWarning)
            break
    unit, found = _measurements(texts)
    if unit and len(found) >= _LEAST_MEASUREMENTS:
        problem = f"Column {name!r} is taken as text, as its numbers end in {unit!r}."
        warn(f"{problem} {advice}", UserWarning)


def _remedy(cleans: bool) -> str:
    # A fit that does not clean was given no encoder, and so has no parameter `text`.
    return f"list it in {argument('text')}" if cleans else "make it categorical"


def _measurements(texts: list[str]) -> tuple[str, list[str]]:
    """Return the commonest unit and the numbers that have a unit, if those are most of the texts.

    Seats such as 12A, and labels such as "01 Ain", differ in that they have no one unit.
    """
    if not matching(_MEASUREMENT, texts[:: len(texts) // _SAMPLED_TEXTS | 1]):
        return "", []
    found = [texts[k] for k in matching(_MEASUREMENT, texts)]
    if 2 * len(found) <= len(texts):
        return "", []
    units = [re.sub(rf"^{_LEAD}{_DIGITS} ?|{_CLOCK}$", "", text) for text in found]
    are_amounts = bool(matching(rf"[^\0]*(?:\d[.,]\d|{SYMBOL})[^\0]*", found))
    most = _MOST_UNITS if are_amounts or set(units) <= set("kKM") else 1
    usual = [unit for unit, _ in Counter(units).most_common(most)]
    found = [text for text, unit in zip(found, units, strict=True) if unit in usual]
    return (usual[0], found) if 2 * len(found) > len(texts) else ("", [])


def _plain_form(text: str) -> str | None:
    """Return a word without the differences of case, width and a full stop, and None for a code."""
    form = unicodedata.normalize("NFKC", text).lower().removesuffix(".")
    return form if len(form) >= _LEAST_WORD else None
