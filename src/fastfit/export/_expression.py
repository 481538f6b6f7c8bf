"""A formula as one expression for each output, in any engine that has the few operations here."""

import functools
from typing import Generic, Protocol, TypeVar

import numpy as np

from fastfit._common.types import Floats
from fastfit.export._formula import Category, Formula, Number, Term
from fastfit.export._level_search import Abilities, Search, level_search

E = TypeVar("E")

# A sum is nested in groups, so that a million terms are 80 deep. DuckDB and SQLite allow 1,000.
_GROUP = 16
# Of all the expressions together, which then take some 100 MB as text.
_MOST_WEIGHTS = 2_000_000


class Engine(Protocol[E]):
    """All arithmetic is in doubles, and a null goes through it."""

    abilities: Abilities
    most_weights: int  # In one expression.

    def check(self, formula: Formula, weights: list[int]) -> None:
        """Refuse what the engine cannot take. `weights` are each term's, in one expression."""

    def constant(self, value: float) -> E: ...

    def number(self, column: Number) -> E:
        """Read numbers or days. Only a missing cell gets the fill, not one that cannot be read."""

    def level(self, name: str, search: Search) -> E:
        """Give the value that the search finds for a cell, and null for NaN."""

    def by_key(self, whole: E, values: dict[int, float]) -> E:
        """Give zero for any other whole number, and for null. `values` is not empty."""

    def add(self, terms: list[E]) -> E: ...

    def multiply(self, factors: list[E]) -> E: ...

    def reciprocal(self, value: E) -> E: ...

    def exp(self, value: E) -> E:
        """Raise no error at either end of the range. Make no number of an infinite cell."""

    def if_not_negative(self, value: E) -> E:
        """Give null where the value is, or is infinite."""


def expressions(formula: Formula, engine: Engine[E]) -> list[E]:
    categories = [column for column in formula.columns if isinstance(column, Category)]
    quick = {column.name: level_search(column, engine.abilities) for column in categories}
    plain = {name: search.without_shortcut() for name, search in quick.items()}
    outputs, weights = len(formula.coef), _weights(formula, plain)
    engine.check(formula, weights)
    if outputs * sum(weights) > _MOST_WEIGHTS:
        raise ValueError(
            f"The expressions would hold {outputs * sum(weights):,} weights, and {_MOST_WEIGHTS:,} "
            "is the most. Export to ONNX, which has no such limit."
        )
    has_room = sum(_weights(formula, quick)) <= min(engine.most_weights, _MOST_WEIGHTS // outputs)
    writer = _Writer(formula, engine, quick if has_room else plain)
    return [writer.mean(k) for k in range(outputs)]


def _weights(formula: Formula, searches: dict[str, Search]) -> list[int]:
    """Count for each term in one expression the entries of its look-ups, or one for a number."""
    scores = len(formula.coef) - 1 if formula.link == "softmax" else 1
    counts = []
    for term in formula.terms:
        entries = sum(searches[column.name].size for column in term.categories)
        counts.append(scores * (entries + len(term.keys) * (len(term.categories) != 1)))
    return counts


class _Writer(Generic[E]):
    def __init__(self, formula: Formula, engine: Engine[E], searches: dict[str, Search]) -> None:
        self._formula, self._searches = formula, searches
        self._engine: Engine[E] = engine
        self._number = functools.cache(engine.number)

    def mean(self, k: int) -> E:
        formula, engine, offset = self._formula, self._engine, self._formula.offset
        coef, intercepts = formula.coef, formula.intercepts
        if formula.link == "identity":
            return self._score(coef[k], intercepts[k])
        if formula.link == "log":
            mean = engine.exp(self._score(coef[k], intercepts[k]))
            if not (offset and offset.is_exposure):
                return mean
            return engine.multiply([mean, engine.if_not_negative(self._number(offset.column))])
        # 1 / (1 + Σ exp(zⱼ − zₖ)) needs each score once, and is rightly zero if a power overflows.
        if formula.link == "logit":
            differences = [self._score(-coef[k], -intercepts[k], -1.0)]
        else:
            differences = [
                self._score(coef[j] - coef[k], intercepts[j] - intercepts[k])
                for j in np.delete(np.arange(len(coef)), k)
            ]
        return engine.reciprocal(self._sum([engine.constant(1.0), *map(engine.exp, differences)]))

    def _score(self, coef: Floats, intercept: float, sign: float = 1.0) -> E:
        engine, offset = self._engine, self._formula.offset
        terms = [self._term(term, coef[term.features]) for term in self._formula.terms]
        if offset and not offset.is_exposure:
            weight = engine.constant(sign * offset.sign)
            terms.append(engine.multiply([self._number(offset.column), weight]))
        return self._sum([*terms, engine.constant(float(intercept))])

    def _term(self, term: Term, weights: Floats) -> E:
        engine, by_key = self._engine, dict(zip(term.keys.tolist(), weights.tolist(), strict=True))
        if not term.categories:
            weight = engine.constant(by_key[0])
        elif len(term.categories) == 1:
            weight = self._by_level(term.categories[0], by_key)
        else:  # Where a level is null, so is the term of its own column.
            parts = [
                self._by_level(column, {k: float(k * stride) for k in range(1, column.size + 1)})
                for column, stride in zip(term.categories, (term.stride, 1), strict=True)
            ]
            weight = engine.by_key(engine.add(parts), by_key)
        numbers = [
            engine.add([number, engine.constant(-origin)]) if origin else number
            for number, origin in zip(map(self._number, term.numbers), term.origins, strict=True)
        ]
        return engine.multiply([*numbers, weight])

    def _by_level(self, column: Category, by_position: dict[int, float]) -> E:
        return self._engine.level(column.name, self._searches[column.name].giving(by_position))

    def _sum(self, terms: list[E]) -> E:
        while len(terms) > 1:
            terms = [self._engine.add(terms[j : j + _GROUP]) for j in range(0, len(terms), _GROUP)]
        return terms[0]
