"""What a solver found, and the warnings that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.types import Floats
from fastfit._validation.features import Features
from fastfit.exceptions import ConvergenceWarning, SeparationWarning
from fastfit.optimize.settings import Settings
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.messages import name_columns, references_behind


@dataclass(frozen=True, eq=False)
class MinimizeResult:
    """The result of `minimize`.

    Attributes
    ----------
    coef : ndarray of shape (features,), or (classes, features) for the multinomial loss
    intercept : float, or ndarray of shape (classes,)
    objective : float
        The weighted mean loss plus the penalty.
    n_iter : int
    converged : bool
        Whether `optimality` reached ``tol``, or any further gain is within rounding error.
    optimality : float
        The convergence measure that is compared with ``tol``. It is zero at the optimum.
    history : ndarray of shape (n_iter + 1,)
        The objective at the start and after each iteration.
    solver : str
    feature_names : sequence of str, or None
        The feature names, if X was a data frame. A level's name is ``column=level``.
    encoder : TableEncoder or None
        The fitted encoder, if X was a data frame that was encoded.
    """

    coef: Floats
    intercept: Any
    objective: float
    n_iter: int
    converged: bool
    optimality: float
    history: Floats = field(repr=False)
    solver: str
    feature_names: Sequence[str] | None = field(default=None, repr=False)
    encoder: TableEncoder | None = field(default=None, repr=False)


def to_result(
    coef: Floats, intercept: Floats, outcome: core.Outcome, solver: str
) -> MinimizeResult:
    """Make the result from the core's, which has a row of `coef` for each output."""
    single = len(coef) == 1
    return MinimizeResult(
        coef=coef[0] if single else coef,
        intercept=float(intercept[0]) if single else intercept,
        objective=outcome.objective,
        n_iter=outcome.n_iter,
        converged=has_converged(outcome),
        optimality=outcome.optimality,
        history=outcome.history,
        solver=solver,
    )


def has_converged(outcome: core.Outcome) -> bool:
    return outcome.stop == "converged" and not outcome.separated


def report(outcomes: list[core.Outcome], settings: Settings, features: Features) -> None:
    """Raise for a fit that diverged. Warn once of separation, and once of the worst other fit."""
    failed = [o for o in outcomes if o.separated or o.stop not in ("converged", "callback")]
    if not failed:
        return
    diverged = [o for o in failed if o.stop == "diverged"]
    separated = [o for o in failed if o.separated]
    for alike in (diverged, separated, [o for o in failed if not o.separated]):
        if alike:
            _report(max(alike, key=lambda o: (bool(o.unproven), o.optimality)), settings, features)


def _report(outcome: core.Outcome, settings: Settings, features: Features) -> None:
    stop, solver = outcome.stop, f"Solver {settings.solver!r}"
    if stop == "diverged":
        if settings.learning_rate is None or outcome.n_iter == 0:
            raise ValueError(
                "The objective is not finite at the starting point: check the loss, the starting "
                "values and the size of y."
            )
        raise ValueError(
            f"{solver} diverged with learning_rate={settings.learning_rate}: the objective went "
            f"from {outcome.history[0]:.3g} to {outcome.objective:.3g}. Lower the learning rate, "
            "or leave it unset to have the steps chosen for you."
        )
    reached = f"optimality {outcome.optimality:.1e} (tol={settings.tol:g})"
    columns = name_columns(outcome.unproven, features) if outcome.unproven else ""
    if columns:
        reached += f", and could still improve along {columns}"
    if outcome.separated:
        if references := references_behind(outcome.unproven, features):
            columns += f", or else the reference level {list_some(references):.200},"
        warn(
            f"The data shows complete or quasi-complete separation: {columns or 'the intercept'} "
            "can predict some rows perfectly, so the size of their coefficients is meaningless. "
            "For prediction, add regularization (a penalty). For significance tests, use "
            "`summarize` or `glm(..., firth=True)`.",
            SeparationWarning,
        )
    elif stop == "nearly_dependent":
        warn(
            f"{solver} did not converge: the objective may still fall along {columns}, but "
            "rounding error hides it, because of nearly dependent columns or an extreme value. "
            "Look for placeholder values. If a column nearly repeats another, drop it or replace "
            "it by their difference. Columns with large means also need an intercept.",
            ConvergenceWarning,
        )
    elif stop == "max_iter":
        advice = "Raise max_iter or tol, or use solver='auto'."
        if settings.solver == "subgradient":
            advice = "At a kink of the objective, it cannot tell how close to the optimum it is."
        message = f"{solver} did not converge in max_iter={settings.max_iter} iterations"
        warn(f"{message}; it reached {reached}. {advice}", ConvergenceWarning)
    elif stop == "stalled":
        warn(
            f"{solver} did not converge: no step improves on {reached}. X may be too "
            "ill-conditioned, or a custom loss's gradient may not match its value.",
            ConvergenceWarning,
        )
