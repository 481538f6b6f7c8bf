"""The texts that an export takes for each level.

The encoder finds a level by its meaning, which no engine can. So the ways in which engines write a
value are listed here, and the encoder says which level each of them is.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from fastfit._encoding.cells import ABSENT, find_texts
from fastfit._encoding.spelling import MISSING, Level, LevelIndex

_TRUTHS = ("true", "false", "True", "False", "TRUE", "FALSE", "1", "0", "1.0", "0.0")
_WHOLE = re.compile(r"(-?[0-9]+)(?:\.0+)?")
_MOMENT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[ T]([0-9:]{8})(?:\.0+)?)?")


def positions_by_text(column: dict[str, Any], is_tidied: bool) -> dict[Level, int]:
    """Return each known text's level, counted from 1. The rare levels share the last position."""
    levels = column["levels"] + column.get("rare", [])
    index = LevelIndex(levels)
    others = [text for level in levels if level for text in _other_spellings(level)]
    texts = list(dict.fromkeys([*levels, *others, *_TRUTHS, *MISSING, ""]))
    is_verbatim = index.missing < 0 or column.get("verbatim")
    found = find_texts(texts, index, () if is_verbatim else MISSING, is_tidied)
    found[found == ABSENT] = index.missing
    pool = len(column["levels"])
    return {text: min(k, pool) + 1 for text, k in zip(texts, found.tolist(), strict=True) if k >= 0}


def _other_spellings(level: str) -> Iterator[str]:
    if whole := _WHOLE.fullmatch(level):
        yield from (whole[1], whole[1] + ".0")
    elif moment := _MOMENT.fullmatch(level):
        second = f"{moment[1]} {moment[2] or '00:00:00'}"
        yield from (moment[1], second, second + ".000", second + ".000000", second + ".000000000")
    elif not level.isascii():  # SQLite and ONNX cannot compose accents.
        yield unicodedata.normalize("NFD", level)
