"""The same linear models, against other reference levels and origins."""

from collections.abc import Sequence

import numpy as np

from fastfit._common.types import Array, Factor, Floats
from fastfit._many.codings import NONE, Codings, Term


def by_slot(codings: Codings, values: Floats, absent: float = 0.0) -> list[Floats]:
    """Turn groups × outputs × features into groups × outputs × slots for each term."""
    found = []
    for term, start in zip(codings.terms, codings.starts, strict=False):
        features = codings.slot_features(term)[:, None]
        taken = np.take_along_axis(values, start + np.maximum(features, 0), axis=2)
        found.append(np.where(features < 0, absent, taken))
    return found


def by_feature(codings: Codings, slots: list[Floats]) -> Floats:
    """Undo that. A slot that has no feature is lost."""
    values = np.zeros((*slots[0].shape[:2], codings.starts[-1] + 1))
    for term, start, own in zip(codings.terms, codings.starts, slots, strict=False):
        features = codings.slot_features(term)[:, None]
        np.put_along_axis(values, np.where(features < 0, -1, start + features), own, axis=2)
    return values[..., :-1]


def used_features(codings: Codings, group: int = 0) -> Array:
    """Return the positions of a group's features among the padded ones."""
    runs = zip(codings.starts, codings.sizes[group].tolist(), strict=False)
    return np.concatenate([np.arange(start, start + size) for start, size in runs])


def unpadded(parts: Sequence[Array | Factor], sizes: Array) -> list[Array | Factor]:
    """Cut the parts from `Codings.encode` down to one group's sizes."""
    return [
        part._replace(levels=size) if isinstance(part, Factor) else part
        for part, size in zip(parts, sizes.tolist(), strict=True)
        if size
    ]


def recoded(
    coef: Floats, intercept: Floats, source: Codings, target: Codings
) -> tuple[Floats, Floats]:
    """Return coefficients that give the same scores from the target's features.

    The target has no pools of its own. Either may be one group, which then serves all the models.
    What a slot without a feature holds is moved to the terms of lower order that add up to it.
    """
    slots, constant = by_slot(source, coef), intercept[..., None].copy()
    # Each column's own term. That of no column is the intercept.
    lower = {term.names: own for term, own in zip(source.terms, slots, strict=True)} | {
        (): constant
    }
    products = [pair for pair in zip(source.terms, slots, strict=True) if len(pair[0].names) > 1]

    for term, weights in products:
        if term.cells is not None:
            _move_implied_pairs(term, weights, target, *(lower[name,] for name in term.texts))
            continue
        old, new = (
            [own.origins.get(name, np.zeros(1))[:, None, None] for name in term.numbers]
            for own in (source, target)
        )
        if term.texts:
            lower[term.texts] += weights * (new[0] - old[0])
            moved = _take_off_reference(term, weights, target)
            lower[term.numbers] += moved
            constant -= moved * new[0]
        else:
            lower[term.numbers[:1]] += weights * (new[1] - old[1])
            lower[term.numbers[1:]] += weights * (new[0] - old[0])
            # Written so that it is exactly zero where the origins are the same.
            constant += weights * ((old[0] - new[0]) * old[1] + new[0] * (old[1] - new[1]))

    mains = [term for term in source.terms if term.texts and len(term.names) == 1]
    for term in mains:
        constant += _take_off_reference(term, lower[term.texts], target)
    if mains and (
        not target.encoder._spec.rules.has_intercept
    ):  # The first text's levels stand in for it.
        moved = np.where(np.isfinite(constant), constant, 0.0)
        lower[mains[0].texts] += moved
        constant -= moved
    return by_feature(target, slots), constant[..., 0]


def _take_off_reference(term: Term, weights: Floats, target: Codings) -> Floats:
    reference = (target.ranks[term.texts[0]][:, :-1] == 0).argmax(axis=1)[:, None, None]
    moved: Floats = np.take_along_axis(weights, reference, 2) * target.drops(term)[:, None, None]
    weights -= moved
    return moved


def _move_implied_pairs(
    term: Term, weights: Floats, target: Codings, of_first: Floats, of_second: Floats
) -> None:
    """Walk the implied pairs, which are a forest over the levels, outward from any roots."""
    first, second = np.asarray(term.cells).T
    sides = zip(term.texts, (first, second), strict=True)
    has_levels = np.minimum(*(target.ranks[name][:, slots] for name, slots in sides)) >= 0
    left = (target.slot_features(term) == NONE) & has_levels
    left = left & (left[:, None] & (weights != 0)).any(axis=(1, 2))[:, None]
    shares, second = np.zeros_like(np.dstack([of_first, of_second])), second + of_first.shape[2]
    reached = np.zeros(shares[:, 0].shape, bool)
    while left.any():
        is_next = left & (reached[:, first] | reached[:, second])
        stuck = np.flatnonzero(left.any(axis=1) & ~is_next.any(axis=1))
        reached[stuck, first[left[stuck].argmax(axis=1)]] = True
        groups, pairs = np.nonzero(is_next)
        ends = first[pairs], second[pairs]
        known, new = np.where(reached[groups, ends[0]], ends, ends[::-1])
        shares[groups, :, new] = weights[groups, :, pairs] - shares[groups, :, known]
        reached[groups, new], left[groups, pairs] = True, False
    weights -= shares[..., first] + shares[..., second]
    of_first += shares[..., : of_first.shape[2]]
    of_second += shares[..., of_first.shape[2] :]
