"""Names features in messages, which stay short however many levels there are."""

from collections.abc import Sequence

import numpy as np

from fastfit._common.messages import list_some
from fastfit._validation.features import Features
from fastfit.terms.spec import ModelSpec, with_positions
from fastfit.terms.term import LevelTerm, Term

_MOST_LEVELS = 5  # Of one category, that are named one by one.
_MOST_NAMES = 20


def list_features(columns: Sequence[int], features: Features) -> str:
    """List features by their labels or positions, and many levels by their category."""
    labels = features.labels
    if not labels:
        return list_some(columns)
    if (spec := features.spec) is None:
        return list_some([labels[j] for j in columns])
    positions, names = np.sort(columns), []
    for term, run in with_positions(spec.joined_terms):
        own = positions[slice(*positions.searchsorted([run.start, run.stop]))] - run.start
        if len(own) > _MOST_LEVELS and isinstance(term, Term):
            first = term.feature_name(own.item(0))
            what = "levels" if term.categories else "segments"
            names.append(f"{len(own):,} {what} of {term.label!r} (such as {first!r:.80})")
        else:
            names += [f"{term.feature_name(j)!r:.80}" for j in own[: _MOST_NAMES + 1].tolist()]
    more = " and more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def name_columns(columns: Sequence[int], features: Features) -> str:
    """Name columns of X by their labels or, if it has none, by their positions."""
    listed = list_features(columns, features)
    if features.spec is not None:
        return listed
    word = "column" if len(columns) == 1 else "columns"
    return f"{word} {listed}" if features.labels else f"{word} {listed} of X (counted from 0)"


def references_behind(columns: Sequence[int], features: Features) -> list[str]:
    """Name the reference level of each category that has most of its other levels among these.

    A reference level has no coefficient, so when it moves, all the others seem to.
    """
    positions, names = np.sort(columns), []
    for term, run in features.spec.level_runs() if features.spec else ():
        named = np.diff(positions.searchsorted([run.start, run.stop])).item()
        is_plain = isinstance(term, LevelTerm) and not term.numbers
        if is_plain and term.drops_reference and 2 * named > term.size:
            names.append(term.categories[0].level_name(0))
    return names


def describe_size(spec: ModelSpec) -> str:
    """Say how many features a spec makes, and which category makes most."""
    largest = max(spec.terms, key=lambda term: term.size)
    return f"{spec.size:,} features, {largest.size:,} of them from {largest.name!r}"


def count_levels(spec: ModelSpec | None) -> int:
    """Count the features of the categorical terms that have more than one."""
    return sum(term.size for term, _ in spec.level_runs() if term.size > 1) if spec else 0
