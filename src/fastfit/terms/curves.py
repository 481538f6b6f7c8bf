"""Piecewise linear curves."""

import dataclasses
import functools
import itertools
from typing import Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_real
from fastfit._common.types import Array, Floats
from fastfit._common.types import Curve as CurvePart
from fastfit._table.cells import Cells
from fastfit.terms.arithmetic import Arithmetic, E, linear, nested
from fastfit.terms.columns import NumberColumn
from fastfit.terms.distribution import Distribution
from fastfit.terms.functions import Derived, DerivedLevels, Function, Values, Variable
from fastfit.terms.positions import check_positions, shown_positions
from fastfit.terms.term import NumberTerm, Term


@dataclasses.dataclass(frozen=True)
class Curve(Function):
    """Its value is a row's position: its segment's index, plus the fraction along that segment."""

    knots: Any  # A count, until it is learnt.
    monotone: int = 0
    smoothness: float = 0.0

    learns = True

    def __post_init__(self) -> None:
        if isinstance(self.monotone, bool) or self.monotone not in (-1, 0, 1):
            raise ValueError(f"monotone must be 1, -1 or None; got {self.monotone!r}.")
        vars(self).update(
            knots=check_positions(self.knots, "knots", 2),
            monotone=int(self.monotone),
            smoothness=check_real(self.smoothness, "smoothness"),
        )

    @property
    def is_learnt(self) -> bool:
        return isinstance(self.knots, tuple)

    def learnt(self, seen: Distribution) -> Self:
        if not self.is_learnt:
            return dataclasses.replace(self, knots=seen.quantiles(self.knots).tolist())
        if seen.greatest <= self.knots[0] or seen.values[0] >= self.knots[-1]:
            raise ValueError(
                f"{self.label} would be constant: its knots run from {self.knots[0]:g} to "
                f"{self.knots[-1]:g}, and its values from {seen.values[0]:g} to {seen.greatest:g}."
            )
        return self

    @property
    def ramps(self) -> list[Function]:
        return [_Ramp(self.column, *ends) for ends in itertools.pairwise(self.knots)]

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        return nested(arithmetic.add, [ramp.of(x, arithmetic) for ramp in self.ramps])

    def of_values(self, values: Array) -> Floats:
        return core.find_positions(values, self.knots, False)

    def variables(self, column: NumberColumn) -> list[Variable]:
        return [_Position(column, self, self.label)]


class Heights(Curve):
    """An axis of an additive model's pair, with fewer knots than its column's curve."""

    replaces_column, has_own_term = False, False


@dataclasses.dataclass(frozen=True)
class _Ramp(Function):
    low: float
    high: float

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        return arithmetic.clip(linear(arithmetic, x, -self.low, 1 / (self.high - self.low)), 0, 1)


@dataclasses.dataclass(frozen=True)
class _NearKnot(Function):
    """Maps a position to the index of the nearest even knot, or the nearest odd one."""

    parity: int

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        pairs = arithmetic.floor(linear(arithmetic, x, 1 - self.parity, 0.5))
        return linear(arithmetic, pairs, self.parity / 2, 2)


class _KnotShare(_NearKnot):
    """Maps a position to that knot's weight in the linear interpolation."""

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        past = arithmetic.add([x, linear(arithmetic, super().of(x, arithmetic), 0, -1)])
        beyond = linear(arithmetic, arithmetic.clip(past, 0, 1), -1, -1)
        return arithmetic.add([beyond, arithmetic.clip(past, -1, 0)])


class _Position(Derived):
    function: Curve

    @functools.cached_property
    def shown_knots(self) -> list[str]:
        return shown_positions(self.function.knots, self.column.kind)

    def own_term(self) -> Term:
        return _CurveTerm(self)

    def in_products(self) -> list[list[Variable]]:
        """Give the heights at the knots, but for the first if a term of its own spans that.

        A row lies between an even knot and an odd one, so each kind is a factor with values.
        """
        if self.function.monotone:
            raise ValueError(
                f"{self.label} is monotone, but in an interaction the model would not be. Leave "
                "out `monotone` or the interaction."
            )
        return self._knot_factors

    @functools.cached_property
    def _knot_factors(self) -> list[list[Variable]]:
        knots = dict(enumerate(self.shown_knots))
        return [
            [
                DerivedLevels(self, _NearKnot(self.name, first % 2), self.label, levels=levels),
                Derived(self, _KnotShare(self.name, first % 2), ""),
            ]
            for first in ((1, 2) if self.function.has_own_term else (0, 1))
            if (levels := {k: knots[k] for k in range(first, len(knots), 2)})
        ]


class _CurveTerm(Term):
    """A feature for each segment, whose coefficient is the rise over it."""

    def __init__(self, position: _Position) -> None:
        super().__init__(position)
        self._position, function = position, position.function
        self.size, self.sign = len(function.knots) - 1, function.monotone
        if function.smoothness and self.size > 1:
            bends = np.diff(np.eye(self.size), axis=0)
            self.quadratic_penalty = function.smoothness * (bends.T @ bends)

    @functools.cached_property
    def pieces(self) -> list[Term]:
        own = self._position
        ends = itertools.pairwise(own.shown_knots)
        return [
            NumberTerm(Derived(own.source, ramp, own.label, f"={low}..{high}"))
            for ramp, (low, high) in zip(own.function.ramps, ends, strict=True)
        ]

    def feature_names(self) -> list[str]:
        return [piece.feature_name(0) for piece in self.pieces]

    def feature_name(self, feature: int) -> str:
        return self.pieces[feature].feature_name(0)

    def encode(self, values: Values, cells: Cells | None = None) -> CurvePart:
        return CurvePart(values[self._position.key], self.size)


def curve(
    column: str, knots: Any = 10, monotone: int | None = None, smoothness: float = 0.0
) -> Function:
    """Fit a piecewise linear curve to a numeric column, instead of a straight line.

    The curve is flat beyond its first and last knots. Each segment has one feature, whose
    coefficient is the curve's rise over that segment. Missing values are imputed with the column's
    training mean.

    Parameters
    ----------
    column : str
        The column's name.
    knots : int or list
        The number of knots, which are placed at quantiles of the column, or their positions in
        increasing order, including both ends. Tied values can give fewer knots.
    monotone : {1, -1}, optional
        Constrain the curve to be non-decreasing (1) or non-increasing (-1).
    smoothness : float
        The strength of a roughness penalty. It adds ``smoothness / 2`` times the sum of squared
        differences between the coefficients of adjacent segments to the mean loss.

    Returns
    -------
    term
        A term to list in ``TableEncoder(terms=[...])``.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[curve("age", knots=[20, 40, 80])])
    >>> encoder.fit_transform(pl.DataFrame({"age": [25, 50]})).to_dicts()[1]
    {'curve(age)=20..40': 1.0, 'curve(age)=40..80': 0.25}
    """
    return Curve(column, knots, 0 if monotone is None else monotone, smoothness)
