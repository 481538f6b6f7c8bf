"""Spark's SQL, from version 3.5. Casts go through text, the only type that all convert to."""

import math
import re
import string
from collections.abc import Collection
from typing import Any

from fastfit._table.spelling import SPACES
from fastfit.export import _level_search as levels
from fastfit.export._level_search import Abilities, CellType, Key, Search
from fastfit.export._sql import PLAIN_NUMBER, Sql, quoted, when

_TYPES: dict[CellType, list[str]] = {
    "text": ["string"],
    "boolean": ["boolean"],
    "integer": ["tinyint", "smallint", "int", "bigint"],
    "decimal": ["decimal"],
    "real": ["float"],
    "double": ["double"],
    "moment": ["date", "timestamp", "timestamp_ntz"],
    "duration": ["interval day to second"],
}
# These are written by their codes. Spark replaces ${name} even inside quotes.
_ESCAPED = re.compile(r"[\\'$\x00-\x1f\x7f-\xa0\u1680\u2000-\u205f\u3000]")


class Spark(Sql):
    title = "Spark"
    abilities = Abilities(["null", "nan", *_TYPES], knows_unicode=False, shortcuts=0)
    most_weights = 100_000  # A map is searched entry by entry.
    most_columns = 5_000
    text_type = "STRING"

    def check_names(self, names: list[str]) -> None:
        super().check_names(names)
        if odd := [name for name in names if "${" in name]:
            raise ValueError(
                f"Spark would take part of the name {odd[0]!r} for a variable. Rename it."
            )

    def identifier(self, name: str) -> str:
        return quoted(name, "`")

    def constant(self, value: float) -> str:
        return f"CAST('{value}' AS DOUBLE)" if math.isinf(value) else f"({value!r}D)"

    def floor(self, value: str) -> str:
        return f"CAST(floor({value}) AS DOUBLE)"

    def named(self, prefix: str, layer: int, number: int) -> str:
        return f"{prefix}{layer}.v{number}"

    def with_names(self, prefix: str, layers: list[list[str]], result: str) -> str:
        for layer, values in reversed([*enumerate(layers)]):
            if fields := ",\n".join(f"'v{j}', {own}" for j, own in enumerate(values)):
                result = f"transform(array(named_struct({fields})), {prefix}{layer} -> {result})[0]"
        return result

    def _element(self, values: list[float], place: str) -> str:
        return f"get(array({', '.join(map(self.constant, values))}), {place} - 1)"

    def _look_up(self, key: str, table: dict[Any, float]) -> str:
        entries = ", ".join(
            f"{self._literal(own)}, {self.constant(value)}" for own, value in table.items()
        )
        own = key if isinstance(next(iter(table)), str) else f"({key} + 0D)"  # That makes 0 of -0.
        return f"try_element_at(map({entries}), {own})"

    def _is_a(self, cells: str, types: Collection[CellType]) -> str:
        if "null" in types:
            is_nan = f"{self._is_a(cells, ['real', 'double'])} AND {self._cast(cells)} = 'NaN'"
            return f"({cells} IS NULL OR {is_nan})" if "nan" in types else f"{cells} IS NULL"
        names = ", ".join(quoted(name) for own in types for name in _TYPES[own])
        return f"substring_index(typeof({cells}), '(', 1) IN ({names})"

    def _is_missing(self, cells: str) -> str:
        return f"({cells} IS NULL OR {self._has(self._cast(cells), levels.MISSING_TEXT)})"

    def _matches(self, text: str, globs: Collection[str]) -> str:
        return self._has(text, levels.regex_of(globs))

    def _has(self, text: str, pattern: str) -> str:
        # Java's $ also matches before a last line break.
        exact = re.sub(r"(?<!\\)[$](?=[|)]|$)", r"\\z", pattern)
        return f"{text} RLIKE {self._string(exact)}"

    def _double(self, cells: str) -> str:
        # The text of a float must be read as a float, or 0.1 would become another number.
        text = self._cast(cells)
        parsed = f"try_cast({text} AS DOUBLE)"
        is_plain = f"{self._is_a(cells, ['text'])} AND {self._has(text, PLAIN_NUMBER)}"
        value = (
            f"CASE WHEN {self._is_a(cells, ['integer', 'decimal', 'double'])} THEN {parsed}"
            f" WHEN {self._is_a(cells, ['real'])} THEN CAST(try_cast({text} AS FLOAT) AS DOUBLE)"
            f" WHEN {self._is_a(cells, ['boolean'])}"
            f" THEN CASE {text} WHEN 'true' THEN 1D WHEN 'false' THEN 0D END"
            f" WHEN {is_plain} THEN {parsed} END"
        )
        # Infinity times 0 is NaN.
        return f"nanvl({value} * (1D + 0D * {value}), CAST(NULL AS DOUBLE))"

    def _microseconds(self, cells: str, key: Key) -> str:
        # The text of an instant is in the session's zone, in which an hour a year comes twice.
        return self._moment(cells, cells) if key == "moment" else self._value(cells, key)

    def _moment(self, cells: str, instant: str) -> str:
        text = self._cast(cells)
        is_zoned = f"typeof({cells}) = 'timestamp' OR {self._has(text, levels.ZONED_TEXT)}"
        is_local = f"{self._is_a(cells, ['moment'])} OR {self._has(text, levels.MOMENT_TEXT)}"
        since = f"TIMESTAMP_NTZ'1970-01-01 00:00:00', try_cast({text} AS TIMESTAMP_NTZ)"
        return (
            f"CAST(CASE WHEN {is_zoned} THEN unix_micros(try_cast({instant} AS TIMESTAMP))"
            f" WHEN {is_local} THEN timestampdiff(MICROSECOND, {since}) END AS DOUBLE)"
        )

    def _value(self, cells: str, key: Key) -> str:
        text = self._cast(cells)
        if key == "number":
            is_plain = f"length(TRIM(TRAILING '0' FROM {text})) <= {levels.MOST_DIGITS}"
            is_plain += f" AND {self._has(text, levels.NUMBER_TEXT)}"
            return when(
                f"{self._is_a(cells, ['real', 'double'])} OR {is_plain}", self._double(cells)
            )
        if key == "moment":
            return self._moment(cells, text)
        seconds = f"CAST(try_cast({text} AS INTERVAL DAY TO SECOND) AS DECIMAL(25, 6))"
        return when(self._is_a(cells, ["duration"]), f"CAST({seconds} * 1000000 AS DOUBLE)")

    def _string(self, text: str) -> str:
        return "'" + _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "'"

    def _tidied(self, text: str) -> str:
        return f"replace(btrim({text}, {self._string(SPACES)}), {self._string(chr(160))}, ' ')"

    def _folded(self, text: str, search: Search) -> str:
        return f"translate({text}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"

    def _name_key(self, name: str) -> bytes:
        return name.lower().encode()
