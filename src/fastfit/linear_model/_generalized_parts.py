"""Fits a model of counts, amounts or proportions to a stream or a cluster."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._parts.passes import FirstPass, Parts, checked_offsets
from fastfit.optimize.data import Data
from fastfit.optimize.digested import Digested
from fastfit.optimize.families import check_has_minimum, check_targets, has_fractions


class ZerosAndOnes(Digested):
    """Streamed or distributed proportions that are all exactly 0 or 1."""


class _Totals(NamedTuple):
    """Σ weight·y and ln Σ weight·exp(offset), which give a fit its start, and the range of y."""

    target: float
    log_exposure: float
    lowest: float
    highest: float
    has_fractions: bool

    def merged(self, other: "_Totals") -> "_Totals":
        return _Totals(
            self.target + other.target,
            float(np.logaddexp(self.log_exposure, other.log_exposure)),
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            self.has_fractions or other.has_fractions,
        )


def data_in_parts(check: Callable[..., Data], family: core.Family, parts: Parts) -> Digested:
    """Make the first pass. `check` is picklable, and takes a part's features, y and weights."""
    read = functools.partial(_read, check, family)
    from_moments = family.is_quadratic and not parts.has_many_levels
    digested, totals = parts.first_pass(functools.partial(_summarize, read, family, from_moments))
    if family.is_quadratic:
        return digested if from_moments else parts.with_target_passes(digested, read).target(0)
    if digested.fit_intercept:
        check_has_minimum(family, totals.lowest, totals.highest)
    weight = digested.total_weight()
    mean = (totals.target if totals.target > 0 else 0.5) / weight
    mean = mean if mean < family.most_target else 0.5
    score = family.score_of(mean)
    curvature = family.evaluate(np.array([mean]), np.array([score]))[2, 0]
    constant = (score - (totals.log_exposure - math.log(weight))) * digested.fit_intercept
    data = parts.with_passes(digested, read, [constant], curvature=curvature)
    return data if family.most_target != 1 or totals.has_fractions else ZerosAndOnes(*data)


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
    y = data.counted(data.targets)
    totals = _Totals(target, log_exposure, float(y.min()), float(y.max()), has_fractions(y))
    return first._replace(targets=totals)
