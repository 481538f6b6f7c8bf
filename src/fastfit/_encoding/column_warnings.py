"""Warnings about columns that can be read, but perhaps not as they were meant."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from fastfit._encoding.spelling import Level, matching
from fastfit._messages import list_some
from fastfit._signals import warn
from fastfit._typing import Array

# What pandas and Polars call an index that is made a column. A real feature may be called so too.
RESET_INDEXES = ("index", "level_0", "row_nr")
_MEASUREMENT = re.compile(r"[-+]?\d+(?:[.,]\d+)*\s?([^\d\s.,]\S{0,9})")
_NUMBER = r" *[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)? *"
_LEAST_MEASUREMENTS = 5  # Fewer are likely to be choices, such as "36 months" and "60 months".
_LEAST_QUANTITIES = 20  # Fewer are likely to be a scale, such as 1 to 9 and "10+".
_MOST_STRAY_WORDS = 3  # Such as "?", "-" and "n.a.".
_LEAST_WORD = 3  # In a shorter code, such as the genotype Aa, case has a meaning.
_LEAST_IDS = 50  # A small table may well have a row for each level.
_ID_SHARE = 0.9
MOST_EXAMINED = 10_000  # The commonest levels, which take some 10 ms.


def without_indexes(names: Sequence[str], indexes: Collection[str], source: object) -> list[str]:
    if found := [name for name in names if name in indexes]:
        message = f"Left out of {source}, as a saved index is no feature: {list_some(found)}."
        warn(message, UserWarning)
    return [name for name in names if name not in indexes]


def warn_of_row_numbers(name: str, values: Array, source: str) -> None:
    """Point out one of the `RESET_INDEXES` that looks like an index by its values too."""
    if values.dtype.kind in "iu" and len(np.unique(values)) == len(values):
        warn(
            f"Column {name!r} of {source} is taken as a feature. If it is a saved index, "
            "leave it out.",
            UserWarning,
        )


def warn_of_ids(name: str, levels: int, cells: int, automatic: bool) -> None:
    if cells >= _LEAST_IDS and levels > _ID_SHARE * cells:
        remedy = "make it categorical" if automatic else "list it in `text`"
        warn(
            f"Column {name!r} is nearly all distinct, like an id: {levels:,} levels in {cells:,} "
            f"cells. Leave it out, or {remedy} if it is meant so.",
            UserWarning,
        )


def warn_of_spoilt_numbers(name: str, levels: Sequence[Level]) -> None:
    """Point out text that looks like quantities: fractions, or many numbers and a stray word."""
    texts = [level for level in levels[:MOST_EXAMINED] if level is not None]
    numbers = {texts[k] for k in matching(_NUMBER, texts)}
    words = [text for text in texts if text not in numbers]
    if len(numbers) < _LEAST_QUANTITIES or len(words) > _MOST_STRAY_WORDS:
        return
    if words or any("." in number for number in numbers):
        but = f" but for {list_some(words):.60}" if words else ""
        warn(
            f"Column {name!r} is text, so it is taken as levels, though it holds numbers{but}. "
            "Convert it to numbers, or make it categorical if it is meant so.",
            UserWarning,
        )


def warn_of_levels(name: str, levels: Sequence[Level]) -> None:
    """Point out levels that look like one typed twice, or like numbers with a unit."""
    texts = list(filter(None, levels[:MOST_EXAMINED]))
    advice = "Correct the cells or, if they are meant so, list the column in `text`."
    first: dict[str, str] = {}
    for text in texts:
        if (form := plain_form(text)) and first.setdefault(form, text) != text:
            pair = f"{first[form]!r:.60} and {text!r:.60}"
            warn(f"In column {name!r}, {pair} are taken as two levels. {advice}", UserWarning)
            break
    units = Counter(match[1] for match in map(_MEASUREMENT.fullmatch, texts) if match)
    for unit, count in units.most_common(1):
        if count >= _LEAST_MEASUREMENTS and 2 * count > len(texts):
            problem = f"Column {name!r} is taken as text, as its numbers end in {unit!r}."
            warn(f"{problem} {advice}", UserWarning)


def plain_form(text: str) -> str | None:
    """Return a word without the differences of case, width and a full stop, and None for a code."""
    form = unicodedata.normalize("NFKC", text).lower().removesuffix(".")
    return form if len(form) >= _LEAST_WORD else None
