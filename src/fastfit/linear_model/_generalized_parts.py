"""Fits a model of counts or amounts to a stream or a cluster."""

import copy
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.arguments import argument
from fastfit._common.types import ArrayLike
from fastfit._parts.passes import FirstPass, Parts, check_l1_size, checked_offsets
from fastfit._validation.features import Features
from fastfit.optimize.data import Data
from fastfit.optimize.digested import Digested, digest_of
from fastfit.optimize.families import check_targets


class _Totals(NamedTuple):
    """Σ weight·y and ln Σ weight·exp(offset), whose ratio is the rate that a fit starts at."""

    target: float
    log_exposure: float

    def merged(self, other: "_Totals") -> "_Totals":
        log_exposure = float(np.logaddexp(self.log_exposure, other.log_exposure))
        return _Totals(self.target + other.target, log_exposure)


class _Reader(NamedTuple):
    """It goes to the workers, so it has the family by name."""

    estimator: Any
    family: str
    parameters: dict[str, float]

    def read(self, X: Features, y: ArrayLike, weights: ArrayLike) -> Data | None:
        """Return None for a part with no exposure."""
        data: Data = self.estimator._with_targets(X, y, weights)
        if not data.total_weight():
            return None
        return data.without_offset() if self.family == "squared" else data

    def summarize(self, with_cross: bool, *part: Any) -> FirstPass | None:
        if (data := self.read(*part)) is None:
            return None
        check_targets(core.Family(self.family, self.parameters), data.targets)
        digest = digest_of(data._replace(offset=None), with_cross)
        digested = Digested(digest, data.features.labels, 1)
        weight = digested.total_weight()
        log_exposure = math.log(weight)
        if data.offset is not None:
            offsets, shares = checked_offsets(data)
            top = offsets.max()
            log_exposure += top + math.log(np.average(np.exp(offsets - top), weights=shares))
        target = weight * float(np.average(data.targets.astype(float), weights=data.weights))
        return FirstPass(digested, _Totals(target, log_exposure))


def fit_parts(estimator: Any, parts: Parts) -> None:
    penalty, _ = estimator._check_parameters(1, 1)
    if getattr(estimator, "theta", 0) is None:
        raise ValueError(
            f"Fitting theta needs all rows in memory. For data in parts, give {argument('theta')}."
        )
    data = _data(estimator, estimator._first_family(), parts)
    if penalty.l1 and data.parts:
        check_l1_size(data, 1)
    # Passes are dear, so the plan chooses the solver, and the parameter stays as it was given.
    fitted = copy.copy(estimator).set_params(solver="auto")._fit(data)
    fitted.solver = estimator.solver
    estimator.__dict__ = vars(fitted)


def _data(estimator: Any, family: core.Family, parts: Parts) -> Digested:
    reader = _Reader(estimator._part_reader(), family.name, family.parameters)
    from_moments = family.is_quadratic and not parts.has_many_levels
    digested, totals = parts.first_pass(functools.partial(reader.summarize, from_moments))
    if family.is_quadratic:
        return (
            digested if from_moments else parts.with_target_passes(digested, reader.read).target(0)
        )
    if totals.target == family.least_target and digested.fit_intercept:
        raise ValueError(f"The {family.name} loss has no minimum, as y is 0 in every row.")
    total = totals.target if totals.target > 0 else 0.5
    mean = np.array([total / digested.total_weight()])
    curvature = family.evaluate(mean, np.log(mean)[np.newaxis])[2, 0]
    constant = (math.log(total) - totals.log_exposure) * digested.fit_intercept
    return parts.with_passes(digested, reader.read, [constant], curvature=curvature)
