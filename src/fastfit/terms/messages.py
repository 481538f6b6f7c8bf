"""Names features in messages, which stay short however many levels there are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit._common.messages import list_some
from fastfit._validation.features import Features

_MOST_LEVELS = 5  # Of one category, that are named one by one.
_MOST_NAMES = 20


def list_features(columns: Sequence[int], features: Features) -> str:
    """List features by their labels or positions, and many levels by their category."""
    labels = features.labels
    if not labels:
        return list_some(columns)
    if features.encoder is None:
        return list_some([labels[j] for j in columns])
    layout, positions, end = features.encoder._layout(), np.sort(columns), 0
    names: list[str] = []
    for term, size in layout.term_sizes():
        begin, end = end, end + size
        own = positions[slice(*positions.searchsorted([begin, end]))]
        if len(own) > _MOST_LEVELS:
            first = layout.name_of(own.item(0))
            names.append(f"{len(own):,} levels of {term!r} (such as {first!r:.80})")
        else:
            names += [f"{layout.name_of(j)!r:.80}" for j in own.tolist()]
    more = " and more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def name_columns(columns: Sequence[int], features: Features) -> str:
    """Name columns of X by their labels or, if it has none, by their positions."""
    listed = list_features(columns, features)
    if features.encoder is not None:
        return listed
    word = "column" if len(columns) == 1 else "columns"
    return f"{word} {listed}" if features.labels else f"{word} {listed} of X (counted from 0)"


def references_behind(columns: Sequence[int], features: Features) -> list[str]:
    """Name the reference level of each category that has most of its other levels among these.

    A reference level has no coefficient, so when it moves, all the others seem to.
    """
    if features.encoder is None:
        return []
    layout, positions, end = features.encoder._layout(), np.sort(columns), 0
    names = []
    for term, size in layout.term_sizes():
        begin, end = end, end + size
        named = np.diff(positions.searchsorted([begin, end])).item()
        if term in layout.with_reference and 2 * named > size:
            names.append(layout.reference_name(term))
    return names


def describe_size(encoder: Any) -> str:
    """Say how many features an encoder makes, and which category makes most."""
    sizes = encoder._layout().term_sizes()
    term, most = max(sizes, key=lambda pair: pair[1])
    return f"{sum(size for _, size in sizes):,} features, {most:,} of them from {term!r}"


def count_levels(encoder: Any) -> int:
    """Count the features of the categories, but for any that has only one."""
    sizes = [] if encoder is None else encoder._layout().term_sizes()
    return sum(size for _, size in sizes if size > 1)
