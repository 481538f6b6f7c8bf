"""The squared loss on parts whose levels are too many for their cross products."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit._column_names import list_features
from fastfit._parts import Parts
from fastfit._signals import warn
from fastfit._typing import Floats
from fastfit.exceptions import RankWarning
from fastfit.optimize._data import Data
from fastfit.optimize._digested import Digested
from fastfit.optimize._driver import solve
from fastfit.optimize._families import SQUARED
from fastfit.optimize._penalty import Penalty
from fastfit.optimize._result import MinimizeResult
from fastfit.optimize._settings import Settings

# With 3,000 workers in a ring of 437 firms, this leaves the predictions within 1e-7.
_UNPENALISED_TOL = 1e-11
# A second fit starts about 1 away, and returns to within tol times the condition number, unless
# the data leaves it free to stay.
_LEAST_FREE_MOVE = 1e-4


def with_target_passes(parts: Parts, digested: Digested, read: Callable[..., Data]) -> Digested:
    """Return data, digested without cross products, that has passes for each of its targets."""
    means, deviations = digested.means_and_deviations()
    by_target = []
    for k in range(digested.target_count):
        at = digested.features.cols + 1 + k
        read_target = functools.partial(_read_target, read, k)
        mean, scale = means[at], deviations[at] or 1.0
        by_target.append(parts.with_passes(digested.target(k), read_target, [mean], mean, scale))
    return digested._replace(by_target=tuple(by_target))


def _read_target(read: Callable[..., Data], k: int, *part: Any) -> Data:
    return read(*part).target(k)


def solve_unpenalised(data: Digested, settings: Settings, checks_rank: bool) -> MinimizeResult:
    """Fit one target. The core's test of such a fit is left out, as it takes cross products."""
    largest_gradient = _UNPENALISED_TOL * (data.means_and_deviations()[1][-1] or 1.0)

    def is_done(fit: MinimizeResult) -> bool:
        # Optimality is relative to the residuals, so it would never be small in an exact fit.
        return bool(fit.optimality * (2 * fit.objective) ** 0.5 <= largest_gradient)

    def fit_from(start: tuple[Floats, float] | None) -> MinimizeResult:
        # The core does not test a fit that its callback ends.
        untested = settings._replace(tol=0.0, start=start)
        return solve(data, SQUARED, Penalty(), untested, is_done)

    fit = fit_from(None)
    if checks_rank and is_done(fit):
        _warn_if_undetermined(data, fit, fit_from)
    return fit


def _warn_if_undetermined(
    data: Digested, fit: MinimizeResult, fit_from: Callable[[tuple[Floats, float]], MinimizeResult]
) -> None:
    """Fit again from another start, and name the coefficients that differ."""
    cols = data.features.cols
    means, deviations = data.means_and_deviations()
    is_constant = deviations[:cols] == 0
    # Each feature's move then changes the predictions by a like amount, whatever its units.
    units = (deviations[-1] or 1.0) / np.where(is_constant, np.inf, deviations[:cols] * cols**0.5)
    move = units * np.random.default_rng(0).normal(size=cols)
    again = fit_from((fit.coef + move, fit.intercept - means[:cols] @ move))
    differs = np.abs(again.coef - fit.coef) > _LEAST_FREE_MOVE * units
    if dependent := np.flatnonzero(is_constant | differs).tolist():
        warn(
            f"These are {'constant' if data.fit_intercept else 'zero'}, or linearly dependent or "
            f"nearly so: {list_features(dependent, data.features)}. In parts, passes cannot tell "
            "which, and their coefficients need not be those of least norm.",
            RankWarning,
        )
