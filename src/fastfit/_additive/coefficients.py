"""The heights of a fit as the spec and the coefficients of an ordinary linear model."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np

from fastfit._additive.variables import Axis, Grid
from fastfit._common.types import Array, Floats
from fastfit.terms.curves import Curve, Heights
from fastfit.terms.functions import Derived, DerivedLevels, Function
from fastfit.terms.rules import Member
from fastfit.terms.spec import ModelSpec
from fastfit.terms.term import Term

# How far a curve is extrapolated past each end, in multiples of its training range. For a column
# with heavy tails and a linear effect, flat ends had over 20 times the linear model's error.
_REACH = 100


def made_monotone(heights: Floats, grid: Grid) -> Floats:
    """Remove the core's slight violations of monotonicity. The grid's axes are the last."""
    for axis, sign in enumerate(grid.signs, -len(grid.signs)):
        heights = sign * np.maximum.accumulate(sign * heights, axis) if sign else heights
    return heights


def linear_form(
    spec: ModelSpec,
    grids: Sequence[Grid],
    heights: Sequence[Floats],
    automatic: Collection[str],
) -> tuple[ModelSpec, Floats, Floats]:
    """Return the spec, the coefficients, and what they leave to the intercepts.

    `automatic` has the columns whose knots the user did not choose.
    """
    functions = {function: function for function in spec.rules.functions}
    coefs, constants = [], np.zeros(len(heights[0]))
    count = len(spec.terms)
    for term, grid, own in zip(spec.terms, grids[:count], heights[:count], strict=True):
        (axis,), values = grid.axes, made_monotone(own[:, : grid.shape[0]], grid)
        if (knots := axis.knots) is not None:
            if grid.has_line and term.name in automatic:
                knots, values = _extended(axis, values)
            functions[_function_of(term)] = Curve(term.name, knots.tolist())
            constants += values[:, 0]
            values = np.diff(values)
        constants -= values[:, 0] * axis.scale * axis.shift
        coefs.append(values * axis.scale)
    final = _with_pairs(spec, list(functions.values()), grids[count:])
    terms = iter(final.terms[count:])
    for grid, own in zip(grids[count:], heights[count:], strict=True):
        values = made_monotone(own.reshape(-1, *grid.shape), grid)
        curves = sum(axis.knots is not None for axis in grid.axes)
        coefs += [values[:, i, j] for i, j in map(_cells_of, itertools.islice(terms, 2**curves))]
    return final, np.hstack(coefs), constants


def _function_of(term: Term) -> Function:
    (variable,) = term.columns
    assert isinstance(variable, Derived)
    return variable.function


def _extended(axis: Axis, values: Floats) -> tuple[Floats, Floats]:
    """Extrapolate past each end, with the smaller of the slope there and the overall slope."""
    knots, line = axis.knots, axis.line()
    assert knots is not None
    with np.errstate(over="ignore"):
        reach = _REACH * (knots[-1] - knots[0])
        longer = np.concatenate([[knots[0] - reach], knots, [knots[-1] + reach]])
        if not (np.isfinite(longer[-1] - longer[0]) and (np.diff(line) > 0).all()):
            return knots, values
    whole = values @ (axis.shares * line)
    ends = (np.diff(values) / np.diff(line))[:, [0, -1]].T
    down, up = _REACH * np.ptp(line) * ends.clip(np.minimum(whole, 0), np.maximum(whole, 0))
    return longer, np.column_stack([values[:, 0] - down, values, values[:, -1] + up])


def _with_pairs(spec: ModelSpec, functions: list[Function], pairs: Sequence[Grid]) -> ModelSpec:
    def member(axis: Axis) -> Member:
        term = spec.terms[axis.part]
        if not isinstance(term.columns[0], Derived):
            return term.name
        own = _function_of(term) if axis.knots is None else Heights(term.name, axis.knots.tolist())
        if own not in functions:
            functions.append(own)
        return functions.index(own)

    interactions = [tuple(map(member, grid.axes)) for grid in pairs]
    # Levels that no row had together get no effect, and are no surprise.
    cells = {
        tuple(map(str, members)): np.indices(grid.shape, np.int32).reshape(2, -1).T.copy()
        for members, grid in zip(interactions, pairs, strict=True)
        if all(isinstance(own, str) for own in members)
    }
    rules = spec.rules._replace(functions=functions, interactions=interactions)
    return ModelSpec(spec.joined_columns, rules, cells)


def _cells_of(term: Term) -> list[Array]:
    """Return the knot or level of each feature, on each axis."""
    return [
        np.array([*own.levels])[positions]
        if isinstance(own, DerivedLevels) and not own.is_of_column
        else positions
        for own, positions in zip(term.categories, term.feature_levels.T, strict=True)
    ]
