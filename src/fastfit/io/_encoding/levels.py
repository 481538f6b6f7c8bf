"""When two texts are one level or class, spelled by different writers."""

import contextlib
import datetime
import decimal
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

# No leading zero and no bare exponent, since 007 and 2E1 are codes.
_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+][0-9]{1,3})?"
_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?"
_DATE = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}([ T][0-9]{2}:.*)?"
_INTERVAL = r"([(\[])([^,]+), ([^,]+)([)\]])"  # From pandas.cut. Its ends become floats by a gap.
# Any other text is only ever the same as itself.
RESPELLED = rf"^({_NUMBER}|-?[0-9]+(\.0)?|{_TIME}|{_DATE}|{_INTERVAL}|(?i:true|false))$"


def match_levels(texts: Iterable[str], levels: Sequence[str | None]) -> dict[str, int]:
    """Return the position of each text's level, where one alone is spelled so or means the same."""
    exact = {level: k for k, level in enumerate(levels) if level is not None}
    meanings = defaultdict(list)
    for level, k in exact.items():
        meanings[_meaning(level)].append(k)
    # Some writers have no truth values, and save 0 and 1.
    truths, bits = ("false", "true"), (decimal.Decimal(0), decimal.Decimal(1))
    for these, those in ((truths, bits), (bits, truths)):
        if meanings.keys() <= set(these):
            meanings |= {b: meanings[a] for a, b in zip(these, those, strict=True)}
            break
    found = {}
    for text in texts:
        # A whole number is saved as 1.0 from a column that also has a gap.
        whole = re.fullmatch(r"(-?[0-9]+)(\.0)?", text)
        spellings = [text, whole[1], whole[1] + ".0"] if whole else [text]
        if known := [exact[spelling] for spelling in spellings if spelling in exact]:
            found[text] = known[0]
            continue
        same_meaning = meanings.get(_meaning(text), [])
        if len(same_meaning) == 1:
            found[text] = same_meaning[0]
    return found


class LevelCounts:
    """Counts a column's cells by level."""

    def __init__(self) -> None:
        self._counts: Counter[str | None] = Counter()
        self._numbers: dict[tuple[str, Hashable], str] = {}  # Their spellings, by file and value.
        self._has_codes = False

    @property
    def spellings(self) -> int:
        return len(self._counts)

    def update(self, counts: Mapping[str | None, int], source: str) -> None:
        self._counts.update(counts)
        for text in filter(None, counts):
            meaning = _meaning(text)
            if isinstance(meaning, decimal.Decimal):
                # One writer spells a number one way. With 1.1 and 1.10, it is writing codes.
                spelling = text.removesuffix(".0")
                first = self._numbers.setdefault((source, meaning), spelling)
                self._has_codes |= first != spelling

    def merged(self) -> Counter[str | None]:
        """Return the count of each level, under its commonest spelling."""
        names: dict[Hashable, str | None] = {}
        merged: Counter[str | None] = Counter()
        for text in commonest_first(self._counts):
            meaning = text and _meaning(text)
            if self._has_codes and isinstance(meaning, decimal.Decimal):
                meaning = text
            merged[names.setdefault(meaning, text)] += self._counts[text]
        return merged


def commonest_first(counts: Counter[str | None]) -> list[str | None]:
    return sorted(counts, key=lambda level: (-counts[level], level or ""))


def _meaning(text: str) -> Hashable:
    if re.fullmatch(_NUMBER, text):
        return decimal.Decimal(text)
    if text.lower() in ("true", "false"):
        return text.lower()
    if interval := re.fullmatch(_INTERVAL, text):
        return tuple(map(_meaning, interval.groups()))
    with contextlib.suppress(ValueError, OverflowError):
        if re.fullmatch(_TIME, text):
            return datetime.time.fromisoformat(text)
        if re.fullmatch(_DATE, text):
            moment = datetime.datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z"))
            return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
    return text
