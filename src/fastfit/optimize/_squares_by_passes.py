"""The squared loss on parts whose levels are too many for their cross products."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit._column_names import list_features
from fastfit._parts import Parts
from fastfit._signals import warn
from fastfit.exceptions import RankWarning
from fastfit.optimize._data import Data
from fastfit.optimize._digested import Digested
from fastfit.optimize._driver import ALPHA_OF_ONE, run_path
from fastfit.optimize._families import SQUARED
from fastfit.optimize._penalty import Penalty
from fastfit.optimize._result import MinimizeResult, has_converged
from fastfit.optimize._settings import Settings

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


def warn_if_undetermined(data: Digested, fit: MinimizeResult, settings: Settings) -> None:
    """Fit again from another start, and name the coefficients that differ. Passes give no rank."""
    cols = data.features.cols
    means, deviations = data.means_and_deviations()
    is_constant = deviations[:cols] == 0
    # Each feature's move then changes the predictions by a like amount, whatever its units.
    units = (deviations[-1] or 1.0) / np.where(is_constant, np.inf, deviations[:cols] * cols**0.5)
    move = units * np.random.default_rng(0).normal(size=cols)
    start = (fit.coef + move, fit.intercept - means[:cols] @ move)
    again = run_path(data, SQUARED, Penalty(), ALPHA_OF_ONE, settings._replace(start=start))
    differs = np.abs(again.coefs.ravel() - fit.coef) > _LEAST_FREE_MOVE * units
    dependent = np.flatnonzero(is_constant | (differs & has_converged(again.outcomes[0])))
    if len(dependent):
        warn(
            f"These are linearly dependent or {'constant' if data.fit_intercept else 'zero'}: "
            f"{list_features(dependent.tolist(), data.features)}. Other coefficients fit as well "
            "as these, which in parts are not those of least norm.",
            RankWarning,
        )
