"""The values that an engine may read a level as, and the other texts that may be that level."""

import contextlib
import datetime
import decimal
import functools
import re
import unicodedata
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence

# What the readers of CSV and PostgreSQL's COPY take for a Boolean, in any case.
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "off"), "false"),
}
EPOCH, MICROSECOND = datetime.datetime(1970, 1, 1), datetime.timedelta(microseconds=1)

_NUMBER = r" *[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?|(?i:inf|infinity)) *"
_MOMENT = r" *[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}(?:[ T][0-9]{2}:.*)? *"
_DATE_WITH_YEAR_LAST = r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})"
_DURATION = (
    r"(?:(-?[0-9]{1,6}) days?,? ?\+?)?(?:([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))?)?"
)
_UUID = r"\{?[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\}?"


def those(pattern: str, texts: Iterable[str]) -> list[str]:
    return list(filter(re.compile(pattern, re.DOTALL).fullmatch, texts))


def numbers(texts: Sequence[str]) -> dict[str, decimal.Decimal]:
    return {text: decimal.Decimal(text) for text in those(_NUMBER, texts)}


def moments(texts: Sequence[str]) -> dict[str, float]:
    """Return microseconds since 1970, in UTC."""
    found = {}
    for text in those(_MOMENT, texts):
        with contextlib.suppress(ValueError, OverflowError):
            iso = text.strip().replace("/", "-").replace(" UTC", "Z")
            moment = datetime.datetime.fromisoformat(iso)
            since = moment.replace(tzinfo=None) - EPOCH - (moment.utcoffset() or 0 * MICROSECOND)
            found[text] = float(since // MICROSECOND)
    return found


def dates_with_year_last(texts: Sequence[str]) -> dict[str, float]:
    """Read those that no reader of CSV can have turned round. Readers try the day first."""
    fields = {
        text: list(map(int, re.split("[-/.]", text))) for text in those(_DATE_WITH_YEAR_LAST, texts)
    }
    is_day_first = any(first > 12 for first, _, _ in fields.values())
    found = {}
    for text, (first, second, year) in fields.items():
        if is_day_first or second > 12 or first == second:
            month, day = (first, second) if second > 12 else (second, first)
            with contextlib.suppress(ValueError):
                found[text] = float((datetime.datetime(year, month, day) - EPOCH) // MICROSECOND)
    return found


def durations(texts: Sequence[str]) -> dict[str, float]:
    """Return microseconds. A time of day is its duration since midnight."""
    found = {}
    for text in filter(None, those(_DURATION, texts)):
        days, hours, minutes, seconds = re.findall(_DURATION, text)[0]
        whole = 86_400 * int(days or 0) + 3600 * int(hours or 0) + 60 * int(minutes or 0)
        found[text] = float(int((whole + decimal.Decimal(seconds or 0)) * 1_000_000))
    return found


def uuids(texts: Sequence[str]) -> dict[str, str]:
    return {text: str(uuid.UUID(text)) for text in those(_UUID, texts)}


def number_spellings(number: decimal.Decimal) -> list[str]:
    """Return its plain digits, and for a whole number then those of a float."""
    if not number.is_finite():
        return []
    if number != number.to_integral_value():
        return [f"{number:f}".rstrip("0")]
    digits = f"{number.to_integral_value() or decimal.Decimal(0):f}"
    return [digits, f"{digits}.0"]


def moment_spellings(microseconds: float) -> Iterator[str]:
    """Give Python's spelling, that of a date, and then those of other writers."""
    with contextlib.suppress(OverflowError):
        moment = EPOCH + int(microseconds) * MICROSECOND
        yield from (str(moment), str(moment).removesuffix(" 00:00:00"))
        for mark in " T":
            for digits in ("auto", "milliseconds", "microseconds"):
                for end in ("", "000", "Z", "+00:00"):
                    yield moment.isoformat(mark, digits) + end


def duration_spellings(microseconds: float) -> list[str]:
    days, rest = divmod(int(microseconds), 86_400_000_000)
    clock = (EPOCH + rest * MICROSECOND).time()
    return [str(clock), f"{days} days", f"{days} days {'+' * (days < 0)}{clock}"]


def composing_characters(texts: Collection[str]) -> str:
    """Return those by which another text can have the same normal form as one of these."""
    letters = set(unicodedata.normalize("NFD", "".join(set().union(*texts))))
    # Hangul's vowels and final consonants join the letter before them, as accents do.
    marks = {c for c in letters if unicodedata.category(c)[0] == "M" or "\u1161" <= c <= "\u11c2"}
    doubles = {c for c, parts in _never_normal().items() if letters.issuperset(parts)}
    return "".join(sorted(marks | doubles))


@functools.cache
def _never_normal() -> dict[str, str]:
    """Return such characters as the kelvin sign, each with those that it stands for."""
    characters = map(chr, range(0x340, 0x2FA1E))
    found = (c for c in characters if not unicodedata.is_normalized("NFC", c))
    return {c: unicodedata.normalize("NFD", c) for c in found}
