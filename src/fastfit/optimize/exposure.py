"""How a row's exposure enters a fit with the log link."""

import numpy as np

from fastfit._common.types import Array
from fastfit.optimize.data import Data
from fastfit.terms.offset_column import NO_EXPOSURE


def without_unexposed_rows(data: Data) -> Data:
    """Take the weight off the rows with no exposure, whose mean is 0 under any coefficients."""
    if data.offset is None or not float(data.offset.min()) <= NO_EXPOSURE:
        return data
    is_exposed = data.offset.astype(np.float64) > NO_EXPOSURE
    weights = np.ones(len(is_exposed)) if data.weights is None else data.weights
    if (impossible := ~is_exposed & (data.targets != 0) & (weights > 0)).any():
        row = int(impossible.argmax())
        raise ValueError(
            f"Row {row} has an exposure of 0, or an offset of minus infinity, so its y must be 0; "
            f"it is {data.targets[row]}. Correct the exposure, or drop the row."
        )
    # The core still evaluates their loss, so they get values that every family takes.
    return data._replace(
        targets=np.where(is_exposed, data.targets, 1),
        weights=weights * is_exposed,
        offset=np.where(is_exposed, data.offset, 0.0),
    )


def as_weighted_rates(data: Data, exposure: Array) -> Data:
    """Return y for each unit of exposure, weighted by it.

    An amount is a sum over its row's exposure, so cutting a row in parts must not change the fit.
    An offset does that only for counts.
    """
    with np.errstate(over="ignore"):  # What overflows is reported later, as infinity.
        rates = data.targets / np.where(exposure > 0, exposure, 1)
    weights = exposure if data.weights is None else exposure * data.weights
    return data._replace(targets=rates, weights=weights, offset=None)
