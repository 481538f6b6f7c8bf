"""Checks of options."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from fastfit._common.arguments import subject

_Choice = TypeVar("_Choice")


class ConflictError(ValueError):
    """Options are valid one by one, but do not go together."""


def check_flag(value: Any, name: str) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise TypeError(f"{name} must be True or False; got {value!r}.")


def check_integer(value: Any, name: str, low: int, high: int = 2**63 - 1) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer; got {value!r}.")
    if not low <= int(value) <= high:
        limit = f"at least {low}" if int(value) < low else f"at most {high}"
        raise ValueError(f"{subject(name)} must be {limit}; got {value!r}.")
    return int(value)


def check_real(
    value: Any, name: str, low: float = 0, high: float = math.inf, ends: str = "[)"
) -> float:
    """Check that a number lies in the interval whose brackets are `ends`."""
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a real number; got {value!r}.")
    number = float(value)
    above = number >= low if ends[0] == "[" else number > low
    below = number <= high if ends[1] == "]" else number < high
    if not (above and below):
        raise ValueError(
            f"{subject(name)} must be in {ends[0]}{low}, {high}{ends[1]}; got {value!r}."
        )
    return number


def check_choice(value: Any, name: str, choices: Collection[_Choice]) -> _Choice:
    if not (value is None or isinstance(value, str)) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{subject(name)} must be one of {listed}; got {value!r}.")
    return value  # type: ignore[return-value]


def to_seed(random_state: Any) -> int:
    """Return a seed. None gives a fixed one, so that fits repeat."""
    if random_state is None or isinstance(random_state, Integral):
        return check_integer(random_state or 0, "random_state", 0)
    # Only now, as NumPy takes 5 ms to load these.
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7))
    raise TypeError(f"random_state must be an integer or a NumPy generator; got {random_state!r}.")
