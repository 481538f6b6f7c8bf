"""A formula as one expression for each output, in any engine that has the few operations here."""

from typing import Protocol, TypeVar

import numpy as np

from fastfit._typing import Floats
from fastfit.export._formula import Category, Formula, Number, Term

E = TypeVar("E")

# A sum is nested in groups, so that a million terms are 80 deep. DuckDB and SQLite allow 1,000.
_GROUP = 16
# Of all the expressions together, which then take some 100 MB as text.
_MOST_WEIGHTS = 2_000_000


class Engine(Protocol[E]):
    """All arithmetic is in doubles, and a null goes through it."""

    def constant(self, value: float) -> E: ...

    def number(self, column: Number) -> E:
        """Read numbers or days, and fill the missing ones if the column has a fill."""

    def text(self, column: Category) -> E:
        """Read any type as text, and tidy it if the column is tidied."""

    def digits(self, whole: E) -> E:
        """Write a whole number as text."""

    def look_up(self, text: E, values: dict[str, float], if_null: float) -> E:
        """Compare byte for byte, and give zero for any other text. `values` is not empty."""

    def add(self, terms: list[E]) -> E: ...

    def multiply(self, factors: list[E]) -> E: ...

    def reciprocal(self, value: E) -> E: ...

    def exp(self, value: E) -> E:
        """Raise no error at either end of the range."""

    def if_zero(self, test: E, value: E) -> E:
        """Give null where `test` is anything else."""

    def if_positive(self, value: E) -> E:
        """Give null where the value is not."""


def expressions(formula: Formula, engine: Engine[E]) -> list[E]:
    outputs = len(formula.coef)
    weights = outputs * weights_per_expression(formula)
    if weights > _MOST_WEIGHTS:
        raise ValueError(
            f"The expressions would hold {weights:,} weights, and {_MOST_WEIGHTS:,} is the most. "
            "Export to ONNX, which has no such limit."
        )
    return [_mean(formula, engine, k) for k in range(outputs)]


def weights_per_expression(formula: Formula) -> int:
    """Count the entries of the look-ups, and one for each number."""
    scores = len(formula.coef) - 1 if formula.link == "softmax" else 1
    return scores * sum(map(weights_of, formula.terms))


def weights_of(term: Term) -> int:
    texts = sum(len(column.positions) for column in term.categories)
    return texts if len(term.categories) == 1 else texts + len(term.keys)


def _mean(formula: Formula, engine: Engine[E], k: int) -> E:
    offset = formula.offset

    def score(coef: Floats, intercept: float, sign: float = 1.0) -> E:
        terms = [_term(engine, term, coef[term.features]) for term in formula.terms]
        if offset and not offset.is_exposure:
            weight = engine.constant(sign * offset.sign)
            terms.append(engine.multiply([engine.number(offset.column), weight]))
        return _sum(engine, [*terms, engine.constant(float(intercept))])

    coef, intercepts = formula.coef, formula.intercepts
    if formula.link == "identity":
        return score(coef[k], intercepts[k])
    if formula.link == "log":
        mean = engine.exp(score(coef[k], intercepts[k]))
        if offset and offset.is_exposure:
            mean = engine.multiply([mean, engine.if_positive(engine.number(offset.column))])
    else:
        # 1 / (1 + Σ exp(zⱼ − zₖ)) needs each score once, and is rightly zero if a power overflows.
        if formula.link == "logit":
            differences = [score(-coef[k], -intercepts[k], -1.0)]
        else:
            others = np.delete(np.arange(len(coef)), k)
            differences = [score(coef[j] - coef[k], intercepts[j] - intercepts[k]) for j in others]
        powers = [engine.constant(1.0), *map(engine.exp, differences)]
        mean = engine.reciprocal(_sum(engine, powers))
    # A link can make a likely value of a row that the model would refuse, so that gets null. Zero
    # times NaN or infinity is not zero.
    columns = [*formula.columns, offset.column] if offset else formula.columns
    numbers = [engine.number(column) for column in columns if isinstance(column, Number)]
    zeros = [engine.multiply([number, engine.constant(0.0)]) for number in numbers]
    return engine.if_zero(_sum(engine, zeros), mean) if zeros else mean


def _term(engine: Engine[E], term: Term, weights: Floats) -> E:
    by_key = dict(zip(term.keys.tolist(), weights.tolist(), strict=True))
    if not term.categories:
        weight = engine.constant(by_key[0])
    elif len(term.categories) == 1:
        weight = _by_level(engine, term.categories[0], by_key)
    else:
        parts = [
            _by_level(engine, column, {k: float(k * stride) for k in range(1, column.size + 1)})
            for column, stride in zip(term.categories, (term.stride, 1), strict=True)
        ]
        by_digits = {str(key): value for key, value in by_key.items()}
        weight = engine.look_up(engine.digits(engine.add(parts)), by_digits, 0.0)
    return engine.multiply([*map(engine.number, term.numbers), weight])


def _by_level(engine: Engine[E], column: Category, by_position: dict[int, float]) -> E:
    values = {text: by_position.get(k, 0.0) for text, k in column.positions.items()}
    if_null = values.get(None, 0.0)
    by_text = {text: value for text, value in values.items() if text is not None}
    return engine.look_up(engine.text(column), by_text or {"": 0.0}, if_null)


def _sum(engine: Engine[E], terms: list[E]) -> E:
    while len(terms) > 1:
        terms = [engine.add(terms[j : j + _GROUP]) for j in range(0, len(terms), _GROUP)]
    return terms[0]
