"""The elastic net, as the core takes it."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag, check_real
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import check_values

_EQUAL_FACTORS = np.empty(0)


class Penalty(NamedTuple):
    """l1·Σ factor·|w| + l2/2·Σ factor·w², beside a mean loss."""

    l1: float = 0.0
    l2: float = 0.0
    positive: bool = False
    factors: Floats = _EQUAL_FACTORS
    standardize: bool = False  # Whether w is multiplied by its column's standard deviation first.

    def times(self, alpha: float) -> "Penalty":
        return self._replace(l1=alpha * self.l1, l2=alpha * self.l2)

    def form(self) -> core.PenaltyForm:
        return core.PenaltyForm.elastic_net(self.factors, self.positive)


def check_penalty(
    alpha: Any, l1_ratio: Any, positive: Any, factors: ArrayLike, cols: int
) -> Penalty:
    strength, share = check_real(alpha, "alpha"), check_real(l1_ratio, "l1_ratio", 0, 1, "[]")
    penalty = Penalty(strength * share, strength * (1 - share), check_flag(positive, "positive"))
    if factors is None:
        return penalty
    return penalty._replace(factors=check_values(factors, "penalty_factor", (cols,), least=0))
