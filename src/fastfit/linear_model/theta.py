"""The negative binomial's theta, at the highest peak of the profile likelihood.

The profile is S(theta) − D(theta). S is the log likelihood of means that equal the counts, which
needs no fit. D is the least half deviance plus penalty. It is concave in theta, as each row's
deviance is, and is 0 at 0. So chords between the fits that were made bound the profile from above,
and further fits are needed only where that bound leaves room for a higher peak.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Floats
from fastfit.optimize.data import Data
from fastfit.optimize.driver import ALPHA_OF_ONE, run_path
from fastfit.optimize.families import named_family
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.result import report
from fastfit.optimize.settings import SolverOptions

Start = tuple[Floats, Floats] | None

_LEAST_LOG_THETA = -50
# In log theta. A row's likelihood changes over about one unit, so peaks are no closer than that.
# Both are checked against a fine grid in the tests, on mixtures of tight and spread counts.
_GRID_STEP, _LEAST_GAP = 0.5, 0.7
_SAME_PEAK = 1e-3


def family_of(theta: float) -> core.Family:
    return named_family("poisson" if theta == math.inf else "negative_binomial", theta=theta)


class Counts(NamedTuple):
    """The distinct values of y, and the weight of each."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, data: Data) -> "Counts":
        y = data.targets.astype(np.float64)
        if y.max() < len(y) and ((whole := y.astype(np.intp)) == y).all():  # Spares a sort.
            values, rows = np.arange(y.max() + 1), whole
        else:
            values, rows = np.unique(y, return_inverse=True)
        weights = np.bincount(rows, data.weights, len(values)).astype(np.float64)
        return cls(values[weights > 0], weights[weights > 0])

    def merged(self) -> "Counts":
        """Merge values within 0.1% of each other, which moves a row's S by under 1e-7."""
        logs = np.log(self.values.clip(1e-300))
        _, bins = np.unique(np.floor(1000 * logs), return_inverse=True)
        weights = np.bincount(bins, self.weights).astype(np.float64)
        return Counts(np.bincount(bins, self.weights * self.values) / weights, weights)

    def saturated_log_likelihood(self, theta: float) -> float:
        """Return that of a model whose means are the counts."""
        from scipy.special import betaln, gammaln, xlogy

        y = self.values
        if theta == math.inf:
            each: Any = xlogy(y, y) - y - gammaln(y + 1)
        else:
            each = -betaln(theta, y + 1) - np.log(theta + y)
            each += xlogy(y, y / (y + theta)) - theta * np.log1p(y / theta)
        return float(each @ self.weights)

    def least_loss(self, theta: float) -> float:
        """Return the summed loss of that model, which the core's objective includes."""
        y, weights = self.values[self.values > 0], self.weights[self.values > 0]
        return float((theta * np.log1p(y / theta) + y * np.log1p(theta / y)) @ weights)


class _Point(NamedTuple):
    slope: float  # Of the profile, in theta.
    cost: float  # D(theta).
    start: Start


class _Profile:
    """The fits that were made, by log theta."""

    def __init__(self, data: Data, penalty: Penalty, options: SolverOptions, start: Start) -> None:
        self._data, self._penalty, self._options, self._start = data, penalty, options, start
        self._y = np.ascontiguousarray(data.targets, float)
        weights = np.empty(0) if data.weights is None else data.weights
        self._weights = np.ascontiguousarray(weights, float)
        self.points: dict[float, _Point] = {}
        self.iterations = 0
        self._peaks: list[float] = []

    def slope(self, log_theta: float) -> float:
        if log_theta not in self.points:
            self.points[log_theta] = self._fit(log_theta)
        return self.points[log_theta].slope

    def _fit(self, log_theta: float) -> _Point:
        data, theta = self._data, math.exp(log_theta)
        family, nearest = family_of(theta), self.nearest(log_theta)
        start = self._start if nearest is None else self.points[nearest].start
        settings = self._options.settings(family, self._penalty, start)
        path = run_path(data, family, self._penalty, ALPHA_OF_ONE, settings)
        (outcome,) = path.outcomes
        if outcome.stop == "diverged":  # Warnings are left to the last fit.
            report(path.outcomes, settings, data.features)
        self.iterations += outcome.n_iter
        start = path.coefs[0, 0], path.intercepts[0]
        means = core.predict_means(data.features.data, *start, family, data.offset, False)
        cost = outcome.objective * self._counts.weights.sum() - self._counts.least_loss(theta)
        return _Point(core.theta_slope(self._y, means, self._weights, theta), cost, start)

    def nearest(self, log_theta: float) -> float | None:
        return min(self.points, key=lambda known: abs(known - log_theta), default=None)

    @functools.cached_property
    def _counts(self) -> Counts:  # Made after the first fit, which has checked y.
        return Counts.of(self._data)

    @functools.cached_property
    def _few_counts(self) -> Counts:  # Where y is not whole, each row has a value of its own.
        return self._counts.merged()

    def _log_multiple_of_counts(self, multiple: float) -> float:
        return math.log(multiple * max(self._counts.values[-1], 1))

    def is_poisson(self, log_theta: float) -> bool:
        """Tell whether the variance of the largest count is within 1e-8 of a Poisson count's."""
        return log_theta > self._log_multiple_of_counts(1e8)

    def _height(self, log_theta: float) -> float:
        theta = math.inf if self.is_poisson(log_theta) else math.exp(log_theta)
        return self._few_counts.saturated_log_likelihood(theta) - self.points[log_theta].cost

    def highest_peak(self) -> float:
        """Climb to each peak that the slopes of the fits point to, and return the highest."""
        from scipy.optimize import brentq

        for end, step in ((max, 1.0), (min, -1.0)):
            while self.slope(at := end(self.points)) * step > 0 and not self._is_by_peak(at):
                if self.is_poisson(at):
                    self._peaks.append(at)
                    break
                if at < _LEAST_LOG_THETA:
                    raise ValueError(
                        "theta has no best value, as y is all but always 0. Give theta."
                    )
                self.slope(at + step)
                step *= 1.5
        for low, high in itertools.pairwise(sorted(self.points)):
            is_new = not any(low - _SAME_PEAK < peak < high + _SAME_PEAK for peak in self._peaks)
            if is_new and self.slope(low) >= 0 >= self.slope(high):
                self._peaks.append(brentq(self.slope, low, high, xtol=1e-8))
        return max(self._peaks or self.points, key=self._height)

    def _is_by_peak(self, log_theta: float) -> bool:
        return any(abs(log_theta - peak) < _SAME_PEAK for peak in self._peaks)

    def look_above(self, peak: float) -> None:
        """Fit wherever the bound allows a greater likelihood than that of this peak."""
        best, grid = self._height(peak), []
        # Far above the counts the profile is a/theta + b/theta², whose slope shows any peak.
        top = self._log_multiple_of_counts(10)
        for log_theta in np.arange(top, _LEAST_LOG_THETA, -_GRID_STEP).tolist():
            saturated = self._few_counts.saturated_log_likelihood(math.exp(log_theta))
            if saturated <= best:  # It is less still further down.
                break
            grid.append((log_theta, saturated))
        while True:
            known = sorted(self.points)
            chords = np.exp([-np.inf, *known]), [0, *(self.points[at].cost for at in known)]
            bounds = {
                at: saturated - np.interp(math.exp(at), *chords)
                for at, saturated in grid
                if np.abs(np.subtract(known, at)).min() > _LEAST_GAP
            }
            open_points = [at for at, bound in bounds.items() if bound > best]
            if not open_points:
                return
            # A fit in the middle lowers the bound on both of its sides.
            self.slope(open_points[len(open_points) // 2])


def fit_theta(
    data: Data, penalty: Penalty, options: SolverOptions, start: Start
) -> tuple[float, Start, int]:
    """Return theta, coefficients near the best, and the iterations spent.

    Each theta that is tried gets its own fit. Fitting the two in turn can take hundreds of turns.
    """
    profile = _Profile(data, penalty, options, start)
    profile.slope(0.0)
    profile.look_above(profile.highest_peak())
    peak = profile.highest_peak()
    theta = math.inf if profile.is_poisson(peak) else math.exp(peak)
    return theta, profile.points[peak].start, profile.iterations
