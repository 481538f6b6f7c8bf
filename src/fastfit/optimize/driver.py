"""Runs checked problems in the core. A single fit is a path of one alpha."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.progress import Stage
from fastfit._common.types import Floats
from fastfit.optimize.digested import AnyData, Digested
from fastfit.optimize.normal_equations import least_squares
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.result import MinimizeResult, report, to_result
from fastfit.optimize.settings import Settings, choose_solver, make_settings, settings_for_terms
from fastfit.terms.spec import ModelSpec

Callback: TypeAlias = Callable[[MinimizeResult], Any] | None


class Grid(NamedTuple):
    """Descending alphas or, if there are none, a count and a range."""

    alphas: Floats
    size: int = 0
    eps: float = 0.0


class Objective(NamedTuple):
    """What an estimator minimizes, whatever the rows, and by which solver."""

    family: core.Family
    penalty: Penalty
    settings: Settings
    of_sum: bool = False  # Whether the penalty is added to the summed loss, not the mean.


ALPHA_OF_ONE = Grid(np.ones(1))


def run_path(
    data: AnyData,
    family: core.Family,
    unit: Penalty,
    grid: Grid,
    settings: Settings,
    callback: Callback = None,
    moments: core.Moments | None = None,
) -> core.Path:
    """Fit the grid's multiples of a penalty, with no warnings. Any `moments` replace the rows."""
    check_standardizable(data, unit)
    settings = settings_for_terms(settings, family, unit, data.features.spec)
    if family.is_quadratic and settings.solver == "cd":
        data = data.without_offset()
    on_iterate = (
        None if callback is None else functools.partial(_call_back, callback, settings.solver)
    )
    request, form = (
        settings.request(unit, data.features, on_iterate),
        unit.form(data.features, family),
    )
    with Stage():
        return data.run(core.fit_path, family, form, request, core.Grid(*grid), moments)


def check_standardizable(data: AnyData, penalty: Penalty) -> None:
    # Uncentred moments do not give the standard deviations.
    if penalty.standardize and isinstance(data, Digested) and not data.fit_intercept:
        raise ValueError("standardize=True without an intercept needs all rows at once; use fit.")


def needs_rows(path: core.Path) -> bool:
    """Tell whether a path that was fitted from moments was limited by their precision."""
    return any(outcome.stop in ("nearly_dependent", "stalled") for outcome in path.outcomes)


def solve(
    data: AnyData,
    family: core.Family,
    penalty: Penalty,
    settings: Settings,
    callback: Callback = None,
    moments: core.Moments | None = None,
) -> MinimizeResult:
    """Make one fit, and warn if it fails. Coordinate descent tries any `moments` of the rows."""
    spec = data.features.spec
    settings = _for_one_fit(settings, family, penalty, spec)
    ran = _direct_if_plain(settings, penalty, spec)
    if ran.solver == "normal":
        return _solve_normal_equations(data, family, penalty, settings, callback)
    if settings.solver != "cd":
        moments = None
    path = run_path(data, family, penalty, ALPHA_OF_ONE, ran, callback, moments)
    if moments and needs_rows(path):
        path = run_path(data, family, penalty, ALPHA_OF_ONE, ran, callback)
    report(path.outcomes, settings, data.features)
    return to_result(path.coefs[0], path.intercepts[0], path.outcomes[0], settings.solver)


def find_alphas(
    data: AnyData,
    family: core.Family,
    unit: Penalty,
    grid: Grid,
    moments: core.Moments | None = None,
) -> Floats:
    if len(grid.alphas):
        return grid.alphas
    settings = make_settings("cd", None, None)
    if not family.is_smooth:  # The core's own null fit needs a smooth loss.
        prohibitive = unit._replace(l1=1e100, l2=0.0)
        null = solve(data, family, prohibitive, make_settings("interior", None, None))
        settings = settings._replace(start=(null.coef, null.intercept))
    if family.is_quadratic:
        data = data.without_offset()
    request, form = settings.request(unit, data.features), unit.form(data.features, family)
    return data.run(core.find_alphas, family, form, request, core.Grid(*grid), moments)


def settings_to_run(
    settings: Settings, family: core.Family, penalty: Penalty, spec: ModelSpec | None
) -> Settings:
    """Return the settings of a single fit. ``"normal"`` stays only where a direct solve works."""
    return _direct_if_plain(_for_one_fit(settings, family, penalty, spec), penalty, spec)


def _direct_if_plain(settings: Settings, penalty: Penalty, spec: ModelSpec | None) -> Settings:
    if settings.solver == "normal" and not penalty.is_plain_ridge(spec):
        return settings._replace(solver="auto")  # Newton's first step solves them; the rest refine.
    return settings


def _call_back(callback: Callable[[MinimizeResult], Any], solver: str, fit: core.Fit) -> Any:
    return callback(to_result(fit.coef, fit.intercept, fit.outcome, solver))


def _for_one_fit(
    settings: Settings, family: core.Family, penalty: Penalty, spec: ModelSpec | None
) -> Settings:
    settings = settings_for_terms(settings, family, penalty, spec)
    if settings.solver != "cd" or penalty.l1:
        return settings
    # Without a kink there is nothing for coordinate descent to find, and other methods are exact.
    if "bounds" not in penalty.needs(spec):
        smooth = choose_solver("auto", family, penalty, spec)
        return settings._replace(solver=smooth, tol=min(settings.tol, 1e-8))
    # With no L1 term to compare them with, violations are held to the smooth solvers' standard.
    is_gap_alone = family.is_quadratic and not penalty.l2
    return settings._replace(tol=min(settings.tol, 1e-10 if is_gap_alone else 1e-8))


def _solve_normal_equations(
    data: AnyData, family: core.Family, penalty: Penalty, settings: Settings, callback: Callback
) -> MinimizeResult:
    solution = least_squares(data.without_offset(), penalty.l2 * data.total_weight())
    only_evaluate = settings._replace(solver="none", start=(solution.coef, solution.intercept))
    outcome = run_path(data, family, penalty, ALPHA_OF_ONE, only_evaluate).outcomes[0]
    result = dataclasses.replace(
        to_result(solution.coef, solution.intercept, outcome, "normal"),
        n_iter=1,
        converged=not solution.shortfall,
        history=np.repeat(outcome.history, 2),  # It has no starting point.
    )
    if callback is not None:
        callback(result)
    return result
