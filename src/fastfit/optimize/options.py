"""The options that shape a penalty or constrain a fit: declared, documented and checked here alone.

A function or a constructor takes a set of them as ``**options: Unpack[GroupOptions]``.
"""

import functools
import inspect
import math
import re
import textwrap
import typing
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, TypeVar

import numpy as np

from fastfit._common.parameters import ConflictError, check_choice, check_flag, check_real
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_values, to_numbers

if TYPE_CHECKING:
    from fastfit.optimize.by_feature import ByFeature

_Function = TypeVar("_Function", bound=Callable[..., Any])


class BoundOptions(TypedDict, total=False):
    positive: bool
    bounds: Any


class FactorOptions(BoundOptions, total=False):
    penalty_factor: Any


class GroupOptions(FactorOptions, total=False):
    feature_groups: Any


class LassoOptions(GroupOptions, total=False):
    penalty: str
    gamma: float | None


_DEFAULTS: dict[str, Any] = {"positive": False, "penalty": "l1"}  # The others' is None.
_ENTRIES = {
    "positive": """\
positive : bool
    Constrain every coefficient to be non-negative.""",
    "bounds": """\
bounds : dict or (lower, upper), optional
    Bounds on the coefficients: ``{name: (low, high)}`` by column or feature name, with None for no
    bound. Or two arrays with a value for each feature, or two numbers that apply to all.""",
    "penalty_factor": """\
penalty_factor : dict or array-like of shape (features,), optional
    Multiplies each coefficient's penalty; 0 leaves it unregularized. The factors are not rescaled.
    A dict gives them by column or feature name, and the rest are 1.""",
    "feature_groups": """\
feature_groups : "columns", dict or array-like of shape (features,), optional
    Groups for the group lasso, which keeps or drops each group as a whole: the L1 term becomes
    Σ √size·‖w_g‖. ``"columns"`` groups the features of each column, such as the levels of a
    categorical one. An array has a group label for each feature. A dict labels some columns or
    features, and the rest are grouped by column.""",
    "penalty": """\
penalty : {"l1", "mcp", "scad"}
    The form of the L1 term. MCP and SCAD do not shrink large coefficients. They are not convex,
    so the fit is the local minimum reached by following the path from the largest alpha.""",
    "gamma": """\
gamma : float, optional
    MCP and SCAD stop shrinking a coefficient at gamma·alpha. For MCP it must be above 1, and is 3
    by default. For SCAD it must be above 2, and is 3.7 by default.""",
}
# Where the slope starts to fall, as a multiple of alpha, and gamma's default.
_CONCAVE = {"mcp": (0.0, 3.0), "scad": (1.0, 3.7)}
_BOUNDS_FORMS = "bounds must be a dict of (low, high) pairs by name, or (lower, upper)"


class Options(NamedTuple):
    """Checked as far as they can be without the features, in which names are found later."""

    positive: bool = False
    bounds: dict[Any, tuple[float, float]] | tuple[Floats, Floats] | None = None
    factors: dict[Any, float] | Floats | None = None
    groups: dict[Any, int] | Array | None = None  # Numbered from zero. "columns" is an empty dict.
    shape: str = "l1"
    concavity: tuple[float, float] | None = None
    by_feature: "ByFeature | None" = None  # If given, it stands for all but the last two.

    @property
    def constraint(self) -> str | None:
        """Name an option that bounds the coefficients, if any does."""
        return "bounds" if self.bounds is not None else "positive=True" if self.positive else None

    @property
    def l1_shape(self) -> str | None:
        """Name an option that changes the L1 part, if any does."""
        if self.groups is not None:
            return "feature_groups"
        return f"penalty={self.shape!r}" if self.concavity else None


NO_OPTIONS = Options()


def declared_options(function: Callable[..., Any]) -> tuple[str, ...]:
    """Return the keywords that a function's ``**options`` accepts."""
    unpacked = typing.get_args(getattr(function, "__annotations__", {}).get("options"))
    names = getattr(unpacked[0], "__annotations__", ()) if unpacked else ()
    return tuple(name for name in names if name in _ENTRIES)


def with_options(function: _Function) -> _Function:
    """Make keywords of a function's ``**options``, in its signature and in its docstring."""
    defaults = {name: _DEFAULTS.get(name) for name in declared_options(function)}
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
    ]
    known = {parameter.name for parameter in own + added}

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if keywords and not known.issuperset(keywords):
            unknown = next(name for name in keywords if name not in known)
            raise TypeError(
                f"{function.__qualname__}() got an unexpected keyword argument {unknown!r}"
            )
        return function(*arguments, **defaults | keywords)

    vars(checked)["__signature__"] = signature.replace(parameters=own + added)
    checked.__doc__ = with_entries(function.__doc__, tuple(defaults))
    return typing.cast(_Function, checked)


def with_entries(docstring: str | None, names: tuple[str, ...]) -> str | None:
    """Add some options' entries to the end of a docstring's Parameters."""
    section = re.search(r"^( *)Parameters\n(?:.*\S.*\n)+", docstring or "", re.MULTILINE)
    if docstring is None or section is None:
        return docstring
    entries = "".join(textwrap.indent(f"{_ENTRIES[name]}\n", section[1]) for name in names)
    return docstring[: section.end()] + entries + docstring[section.end() :]


def check_options(values: Mapping[str, Any], names: Collection[str] | None = None) -> Options:
    """Check the options that are in a mapping, or only those with these names."""
    names = values if names is None else names
    for name in names:  # A fast path, which matters for small fits.
        if values.get(name) is not _DEFAULTS.get(name):
            break
    else:
        return NO_OPTIONS
    given = {name: values[name] for name in names if name in values}
    shape: str = check_choice(given.get("penalty", "l1"), "penalty", ("l1", *_CONCAVE))
    options = Options(
        check_flag(given.get("positive", False), "positive"),
        _check_bounds(given.get("bounds")),
        _check_factors(given.get("penalty_factor")),
        _check_groups(given.get("feature_groups")),
        shape,
        _check_concavity(shape, given.get("gamma")),
    )
    if options.concavity and options.groups is not None:
        raise ConflictError(f"feature_groups needs penalty='l1'; got {shape!r}.")
    is_plain = options.factors is None and not (options.constraint or options.l1_shape)
    return NO_OPTIONS if is_plain else options


def _check_bounds(bounds: Any) -> dict[Any, tuple[float, float]] | tuple[Floats, Floats] | None:
    if bounds is None:
        return None
    if isinstance(bounds, Mapping):
        return {
            name: _check_pair(pair, f"bounds[{name!r}]") for name, pair in bounds.items()
        } or None
    if not _is_pair(bounds):
        raise TypeError(f"{_BOUNDS_FORMS}; got {bounds!r:.100}.")
    if all(isinstance(side, tuple) and len(side) == 2 for side in bounds):
        raise TypeError(
            f"{_BOUNDS_FORMS} as two lists. {bounds!r} could mean a pair for each feature."
        )
    return _check_side(bounds[0], -math.inf), _check_side(bounds[1], math.inf)


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list | np.ndarray) and np.iterable(value) and len(value) == 2


def _check_pair(pair: Any, name: str) -> tuple[float, float]:
    if not _is_pair(pair):
        raise TypeError(f"{name} must be (low, high), with None for no bound; got {pair!r}.")
    ends = -math.inf, math.inf
    low = ends[0] if pair[0] is None else check_real(pair[0], f"{name}[0]", *ends, "[)")
    high = ends[1] if pair[1] is None else check_real(pair[1], f"{name}[1]", *ends, "(]")
    if low > high:
        raise ValueError(f"{name} allows no value: its low, {low:g}, is above its high, {high:g}.")
    return low, high


def _check_side(side: Any, open_end: float) -> Floats:
    if side is None:
        return np.array(open_end)
    if isinstance(side, list | tuple):
        side = [open_end if value is None else value for value in side]
    values = to_numbers(side, "bounds").astype(np.float64)
    if (wrong := np.isnan(values) | (values == -open_end)).any():
        raise ValueError(
            f"bounds has {values[wrong][0]} among its {'lower' if open_end < 0 else 'upper'} "
            f"limits. For no bound, give None or {open_end}."
        )
    return values


def _check_factors(factors: Any) -> dict[Any, float] | Floats | None:
    if factors is None:
        return None
    if isinstance(factors, Mapping):
        return {name: check_real(own, f"penalty_factor[{name!r}]") for name, own in factors.items()}
    values = to_numbers(factors, "penalty_factor")
    return check_values(values, "penalty_factor", values.shape, least=0)


def _check_groups(groups: Any) -> dict[Any, int] | Array | None:
    if groups is None:
        return None
    if isinstance(groups, Mapping):
        return dict(zip(groups, _numbered(list(groups.values())).tolist(), strict=True))
    if isinstance(groups, str) or not np.iterable(groups):
        if groups != "columns":
            raise ValueError(
                "feature_groups must be 'columns', a label for each feature, or a dict of labels "
                f"by name; got {groups!r}."
            )
        return {}
    return _numbered(groups)


def _numbered(labels: ArrayLike) -> Array:
    numbers: dict[Any, int] = {}
    listed = labels if isinstance(labels, list | tuple) else np.asarray(labels).tolist()
    for label in listed:
        is_number = isinstance(label, int | float | np.number) and not math.isnan(label)
        if not (is_number or isinstance(label, str)):
            raise ValueError(
                f"feature_groups has {label!r:.50} as a label. Each group label must be a string "
                "or a number."
            )
        numbers.setdefault(label, len(numbers))
    return np.array([numbers[label] for label in listed], np.intp)


def _check_concavity(shape: str, gamma: Any) -> tuple[float, float] | None:
    if shape not in _CONCAVE:
        if gamma is not None:
            raise ConflictError("gamma is for penalty='mcp' or 'scad', but penalty is 'l1'.")
        return None
    begin, default = _CONCAVE[shape]
    return begin, default if gamma is None else check_real(gamma, "gamma", begin + 1, ends="()")
