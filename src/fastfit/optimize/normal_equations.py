"""Least squares by the core's direct methods, and the warnings that go with it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.signals import warn
from fastfit._common.types import ArrayLike, Floats
from fastfit.exceptions import AccuracyWarning, ConvergenceWarning, RankWarning
from fastfit.optimize.by_feature import refuse_demands_of_terms
from fastfit.optimize.digested import AnyData, Digested
from fastfit.terms.messages import describe_size, list_features

_ONE_PASS_ACCURACY = 1e-9  # What fit promises.


class TargetFits(NamedTuple):
    """The core's `LeastSquares` for targets that were fitted one at a time."""

    coef: Floats
    intercept: Floats
    passes: list[int]
    shortfall: float = 0.0
    rank: int = -1  # Unknown.
    dependent: Sequence[int] = ()
    error_bound: float = 0.0
    root: Floats = np.empty(0)
    digest: None = None


Solution: TypeAlias = core.LeastSquares | TargetFits


def least_squares(
    data: AnyData,
    alphas: ArrayLike,
    cutoff: float | None = None,
    keep_root: bool = False,
    tol: float | None = None,
    max_iter: int | None = None,
    kept: core.KeptRowKernel | None = None,
) -> Solution:
    """Minimize Σ s·r² + alpha·‖w‖² for each target. `kept` comes from these same rows."""
    if (spec := data.features.spec) is not None:
        refuse_demands_of_terms(spec, "Direct least squares", "Use Ridge.")
    solution: Solution
    if isinstance(data, Digested) and (data.by_target or data.parts):
        if cutoff is not None:
            raise ValueError(
                f"tol needs the singular values, and X has {describe_size(data.spec)}: too many "
                "for a streamed or distributed fit. Leave tol at None, or fit in memory."
            )
        solution = _solve_by_passes(data, alphas)
    else:
        solution = data.run(core.least_squares, alphas, cutoff, keep_root, tol, max_iter, kept)
    if solution.shortfall:
        warn(
            "Iterative least squares did not converge within max_iter; it reached optimality "
            f"{solution.shortfall:.1e}. L2 regularization makes the problem easier.",
            ConvergenceWarning,
        )
    if solution.error_bound > _ONE_PASS_ACCURACY:
        warn(
            "X is too ill-conditioned for one pass over it: the coefficients may have a relative "
            f"error of {min(solution.error_bound, 1):.0e}. Calling fit on all the rows is more "
            "accurate, and L2 regularization (Ridge) helps.",
            AccuracyWarning,
        )
    dependent = solution.dependent
    if (dependent or spec is not None) and not np.any(alphas):
        _warn_of_rank(data, solution.rank, dependent)
    return solution


def _solve_by_passes(data: Digested, alphas: ArrayLike) -> TargetFits:
    fits = [
        data.target(k).run(core.least_squares, alpha, None, False, None, None, None)
        for k, alpha in enumerate(np.broadcast_to(alphas, data.target_count))
    ]
    return TargetFits(
        np.concatenate([fit.coef for fit in fits]),
        np.concatenate([fit.intercept for fit in fits]),
        [fit.passes[0] for fit in fits],
        max(fit.shortfall for fit in fits),
        fits[-1].rank,
        fits[-1].dependent,
    )


def _warn_of_rank(data: AnyData, rank: int, dependent: Sequence[int]) -> None:
    features = data.features
    if (rows := data.weighted_rows()) - data.fit_intercept < features.cols:
        # The shape of an array shows this, but a frame's does not show how many levels it has.
        if features.spec is not None:
            warn(
                f"X has {describe_size(features.spec)}, but only {rows:,} rows with weight to "
                "determine them. The coefficients are the minimum-norm solution. Add "
                "regularization.",
                RankWarning,
            )
        return
    if not dependent:
        return
    size = f"rank {rank}" if rank >= 0 else "less than full rank"
    message = (
        f"X has {size} with {features.cols} columns. These are linearly dependent or "
        f"{'constant' if data.fit_intercept else 'zero'}: {list_features(dependent, features)}. "
        "Their coefficients are the minimum-norm solution."
    )
    if isinstance(data, Digested):
        message += " One pass cannot tell exact dependence from dependence within 1e-6."
    warn(message, RankWarning)
