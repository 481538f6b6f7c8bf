"""What a solver found, and the warnings that go with it."""

from dataclasses import dataclass, field
from typing import Any

from fastfit._signals import warn
from fastfit._typing import Floats
from fastfit._validation.features import Features, list_some
from fastfit.exceptions import ConvergenceWarning, SeparationWarning
from fastfit.optimize._settings import Settings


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
        Whether `optimality` met ``tol``, or nothing but rounding is left to gain.
    optimality : float
        The measure that ``tol`` bounds; zero at the optimum.
    history : ndarray of shape (n_iter + 1,)
        The objective at the start and after each iteration.
    solver : str
    """

    coef: Floats
    intercept: Any
    objective: float
    n_iter: int
    converged: bool
    optimality: float
    history: Floats = field(repr=False)
    solver: str


def to_result(found: dict[str, Any], settings: Settings) -> MinimizeResult:
    single = len(found["coef"]) == 1
    return MinimizeResult(
        coef=found["coef"][0] if single else found["coef"],
        intercept=float(found["intercept"][0]) if single else found["intercept"],
        objective=found["objective"],
        n_iter=found["n_iter"],
        converged=found["stop"] == "converged" and not found["separated"],
        optimality=found["optimality"],
        history=found["history"],
        solver=settings.solver,
    )


def name_columns(columns: list[int], features: Features) -> str:
    """Name columns of X by their labels or, if it has none, by their positions."""
    word = "column" if len(columns) == 1 else "columns"
    if features.labels:
        return f"{word} {list_some([features.labels[j] for j in columns])}"
    return f"{word} {list_some(columns)} of X (counted from 0)"


def report(found: dict[str, Any], settings: Settings, features: Features) -> None:
    """Raise or warn, unless the solver converged or the callback stopped it."""
    stop, solver = found["stop"], f"Solver {settings.solver!r}"
    if stop == "diverged":
        if settings.learning_rate is None or found["n_iter"] == 0:
            raise ValueError(
                "The objective is not finite at the starting point: check the loss, the starting "
                "values and the size of y."
            )
        raise ValueError(
            f"{solver} diverged with learning_rate={settings.learning_rate}: the objective went "
            f"from {found['history'][0]:.3g} to {found['objective']:.3g}. Lower the learning rate, "
            "or leave it unset to have the steps chosen for you."
        )
    reached = f"optimality {found['optimality']:.1e} (tol={settings.tol:g})"
    columns = name_columns(found["unproven"], features) if found["unproven"] else ""
    if columns:
        reached += f", with more to gain along {columns}"
    if found["separated"]:
        warn(
            f"The data shows complete or quasi-complete separation: {columns or 'the intercept'} "
            "can predict some rows perfectly, so no finite coefficients are best and the size of "
            "these means nothing. Add a penalty.",
            SeparationWarning,
        )
    elif stop == "nearly_dependent":
        warn(
            f"{solver} did not converge: the objective may still fall along {columns}, but near "
            "dependence or a far value hides that in rounding. Look for placeholder cells; replace "
            "a column that nearly repeats another by their difference, or drop it; large means "
            "also need an intercept.",
            ConvergenceWarning,
        )
    elif stop == "max_iter":
        advice = "Raise max_iter or tol, or use solver='auto'."
        if settings.solver == "subgradient":
            advice = "At a kink it cannot tell how close it is."
        message = f"{solver} did not converge in max_iter={settings.max_iter} iterations"
        warn(f"{message}; it reached {reached}. {advice}", ConvergenceWarning)
    elif stop == "stalled":
        warn(
            f"{solver} did not converge: no step improves on {reached}. X may be too "
            "ill-conditioned, or a custom loss's gradient may not match its value.",
            ConvergenceWarning,
        )
