"""A model's numbers, each as a constant or as a table in which a row's levels look it up.

The fits of groups are one model, whose tables are also looked up by the columns of keys.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._many.codings import is_shared
from fastfit._many.group_fits import GroupFits, grouped_model, shared_model
from fastfit._many.grouped_model import GroupedModel
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._store.table_model import with_table
from fastfit._table.grouping import key_headings
from fastfit._validation.labels import listed_classes
from fastfit.terms.columns import Column, LevelColumn, NumberColumn
from fastfit.terms.functions import Levels, Number
from fastfit.terms.offset_column import with_finite_floor
from fastfit.terms.spec import ModelSpec, with_positions
from fastfit.terms.term import Term

_MOST_CODES = 2**53  # A code is computed in doubles.
_MOST_OF_GROUPS = 10_000_000  # Coefficients, which then take 80 MB.


class Table(NamedTuple):
    """Values that some columns' levels choose. With no column, there is the one code 0.

    A row's code has a digit for each column: its level's position from 1, or 0 for an unseen level.
    A code that is not listed has the value zero.
    """

    columns: Sequence[Levels]
    codes: Array
    values: Floats  # (codes, outputs)

    @classmethod
    def of(cls, columns: Sequence[Levels], positions: Array, values: Floats) -> "Table":
        """`positions` is entries × columns, and counts as `LevelColumn.read` does."""
        codes = (positions + 1) @ np.array(strides(columns), np.int64)
        return cls(columns, codes, values.reshape(len(codes), -1))

    @classmethod
    def constant(cls, values: Any) -> "Table":
        return cls([], np.zeros(1, np.int64), np.array(values, np.float64).reshape(1, -1))


class Coefficients(NamedTuple):
    """With two classes and probabilities, the score is the positive one's log-odds."""

    model: FittedModel
    weights: dict[Term, Table]
    intercepts: Table
    fills: dict[str, Table]  # By column, for those that have one.
    shifts: dict[str, Table]  # Their negated origins, which are added inside interactions.
    offset_sign: float
    keys: Sequence[LevelColumn] = ()
    # A row has a score only where each of these is 1, so their logarithms are added to it.
    conditions: Sequence[Table] = ()

    @property
    def offset(self) -> NumberColumn | None:
        column = self.model.offset_column
        return None if column is None else NumberColumn(column.name)

    @property
    def has_exposure(self) -> bool:
        return self.model.offset_column is not None and self.model.offset_column.kind == "exposure"

    @property
    def columns(self) -> list[Column]:
        """All that are read. Two may have one name, as a key can also be a feature."""
        return [*self.model.spec.columns, *self.keys, *filter(None, [self.offset])]

    @property
    def input_names(self) -> list[str]:
        return list(dict.fromkeys(column.name for column in self.columns))

    @property
    def predicted_classes(self) -> list[Any]:
        """The classes of a classifier without probabilities, whose export gives the class."""
        classes = self.model.classes
        return [] if classes is None or self.model.has_probabilities else listed_classes(classes)

    def shift(self, term: Term, column: Number) -> Table | None:
        if is_shared(term) and self.keys:  # Every group has the spec's own origins there.
            return Table.constant(-column.origin) if term.has_origins and column.origin else None
        return self.shifts.get(column.key) if term.has_origins else None

    def texts(self) -> Iterator[tuple[str, str]]:
        """Give each of the user's texts, with the name of its column."""
        yield from ((name, name) for name in self.input_names)
        for column in (*self.model.spec.categories, *self.keys):
            yield from ((column.name, text) for text in column.index.levels if text)
        target = self.model.target or "y"
        yield from ((target, str(label)) for label in self.predicted_classes)


def strides(columns: Sequence[Levels]) -> list[int]:
    """Return what a step in each column's position adds to a code."""
    counts = [column.size + 1 for column in columns]
    if math.prod(counts) > _MOST_CODES:
        raise ValueError(
            f"The columns {[column.name for column in columns]} have too many combinations of "
            "levels to export. Join the keys into one column."
        )
    return [math.prod(counts[j + 1 :]) for j in range(len(counts))]


def coefficients_of(given: Any) -> Coefficients:
    model = fitted_model(with_table(shared_model(given)))
    if not model.has_probabilities:  # Only a probability is that of one class.
        model = model._replace(positive=1)
    if isinstance(given, GroupFits):
        found = _of_groups(model, grouped_model(given))
    else:
        found = _of_one(model)
    if not all(np.isfinite(t.values).all() for t in (found.intercepts, *found.weights.values())):
        raise ValueError("coef_ and intercept_ must hold finite numbers.")
    for name, text in found.texts():
        if text.encode(errors="replace").decode() != text:
            raise ValueError(f"Cannot export column {name!r}: {text!r:.60} is not valid Unicode.")
    return found


def _pieces(spec: ModelSpec) -> list[Term]:
    return [piece for term in spec.terms for piece in term.pieces]


def _of_one(model: FittedModel) -> Coefficients:
    spec, (coef, intercepts, sign) = model.spec, model.facing_positive()
    if spec.size != coef.shape[1]:
        raise ValueError(f"coef_ has {coef.shape[1]} features, but the columns make {spec.size}.")
    weights = {
        term: Table.of(term.categories, term.feature_levels, coef[:, run].T.astype(np.float64))
        for term, run in with_positions(_pieces(spec))
    }
    fills = {c.name: Table.constant(c.fill) for c in spec.numbers if c.fill is not None}
    shifts = {name: Table.constant(-origin) for name, origin in spec.origins.items()}
    alone = {term.columns[0] for term in weights if len(term.columns) == 1}
    doubtful = [_is_known(column) for column in spec.categories if column not in alone]
    return Coefficients(
        model, weights, Table.constant(intercepts), fills, shifts, sign, (), doubtful
    )


def _is_known(column: LevelColumn) -> Table:
    """Only a look-up by one column tells a level that is in doubt from one that has no weight."""
    return Table([column], np.arange(column.size + 1), np.ones((column.size + 1, 1)))


def _of_groups(model: FittedModel, groups: GroupedModel) -> Coefficients:
    fitted, index = np.flatnonzero(groups.has_fit), groups.index
    if not len(fitted):
        raise ValueError("No group has a fit, so there is nothing to export.")
    _check_size(model, len(groups.has_fit) - 1)
    keys = [
        LevelColumn(name, "text", list(own.levels), [], False, own.ignores_case, True, False)
        for name, own in zip(
            key_headings(groups.key_names, len(index.levels)), index.levels, strict=True
        )
    ]
    positions = np.column_stack(index.positions)[fitted]

    def by_group(values: Floats, categories: Sequence[Levels] = ()) -> Table:
        """`values` is groups × outputs, and then has an axis for each category."""
        values = np.moveaxis(values[fitted], 1, -1)
        is_listed = values.any(axis=-1)
        is_listed.flat[0] = True  # No engine takes an empty table.
        rows, *levels = np.nonzero(is_listed)
        levels = [np.where(k == c.size, -1, k) for k, c in zip(levels, categories, strict=True)]
        listed = np.column_stack([positions[rows], *levels])
        return Table.of([*keys, *categories], listed, values[is_listed])

    tables, (_, _, sign) = groups.tables(), model.facing_positive()
    pairs = zip(_pieces(model.spec), tables.weights, strict=True)
    doubtful = [*model.spec.categories, *keys * (len(keys) > 1)]
    return Coefficients(
        model,
        {term: by_group(sign * weights, term.categories) for term, weights in pairs},
        by_group(sign * with_finite_floor(tables.intercept)),  # A group may lack a class.
        {name: by_group(fills[:, None]) for name, fills in tables.fills.items()},
        {name: by_group(-origins[:, None]) for name, origins in tables.origins.items()},
        sign,
        keys,
        [
            Table.of(keys, positions, np.ones(len(positions))),
            *map(_is_known, doubtful),
        ],
    )


def _check_size(model: FittedModel, groups: int) -> None:
    sizes = (math.prod(c.size + 1 for c in term.categories) for term in _pieces(model.spec))
    if (count := groups * model.outputs * (1 + sum(sizes))) > _MOST_OF_GROUPS:
        raise ValueError(
            f"The {groups:,} groups have {count:,} coefficients, but the limit for an export is "
            f"{_MOST_OF_GROUPS:,}. Fit fewer groups at a time, or score with `score_file`."
        )
