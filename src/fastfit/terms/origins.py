"""What is subtracted from a number inside interactions, so that their products keep its digits."""

import itertools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from fastfit._common.types import Array
from fastfit.terms.functions import Plain
from fastfit.terms.rules import Rules

# With a column r times its range from zero, least squares, Poisson and logistic fits to its square
# were measured to err by 4e-15 r² of the predictions' standard deviation: 4e-7 at this limit.
# Years stay below it, and so keep the coefficients that R gives.
_MOST_RANGES = 1e4


def origins(low: Any, high: Any) -> Array:
    """Return the middle of each range that is far from zero, and 0 for any other.

    Unlike a mean, the middle is the same to the last bit however the rows are partitioned.
    """
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    return np.where((half > 0) & (np.abs(middle) / _MOST_RANGES / 2 > half), middle, 0.0)


def shifted_columns(rules: Rules, numbers: Collection[str]) -> list[str]:
    """Return those of these columns that get an origin if they are far from zero."""
    replaced = {own.column for own in rules.functions if own.replaces_column}
    replaced -= {own.column for own in rules.functions if isinstance(own, Plain)}
    members = dict.fromkeys(itertools.chain(*rules.interactions))
    return [
        own for own in members if isinstance(own, str) and own in numbers and own not in replaced
    ]


def learn_origins(
    rules: Rules, numbers: Collection[str], extent: Callable[[str], Any], has_levels: Any
) -> dict[str, Array]:
    """Return those that are not zero. They change no prediction of a fit without a penalty.

    `extent` gives a column's least and greatest value. It and `has_levels` may have an entry for
    each of many groups, and the origins then do too.
    """
    found = {name: origins(*extent(name)) for name in shifted_columns(rules, numbers)}
    if not rules.has_intercept and any(own.any() for own in found.values()):
        constants = [(low == high) & (low != 0) for low, high in map(extent, numbers)]
        lacks_constant = ~(np.any(constants, axis=0) | has_levels)
        is_shifted = {name: own != 0 for name, own in found.items()}
        # The product of two origins is a constant, which no other feature can then make up for.
        for first, second in (names for names in rules.crossed if len(names) == 2):
            both = lacks_constant & is_shifted.get(first, False) & is_shifted.get(second, False)
            for name in found.keys() & {first, second}:
                found[name] = np.where(both, 0.0, found[name])
    return {name: own for name, own in found.items() if own.any()}
