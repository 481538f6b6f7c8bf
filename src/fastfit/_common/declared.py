"""Checks of stored state against the annotations of the class that it is for.

What a type cannot say is a `Constraint` beside it, as in ``Annotated[Floats, FINITE]``.
"""

import dataclasses
import functools
import math
import types
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypeAlias, TypeVar

import numpy as np

Sizes: TypeAlias = Mapping[str, int]  # The length of each axis, by its name.
_Dataclass = TypeVar("_Dataclass")
_NO_AXES: Sizes = {}
_WRONG_TYPE = "is missing or has the wrong type"
_ACCEPTED: dict[type, tuple[type, ...]] = {
    bool: (bool, np.bool_),
    int: (int, np.integer),
    float: (float, np.floating, int),
}


class Constraint(NamedTuple):
    requirement: str  # It follows "must" in a message.
    holds: Callable[[Any, Sizes], Any]


def _is_finite(value: Any, _: Sizes) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    array = np.asarray(value)
    return array.dtype.kind in "fi" and bool(np.isfinite(array).all())


FINITE = Constraint("hold finite numbers", _is_finite)
REQUIRED = Constraint("be stored", lambda value, _: value is not None)


def axes(*choices: str) -> Constraint:
    """Allow any of some shapes, each given as its axes' names with spaces between."""

    def holds(value: Any, sizes: Sizes) -> bool:
        return np.shape(value) in [tuple(map(sizes.get, names.split())) for names in choices]

    shapes = (f"({', '.join(names.split())})" for names in choices)
    return Constraint(f"have the shape {' or '.join(shapes)}", holds)


def _read_declarations(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True)


declarations: Callable[[type], dict[str, Any]] = functools.cache(_read_declarations)


def check_attributes(cls: type, state: Mapping[str, Any], sizes: Sizes = _NO_AXES) -> None:
    """Raise ValueError for the first value that is not as the class declares it."""
    for name, hint in declarations(cls).items():
        if name in state or REQUIRED in getattr(hint, "__metadata__", ()):
            check_value(state.get(name), name, hint, sizes)


def check_value(value: Any, name: str, hint: Any, sizes: Sizes = _NO_AXES) -> None:
    if problem := _problem(value, hint, sizes):
        raise ValueError(f"{name} {problem}")


def _read_stored_defaults(cls: type) -> dict[str, Any]:
    """Return the default of each of a dataclass's stored fields, or else `dataclasses.MISSING`."""
    return {
        f.name: f.default if f.default_factory is dataclasses.MISSING else f.default_factory()
        for f in dataclasses.fields(cls)
        if f.metadata.get("is_stored", True)
    }


stored_defaults: Callable[[type], dict[str, Any]] = functools.cache(_read_stored_defaults)


def restored(cls: type[_Dataclass], state: Mapping[str, Any], **unstored: Any) -> _Dataclass:
    """Make a dataclass from its stored fields, of which those with defaults may be absent."""
    defaults, hints = stored_defaults(cls), declarations(cls)
    required = {name for name, default in defaults.items() if default is dataclasses.MISSING}
    if not required <= state.keys() <= defaults.keys():
        raise ValueError(f"a {cls.__name__} lacks a field, or has an unknown one")
    for name, value in state.items():
        check_value(value, name, hints[name])
    return cls(**state, **unstored)


def _problem(value: Any, hint: Any, sizes: Sizes) -> str | None:
    if type(value) is hint:
        return None
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (Annotated, NotRequired):
        declared, *constraints = arguments
        unmet = (f"must {own.requirement}" for own in constraints if not own.holds(value, sizes))
        return _problem(value, declared, sizes) or next(unmet, None)
    if origin in (types.UnionType, typing.Union):
        problems = [_problem(value, argument, sizes) for argument in arguments]
        return problems[0] if all(problems) else None
    return None if _has_type(value, origin or hint, arguments, sizes) else _WRONG_TYPE


def _has_type(value: Any, cls: Any, arguments: tuple[Any, ...], sizes: Sizes) -> bool:
    if cls is Any:
        return True
    if cls is Literal:
        return isinstance(value, str) and value in arguments
    if typing.is_typeddict(cls):
        hints = declarations(cls)
        return (
            isinstance(value, dict)
            and cls.__required_keys__ <= value.keys() <= hints.keys()
            and not any(_problem(item, hints[key], sizes) for key, item in value.items())
        )
    if not isinstance(value, _ACCEPTED.get(cls, cls)):
        return False
    if cls is list:  # There may be a million levels, so one of each type stands for the rest.
        examples = dict(zip(map(type, value), value, strict=True)).values()
        return not any(_problem(item, arguments[0], sizes) for item in examples)
    return type(value) is not bool or cls is bool
