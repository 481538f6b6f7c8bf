"""Checks that a fit is at its optimum, which separated rows put at infinity."""

import contextlib

import numpy as np

from fastfit.inference._bread import Bread
from fastfit.inference._intervals import through_link
from fastfit.inference._optimum import SeparatedError, check_by_fitting, is_small_gain
from fastfit.inference._problem import Problem, ends_of

# A step along a separating direction changes some score by 1, or less where several share it.
_LONG_STEP = 0.2
# These links' tails fall faster, so that the step is 1 / z or exp(−z): down to an 8th or a 40th.
_LONG_STEP_BY_LINK = {"probit": _LONG_STEP / 8, "cloglog": _LONG_STEP / 40}
_NO_RESIDUAL = 1e-7  # Over the mean of y. Such a row moves no finite term's first six digits.


def bread_at_optimum(problem: Problem, cov_type: str) -> tuple[Bread, float, int]:
    """Return the bread, the Newton decrement, and the number of separated rows left out."""
    rows = problem.data.weighted_rows()
    while True:
        try:
            return *_checked_bread(problem, cov_type), rows - problem.data.weighted_rows()
        except SeparatedError:
            if problem.fit.probabilities is not None:
                raise
            finite = _without_separated_rows(problem)
            if finite is None:
                raise
            problem = finite


def _without_separated_rows(problem: Problem) -> Problem | None:
    """Return None if none is found, or no other is left."""
    data, fit, y = problem.data, problem.fit, problem.data.targets
    is_exact = abs(y - through_link(problem.model, problem.scores)) < _NO_RESIDUAL * y.mean()
    is_moving = np.zeros(len(y), bool)
    with contextlib.suppress(ValueError):  # Rows that are far enough out leave no curvature.
        is_moving = problem.bread(fit.curvatures, fit.slopes).newton_change() > _long_step(problem)
    is_at_end = np.isin(y, ends_of(problem.model))
    kept = ~(is_at_end & (is_exact | is_moving))
    left = data.counted(y)[data.counted(kept)]
    if len(left) in (0, data.weighted_rows()) or (
        np.ptp(left) == 0 and data.counted(is_at_end)[data.counted(kept)].all()
    ):
        return None
    return problem.only_on(kept)


def _long_step(problem: Problem) -> float:
    return _LONG_STEP_BY_LINK.get(problem.model.link, _LONG_STEP)


def _checked_bread(problem: Problem, cov_type: str) -> tuple[Bread, float]:
    """Check that the fit is at its optimum. It is refitted only if cheaper checks leave doubt."""
    data, fit, absorbed = problem.data, problem.fit, problem.absorbed
    needs_fit = problem.is_optimum and (not fit.score_variance > 0 or fit.has_flat_rows)
    if needs_fit:
        check_by_fitting(problem.model, problem.estimation, data, fit)
    curvatures = fit.curvatures if cov_type != "classical" or fit.classical_curvatures else None
    is_signed = cov_type in ("cluster", "HAC") and fit.signed_slopes is not None
    slopes = fit.signed_slopes if is_signed else fit.slopes
    assert slopes is not None
    bread = problem.bread(curvatures, slopes)
    if fit.probabilities is not None:
        bread.add_classes(fit.probabilities)
    decrement = float(bread.gradient @ bread.gradient)
    if absorbed:
        decrement += absorbed.decrement(problem.weighted(slopes), problem.row_weights(curvatures))
    if problem.is_optimum and not needs_fit:
        is_settled = is_small_gain(decrement, fit, data.features.rows)
        if is_settled and fit.saturates:
            is_settled = data.counted(bread.newton_change()).max() < _long_step(problem)
        if not is_settled:
            check_by_fitting(problem.model, problem.estimation, data, fit)
    return bread, decrement
