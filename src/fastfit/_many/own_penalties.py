"""A penalty's values for each feature, carried from the shared features to each group's own."""

import itertools

import numpy as np

from fastfit._common.types import Array
from fastfit._many.codings import Codings
from fastfit._many.recoding import by_feature, by_slot
from fastfit.optimize.by_feature import ByFeature


def own_penalties(shared: ByFeature, codings: Codings) -> ByFeature | None:
    """Return arrays of groups × padded features, and blocks by those; or None if there are none."""
    if not any(map(len, shared)):
        return None
    ends = list(itertools.accumulate((term.size for term in codings.spec.terms), initial=0))
    blocks = []
    for first, matrix in shared.blocks:  # Curves have the same features in every group.
        term = int(np.searchsorted(ends, first, "right")) - 1
        blocks.append((int(codings.starts[term]) + first - ends[term], matrix))
    return ByFeature(
        _spread(shared.factors, 1.0, codings, ends),
        _spread(shared.lower, -np.inf, codings, ends, "bounds"),
        _spread(shared.upper, np.inf, codings, ends, "bounds"),
        _spread(shared.groups, -1, codings, ends, "feature_groups"),
        blocks,
    )


def _spread(
    values: Array, neutral: float, codings: Codings, ends: list[int], option: str | None = None
) -> Array:
    """Give a level with no shared feature the value of all its term's others, or `neutral`."""
    if not len(values):
        return values
    if (values == values[0]).all():
        return np.broadcast_to(values[0], (codings.size, codings.starts[-1]))
    spec = codings.spec
    tiled = np.full((codings.size, 1, spec.size), values, np.float64)
    own = by_feature(codings, by_slot(Codings.shared(spec), tiled, neutral))[:, 0]
    for k, term in enumerate(spec.terms):
        of_term = values[ends[k] : ends[k + 1]]
        if len(set(of_term.tolist())) <= 1:
            own[:, codings.starts[k] : codings.starts[k + 1]] = of_term[0] if term.size else neutral
        elif option and term.categories and spec.rules.drop_reference:
            raise ValueError(
                f"{option} differs among the levels of {term.name!r}, but each group has its own "
                f"reference level. Give {option} for the whole column, or add regularization, "
                "which keeps all levels."
            )
    return own
