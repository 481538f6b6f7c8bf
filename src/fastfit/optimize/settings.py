"""The solvers: what each can do, its defaults, and its options."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from fastfit import _fastfit_core as core
from fastfit._common.parameters import ConflictError, check_choice, check_integer, check_real
from fastfit._common.types import Floats
from fastfit._validation.features import Features
from fastfit.optimize.options import NO_OPTIONS
from fastfit.optimize.penalty import Penalty
from fastfit.terms.spec import ModelSpec


class _Solver(NamedTuple):
    losses: tuple[str, ...]  # The kinds of loss it takes.
    penalties: tuple[str, ...]  # The kinds of `Penalty.needs`.
    tol: float
    max_iter: int


_CURVED = ("quadratic", "curved")
_SMOOTH = (*_CURVED, "gradient only")
_QUADRATIC = ("L2", "blocks")
_SEPARABLE = (*_QUADRATIC, "L1", "bounds")

# In the order that "auto" prefers them where the problem is not smooth.
_SOLVERS = {
    "normal": _Solver(("quadratic",), ("L2",), 1e-8, 100),
    "gd": _Solver(_SMOOTH, _QUADRATIC, 1e-8, 20_000),
    "sgd": _Solver(_SMOOTH, ("L2",), 1e-3, 1000),
    "newton": _Solver(_CURVED, _QUADRATIC, 1e-8, 1000),
    "lbfgs": _Solver(_SMOOTH, _QUADRATIC, 1e-8, 10_000),
    "cd": _Solver(_CURVED, (*_SEPARABLE, "groups", "concave"), 1e-6, 1000),
    "prox": _Solver(_SMOOTH, (*_SEPARABLE, "groups"), 1e-8, 50_000),
    "interior": _Solver(("kinked",), ("L1", "bounds"), 1e-11, 200),
    "subgradient": _Solver((*_SMOOTH, "kinked"), _SEPARABLE, 1e-6, 2000),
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
        categories = []
        if features and unit.standardize:  # A rare flag is shrunk as a rare level is.
            flags = features.spec.flag_columns() if features.spec else []
            categories = features.factor_columns() + flags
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


def resolve_solver(solver: Any, aliases: tuple[str, ...]) -> str:
    """Check an estimator's `solver`. scikit-learn's names for it, the aliases, mean ``"auto"``."""
    name: str = check_choice(solver, "solver", (*SOLVER_NAMES, *aliases))
    return "auto" if name in aliases else name


@functools.cache
def _capable_solvers(loss_kind: str, *needs: str) -> list[str]:
    return [
        name
        for name, abilities in _SOLVERS.items()
        if loss_kind in abilities.losses and set(needs) <= set(abilities.penalties)
    ]


def _kind_of(family: core.Family) -> str:
    if family.has_curvature:
        return "quadratic" if family.is_quadratic else "curved"
    return "gradient only" if family.is_smooth else "kinked"


def choose_solver(
    solver: Any, family: core.Family, penalty: Penalty, spec: ModelSpec | None = None
) -> str:
    """Return the solver to run. ``"auto"`` stays where the core is to pick its own curvature."""
    check_choice(solver, "solver", SOLVER_NAMES)
    needs = penalty.needs(spec)
    if "concave" in needs and not (family.is_quadratic and family.outputs == 1):
        raise ConflictError(f"{needs['concave']} is for the squared loss of one target.")
    fitting = _capable_solvers(_kind_of(family), *needs)
    if solver == "auto" and fitting:
        return "auto" if "lbfgs" in fitting and "normal" not in fitting else fitting[0]
    if solver not in fitting:
        problem = f"the {family.name} loss"
        if needs:
            problem += " with " + " and ".join(needs.values())
        if not fitting:
            raise ConflictError(f"No solver can minimize {problem}.")
        listed = ", ".join(map(repr, fitting))
        raise ConflictError(f"Solver {solver!r} cannot minimize {problem}. These can: {listed}.")
    return str(solver)


def settings_for_terms(
    settings: Settings, family: core.Family, penalty: Penalty, spec: ModelSpec | None
) -> Settings:
    """Choose the solver again once the terms are known, as they may add constraints."""
    if (spec is None and penalty.options is NO_OPTIONS) or settings.solver == "none":
        return settings
    if penalty.needs(spec).keys() <= {"L1", "L2"}:
        return settings
    if settings.solver in ("auto", "normal"):
        solver = choose_solver("auto", family, penalty, spec)
    else:
        solver = choose_solver(settings.solver, family, penalty, spec)
    if settings.solver == "normal":  # Its limit is on steps of refinement.
        settings = settings._replace(max_iter=max(settings.max_iter, _SOLVERS["cd"].max_iter))
    return settings._replace(solver=solver)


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

    @classmethod
    def checked(cls, solver: str, tol: Any, max_iter: Any, seed: int = 0) -> "SolverOptions":
        tol = None if tol is None else check_real(tol, "tol")
        max_iter = None if max_iter is None else check_integer(max_iter, "max_iter", 0)
        return cls(solver, tol, max_iter, seed)

    def settings(
        self, family: core.Family, penalty: Penalty, start: tuple[Floats, Floats] | None = None
    ) -> Settings:
        solver = choose_solver(self.solver, family, penalty)
        return make_settings(solver, self.tol, self.max_iter, start=start, seed=self.seed)
