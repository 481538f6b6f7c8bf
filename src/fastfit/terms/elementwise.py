"""The terms that make one number of each cell, and learn nothing."""

import dataclasses
import math
from typing import Any

from fastfit._common.parameters import check_integer
from fastfit.terms.arithmetic import Arithmetic, E
from fastfit.terms.columns import NumberColumn
from fastfit.terms.functions import Function, GapFlag, Variable
from fastfit.terms.positions import check_position

MOST_DEGREE = 20


class Log(Function):
    domain = "positive"

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        return arithmetic.log(x)


@dataclasses.dataclass(frozen=True)
class Clip(Function):
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError(f"clip needs low below high; got {self.low:g} and {self.high:g}.")

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        return arithmetic.clip(x, self.low, self.high)


@dataclasses.dataclass(frozen=True)
class Power(Function):
    """A formula's ``I(x^2)``."""

    degree: int = 2

    def __post_init__(self) -> None:
        check_integer(self.degree, "degree", 1, MOST_DEGREE)

    @property
    def label(self) -> str:
        return f"I({self.column}^{self.degree})"

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        return arithmetic.multiply([x] * self.degree)


class Missing(Function):
    replaces_column = False

    def variables(self, column: NumberColumn) -> list[Variable]:
        return [GapFlag(column, self, self.label)]


def log(column: str) -> Function:
    """Replace a numeric column with its natural logarithm.

    A value that is zero or negative raises an error that names its row, and gives null in an
    exported model. Missing values are first imputed with the column's training mean.

    Parameters
    ----------
    column : str
        The column's name.

    Returns
    -------
    term
        A term to list in ``TableEncoder(terms=[...])``.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[log("area")])
    >>> encoder.fit_transform(pl.DataFrame({"area": [1]})).to_dicts()
    [{'log(area)': 0.0}]
    """
    return Log(column)


def clip(column: str, low: Any = None, high: Any = None) -> Function:
    """Replace a numeric column with its values clipped to a range.

    Parameters
    ----------
    column : str
        The column's name.
    low, high : number, date or duration, optional
        The limits of the range. None means no limit on that side.

    Returns
    -------
    term
        A term to list in ``TableEncoder(terms=[...])``.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[clip("age", high=80)])
    >>> encoder.fit_transform(pl.DataFrame({"age": [30, 999]}))["clip(age)"].to_list()
    [30.0, 80.0]
    """
    sides = (low, -math.inf, "low"), (high, math.inf, "high")
    ends = (end if x is None or x == end else check_position(x, name) for x, end, name in sides)
    return Clip(column, *ends)


def missing(column: str) -> Function:
    """Add a missing-value indicator: 1 where a numeric column is missing, and 0 elsewhere.

    The column keeps its own feature or its other terms. For those, missing values are imputed with
    the training mean.

    Parameters
    ----------
    column : str
        The column's name.

    Returns
    -------
    term
        A term to list in ``TableEncoder(terms=[...])``.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[missing("age")])
    >>> encoder.fit_transform(pl.DataFrame({"age": [30, None]})).to_dicts()[1]
    {'age': 30.0, 'missing(age)': 1}
    """
    return Missing(column)
