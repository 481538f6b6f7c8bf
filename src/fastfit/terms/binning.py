"""Bins of a numeric column, as levels."""

import dataclasses
import itertools
import math
from typing import Any, Self

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit.terms.arithmetic import Arithmetic, E, linear, nested
from fastfit.terms.columns import NumberColumn
from fastfit.terms.distribution import Distribution
from fastfit.terms.functions import DerivedLevels, Function, Variable
from fastfit.terms.positions import check_positions, shown_positions


@dataclasses.dataclass(frozen=True)
class Bins(Function):
    edges: Any  # A count of bins, until it is learnt.

    learns = True

    def __post_init__(self) -> None:
        vars(self).update(edges=check_positions(self.edges, "edges", 1))

    @property
    def is_learnt(self) -> bool:
        return isinstance(self.edges, tuple)

    def learnt(self, seen: Distribution) -> Self:
        if not self.is_learnt:
            return dataclasses.replace(self, edges=seen.cuts(self.edges).tolist())
        # An outer bin without rows would have no estimate, so it joins its neighbour.
        if not (inner := [edge for edge in self.edges if seen.values[0] < edge <= seen.greatest]):
            raise ValueError(
                f"{self.label} would be constant: no edge lies within its values, which run from "
                f"{seen.values[0]:g} to {seen.greatest:g}."
            )
        return dataclasses.replace(self, edges=inner)

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        # Each is -1 below its edge, and otherwise 0.
        steps = [arithmetic.clip(linear(arithmetic, x, -edge), -1, 0) for edge in self.edges]
        return linear(
            arithmetic, nested(arithmetic.add, [*map(arithmetic.floor, steps)]), len(steps)
        )

    def of_values(self, values: Array) -> Array:
        return core.find_positions(values, [-math.inf, *self.edges, math.inf], True)

    def variables(self, column: NumberColumn) -> list[Variable]:
        ends = itertools.pairwise(["", *shown_positions(self.edges, column.kind), ""])
        return [
            DerivedLevels(column, self, self.label, levels=dict(enumerate(map("..".join, ends))))
        ]


def bins(column: str, edges: Any = 10) -> Function:
    """Replace a numeric column with bins, which are encoded like the levels of a categorical one.

    Each bin includes its lower edge, and the first and last bins are unbounded. The first bin is
    the reference level. If the training data has missing values, a `missing` indicator is added.

    Parameters
    ----------
    column : str
        The column's name.
    edges : int or list
        The number of bins, each with about the same number of rows, or the boundaries between the
        bins. Tied values can give fewer bins. An edge outside the training data's range is dropped.

    Returns
    -------
    term
        A term to list in ``TableEncoder(terms=[...])``.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[bins("age", [18, 65])])
    >>> encoder.fit(pl.DataFrame({"age": [9, 30, 70]})).get_feature_names_out()
    ['bins(age)=..18', 'bins(age)=18..65', 'bins(age)=65..']
    """
    return Bins(column, edges)
