"""From encoded rows and a user's choices to all that a fitted additive model holds."""

import functools
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._additive.coefficients import linear_form
from fastfit._additive.effects import TermState, term_states
from fastfit._additive.rows import Sample, parts_of, sample_size, taken
from fastfit._additive.search import Request, Search, curve_knots
from fastfit._additive.units import Units
from fastfit._additive.variables import (
    Grid,
    PlacedRows,
    can_pair,
    column_grids,
    split_heights,
    term_names,
)
from fastfit._common.arguments import subject
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_integer
from fastfit._common.types import Floats
from fastfit._validation.finite import non_finite_error
from fastfit.optimize.data import Data
from fastfit.terms.spec import ModelSpec

_MOST_CELLS = 5_000_000  # Of a listed pair, whose fit then takes 3 GB.


class Choices(NamedTuple):
    pairs: int | list[tuple[str, str]] | None
    monotone: dict[str, int]
    chosen: set[str]  # The columns whose terms the user gave.

    @classmethod
    def checked(cls, pairs: Any, monotone: Any, chosen: set[str]) -> "Choices":
        if isinstance(pairs, Integral):
            pairs = check_integer(pairs, "pairs", 0)
        elif isinstance(pairs, list | tuple) and all(map(_is_pair, pairs)):
            pairs = [(str(first), str(second)) for first, second in pairs]
        elif not (isinstance(pairs, str) and pairs == "auto"):
            raise ValueError(
                f"{subject('pairs')} must be 'auto', a count, or a list of pairs of columns such "
                f"as [('a', 'b')]; got {pairs!r:.60}."
            )
        signs = {} if monotone is None else monotone
        if not (isinstance(signs, Mapping) and all(map(_is_sign, signs.values()))):
            raise ValueError(
                f"{subject('monotone')} must be a dict that gives 1 or -1 for some columns; got "
                f"{monotone!r:.60}."
            )
        signs = {str(name): int(sign) for name, sign in signs.items() if sign}
        return cls(None if pairs == "auto" else pairs, signs, chosen)


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2


def _is_sign(sign: Any) -> bool:
    return isinstance(sign, Integral) and not isinstance(sign, bool) and sign in (-1, 0, 1)


class Target(NamedTuple):
    family: core.Family
    has_dispersion: bool
    weights_are_exposures: bool = False  # The weights have been multiplied by an exposure.


class AllRows(NamedTuple):
    """Access to the full data, for a fit that holds only a sample of it."""

    reduce: Callable[..., Any]  # Merges function(data) over them.
    weight: float


class Fitted(NamedTuple):
    spec: ModelSpec
    coef: Floats  # (outputs, features)
    intercepts: Floats
    terms: list[TermState]
    mean_scores: Floats  # What those terms' effects are added to.
    dispersion: float
    steps: int
    rows: int = 0  # This and `sample` are set only for a table in memory.
    sample: Any = None


def fit_rows(data: Data, target: Target, choices: Choices) -> Fitted:
    """Fit rows in memory. Very many are treated as a stream, which bounds the time and memory."""
    return _fit_rows(data, target, choices)._replace(
        rows=data.features.rows, sample=data.features.sample
    )


def _fit_rows(data: Data, target: Target, choices: Choices) -> Fitted:
    spec, size = data.features.spec, sample_size(data, data.features.rows)
    if data.features.rows <= size:
        return fit_sample(spec, data, None, target, choices)

    def reduce(function: Callable[[Data], Any], merge: Callable[[Any, Any], Any]) -> Any:
        starts = range(0, data.features.rows, size // 2)
        parts = (taken(data, slice(start, start + size // 2)) for start in starts)
        return functools.reduce(merge, map(function, parts))

    sample = reduce(Sample.of, Sample.merged)
    return fit_sample(spec, sample.joined(), AllRows(reduce, sample.weight), target, choices)


def fit_sample(
    spec: ModelSpec, data: Data, all_rows: AllRows | None, target: Target, choices: Choices
) -> Fitted:
    try:
        return _fit(spec, data, all_rows, target, choices)
    except core.NonFiniteError:
        features = data.features._replace(spec=spec, labels=spec.labels)
        raise non_finite_error(X=features, y=data.targets, offset=data.offset) from None


def _fit(
    spec: ModelSpec, data: Data, all_rows: AllRows | None, target: Target, choices: Choices
) -> Fitted:
    family, names = target.family, term_names(spec)
    units = Units.of(data, family, target.has_dispersion, target.weights_are_exposures)
    rows = data.total_weight() * units.weight
    automatic = dict.fromkeys(set(spec.inputs) - choices.chosen, curve_knots(rows))
    columns = column_grids(spec, parts_of(data), data.weights, automatic)
    columns = _with_signs(spec, names, columns, choices.monotone, family.outputs)
    search = Search(data, family, target.has_dispersion, units, columns)
    search.choose(_request(spec, names, columns, choices.pairs))
    if all_rows is None:
        fit = search.finish(None, 1.0)
    else:

        def full_pass(grids: list[Grid], heights: Floats) -> Any:
            return all_rows.reduce(
                functools.partial(_sum_part, units, family, grids, heights), _added
            )

        fit = search.finish(full_pass, all_rows.weight / data.total_weight())
    intercepts, *heights = split_heights(fit.heights, fit.grids, family.outputs)
    final, coef, constants = linear_form(spec, fit.grids, heights, automatic)
    states, means = term_states(spec.terms, names, fit, search.cell_shares(), units.scale)
    return Fitted(
        final,
        units.scale * coef,
        units.shift + units.scale * (intercepts[:, 0] + constants),
        states,
        units.shift + units.scale * (intercepts[:, 0] + means),
        fit.dispersion * units.scale * units.scale / units.weight,
        fit.steps,
    )


def _sum_part(
    units: Units, family: core.Family, grids: list[Grid], heights: Floats, data: Data
) -> tuple[Any, ...]:
    return units.rows(data, family).sum_terms(PlacedRows(parts_of(data)).terms(grids), heights)


def _added(sums: tuple[Any, ...], others: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(own + other for own, other in zip(sums, others, strict=True))


def _position(keyword: str, name: str, names: Sequence[str], spec: ModelSpec) -> int:
    """Find a term by its name, or an array's column by its position."""
    for own in (name, f"x{name}"):
        if own in names:
            return names.index(own)
    if name in spec.rules.array_columns:
        raise ValueError(
            f"{subject(keyword)} has {name!r}, which has no curve or levels of its own: the column "
            "is empty, is an ID, or is replaced by other terms. The terms are "
            f"{list_some(names)}."
        )
    raise ValueError(
        f"{subject(keyword)} must name columns, but has {name!r}. The terms are {list_some(names)}."
    )


def _with_signs(
    spec: ModelSpec, names: list[str], columns: list[Grid], monotone: dict[str, int], outputs: int
) -> list[Grid]:
    columns = list(columns)
    for name, sign in monotone.items():
        j = _position("monotone", name, names, spec)
        (axis,) = columns[j].axes
        if axis.knots is None and axis.scale:  # A constant is monotone already.
            raise ValueError(
                f"{subject('monotone')} needs a numeric column with a curve, and {name!r} has "
                f"{'levels' if spec.terms[j].categories else 'none'}."
            )
        if any(own.name == "date_part" and own.column == name for own in spec.rules.functions):
            raise ValueError(
                f"{subject('monotone')} cannot hold for {name!r}, whose calendar terms rise and "
                f"fall. For its trend alone, list curve({name!r}) among the terms."
            )
        if columns[j].signs == (-sign,):
            raise ValueError(
                f"{subject('monotone')} and the curve of {name!r} have opposite signs."
            )
        columns[j] = columns[j]._replace(signs=(sign * (axis.knots is not None),))
    if outputs > 1 and any(grid.signs != (0,) for grid in columns):
        raise ValueError(
            f"{subject('monotone')} is for two classes, and there are {outputs}. With more, a "
            "class's score does not determine whether its probability rises or falls."
        )
    return columns


def _request(
    spec: ModelSpec,
    names: list[str],
    columns: list[Grid],
    pairs: int | list[tuple[str, str]] | None,
) -> Request:
    pairable = [j for j, term in enumerate(spec.terms) if can_pair(term)]
    if not isinstance(pairs, list):
        return Request(
            pairs, [j for j in pairable if np.count_nonzero(columns[j].axes[0].shares) > 1]
        )
    listed: dict[frozenset[int], tuple[int, int]] = {}
    for pair in pairs:
        first, second = both = [_position("pairs", name, names, spec) for name in pair]
        if unpairable := [names[j] for j in both if j not in pairable]:
            raise ValueError(
                f"{subject('pairs')} needs curves or levels, and {unpairable[0]!r} has neither."
            )
        if first == second or frozenset(both) in listed:
            raise ValueError(f"{subject('pairs')} must differ, but {':'.join(pair)!r} repeats one.")
        axes = [columns[j].axes[0] for j in both]
        if np.prod([axis.size if axis.knots is None else 2 for axis in axes]) > _MOST_CELLS:
            raise ValueError(
                f"The pair {':'.join(pair)!r} would have over {_MOST_CELLS:,} cells. Pool its rare "
                "levels with encoder=TableEncoder(min_frequency=...)."
            )
        listed[frozenset(both)] = first, second
    return Request(list(listed.values()) or 0, pairable)
