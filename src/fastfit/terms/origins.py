"""What is subtracted from a number inside interactions, so that their products keep its digits."""

from typing import Any

import numpy as np

from fastfit._common.types import Array
from fastfit.terms.rules import Rules
from fastfit.terms.tally import ColumnTally

# With a column r times its range from zero, least squares, Poisson and logistic fits to its square
# were measured to err by 4e-15 r² of the predictions' deviation: 4e-7 at this limit. Years stay
# below it, and so keep the coefficients that R gives.
_MOST_RANGES = 1e4


def origins(low: Any, high: Any) -> Array:
    """Return the middle of each range that is far from zero, and 0 for any other.

    Unlike a mean, the middle is the same to the last bit however the rows are parted.
    """
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    return np.where((half > 0) & (np.abs(middle) / _MOST_RANGES / 2 > half), middle, 0.0)


def learn_origins(tallies: dict[str, ColumnTally], rules: Rules) -> dict[str, float]:
    """Return those that are not zero. They change no prediction of a fit without a penalty."""
    filled = {name: tally for name, tally in tallies.items() if tally.present}
    pairs, has_intercept = rules.interactions, rules.has_intercept
    paired = {name for pair in pairs for name in pair} & filled.keys() - rules.functions.keys()
    middles = {name: float(origins(filled[name].low, filled[name].high)) for name in paired}
    found = {name: middle for name, middle in middles.items() if middle}
    if has_intercept or any(t.kind == "text" or t.low == t.high != 0 for t in filled.values()):
        return found
    # The product of two origins is a constant, which no other feature can then make up for.
    both = {name for pair in pairs if found.keys() >= set(pair) for name in pair}
    return {name: middle for name, middle in found.items() if name not in both}
