"""The same linear models, against other reference levels and origins."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Floats
from fastfit._many.codings import NONE, Codings, is_shared
from fastfit.terms.term import PairTerm, Term


def by_slot(codings: Codings, values: Floats, absent: float = 0.0) -> list[Floats]:
    """Turn groups × outputs × features into groups × outputs × slots for each term."""
    return [
        _taken(values[..., run], codings.slot_features(term), absent)
        for term, run in _runs(codings)
    ]


def by_level(codings: Codings, values: Floats) -> list[Floats]:
    """Return a table for each piece of a term: an axis per category, ending with "no level"."""
    found = []
    for term, run in _runs(codings):
        shape = [column.size + 1 for column in term.categories]
        if is_shared(term):
            pieces = term.pieces
            for piece, own in zip(pieces, np.split(values[..., run], len(pieces), 2), strict=True):
                table = np.zeros((*values.shape[:2], math.prod(shape)))
                places = (
                    np.ravel_multi_index(tuple(piece.feature_levels.T), shape) if shape else [0]
                )
                table[..., places] = own[..., : piece.size]
                found.append(table.reshape(*values.shape[:2], *shape))
            continue
        slots = [levels.ravel() for levels in np.indices(shape)]
        taken = _taken(values[..., run], codings.slot_features(term, slots), 0.0)
        found.append(taken.reshape(*values.shape[:2], *shape))
    return found


def by_feature(codings: Codings, slots: list[Floats]) -> Floats:
    """Undo `by_slot`. A slot that has no feature is lost."""
    values = []
    for (term, run), own in zip(_runs(codings), slots, strict=True):
        of_features = np.full((codings.size, run.stop - run.start + 1), NONE, np.int32)
        features = np.maximum(codings.slot_features(term), NONE)  # Those without one go last.
        np.put_along_axis(of_features, features, np.arange(own.shape[2]), axis=1)
        values.append(_taken(own, of_features[:, :-1], 0.0))
    return np.concatenate(values, axis=2)


def recoded(
    coef: Floats, intercept: Floats, source: Codings, target: Codings
) -> tuple[Floats, Floats]:
    """Return coefficients that give the same scores from the target's features.

    The target has no pools but those of the source, and none in a pair. Either may be one group,
    which then serves all the models. What a slot without a feature holds is moved to the terms of
    lower order that add up to it.
    """
    slots, constant = by_slot(source, coef), intercept[..., None].copy()
    weights_of = {
        t: own for t, own in zip(source.spec.terms, slots, strict=True) if not is_shared(t)
    }
    lower = {term.columns[0]: own for term, own in weights_of.items() if len(term.columns) == 1}

    for term, weights in weights_of.items():
        if isinstance(term, PairTerm):
            _move_implied_pairs(term, weights, target, *(lower[c] for c in term.columns))
        elif len(term.columns) > 1:
            old, new = (
                [own.origins.get(c.key, np.zeros(1))[:, None, None] for c in term.numbers]
                for own in (source, target)
            )
            if term.categories:
                lower[term.categories[0]] += weights * (new[0] - old[0])
                moved = _take_off_reference(term, weights, target)
                lower[term.numbers[0]] += moved
                constant -= moved * new[0]
            else:
                lower[term.numbers[0]] += weights * (new[1] - old[1])
                lower[term.numbers[1]] += weights * (new[0] - old[0])
                # Written so that it is exactly zero where the origins are the same.
                constant += weights * ((old[0] - new[0]) * old[1] + new[0] * (old[1] - new[1]))

    mains = [term for term in weights_of if term.categories and len(term.columns) == 1]
    for term in mains:
        if target.drops(term).any():
            constant += _take_off_reference(term, weights_of[term], target)
    if mains and not target.spec.rules.has_intercept:  # The first category stands in for it.
        moved = np.where(np.isfinite(constant), constant, 0.0)
        weights_of[mains[0]] += moved
        constant -= moved
    return by_feature(target, slots), constant[..., 0]


def _runs(codings: Codings) -> Iterator[tuple[Term, slice]]:
    runs = itertools.starmap(slice, itertools.pairwise(codings.starts))
    return zip(codings.spec.terms, runs, strict=True)


def _taken(values: Floats, positions: Array, absent: float) -> Floats:
    return core.take_along(values, positions, absent).reshape(*values.shape[:2], -1)


def _take_off_reference(term: Term, weights: Floats, target: Codings) -> Floats:
    reference = (target.ranks[term.categories[0].name][:, :-1] == 0).argmax(axis=1)[:, None, None]
    moved: Floats = np.take_along_axis(weights, reference, 2) * target.drops(term)[:, None, None]
    weights -= moved
    return moved


def _move_implied_pairs(
    term: PairTerm, weights: Floats, target: Codings, of_first: Floats, of_second: Floats
) -> None:
    """Walk the implied pairs, which are a forest over the levels, outward from any roots."""
    first, second = term.cells.T
    sides = zip(term.columns, (first, second), strict=True)
    has_levels = np.minimum(*(target.ranks[c.name][:, slots] for c, slots in sides)) >= 0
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
