"""The scaling of the targets and the weights for an additive fit."""

from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Floats
from fastfit.optimize.data import Data

# Where the dispersion is fitted, integer weights with a larger mean are taken as relative weights,
# not as counts of repeated rows. Treating them as counts would overfit.
_MOST_MEAN_COUNT = 10


class Units(NamedTuple):
    """The core fits (y − shift)/scale, with weights that say how many rows each is worth."""

    shift: float
    scale: float
    weight: float  # What the weights are multiplied by.
    are_counts: bool

    @classmethod
    def of(
        cls, data: Data, family: core.Family, has_dispersion: bool, are_exposures: bool
    ) -> "Units":
        weights = np.ones(1) if data.weights is None else data.counted(data.weights)
        mean = float(weights.mean(dtype=np.float64))
        are_counts = not are_exposures and weights.min() == 1 and not (weights % 1).any()
        are_counts = bool(are_counts and (mean <= _MOST_MEAN_COUNT or not has_dispersion))
        shift, scale = 0.0, 1.0
        if family.is_quadratic:
            with np.errstate(all="ignore"):  # The core reports what is not finite.
                y = data.counted(data.without_offset().targets).astype(np.float64)
                own = None if data.weights is None else weights
                largest = float(abs(y - y[0]).max()) or 1.0
                shift = float(y[0] + largest * np.average((y - y[0]) / largest, weights=own))
                spread = np.sqrt(np.average(((y - shift) / largest) ** 2, weights=own))
                scale = largest * float(spread) or 1.0
        return cls(shift, scale, 1.0 if are_counts else 1 / mean, are_counts)

    def rows(self, data: Data, family: core.Family) -> core.TermRows:
        y, offset = data.targets, data.offset
        if family.is_quadratic:
            with np.errstate(all="ignore"):
                y = np.subtract(data.without_offset().targets, self.shift, dtype=float) / self.scale
            offset = None
        return core.TermRows(family, y, self.weights(data), offset)

    def weights(self, data: Data) -> Floats | None:
        if data.weights is None:
            return None if self.weight == 1 else np.full(data.features.rows, self.weight)
        return np.multiply(data.weights, self.weight, dtype=np.float64)
