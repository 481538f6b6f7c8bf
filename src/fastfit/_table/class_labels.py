"""Matches the text of a cell or a flag to a model's classes."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.types import Array
from fastfit._table.spelling import LevelIndex


def class_position(classes: Array, label: Any, keyword: str = "pos_label") -> int:
    listed = classes.tolist()
    if label in listed:
        return int(listed.index(label))
    for position in class_positions(classes, [str(label)]).values():
        return position
    raise ValueError(
        f"{argument(keyword)} {label!r} is not one of the classes: {list_some(listed)}."
    )


def class_positions(classes: Array, texts: Iterable[str]) -> dict[str, int]:
    """Find the texts that are classes, however those were spelled or typed."""
    index = LevelIndex(class_texts(classes), ignores_case=True)
    return {text: position for text in texts if (position := index.find(text)) >= 0}


def class_texts(classes: Array) -> list[str]:
    """Return the classes as the cells of a table would give them."""
    texts = (unicodedata.normalize("NFC", str(label).strip()) for label in classes)
    plain = [text.replace("\u00a0", " ") for text in texts]
    return plain if len(set(plain)) == len(plain) else list(map(str, classes))


def plain_label(label: Any) -> Any:
    """Return the integer or Boolean that a text spells, if it does so plainly."""
    if not isinstance(label, str):
        return label
    whole = re.sub(r"\.0+$", "", label)
    if whole.removeprefix("-").isdecimal() and len(whole) < 19 and str(int(whole)) == whole:
        return int(whole)
    return {"true": True, "false": False}.get(label.lower(), label)
