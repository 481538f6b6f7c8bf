"""The encoded columns of a table as the axes that an additive model's terms are grids on."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.text_table import distinct_names
from fastfit._common.types import Array, Curve, Factor, Floats, Part
from fastfit.terms.functions import Derived, GapFlag, Levels
from fastfit.terms.spec import ModelSpec
from fastfit.terms.term import Term


@dataclasses.dataclass(frozen=True, eq=False)
class Axis:
    """A curve's knots, a categorical column's levels, or a linear term. It holds no rows."""

    part: int  # The position of its term in the spec, and of its values among the features.
    shares: Floats  # Of the rows' weight, by knot or level. It is 1 for a linear term.
    knots: Floats | None = None
    places: Floats | None = None  # Where each of the spec's own knots lies among those.
    shift: float = 0.0  # A linear term is standardized by `shift` and `scale`.
    scale: float = 1.0

    @property
    def size(self) -> int:
        return len(self.shares)

    def of_rows(self, parts: Sequence[Part]) -> core.Axis:
        part = parts[self.part]
        if self.places is not None:
            return core.Axis.of_knots(part, self.places)
        if not isinstance(part, tuple):
            values = np.subtract(part, self.shift, dtype=np.float64) * self.scale
            part = Factor(np.zeros(len(values), np.int32), 1, values)
        return core.Axis.of_levels(part)

    def with_knots(self, most: int) -> "Axis":
        """Keep up to so many knots, with about as many rows between them. Levels all stay."""
        if self.knots is None or self.places is None:
            return self
        kept = np.flatnonzero(self.shares)
        if len(kept) > most:
            shares = self.shares[kept]
            for _ in range(4):  # A value that many rows have needs only one knot.
                shares = np.minimum(shares, shares.sum() / most)
            centres = np.cumsum(shares) - shares / 2
            wanted = np.linspace(centres[0], centres[-1], most)
            kept = np.unique(kept[np.interp(wanted, centres, range(len(kept))).round().astype(int)])
        if len(kept) < 2:  # All the rows that have weight are alike.
            kept = np.array([0, self.size - 1])
        places = np.interp(self.knots, self.knots[kept], range(len(kept)))
        return Axis(
            self.part,
            self.shares @ interpolation(places, len(kept)),
            self.knots[kept],
            np.interp(self.places, range(self.size), places),
        )

    def line(self) -> Floats:
        """Return the standardized column at each knot, or nothing if there is no curve to bend."""
        if self.knots is None or self.size < 3:
            return np.empty(0)
        line = (self.knots - self.knots[0]) / (self.knots[-1] - self.knots[0])
        line -= self.shares @ line
        return np.asarray(line / (np.sqrt(self.shares @ line**2) or 1.0))


def interpolation(places: Floats, size: int) -> Floats:
    """Return the matrix from heights at so many knots to the heights at these places among them."""
    return np.asarray(np.maximum(1 - abs(places[:, None] - np.arange(size)), 0))


class Grid(NamedTuple):
    """A term of the fit. If only one of its two axes is a curve, that is the last."""

    axes: tuple[Axis, ...]
    signs: tuple[int, ...]  # In which it must be monotone along each, or 0.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def has_line(self) -> bool:
        return len(self.axes) == 1 and self.axes[0].knots is not None and self.axes[0].size > 2


class PlacedRows:
    """Some rows on the grids' axes. Each axis is made once, as the core identifies terms by it."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.axis = functools.cache(functools.partial(Axis.of_rows, parts=parts))

    def terms(self, grids: Sequence[Grid]) -> list[tuple[Any, ...]]:
        """Describe them to the core."""
        return [
            (
                *[None, *map(self.axis, grid.axes)][-2:],
                grid.axes[0].line() if grid.has_line else np.empty(0),
                *(0, *grid.signs)[-2:],
            )
            for grid in grids
        ]


def split_heights(values: Floats, grids: Sequence[Grid], outputs: int) -> list[Floats]:
    """Cut the core's vectors, on the last axis, into the intercept's and each grid's.

    Each has the shape (..., outputs, heights), where a line's slope follows the heights.
    """
    sizes = [1, *(int(np.prod(grid.shape)) + grid.has_line for grid in grids)]
    pieces = np.split(values, outputs * np.cumsum(sizes[:-1]), axis=-1)
    return [piece.reshape(*values.shape[:-1], outputs, -1) for piece in pieces]


def term_names(spec: ModelSpec) -> list[str]:
    """Call a column's curve or levels by the column's name, and any other term by its label."""
    names = [
        term.name
        if _knots_of(term) is not None
        else term.label + getattr(term.columns[0], "suffix", "")
        for term in spec.terms
    ]
    return distinct_names(names)


def column_grids(
    spec: ModelSpec, parts: Sequence[Part], weights: Array | None, most_knots: Mapping[str, int]
) -> list[Grid]:
    """Return one for each term. A curve that `most_knots` lacks keeps all its own."""
    grids = []
    for j, (term, part) in enumerate(zip(spec.terms, parts, strict=True)):
        if isinstance(part, Curve):
            nearest = (np.nan_to_num(part.positions) + 0.5).astype(np.intp)
            shares = _shares(nearest, weights, part.segments + 1)
            axis = Axis(j, shares, _knots_of(term), np.arange(len(shares), dtype=float))
            axis = axis.with_knots(most_knots[term.name]) if term.name in most_knots else axis
        elif isinstance(part, Factor):
            axis = Axis(j, _shares(part.codes + 1, weights, part.levels + 1)[1:])
        else:
            axis = _axis_of_number(j, part, weights, isinstance(term.columns[0], GapFlag))
        grids.append(Grid((axis,), (term.sign,)))
    return grids


def can_pair(term: Term) -> bool:
    return _knots_of(term) is not None or isinstance(term.columns[0], Levels)


def _knots_of(term: Term) -> Floats | None:
    variable = term.columns[0]
    knots = getattr(variable.function, "knots", None) if isinstance(variable, Derived) else None
    return None if knots is None else np.array(knots)


def _shares(codes: Array, weights: Array | None, size: int) -> Floats:
    totals = np.bincount(codes, weights, size)
    return np.asarray(totals / totals.sum())


def _axis_of_number(part: int, values: Array, weights: Array | None, is_flag: bool) -> Axis:
    with np.errstate(all="ignore"):  # The core reports what is not finite.
        first = float(values[0])  # Measured from it, a constant column's mean is exact.
        moved = np.subtract(values, first, dtype=np.float64)
        mean = float(np.average(moved, weights=weights))
        spread = float(np.sqrt(np.average((moved - mean) ** 2, weights=weights)))
    # A flag counts as a level does, so that a rare one is shrunk.
    scale = 2.0 if is_flag else 1 / spread if spread > 0 else 0.0
    return Axis(part, np.ones(1), shift=first + mean, scale=scale)
