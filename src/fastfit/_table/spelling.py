"""A level or class is held as text. These rules say when two texts are the same one."""

import contextlib
import datetime
import decimal
import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._table.letter_case import fold, is_word

Level: TypeAlias = str | None  # None is the level of the missing cells.

MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
# The percent sign and Unicode's currency signs. A dollar may name its country, as in R$.
SYMBOL = r"(?:(?-i:[A-Z]{0,2})\$|[%¢-¥֏؋৳฿៛\u20a0-\u20c0﷼＄￠￡￥￦])"

# No leading zero and no bare exponent, since 007 and 2E1 are codes.
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+][0-9]{1,3})?"
_INTEGER = r"0|-?[1-9][0-9]*"
_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
_DATE = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}(?:[ T][0-9]{2}:[^\0\n]*)?"
_INTERVAL = r"[(\[][^,\0]+, [^,\0]+[)\]]"  # From pandas.cut. Its ends may be saved as floats.
_DURATION = rf"-?[0-9]+ days(?: \+?{_TIME})?"  # pandas leaves out the times if all are zero.
# Any other text is its own meaning.
_RESPELLED = (
    rf"(?!(?:{_INTEGER})\0)(?:{_NUMBER}|{_TIME}|{_DATE}|{_INTERVAL}|{_DURATION}|(?i:true|false))"
)
# Unicode's white space. `str.strip` by itself would also take four control characters.
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def spell(value: Any) -> Level:
    """Return a value as a level."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):  # A missing value turns integers into floats.
        return None if value != value else str(value + 0).removesuffix(".0")
    if isinstance(value, np.timedelta64):
        return spell(value.astype("m8[us]").item())
    if type(value) is datetime.timedelta:  # As pandas spells its own.
        clock = (datetime.datetime.min + value % datetime.timedelta(days=1)).time()
        return f"{value.days} days {'+' * (value.days < 0)}{clock}"
    return None if value is None else str(value)


def spell_all(values: Sequence[Any] | Array) -> list[Level]:
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        return core.spell_integers(np.ascontiguousarray(values, np.int64))
    types = set(map(type, values))
    if types <= {str, type(None)}:
        return list(values)
    return list(map(repr if types == {int} else spell, values))


def tidied(texts: list[Level]) -> list[Level]:
    """Trim the texts, give them one Unicode form, and make the empty ones missing."""
    joined = "".join(filter(None, texts))
    if joined.isascii() and not any(space in joined for space in SPACES) and "" not in texts:
        return texts
    normalize = unicodedata.normalize
    return [
        (text and normalize("NFC", text.strip(SPACES)).replace("\xa0", " ")) or None
        for text in texts
    ]


def matching(pattern: str, texts: Sequence[Level]) -> list[int]:
    """Return the positions of the texts that match as a whole, from one search of them all."""
    joined = "\0".join(["", *filter(None, texts), ""])
    found = set(re.findall(rf"\0({pattern})(?=\0)", joined))
    return [k for k, text in enumerate(texts) if text in found] if found else []


def numbered(values: list[Any]) -> tuple[Array, list[Any]]:
    """Return each value's position among the distinct values, and those."""
    # Mostly all are distinct, which their hashes show in a fifth of a dictionary's memory.
    if np.diff(np.sort(np.fromiter(map(hash, values), np.int64, len(values)))).all():
        return np.arange(len(values)), values
    distinct = dict.fromkeys(values)
    positions = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(positions.__getitem__, values), np.intp, len(values)), list(distinct)


def commonest_first(texts: Sequence[Level], counts: Array) -> Array:
    """Return the order of distinct levels. Ties go by their text, with the missing level first."""
    return core.commonest_first(list(texts), counts)


def spells_codes(texts: Sequence[Level]) -> bool:
    """Tell whether one writer's texts have a number twice, as 1.1 and 1.10, and so are codes."""
    return _has_number_twice(texts, _synonyms(texts))


def merge_spellings(
    texts: Sequence[Level], counts: Array, are_codes: bool | None, ignores_case: bool = False
) -> Array:
    """Return for each distinct text the position of the commonest one that means the same.

    `are_codes` is what `spells_codes` found for any of their writers, or None if they have one.
    """
    leaders, synonyms = np.arange(len(texts)), _synonyms(texts)
    if are_codes is None:
        are_codes = _has_number_twice(texts, synonyms)
    groups = [own for meaning, own in synonyms.items() if not (are_codes and _is_number(meaning))]
    if ignores_case:
        taken = {k for group in groups for k in group}
        groups += [group for group in _case_variants(texts) if taken.isdisjoint(group)]
    for group in groups:
        leaders[group] = min(group, key=lambda k: (-counts[k], texts[k]))
    return leaders


class LevelIndex:
    """Finds levels by their spelling or, failing that, by what they mean.

    Unless `are_tidied`, the fit took its cells as they were, so that "a " is not the level "a".
    """

    def __init__(
        self, levels: Sequence[Level], ignores_case: bool = False, are_tidied: bool = True
    ) -> None:
        self.levels, self.are_tidied = levels, are_tidied
        # Readers take these for Booleans, whatever their case, and may write them back as such.
        self._are_yes_or_no = all(
            level is None or level.lower() in ("yes", "no") for level in levels
        )
        self.ignores_case = ignores_case or self._are_yes_or_no
        self.missing = levels.index(None) if None in levels else -1

    @functools.cached_property
    def exact(self) -> dict[Any, int]:
        positions = dict(zip(self.levels, range(len(self.levels)), strict=True))
        positions.pop(None, None)
        return positions

    @functools.cached_property
    def has_nan(self) -> bool:
        return "NaN" in self.levels

    @functools.cached_property
    def table(self) -> core.LevelTable:
        """It does for many texts what `exact` does for one, in a tenth of the time."""
        return core.table_of_list(list(self.levels))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "table"}

    def find(self, text: str) -> int:
        """Return the position of the one level that is spelled so or means the same, or -1."""
        # A whole number is saved as 1.0 from a column that has missing values.
        whole = re.fullmatch(r"(-?[0-9]+)(\.0)?", text)
        for spelling in [text, whole[1], whole[1] + ".0"] if whole else [text]:
            if spelling in self.exact:
                return self.exact[spelling]
        meaning = _meaning(text)
        found = self._with_meaning(self._boolean_aliases.get(meaning, meaning))
        if self._are_yes_or_no:
            text = {"true": "yes", "false": "no"}.get(text.lower(), text)
        return found[0] if len(found) == 1 else self._find_word(text)

    def find_all(self, texts: Sequence[Level]) -> list[int]:
        """Do what `find` does for each. Most unseen texts can have no other spelling."""
        positions = [self.exact.get(text, -1) for text in texts]
        if self.ignores_case:
            pairs = zip(positions, texts, strict=True)
            positions = [self._find_word(text) if k < 0 and text else k for k, text in pairs]
        for k in matching(rf"-?[0-9]+(?:\.0)?|{_RESPELLED}", texts):
            positions[k] = self.find(str(texts[k]))
        return positions

    def words(self) -> dict[str, int]:
        """Return the levels that are found in any case, by their folded text."""
        return {text: k for text in self._folded if (k := self._find_word(text)) >= 0}

    def _find_word(self, text: str) -> int:
        position = self._folded.get(folded := fold(text), -1)
        return position if position >= 0 and is_word(folded, self._folded) else -1

    @functools.cached_property
    def _folded(self) -> dict[str, int]:
        """A text that two levels fold to finds neither."""
        positions: dict[str, int] = {}
        for level, k in self.exact.items() if self.ignores_case else ():
            folded = fold(level)
            positions[folded] = -1 if folded in positions else k
        return positions

    def _with_meaning(self, meaning: Hashable) -> list[int]:
        plain = [self.exact[meaning]] if meaning in self.exact else []
        return self._respelled.get(meaning, []) + plain

    @functools.cached_property
    def _respelled(self) -> dict[Hashable, list[int]]:
        return _respelled(self.levels)

    @functools.cached_property
    def _boolean_aliases(self) -> dict[Hashable, Hashable]:
        """Some writers have no Booleans, and save 0 and 1."""
        booleans, bits = ("false", "true"), ("0", "1")
        for these, those in ((booleans, bits), (bits, booleans)):
            if sum(len(self._with_meaning(meaning)) for meaning in these) == len(self.exact):
                return dict(zip(those, these, strict=True))
        return {}


def _respelled(texts: Sequence[Level]) -> dict[Hashable, list[int]]:
    """Group by meaning the positions of the texts that are not their own meaning."""
    groups = defaultdict(list)
    for k in matching(_RESPELLED, texts):
        if (meaning := _meaning(str(texts[k]))) != texts[k]:
            groups[meaning].append(k)
    return dict(groups)


def _synonyms(texts: Sequence[Level]) -> dict[Hashable, list[int]]:
    """Group by meaning the positions of the texts that share theirs with another."""
    groups = _respelled(texts)
    for k, text in enumerate(texts if groups else ()):
        if text in groups:
            groups[text].append(k)
    return {meaning: group for meaning, group in groups.items() if len(group) > 1}


def _case_variants(texts: Sequence[Level]) -> list[list[int]]:
    """Group the positions of the words that differ only in case."""
    positions, distinct = numbered([text and fold(text) for text in texts])
    if len(distinct) == len(texts):
        return []
    groups = defaultdict(list)
    for k in np.flatnonzero(np.bincount(positions)[positions] > 1).tolist():
        groups[distinct[positions[k]]].append(k)
    others = set(filter(None, distinct))
    return [group for folded, group in groups.items() if is_word(folded, others)]


def _has_number_twice(texts: Sequence[Level], synonyms: dict[Hashable, list[int]]) -> bool:
    groups = (group for meaning, group in synonyms.items() if _is_number(meaning))
    return any(len({str(texts[k]).removesuffix(".0") for k in group}) > 1 for group in groups)


def _is_number(meaning: Hashable) -> bool:
    if isinstance(meaning, str):
        return re.fullmatch(_INTEGER, meaning) is not None
    return isinstance(meaning, decimal.Decimal)


def _meaning(text: str) -> Hashable:
    """Return for an integer its plain spelling, so that a column of ids needs no conversion."""
    if re.fullmatch(_NUMBER, text):
        number = decimal.Decimal(text)
        whole = number.to_integral_value()
        return number if number != whole else f"{whole:f}" if whole else "0"
    if text.lower() in ("true", "false"):
        return text.lower()
    if re.fullmatch(_INTERVAL, text):
        return text[0], *map(_meaning, text[1:-1].split(", ")), text[-1]
    with contextlib.suppress(ValueError, OverflowError):
        if re.fullmatch(_TIME, text):
            return datetime.time.fromisoformat(text)
        if re.fullmatch(_DURATION, text):
            days, _, clock = text.partition(" days")
            return int(days), datetime.time.fromisoformat(clock.lstrip(" +") or "00:00")
        if re.fullmatch(_DATE, text):
            moment = datetime.datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z"))
            return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
    return text
