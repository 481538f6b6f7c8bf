"""Functions that replace a numeric column, written once for NumPy and for every export."""

import abc
import dataclasses
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from fastfit._common.types import Floats

E = TypeVar("E")


class Arithmetic(Protocol[E]):
    """Operations on doubles. A null or NaN goes through each."""

    def constant(self, value: float) -> E: ...

    def add(self, terms: list[E]) -> E: ...

    def multiply(self, factors: list[E]) -> E: ...

    def reciprocal(self, value: E) -> E: ...

    def exp(self, value: E) -> E:
        """Raise no error at either end of the range."""

    def log(self, value: E) -> E:
        """Give null where the value is not positive."""


@dataclasses.dataclass(frozen=True)
class Function(abc.ABC):
    """A subclass's fields are its arguments, and model files store it by its name and those."""

    column: str

    name: ClassVar[str]
    domain: ClassVar[str] = "finite"  # What a value must be, for the message about one that is not.
    by_name: ClassVar[dict[str, type["Function"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.name = cls.__name__.lower()
        Function.by_name.setdefault(cls.name, cls)

    @abc.abstractmethod
    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        """Return the feature, which is null for a value outside the domain."""

    @property
    def label(self) -> str:
        return f"{self.name}({self.column})"

    def of_values(self, values: Any) -> Floats:
        with np.errstate(all="ignore"):
            return self.of(np.asarray(values, np.float64), _NumPy())


class _NumPy:
    def constant(self, value: float) -> Floats:
        return np.asarray(value)

    def add(self, terms: list[Floats]) -> Floats:
        return sum(terms[1:], terms[0])

    def multiply(self, factors: list[Floats]) -> Floats:
        return np.asarray(np.prod(np.broadcast_arrays(*factors), axis=0))

    def reciprocal(self, value: Floats) -> Floats:
        return 1 / value

    def exp(self, value: Floats) -> Floats:
        return np.exp(value)

    def log(self, value: Floats) -> Floats:
        return np.where(value > 0, np.log(value), np.nan)
