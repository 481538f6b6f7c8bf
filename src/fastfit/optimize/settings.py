"""The solvers: what each can do, its defaults, and its options."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from fastfit import _fastfit_core as core
from fastfit._common.parameters import ConflictError, check_choice, check_integer, check_real
from fastfit._common.types import Floats
from fastfit._validation.features import Features
from fastfit.optimize.penalty import Penalty


class _Solver(NamedTuple):
    losses: tuple[str, ...]  # The kinds of loss it takes.
    penalties: tuple[str, ...]
    tol: float
    max_iter: int


_CURVED = ("quadratic", "curved")
_SMOOTH = (*_CURVED, "gradient only")
_ANY_PENALTY = ("L2", "L1", "positive")

# In the order that "auto" prefers them where the problem is not smooth.
_SOLVERS = {
    "normal": _Solver(("quadratic",), ("L2",), 1e-8, 100),
    "gd": _Solver(_SMOOTH, ("L2",), 1e-8, 20_000),
    "sgd": _Solver(_SMOOTH, ("L2",), 1e-3, 1000),
    "newton": _Solver(_CURVED, ("L2",), 1e-8, 1000),
    "lbfgs": _Solver(_SMOOTH, ("L2",), 1e-8, 10_000),
    "cd": _Solver(_CURVED, _ANY_PENALTY, 1e-6, 1000),
    "prox": _Solver(_SMOOTH, _ANY_PENALTY, 1e-8, 50_000),
    "interior": _Solver(("kinked",), ("L1",), 1e-11, 200),
    "subgradient": _Solver((*_SMOOTH, "kinked"), _ANY_PENALTY, 1e-6, 2000),
}
SOLVER_NAMES = ("auto", *_SOLVERS)


class Settings(NamedTuple):
    solver: str
    tol: float
    max_iter: int
    start: tuple[Floats, Any] | None = None
    learning_rate: float | None = None
    decay: float = 0.0
    momentum: float = 0.9
    batch_size: int = 32
    seed: int = 0
    accelerate: bool = True
    looks_for_separation: bool = True

    def request(
        self,
        unit: Penalty,
        features: Features | None = None,
        callback: Callable[[core.Fit], Any] | None = None,
    ) -> core.Request:
        """Return these for the core, with the penalty at alpha = 1."""
        options = core.Options(
            self.tol,
            self.max_iter,
            self.learning_rate,
            self.decay,
            self.momentum,
            self.batch_size,
            self.seed,
            self.accelerate,
            self.looks_for_separation,
        )
        categories = features.factor_columns() if features and unit.standardize else []
        return core.Request(
            self.solver,
            options,
            unit.l1,
            unit.l2,
            unit.standardize,
            self.start,
            callback,
            categories,
        )


def own_solver(solver: Any, aliases: tuple[str, ...]) -> str:
    """Check an estimator's `solver`. scikit-learn's names for it, the aliases, mean ``"auto"``."""
    name: str = check_choice(solver, "solver", (*SOLVER_NAMES, *aliases))
    return "auto" if name in aliases else name


@functools.cache
def _able_solvers(loss_kind: str, *used: bool) -> tuple[list[str], list[str]]:
    """Return the kinds of penalty in use, and the solvers that take them and the loss."""
    needs = list(itertools.compress(_ANY_PENALTY, used))
    return needs, [
        name
        for name, able in _SOLVERS.items()
        if loss_kind in able.losses and set(needs) <= set(able.penalties)
    ]


def _kind_of(family: core.Family) -> str:
    if family.has_curvature:
        return "quadratic" if family.is_quadratic else "curved"
    return "gradient only" if family.is_smooth else "kinked"


def choose_solver(solver: Any, family: core.Family, penalty: Penalty) -> str:
    """Return the solver to run. ``"auto"`` stays where the core is to pick its own curvature."""
    check_choice(solver, "solver", SOLVER_NAMES)
    needs, fitting = _able_solvers(
        _kind_of(family), bool(penalty.l2), bool(penalty.l1), bool(penalty.positive)
    )
    if solver == "auto":
        return "auto" if "lbfgs" in fitting and "normal" not in fitting else fitting[0]
    if solver not in fitting:
        terms = ["positive=True" if need == "positive" else f"an {need} penalty" for need in needs]
        problem = f"the {family.name} loss"
        if terms:
            problem += " with " + " and ".join(terms)
        listed = ", ".join(map(repr, fitting))
        raise ConflictError(f"Solver {solver!r} cannot minimise {problem}. These can: {listed}.")
    return str(solver)


def make_settings(solver: str, tol: Any, max_iter: Any, **options: Any) -> Settings:
    defaults = _SOLVERS["lbfgs" if solver == "auto" else solver]
    return Settings(
        solver,
        defaults.tol if tol is None else check_real(tol, "tol"),
        defaults.max_iter if max_iter is None else check_integer(max_iter, "max_iter", 0),
        **options,
    )


@dataclasses.dataclass
class SolverOptions:
    """Checked options. The solver that runs, and so its defaults, depend on the problem."""

    solver: str
    tol: float | None
    max_iter: int | None
    seed: int

    def settings(
        self, family: core.Family, penalty: Penalty, start: tuple[Floats, Floats] | None = None
    ) -> Settings:
        solver = choose_solver(self.solver, family, penalty)
        return make_settings(solver, self.tol, self.max_iter, start=start, seed=self.seed)
