"""Matches the features of two estimators whose moments are to be merged."""

from typing import Any

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.types import Digest
from fastfit._validation.features import Features
from fastfit._validation.later_parts import column_difference
from fastfit.terms.spec import ModelSpec


def in_our_order(ours: Features, theirs: Features, digest: Digest) -> Digest:
    """Return their digest with its features in our order, or refuse features that are not ours."""
    if ours.spec is None or theirs.spec is None:
        _check_same_columns(ours, theirs)
        return digest
    difference = column_difference(theirs.labels, ours.labels)
    our_levels, their_levels = _levels_of(ours.spec), _levels_of(theirs.spec)
    # A reference level has no feature, so the names alone do not show that it differs.
    if others := [name for name in our_levels if their_levels.get(name) != our_levels[name]]:
        difference = f"has other levels of {list_some(others)}" + (
            difference and f": it {difference}"
        )
    if difference:
        raise ValueError(
            f"The estimators need the same levels and reference levels, but other {difference}."
        )
    if set(ours.spec.rules.functions) != set(theirs.spec.rules.functions):
        raise ValueError(
            "The estimators' terms have learnt different knots, bin edges or polynomials, so their "
            "features differ. Give both the same ones explicitly, or use fit_stream."
        )
    if ours.spec.origins != theirs.spec.origins:
        raise ValueError(
            "The estimators measure a column in an interaction from different origins, so their "
            "products differ. Subtract one constant from that column for both, or use fit_stream."
        )
    positions = {label: j for j, label in enumerate(theirs.labels or ())}
    return _reordered(digest, [positions[label] for label in ours.labels or ()])


def _levels_of(spec: ModelSpec) -> dict[str, tuple[set[Any], set[Any]]]:
    return {column.name: (set(column.levels), set(column.rare)) for column in spec.categories}


def _reordered(digest: Digest, features: list[int]) -> Digest:
    order = [*features, *range(len(features), digest["columns"].shape[1])]
    symmetric = np.tril(digest["cross"]) + np.tril(digest["cross"], -1).T
    return digest | {
        "epsilons": digest["epsilons"][features],
        "columns": digest["columns"][:, order],
        "cross": np.tril(symmetric[np.ix_(order, order)]),
    }


def _check_same_columns(ours: Features, theirs: Features) -> None:
    if (ours.labels, ours.cols) == (theirs.labels, theirs.cols):
        return
    difference = column_difference(theirs.labels, ours.labels) or (
        f"has {theirs.cols} features, not {ours.cols}"
        if theirs.labels is None
        else f"has the order {list_some(theirs.labels)}"
    )
    raise ValueError(
        f"The estimators were fitted to other columns, or in another order: other {difference}."
    )
