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
_LONGEST_STEP = 4.0
_THETA_TOL = 1e-7  # The seven digits that the predictions have.
_ROUGH_TOL = 1e-3


def family_of(theta: float) -> core.Family:
    return named_family("poisson" if theta == math.inf else "negative_binomial", theta=theta)


class Counts(NamedTuple):
    """The distinct values of y, and the weight of each."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, data: Data) -> "Counts":
        y = data.targets
        rows = y.astype(np.intp, copy=False) if float(y.max()) < len(y) else None
        if rows is not None and (rows is y or (rows == y).all()):  # Avoids a sort.
            values = np.arange(int(y.max()) + 1, dtype=np.float64)
        else:
            values, rows = np.unique(y.astype(np.float64), return_inverse=True)
        weights = np.bincount(rows, data.weights).astype(np.float64)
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


class _Fit(NamedTuple):
    cost: float  # D(theta), or a lower bound on it if the fit is rough.
    start: tuple[Floats, Floats]


class _Profile:
    """The fits that were made, by log theta."""

    def __init__(self, data: Data, penalty: Penalty, options: SolverOptions, start: Start) -> None:
        self._data, self._penalty, self._options, self._start = data, penalty, options, start
        self._y = np.ascontiguousarray(data.targets, float)
        weights = np.empty(0) if data.weights is None else data.weights
        self._weights = np.ascontiguousarray(weights, float)
        self._tol = _THETA_TOL if options.tol is None else max(min(options.tol, _THETA_TOL), 1e-12)
        self.fits: dict[float, _Fit] = {}
        # Of the exact fits, to the best log theta for their means. It goes up the profile.
        self._steps: dict[float, float] = {}
        self._peaks: dict[float, float] = {}  # By the fit that is next to each.
        self.iterations = 0

    @functools.cached_property
    def _counts(self) -> Counts:  # Made after the first fit, which has checked y.
        return Counts.of(self._data)

    @functools.cached_property
    def _few_counts(self) -> Counts:  # Where y is not whole, each row has a value of its own.
        return self._counts.merged()

    @property
    def _top(self) -> float:
        """Above this log theta the profile is a/theta + b/theta², whose slope shows any peak."""
        return math.log(10 * max(self._counts.values[-1], 1))

    @property
    def poisson(self) -> float:
        """From this log theta, the largest count's variance is within 1e-8 of a Poisson count's."""
        return self._top + math.log(1e7)

    def _fit(self, log_theta: float, is_rough: bool) -> None:
        data, theta = self._data, math.exp(log_theta)
        family = family_of(theta)
        nearest = min(self.fits, key=lambda known: abs(known - log_theta), default=None)
        start = self._start if nearest is None else self.fits[nearest].start
        settings = self._options.settings(family, self._penalty, start)
        settings = settings._replace(looks_for_separation=False)  # The last fit does, and warns.
        is_rough &= settings.solver != "cd" and settings.tol < _ROUGH_TOL  # cd's has other units.
        if is_rough:
            settings = settings._replace(tol=_ROUGH_TOL)
        path = run_path(data, family, self._penalty, ALPHA_OF_ONE, settings)
        (outcome,) = path.outcomes
        if outcome.stop == "diverged":
            report(path.outcomes, settings, data.features)
        self.iterations += outcome.n_iter
        cost = outcome.objective * self._counts.weights.sum() - self._counts.least_loss(theta)
        if is_rough:  # Less the excess that the core's tests of a result let pass.
            excess = _ROUGH_TOL / 10 + 100 * (data.features.cols + 1) * outcome.optimality**2
            cost *= max(1 - excess, 0)
        self.fits[log_theta] = _Fit(cost, (path.coefs[0, 0], path.intercepts[0]))

    def _step_for_means(self, log_theta: float, precision: float) -> float:
        """Go uphill from a fit by Newton's method, with its means fixed."""
        data, step = self._data, 0.0
        start, family = self.fits[log_theta].start, family_of(math.inf)
        means = core.predict_means(data.features.data, *start, family, data.offset, False)
        low, high = -_LONGEST_STEP, _LONGEST_STEP
        while True:
            theta = math.exp(log_theta + step)
            slope, curvature = core.theta_derivatives(
                self._y, means, self._weights, *self._counts, theta
            )
            low, high = (step, high) if slope > 0 else (low, step)
            bend = -(slope + theta * curvature)
            change = slope / bend if bend > abs(slope) / 2 else 2 * float(np.sign(slope))
            if not change**2 > precision:  # The square is about what Newton's step leaves.
                return step + change
            if high - low < 1 and not low < step + change < high:
                return (low + high) / 2
            step += change if low < step + change < high else (low + high) / 2 - step

    def _step(self, log_theta: float) -> float:
        if log_theta not in self._steps:
            near = min(self.fits, key=lambda known: abs(known - log_theta))
            spent = self.iterations
            self._fit(log_theta, is_rough=False)
            if self.iterations == spent and abs(self._steps.get(near, 1)) < _SAME_PEAK:
                # The means are those of the fit that it started from.
                self._steps[log_theta] = near + self._steps[near] - log_theta
            else:
                self._steps[log_theta] = self._step_for_means(log_theta, self._tol / 10)
        return self._steps[log_theta]

    def begin(self) -> None:
        """Make an exact fit at the theta that suits the means of a rough one."""
        self._fit(0.0, is_rough=True)
        self._step(self._step_for_means(0.0, 1e-4))

    def _climb(self, at: float, low: float, high: float) -> None:
        """Find a peak between two bounds, by the secant method on the steps."""
        last = None
        for turn in itertools.count():
            move = step = self._step(at)
            low, high = (at, high) if step > 0 else (low, at)
            if not abs(step) > 0 or high - low < self._tol or low >= self.poisson:
                self._peaks[at] = at
                return
            if high < _LEAST_LOG_THETA:
                raise ValueError("theta cannot be estimated, as y is almost always 0. Give theta.")
            if last is not None:
                # The steps fall short where the coefficients move with theta, by this share.
                rate = 1 - (self._step(last) - step) / (at - last)
                move = step / max(1 - rate, 0.1) if rate < 1 else 2 * (at - last)
                move = math.copysign(min(abs(move), _LONGEST_STEP), step)
                if abs(move) * max(abs(rate), 0.01) < self._tol and low <= at + move <= high:
                    self._peaks[at] = at + move
                    return
            last, at = at, at + move
            if high == math.inf and last > self._top and step > _LONGEST_STEP - 1:
                at = self.poisson
            elif high - low < math.inf and (not low < at < high or (turn > 6 and turn % 2)):
                at = (low + high) / 2
            elif at == last:  # The step is lost in rounding.
                self._peaks[at] = at
                return

    def _height(self, log_theta: float) -> float:
        theta = math.inf if log_theta >= self.poisson else math.exp(log_theta)
        return self._few_counts.saturated_log_likelihood(theta) - self.fits[log_theta].cost

    def highest_peak(self) -> tuple[float, float]:
        """Climb to each peak that the exact fits point to. Return the highest, and its fit's."""
        for low, high in itertools.pairwise([-math.inf, *sorted(self._steps), math.inf]):
            is_new = not any(low - _SAME_PEAK < at < high + _SAME_PEAK for at in self._peaks)
            if is_new and self._steps.get(low, 1) >= 0 >= self._steps.get(high, -1):
                self._climb(low if low in self._steps else high, low, high)
        fitted_at = max(self._peaks or self._steps, key=self._height)
        return self._peaks.get(fitted_at, fitted_at), fitted_at

    def look_above(self, peak: float) -> None:
        """Fit wherever the bound allows a greater likelihood than that of this peak's fit."""
        best = self._height(peak)
        grid: dict[float, float] = {}  # S, by log theta.

        def add_to_grid(log_theta: float) -> float:
            theta = math.inf if log_theta == self._top else math.exp(log_theta)  # For all above it.
            return grid.setdefault(log_theta, self._few_counts.saturated_log_likelihood(theta))

        for at in np.arange(self._top, _LEAST_LOG_THETA, -_GRID_STEP).tolist():
            if add_to_grid(at) <= best:  # It is less still further down.
                break
        while True:
            known, places = sorted(self.fits), np.array(sorted(grid))
            chords = np.exp([-np.inf, *known]), [0, *(self.fits[at].cost for at in known)]
            bounds = [grid[at] for at in places] - np.interp(np.exp(places), *chords)
            gaps = np.abs(places[:, None] - list(self._steps)).min(axis=1)
            if not (open_points := places[(bounds > best) & (gaps > _LEAST_GAP)].tolist()):
                break
            # A fit lowers the bound on both of its sides, and the room is least near the peak.
            # A quarter of the way out takes a fit or two fewer than halfway, on most tables.
            open_points.sort(key=lambda at: abs(at - peak))
            if (at := open_points[len(open_points) // 4]) in self.fits:
                self._step(at)
                continue
            self._fit(at, is_rough=True)
            # A rough fit has no slope to show a peak beside it, so the grid gets finer there.
            for beside in (at - _GRID_STEP / 2, at + _GRID_STEP / 2):
                if beside < self._top and np.abs(places - beside).min() > _GRID_STEP / 4:
                    add_to_grid(beside)
        # Between fits that the bound could not part, their heights show any peak.
        heights = [self._height(at) for at in known]
        for k in range(1, len(known) - 1):
            is_close = np.diff(known[k - 1 : k + 2]).min() < _GRID_STEP
            is_apart = abs(known[k] - peak) > _LEAST_GAP
            if is_close and is_apart and heights[k] >= max(heights[k - 1], heights[k + 1]):
                self._step(known[k])


def fit_theta(
    data: Data, penalty: Penalty, options: SolverOptions, start: Start
) -> tuple[float, Start, int]:
    """Return theta, coefficients near the best, and the iterations spent.

    Each theta that is tried gets its own fit, and the best theta for that fit's means points to the
    next. Going just there, and no further, can take hundreds of turns.
    """
    profile = _Profile(data, penalty, options, start)
    profile.begin()
    profile.look_above(profile.highest_peak()[1])
    peak, fitted_at = profile.highest_peak()
    theta = math.inf if peak >= profile.poisson else math.exp(peak)
    return theta, profile.fits[fitted_at].start, profile.iterations
