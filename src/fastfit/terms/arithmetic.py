"""The operations that a term's formula may use, for NumPy here and in each export."""

import functools
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from fastfit._common.types import Floats

E = TypeVar("E")


class Arithmetic(Protocol[E]):
    """Operations on doubles. A null or NaN goes through each, but need not go through `clip`."""

    def constant(self, value: float) -> E: ...

    def add(self, terms: list[E]) -> E: ...

    def multiply(self, factors: list[E]) -> E: ...

    def reciprocal(self, value: E) -> E: ...

    def exp(self, value: E) -> E:
        """Raise no error at either end of the range."""

    def log(self, value: E) -> E:
        """Give null where the value is not positive."""

    def clip(self, value: E, low: float, high: float) -> E: ...

    def floor(self, value: E) -> E: ...


def linear(arithmetic: Arithmetic[E], value: E, shift: float, scale: float = 1.0) -> E:
    """Return (value + shift)·scale."""
    shifted = arithmetic.add([value, arithmetic.constant(float(shift))]) if shift else value
    return (
        shifted if scale == 1 else arithmetic.multiply([shifted, arithmetic.constant(float(scale))])
    )


def nested(combine: Callable[[list[E]], E], values: list[E]) -> E:
    """Combine in groups, so that a million values are 80 deep. DuckDB and SQLite allow 1,000."""
    while len(values) > 1:
        values = [combine(values[j : j + 16]) for j in range(0, len(values), 16)]
    return values[0]


class NumPy:
    def constant(self, value: float) -> Floats:
        return np.asarray(value)

    def add(self, terms: list[Floats]) -> Floats:
        return functools.reduce(np.add, terms)

    def multiply(self, factors: list[Floats]) -> Floats:
        return functools.reduce(np.multiply, factors)

    def reciprocal(self, value: Floats) -> Floats:
        return 1 / value

    def exp(self, value: Floats) -> Floats:
        return np.exp(value)

    def log(self, value: Floats) -> Floats:
        return np.where(value > 0, np.log(value), np.nan)

    def clip(self, value: Floats, low: float, high: float) -> Floats:
        return np.asarray(value.clip(low, high) + 0 * value)  # Infinity must still show.

    def floor(self, value: Floats) -> Floats:
        return np.floor(value)
