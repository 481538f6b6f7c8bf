"""A model as one expression for each output, in any engine that has the few operations here."""

import functools
from collections.abc import Mapping
from typing import Any, Generic, Protocol

import numpy as np

from fastfit._common.types import Floats
from fastfit.export._coefficients import Coefficients, Table, strides
from fastfit.export._level_search import Abilities, Search, level_search
from fastfit.export._links import inverse_cloglog
from fastfit.export._variables import Variables
from fastfit.terms.arithmetic import Arithmetic, E, linear, nested
from fastfit.terms.columns import LevelColumn, NumberColumn
from fastfit.terms.functions import Derived, Levels, Number
from fastfit.terms.term import Term

# Of all the expressions together, which then take some 100 MB as text.
_MOST_WEIGHTS = 2_000_000
_MOST_NAMES = 1500  # PostgreSQL selects at most 1,664 values.
_CODES = 3  # Their layer. Before it come the columns, their functions, and functions of those.


class Engine(Arithmetic[E], Protocol[E]):
    """What an export needs beyond arithmetic. `exp` must not turn infinity into a number."""

    title: str
    abilities: Abilities
    most_weights: int  # In one expression.

    def check(self, coefficients: Coefficients) -> None:
        """Refuse the names and levels that the engine cannot take."""

    def number(self, column: NumberColumn, fill: E | None) -> E:
        """Read numbers or days. Only a missing cell gets the fill, not one that cannot be read."""

    def level(self, name: str, search: Search) -> E:
        """Give the value that the search finds for a cell, and null for NaN."""

    def by_code(self, code: E, values: dict[int, float]) -> E:
        """Give zero for any other whole number, and for null. `values` is not empty."""

    def named(self, prefix: str, layer: int, number: int) -> E:
        """Refer to a value of `with_names`. No column's name starts with the prefix."""

    def with_names(self, prefix: str, layers: list[list[E]], result: E) -> E:
        """Compute each value once a row. Later layers and the result may refer to it."""

    def if_not_negative(self, value: E) -> E:
        """Give null where the value is negative or infinite."""

    def tanh(self, value: E) -> E: ...

    def normal_distribution(self, value: E) -> E:
        """Give Φ, with the value written once."""

    def best_class(self, scores: list[E], classes: list[Any]) -> E:
        """Give the first with the highest score. One score is the second's, against zero."""


def may_be_boolean(column: NumberColumn) -> bool:
    """Only such columns read the texts true and false, which keeps the others' SQL short."""
    return column.kind == "number" and column.fill is not None and 0 <= column.fill <= 1


def doubts_point(column: NumberColumn) -> bool:
    """Tell whether, in its texts, the point of 1.234 may mark thousands."""
    return column.decimal != "." if column.decimal else column.symbol not in (None, "%")


def expressions(coefficients: Coefficients, engine: Engine[E]) -> list[E]:
    model, keys = coefficients.model, coefficients.keys
    outputs = len(model.output_labels)
    engine.check(coefficients)
    if keys:  # Searches take long to make, so many groups are refused by what they need at least.
        _check_size(coefficients, engine, _weights(coefficients, {key: key.size for key in keys}))
    quick = {c: level_search(c, engine.abilities) for c in (*model.spec.categories, *keys)}
    plain = {column: search.without_shortcut() for column, search in quick.items()}
    plain_weights, quick_weights = (
        _weights(coefficients, {column: search.size for column, search in own.items()})
        for own in (plain, quick)
    )
    _check_size(coefficients, engine, plain_weights)
    has_room = sum(quick_weights) <= min(engine.most_weights, _MOST_WEIGHTS // outputs)
    writer = _Writer(coefficients, engine, quick if has_room else plain)
    return [writer.output(k) for k in range(outputs)]


def _weights(coefficients: Coefficients, search_sizes: Mapping[Any, int]) -> list[int]:
    """Count the entries of the look-ups in one expression: by term, and last those of no term."""

    def size(table: Table) -> int:
        searched = sum(search_sizes.get(column, 0) for column in table.columns)
        return searched + len(table.codes) * (len(table.columns) != 1)

    def looked_up(*tables: Table | None) -> int:
        return sum(size(table) for table in tables if table and table.columns)

    counts = [
        size(table)
        + looked_up(*(coefficients.fills.get(column.name) for column in term.numbers))
        + looked_up(*(coefficients.shift(term, column) for column in term.numbers))
        for term, table in coefficients.weights.items()
    ]
    counts.append(looked_up(coefficients.intercepts, *coefficients.conditions))
    model, scores = coefficients.model, 1
    if model.link == "softmax":  # The best class needs each score twice.
        scores = model.outputs - 1 if model.has_probabilities else 2 * model.outputs
    return [scores * count for count in counts]


def _check_size(coefficients: Coefficients, engine: Engine[E], weights: list[int]) -> None:
    count, outputs = sum(weights), len(coefficients.model.output_labels)
    if count > engine.most_weights:
        if coefficients.keys:
            advice = "Fit fewer groups at a time"
        elif any(not own.has_own_term for own in coefficients.model.spec.rules.functions):
            advice = "Fit fewer `pairs`"
        elif largest := [*coefficients.weights][weights.index(max(weights))].categories:
            name = ":".join(column.name for column in largest)
            advice = f"Pool the levels of {name!r} with `min_frequency`"
        else:
            advice = "Drop columns"
        raise ValueError(
            f"An expression would hold at least {count:,} weights, but the limit for "
            f"{engine.title} is {engine.most_weights:,}. {advice}, or export to ONNX."
        )
    if outputs * count > _MOST_WEIGHTS:
        raise ValueError(
            f"The expressions would hold at least {outputs * count:,} weights, but the limit is "
            f"{_MOST_WEIGHTS:,}. Export to ONNX, which allows more."
        )


class _Writer(Generic[E]):
    def __init__(
        self, coefficients: Coefficients, engine: Engine[E], searches: dict[LevelColumn, Search]
    ) -> None:
        self._coefficients, self._searches = coefficients, searches
        self._engine: Engine[E] = engine
        self._code = functools.cache(self._code_of)
        self._position = functools.cache(self._position_of)
        spec, self._prefix = coefficients.model.spec, "_v"
        while any(name.lower().startswith(self._prefix) for name in coefficients.input_names):
            self._prefix += "v"
        # A curve uses its column once for each knot, and a pair its curves many times more.
        self._has_names = any(function.learns for function in spec.rules.functions)
        self._reused = {*spec.derived, *(own.source for own in spec.derived)}
        self._layers: list[list[E]] = [[] for _ in range(_CODES + 1)]
        variables = Variables(engine, self._read, self._keep)
        self._number = variables.value
        self._conditions = [engine.log(self._look_up(own)) for own in coefficients.conditions]
        self._conditions += variables.guards(coefficients.model.spec)

    def output(self, k: int) -> E:
        result = self._output(k)
        return (
            self._engine.with_names(self._prefix, self._layers, result)
            if any(self._layers)
            else result
        )

    def _keep(self, variable: Number, value: E) -> E:
        layer = len(variable.steps) if isinstance(variable, Derived) else 0
        return self._named(layer, value) if variable in self._reused else value

    def _named(self, layer: int, value: E) -> E:
        if not self._has_names or sum(map(len, self._layers)) == _MOST_NAMES:
            return value
        self._layers[layer].append(value)
        return self._engine.named(self._prefix, layer, len(self._layers[layer]) - 1)

    def _output(self, k: int) -> E:
        model, engine, offset = self._coefficients.model, self._engine, self._coefficients.offset
        if classes := self._coefficients.predicted_classes:
            return engine.best_class([self._score(j) for j in range(model.outputs)], classes)
        if model.link == "identity":
            return self._score(k)
        if model.link == "log":
            mean = engine.exp(self._score(k))
            if not (offset and self._coefficients.has_exposure):
                return mean
            return engine.multiply([mean, engine.if_not_negative(engine.number(offset, None))])
        if model.link == "probit":
            return engine.normal_distribution(self._score(k))
        if model.link == "cloglog":
            return inverse_cloglog(self._score(k), engine, engine.tanh)
        # 1 / (1 + Σ exp(zⱼ − zₖ)) needs each score once, and is rightly zero if a power overflows.
        if model.link == "logit":
            differences = [self._score(k, sign=-1.0)]
        else:
            differences = [self._score(j, less=k) for j in range(model.outputs) if j != k]
        powers = map(engine.exp, differences)
        return engine.reciprocal(nested(engine.add, [engine.constant(1.0), *powers]))

    def _score(self, k: int, less: int | None = None, sign: float = 1.0) -> E:
        coefficients, engine = self._coefficients, self._engine

        def weight(table: Table) -> E:
            own = table.values[:, k]
            return self._look_up(table, sign * own if less is None else own - table.values[:, less])

        terms = [
            engine.multiply([*self._factors(term), weight(table)])
            for term, table in coefficients.weights.items()
        ]
        if coefficients.offset and not coefficients.has_exposure:
            factor = engine.constant(sign * coefficients.offset_sign)
            terms.append(engine.multiply([engine.number(coefficients.offset, None), factor]))
        return nested(engine.add, [*terms, weight(coefficients.intercepts), *self._conditions])

    def _factors(self, term: Term) -> list[E]:
        return [
            self._engine.add([self._number(column), self._look_up(shift)])
            if (shift := self._coefficients.shift(term, column))
            else self._number(column)
            for column in term.numbers
        ]

    def _read(self, column: NumberColumn, fill: float | None) -> E:
        own = self._coefficients.fills.get(column.name) if fill is None else Table.constant(fill)
        return self._engine.number(column, self._look_up(own) if own else None)

    def _look_up(self, table: Table, values: Floats | None = None) -> E:
        """Give each row its entry of `values`, or else of the table's only output."""
        listed = np.ravel(table.values if values is None else values).tolist()
        by_code = dict(zip(table.codes.tolist(), listed, strict=True))
        if not table.columns:
            return self._engine.constant(by_code[0])
        if len(table.columns) == 1:
            return self._by_level(table.columns[0], by_code)
        # Where a level is null, so is the term of its own column, or a condition.
        return self._engine.by_code(self._code(*table.columns), by_code)

    def _code_of(self, *columns: Levels) -> E:
        pairs = zip(map(self._position, columns), strides(columns), strict=True)
        digits = [linear(self._engine, position, 0, stride) for position, stride in pairs]
        return self._named(_CODES, self._engine.add(digits))

    def _position_of(self, column: Levels) -> E:
        found = self._by_level(column, {k: float(k) for k in range(1, column.size + 1)})
        return self._named(0, found) if isinstance(column, LevelColumn) else found

    def _by_level(self, column: Levels, by_position: dict[int, float]) -> E:
        if isinstance(column, LevelColumn):
            return self._engine.level(column.name, self._searches[column].giving(by_position))
        values = {own: by_position.get(k, 0.0) for k, own in enumerate(column.levels, 1)}
        return self._engine.by_code(self._number(column), values)
