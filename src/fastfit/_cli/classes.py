"""Finds the classes of a table's target column."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from fastfit._cli.labelled import Rows
from fastfit._common.messages import list_some
from fastfit._common.types import Array
from fastfit._table.class_labels import plain_label
from fastfit._table.codes import summed
from fastfit._table.columns.numbers import is_number_like, number_advice
from fastfit._table.spelling import commonest_first, merge_spellings, spells_codes
from fastfit.terms.batches import MOST_SPELLINGS
from fastfit.terms.column_warnings import warn_of_levels

_MOST_CLASSES = 100


def find_classes(parts: Iterable[Rows], target: str, is_text: bool) -> Array:
    """Return the sorted classes: integers or Booleans if all are such, and otherwise text."""
    texts = _count_classes(parts, target, not is_text)
    if len(texts) == 1:
        raise ValueError(f"The target {target!r} has only one class, {list_some(list(texts))}.")
    if not is_text:
        warn_of_levels(target, list(texts))
    words = [text for text in texts if not is_number_like(text)]
    words_are_rare = 2 * sum(texts[word] for word in words) < texts.total()
    if words and words_are_rare and len(texts) - len(words) > 1 and not is_text:
        for rows in parts:
            problem = f"{{}} is not a number, as the other classes are. {number_advice()}"
            rows.batch.refuse_any(rows.targets.is_in(words), rows.targets, problem)
    labels = list(map(plain_label, texts))
    if set(map(type, labels)) in ({int}, {bool}):
        return np.unique(labels)
    return np.array(sorted(texts), dtype=object)


def _count_classes(parts: Iterable[Rows], target: str, ignores_case: bool) -> Counter[str]:
    """Return the rows of each class, under its commonest spelling."""
    seen: Counter[str] = Counter()
    by_file: defaultdict[str, set[str]] = defaultdict(set)
    for rows in parts:
        found = dict(rows.targets.alias("class").value_counts().rows())
        seen.update(found)
        by_file[rows.batch.source].update(found)
        if len(seen) > MOST_SPELLINGS * _MOST_CLASSES:
            break
    texts, counts = list(seen), np.array(list(seen.values()))
    are_codes = any(spells_codes(list(own)) for own in by_file.values())
    counts = summed(merge_spellings(texts, counts, are_codes, ignores_case), counts, len(texts))
    if np.count_nonzero(counts) > _MOST_CLASSES or len(seen) > MOST_SPELLINGS * _MOST_CLASSES:
        raise ValueError(
            f"The target {target!r} has more than {_MOST_CLASSES} classes. If it is "
            "numeric, choose a regression --model."
        )
    return Counter({texts[k]: int(counts[k]) for k in commonest_first(texts, counts) if counts[k]})
