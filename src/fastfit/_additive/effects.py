"""What is shown of a fit's terms: each one's effect on the score, with its standard errors."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

import numpy as np

from fastfit._additive.coefficients import made_monotone
from fastfit._additive.search import Fit
from fastfit._additive.variables import Axis, interpolation, split_heights
from fastfit._common.declared import FINITE, Constraint, check_value
from fastfit._common.text_table import distinct_names
from fastfit._common.types import Array, Floats
from fastfit.terms.columns import LevelColumn
from fastfit.terms.functions import Derived, DerivedLevels, GapFlag
from fastfit.terms.term import Term

_MILLISECONDS_A_DAY = 86_400e3
_MOST_DAYS = 1e7  # Later dates are shown as numbers.


class TermState(TypedDict):
    """A model file holds it as it is. The arrays have an axis for each of `columns`."""

    kind: Literal["curve", "levels", "line", "flag", "pair"]
    columns: list[str]
    values: list[Array]
    shares: Annotated[Floats, FINITE]
    effect: Annotated[Floats, FINITE]  # This and `stderr` have the outputs as a first axis.
    stderr: Annotated[Floats, FINITE]
    edf: float
    sd: float | None
    draws: int


def _are_valid(terms: list[TermState], sizes: dict[str, int]) -> bool:
    for own in terms:
        check_value(own, "a term", TermState)
        shape = tuple(values.size if values.ndim == 1 else -1 for values in own["values"])
        if not (0 < len(own["columns"]) == len(shape) <= 2 and own["shares"].shape == shape):
            return False
        if not own["effect"].shape == own["stderr"].shape == (sizes["outputs"], *shape):
            return False
    return True


VALID_TERMS = Constraint("have an effect for each knot and level", _are_valid)  # type: ignore[arg-type]


def term_states(
    terms: Sequence[Term], names: Sequence[str], fit: Fit, shares: Sequence[Floats], scale: float
) -> tuple[list[TermState], Floats]:
    """Return the centred terms, and the sum of the means that were taken off them.

    `terms` are the columns' own, and `shares` those of the rows at each height of each grid.
    """
    stacked = split_heights(np.vstack([fit.heights, fit.error_roots]), fit.grids, fit.outputs)[1:]
    effects = []  # In each, the fit is followed by the roots of its errors.
    for grid, own in zip(fit.grids, stacked, strict=True):
        effects.append(own[..., : np.prod(grid.shape)].reshape(*own.shape[:2], *grid.shape))
        effects[-1][0] = made_monotone(effects[-1][0], grid)
    for grid, own in zip(fit.grids[len(terms) :], effects[len(terms) :], strict=True):
        _move_margins(grid.axes, own, [fit.grids[axis.part].axes[0] for axis in grid.axes], effects)
    states, means = [], np.zeros(fit.outputs)
    for t, (grid, own) in enumerate(zip(fit.grids, effects, strict=True)):
        axes = grid.axes
        kind = "pair" if len(axes) == 2 else _kind(terms[t], axes[0])
        values, weights = [_values(terms[axis.part], axis) for axis in axes], shares[t]
        if kind in ("line", "flag"):
            weights = np.array([1 - axes[0].shift, axes[0].shift] if kind == "flag" else [0.5, 0.5])
            own = own * (values[0] - axes[0].shift) * axes[0].scale
        elif kind != "pair":
            means += own[0] @ weights
            own = own - (own @ weights)[..., None]
        states.append(
            TermState(
                kind=kind,
                columns=distinct_names([names[axis.part] for axis in axes]),
                values=values,
                shares=weights.reshape(own.shape[2:]),
                effect=scale * own[0],
                stderr=scale * np.sqrt(np.einsum("i...,i...->...", own[1:], own[1:])),
                edf=min(float(fit.freedom[t]), own[0].size - fit.outputs),  # It may be simulated.
                sd=scale * fit.variances[t][0] ** 0.5 if kind == "levels" else None,
                draws=fit.draws,
            )
        )
    return states, means


def _move_margins(
    axes: Sequence[Axis], pair: Floats, columns: Sequence[Axis], effects: list[Floats]
) -> None:
    """Give each column what the pair does on average over the other, which keeps their sum."""
    for side, (axis, column) in enumerate(zip(axes, columns, strict=True)):
        margin = axes[0].shares @ pair if side else pair @ axes[1].shares
        pair -= np.expand_dims(margin, -2 if side else -1)
        if axis.knots is not None and column.knots is not None:
            places = np.interp(column.knots, axis.knots, range(axis.size))
            margin = margin @ interpolation(places, axis.size).T
        effects[axis.part] += margin


def _kind(term: Term, axis: Axis) -> Literal["curve", "levels", "line", "flag"]:
    if axis.knots is not None:
        return "curve"
    return (
        "levels" if term.categories else "flag" if isinstance(term.columns[0], GapFlag) else "line"
    )


def _values(term: Term, axis: Axis) -> Array:
    (variable,) = term.columns
    if isinstance(variable, LevelColumn):
        return np.array(variable.shown_levels(), object)
    if isinstance(variable, DerivedLevels):
        return np.array([*variable.levels.values()], object)
    if isinstance(variable, GapFlag):
        return np.array([False, True])
    if axis.knots is None:  # A line is shown one standard deviation to each side of the mean.
        return np.asarray(axis.shift + np.array([-1, 1]) / (axis.scale or np.inf))
    assert isinstance(variable, Derived)
    if variable.column.kind == "date" and abs(axis.knots).max() < _MOST_DAYS:
        return np.asarray((axis.knots * _MILLISECONDS_A_DAY).round().astype("M8[ms]"))
    return axis.knots
