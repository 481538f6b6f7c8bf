"""Which texts differ only in case, and which are codes whose case has a meaning."""

import functools
from collections.abc import Collection, Iterable

_MOST_CODE_LETTERS = 3  # The genotypes Aa and AA are two, as are the units mPa and MPa.


def fold(text: str) -> str:
    """Put each capital in lower case by itself, as an SQL engine's ``translate`` can."""
    return text.lower() if text.isascii() else "".join(map(_lower, text))


def is_word(folded: str, others: Collection[str]) -> bool:
    """Tell whether case means nothing in a text. `others` are its column's texts, all folded."""
    if folded == "no":  # Among other codes it may be Norway, or nobelium beside nitric oxide.
        return "yes" in others or not any(_is_code(text) for text in others if text != "no")
    return folded == "yes" or _letters(folded) > _MOST_CODE_LETTERS


def capitals(folded: Iterable[str]) -> dict[str, str]:
    """Return each character that `fold` turns into one of these texts', and what it becomes."""
    letters = sorted(set().union(*folded))
    pairs = [(small.upper(), small) for small in letters] + [("ς", "σ")] * ("σ" in letters)
    return {other: small for other, small in pairs if other != small and fold(other) == small}


@functools.cache
def _lower(character: str) -> str:
    """Leave alone those that are no letter's own capital, such as İ and the kelvin sign."""
    small = character.lower()
    return "σ" if character == "ς" else small if small.upper() == character else character


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def _is_code(text: str) -> bool:
    return text.isalpha() and len(text) <= _MOST_CODE_LETTERS
