"""Checked data, and the calls that hand it to the core's solvers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, Digest, Floats
from fastfit._validation.features import Features, list_some
from fastfit._validation.finite import non_finite_error
from fastfit.exceptions import AccuracyWarning, ConvergenceWarning, RankWarning
from fastfit.optimize._losses import Loss
from fastfit.optimize._result import MinimizeResult, report, to_result
from fastfit.optimize._settings import Settings

_EQUAL_FACTORS = np.empty(0)
_ONE_PASS_ACCURACY = 1e-9  # What fit promises.


class Data(NamedTuple):
    features: Features
    targets: Array
    weights: Array | None
    fit_intercept: bool
    offset: Array | None = None

    def total_weight(self) -> float:
        return self.features.rows if self.weights is None else float(self.weights.sum(dtype=float))

    @property
    def target_count(self) -> int:
        return self.targets.shape[1] if self.targets.ndim == 2 else 1

    def target(self, k: int) -> "Data":
        return self._replace(targets=self.targets[:, k]) if self.targets.ndim == 2 else self

    def null_objective(self) -> float:
        """Return the mean squared loss of the best constant, by which gaps are made relative."""
        other = self.targets if self.fit_intercept else np.broadcast_to(0.0, len(self.targets))
        errors, spread, weight, *_ = core.sum_errors(
            core.ErrorKind.squared, 0.0, self.targets, other, self.weights, True
        )
        return float((spread if self.fit_intercept else errors)[0]) / weight / 2

    def run(self, solver: Callable[..., Any], *arguments: Any) -> Any:
        """Call one of the core's solvers, and explain any value that is not finite."""
        try:
            return solver(
                self.features.data, self.targets, self.weights, self.fit_intercept, *arguments
            )
        except core.NonFiniteError:
            raise non_finite_error(X=self.features, y=self.targets, offset=self.offset) from None


class Penalty(NamedTuple):
    """l1·Σ factor·|w| + l2/2·Σ factor·w², beside a mean loss."""

    l1: float = 0.0
    l2: float = 0.0
    positive: bool = False
    factors: Floats = _EQUAL_FACTORS
    standardize: bool = False  # Whether w is multiplied by its column's standard deviation first.

    def times(self, alpha: float) -> "Penalty":
        return self._replace(l1=alpha * self.l1, l2=alpha * self.l2)


def solve(
    data: Data,
    loss: Loss,
    penalty: Penalty,
    settings: Settings,
    callback: Callable[[MinimizeResult], Any] | None = None,
    moments: core.FoldMoments | Digest | None = None,
) -> MinimizeResult:
    relay = None if callback is None else lambda found: callback(to_result(found, settings))
    arguments = (data.offset, loss.core, penalty)
    # Without a kink there is nothing for coordinate descent to find, and other methods are exact.
    if settings.solver == "cd" and not (penalty.l1 or penalty.positive):
        smooth = "normal" if loss.kind == "squared" else "auto"
        settings = settings._replace(solver=smooth, tol=min(settings.tol, 1e-8))
    if settings.solver == "cd":
        # With no penalty to compare them with, violations are held to the smooth solvers' standard.
        if not (penalty.l1 or penalty.l2):
            settings = settings._replace(tol=min(settings.tol, 1e-10))
        path = descend(data, loss, penalty, (np.ones(1), 1, 0.0, True), settings, relay, moments)
        found = path["results"][0] | {
            "separated": path["separated"],
            "intercept": path["intercepts"],
        }
        found["coef"] = path["coefs"].reshape(loss.outputs, -1)
    elif settings.solver != "normal":
        found = data.run(core.minimize, *arguments, settings, relay)
    elif (len(penalty.factors) or penalty.standardize) and penalty.l2:
        # Newton's first step solves these normal equations, and the rest refine.
        found = data.run(core.minimize, *arguments, settings._replace(solver="auto"), relay)
    else:
        direct = least_squares(_without_offset(data), penalty.l2 * data.total_weight())
        evaluation = settings._replace(solver="none", start=(direct["coef"], direct["intercept"]))
        found = data.run(core.minimize, *arguments, evaluation, None)
        found |= {"coef": direct["coef"], "intercept": direct["intercept"], "n_iter": 1}
        found["stop"] = "callback" if direct["shortfall"] else "converged"  # It has warned already.
        found["history"] = np.repeat(found["history"], 2)  # It has no starting point.
        if relay:
            relay(found)
    report(found, settings, data.features)
    return to_result(found, settings)


def descend(
    data: Data,
    loss: Loss,
    unit: Penalty,
    grid: tuple[Floats, int, float, bool],
    settings: Settings,
    relay: Callable[[dict[str, Any]], Any] | None = None,
    moments: core.FoldMoments | Digest | None = None,
) -> dict[str, Any]:
    """Run coordinate descent at the grid's multiples of a penalty, on any moments that do."""
    if loss.kind == "squared":
        data = _without_offset(data)
    arguments = (data.offset, loss.core, unit, grid, settings, relay)
    found: dict[str, Any] = data.run(core.path, *arguments, moments, -1) or data.run(
        core.path, *arguments, None, -1
    )
    return found


def _without_offset(data: Data) -> Data:
    if data.offset is None:
        return data
    with np.errstate(all="ignore"):
        targets = np.subtract(data.targets, data.offset, dtype=np.float64)
    if not np.isfinite(targets).all():
        raise non_finite_error(y=data.targets, offset=data.offset)
    return data._replace(targets=targets, offset=None)


def least_squares(
    data: Data,
    alphas: ArrayLike,
    cutoff: float | None = None,
    keep_root: bool = False,
    tol: float | None = None,
    max_iter: int | None = None,
) -> dict[str, Any]:
    """Minimise Σ s·r² + alpha·‖w‖² for each target, and warn of dependent columns."""
    found: dict[str, Any] = data.run(core.least_squares, alphas, cutoff, keep_root, tol, max_iter)
    if found["shortfall"]:
        warn(
            "Iterative least squares did not converge within max_iter; it reached optimality "
            f"{found['shortfall']:.1e}. A ridge penalty makes the problem easier.",
            ConvergenceWarning,
        )
    if found["doubt"] > _ONE_PASS_ACCURACY:
        warn(
            "X is too ill-conditioned for one pass over it: the coefficients may be off by a share "
            f"of {min(found['doubt'], 1):.0e}. fit on all the rows keeps more digits, and a ridge "
            "penalty helps.",
            AccuracyWarning,
        )
    features, dependent = data.features, found["dependent"]
    if dependent and not np.any(alphas):
        rows = features.rows if data.weights is None else np.count_nonzero(data.weights)
        if rows - data.fit_intercept >= features.cols:
            columns = [features.labels[j] for j in dependent] if features.labels else dependent
            warn(
                f"X has rank {found['rank']} with {features.cols} columns. These are linearly "
                f"dependent or {'constant' if data.fit_intercept else 'zero'}: "
                f"{list_some(columns)}. Their coefficients are those of least norm."
                + " One pass cannot tell that from dependence within 1e-6."
                * isinstance(features.data, dict),
                RankWarning,
            )
    return found
