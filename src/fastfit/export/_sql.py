"""The operations of an expression in SQL, as far as the dialects share them."""

import abc
import math
from collections.abc import Collection
from typing import Any

from fastfit._table.columns.notation import DAYS_A_MICROSECOND
from fastfit.export._coefficients import Coefficients
from fastfit.export._expression import doubts_point, may_be_boolean
from fastfit.export._level_search import MOST_DIGITS, Abilities, CellType, Key, Rule, Search
from fastfit.export._links import normal_distribution
from fastfit.terms.arithmetic import linear, nested
from fastfit.terms.columns import Clock, NumberColumn

PLAIN_NUMBER = r"^\s*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?\s*$"


class Sql(abc.ABC):
    """Whatever an operation returns can be an operand as it is.

    A column's type is not known here, so every branch must be valid for every type.
    """

    title: str
    abilities: Abilities
    most_weights: int  # In one expression.
    most_columns: int
    has_arrays, text_type = True, "TEXT"
    greatest, least = "greatest", "least"  # The names of those functions.

    @abc.abstractmethod
    def constant(self, value: float) -> str:
        """Write a double that the engine reads back to the bit."""

    @abc.abstractmethod
    def _look_up(self, key: str, table: dict[Any, float]) -> str:
        """Compare texts byte for byte, or else doubles. Give null for any other key."""

    @abc.abstractmethod
    def _is_a(self, cells: str, types: Collection[CellType]) -> str: ...

    @abc.abstractmethod
    def _is_missing(self, cells: str) -> str:
        """Test for null, NaN and the texts of a missing number."""

    @abc.abstractmethod
    def _matches(self, text: str, globs: Collection[str]) -> str: ...

    @abc.abstractmethod
    def _double(self, cells: str) -> str:
        """Read a finite number of any type, or its plain text. Give null for all else."""

    @abc.abstractmethod
    def _value(self, cells: str, key: Key) -> str:
        """Read the key "number", "moment" or "duration"."""

    @abc.abstractmethod
    def _tidied(self, text: str) -> str: ...

    @abc.abstractmethod
    def _folded(self, text: str, search: Search) -> str: ...

    def check(self, coefficients: Coefficients) -> None:
        for name, text in coefficients.texts():
            if "\0" in text:
                raise ValueError(f"Cannot write column {name!r} as SQL: {text!r:.60} has a NUL.")
        self.check_names(coefficients.input_names)
        if (count := len(coefficients.model.spec.columns)) > self.most_columns:
            raise ValueError(
                f"The model has {count:,} columns, but the limit for {self.title} is "
                f"{self.most_columns:,}. Export to Polars or ONNX."
            )

    def check_names(self, names: list[str]) -> None:
        seen: dict[bytes, str] = {}
        for name in names:
            if not name or "\0" in name:
                raise ValueError(f"{self.title} cannot have a column named {name!r}. Rename it.")
            key = self._name_key(name)
            if key in seen:
                raise ValueError(
                    f"{self.title} cannot tell the columns {seen[key]!r} and {name!r} apart. "
                    "Rename one of them."
                )
            seen[key] = name

    def identifier(self, name: str) -> str:
        return quoted(name, '"')

    def number(self, column: NumberColumn, fill: str | None) -> str:
        cells = self.identifier(column.name)
        if column.kind == "number":
            values = self._double(cells)
        else:  # The encoder multiplies too. Dividing would differ in the last bit.
            ticks = self._microseconds(cells, "moment" if column.kind == "date" else "duration")
            days = self.multiply([ticks, self.constant(DAYS_A_MICROSECOND)])
            values = ticks if isinstance(column, Clock) else days
        if doubts_point(column):
            has_point = self._matches(self._text(cells), ["*.*"])
            values = when(f"NOT ({self._is_a(cells, ['text'])} AND {has_point})", values)
        if fill is None:
            return values
        ways = [values, when(self._is_missing(cells), fill)]
        if may_be_boolean(column):
            text = f"lower(CAST({cells} AS {self.text_type}))"
            ways.append(f"CASE {text} WHEN 'true' THEN 1 WHEN 'false' THEN 0 END")
        return f"coalesce({', '.join(ways)})"

    def level(self, name: str, search: Search) -> str:
        cells = self.identifier(name)

        def key_of(key: Key) -> str:
            if key not in ("text", "tidied", "folded"):
                return self._value(cells, key)
            text = self._text(cells)
            text = self._tidied(text) if key != "text" and search.is_tidied else text
            return self._folded(text, search) if key == "folded" else text

        def arm(rule: Rule) -> str:
            tests = [self._is_a(cells, rule.types)] if rule.types else []
            if rule.key:
                key = key_of(rule.key)
                tests.append(self._matches(key, rule.globs) if rule.globs else f"{key} IS NOT NULL")
            value = "NULL" if math.isnan(rule.value) else self.constant(rule.value)
            return f"WHEN {' AND '.join(tests)} THEN {value}"

        # Null would send a cell on to the next look-up, so infinity stands in for it until the end.
        steps, has_unknown = [], False
        for types, key, table, is_shortcut in search.look_ups:
            unknown = {own: math.inf for own, value in table.items() if math.isnan(value)}
            has_all = key == "text" and not (types or is_shortcut)
            found = (self._look_up_all if has_all else self._look_up)(key_of(key), table | unknown)
            steps.append(when(self._is_a(cells, types), found) if types else found)
            has_unknown |= bool(unknown)
        steps.append(f"CASE {' '.join(map(arm, search.rules))} END")
        first = "coalesce(" + ",\n  ".join(steps) + ")" if len(steps) > 1 else steps[0]
        return f"nullif({first}, {self.constant(math.inf)})" if has_unknown else first

    def by_code(self, code: str, values: dict[int, float]) -> str:
        least, size = min(values), max(values) - min(values) + 1
        if self.has_arrays and size <= 8 * len(values):
            place = self.clip(linear(self, code, 1 - least), 0, size + 1)
            listed = [values.get(least + k, 0.0) for k in range(size)]
            return f"coalesce({self._element(listed, f'CAST({place} AS INTEGER)')}, 0)"
        digits = f"CAST(CAST({code} AS BIGINT) AS {self.text_type})"
        return f"coalesce({self._look_up(digits, {str(k): v for k, v in values.items()})}, 0)"

    def add(self, terms: list[str]) -> str:
        return "(" + "\n + ".join(terms) + ")"

    def multiply(self, factors: list[str]) -> str:
        return factors[0] if len(factors) == 1 else "(" + " * ".join(factors) + ")"

    def reciprocal(self, value: str) -> str:
        return f"(1 / {value})"

    def exp(self, value: str) -> str:
        return f"exp({value})"

    def log(self, value: str) -> str:
        return f"ln({when(f'{value} > 0', value)})"

    def clip(self, value: str, low: float, high: float) -> str:
        above = f"{self.greatest}({value}, {self.constant(float(low))})"
        return f"{self.least}({above}, {self.constant(float(high))})"

    def floor(self, value: str) -> str:
        return f"floor{value}" if value.startswith("(") else f"floor({value})"  # It is one operand.

    def named(self, prefix: str, layer: int, number: int) -> str:
        return f"{prefix}{layer}_{number}"

    def with_names(self, prefix: str, layers: list[list[str]], result: str) -> str:
        source = ""
        for layer, values in enumerate(layers):
            named = [f"{own} AS {self.named(prefix, layer, j)}" for j, own in enumerate(values)]
            # Without the offset, a planner would copy each value into the places that use it.
            listed = ",\n".join(["*"] * bool(source) + named)
            source = f" FROM (SELECT {listed}{source} LIMIT 1 OFFSET 0) AS own" if named else source
        return f"(SELECT {result}{source})"

    def if_not_negative(self, value: str) -> str:
        return when(f"{value} >= 0", value)

    def tanh(self, value: str) -> str:
        return f"tanh({value})"

    def normal_distribution(self, value: str) -> str:
        formula = normal_distribution(self.named("z", 0, 0), self)
        return self.with_names("z", [[value]], formula)

    def best_class(self, scores: list[str], classes: list[Any]) -> str:
        labels = list(map(self._literal, classes))
        if len(scores) == 1:
            return (
                f"CASE {scores[0]} > 0 WHEN TRUE THEN {labels[1]} WHEN FALSE THEN {labels[0]} END"
            )
        return self._of_highest(scores, labels)

    def _of_highest(self, scores: list[str], labels: list[str]) -> str:
        def greatest(values: list[str]) -> str:
            return values[0] if len(values) == 1 else f"{self.greatest}({', '.join(values)})"

        arms = (f"WHEN {score} THEN {label}" for score, label in zip(scores, labels, strict=True))
        return f"CASE {nested(greatest, scores)} {' '.join(arms)} END"

    def _literal(self, value: Any) -> str:
        """Write a Boolean or a number as such, and all else as text."""
        if isinstance(value, float):
            return self.constant(value)
        return str(value).upper() if isinstance(value, int) else self._string(str(value))

    def _element(self, values: list[float], place: str) -> str:
        """Give the value at a place from 1, and null for any other place."""
        return f"(CAST('{{{','.join(map(repr, values))}}}' AS float8[]))[{place}]"

    def _string(self, text: str) -> str:
        return quoted(text)

    def _text(self, cells: str) -> str:
        has_none = self._is_a(cells, ["real", "double", "moment", "duration"])
        return when(f"NOT {has_none}", self._cast(cells))

    def _cast(self, cells: str) -> str:
        return f"CAST({cells} AS {self.text_type})"

    def _microseconds(self, cells: str, key: Key) -> str:
        """Read a date or a duration that is no level. Any other cell gives null, or an error."""
        return self._value(cells, key)

    def _look_up_all(self, key: str, table: dict[str, float]) -> str:
        """Do what `_look_up` does, for a table of all the levels, in which most keys are found."""
        return self._look_up(key, table)

    def _name_key(self, name: str) -> bytes:
        """Return what the engine compares of a name. Most ignore the case of ASCII letters."""
        return name.encode().lower()


def when(test: str, value: str) -> str:
    return f"CASE WHEN {test} THEN {value} END"


def is_short(text: str) -> str:
    """Test that a number has so few digits that a double tells it from all others."""
    return f"length(rtrim({text}, '0')) <= {MOST_DIGITS}"


def quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark
