"""Fits a model of counts or amounts to a stream or a cluster."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._parts.passes import FirstPass, Parts, checked_offsets
from fastfit.optimize.data import Data
from fastfit.optimize.digested import Digested
from fastfit.optimize.families import check_targets


class _Totals(NamedTuple):
    """Σ weight·y and ln Σ weight·exp(offset), whose ratio is the rate that a fit starts at."""

    target: float
    log_exposure: float

    def merged(self, other: "_Totals") -> "_Totals":
        log_exposure = float(np.logaddexp(self.log_exposure, other.log_exposure))
        return _Totals(self.target + other.target, log_exposure)


def data_in_parts(check: Callable[..., Data], family: core.Family, parts: Parts) -> Digested:
    """Make the first pass. `check` takes a part's features, y and weights, and must pickle."""
    read = functools.partial(_read, check, family)
    from_moments = family.is_quadratic and not parts.has_many_levels
    digested, totals = parts.first_pass(functools.partial(_summarize, read, family, from_moments))
    if family.is_quadratic:
        return digested if from_moments else parts.with_target_passes(digested, read).target(0)
    if totals.target == family.least_target and digested.fit_intercept:
        raise ValueError(f"The {family.name} loss has no minimum, as y is 0 in every row.")
    total = totals.target if totals.target > 0 else 0.5
    mean = np.array([total / digested.total_weight()])
    curvature = family.evaluate(mean, np.log(mean)[np.newaxis])[2, 0]
    constant = (math.log(total) - totals.log_exposure) * digested.fit_intercept
    return parts.with_passes(digested, read, [constant], curvature=curvature)


def _read(check: Callable[..., Data], family: core.Family, *part: Any) -> Data | None:
    """Return None for a part with no exposure."""
    data = check(*part)
    if not data.total_weight():
        return None
    return data.without_offset() if family.is_quadratic else data


def _summarize(
    read: Callable[..., Data | None], family: core.Family, with_cross: bool, *part: Any
) -> FirstPass | None:
    if (data := read(*part)) is None:
        return None
    check_targets(family, data.targets)
    first = FirstPass.of(data, with_cross)
    weight = first.digested.total_weight()
    log_exposure = math.log(weight)
    if data.offset is not None:
        offsets, shares = checked_offsets(data)
        top = offsets.max()
        log_exposure += top + math.log(np.average(np.exp(offsets - top), weights=shares))
    target = weight * float(np.average(data.targets.astype(float), weights=data.weights))
    return first._replace(targets=_Totals(target, log_exposure))
