"""DuckDB's SQL. It knows each column's type as it plans, and drops the branches for other types."""

import hashlib
import math
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from fastfit._table.spelling import SPACES
from fastfit.export import _level_search as levels
from fastfit.export._level_search import Abilities, CellType, Key, Search
from fastfit.export._sql import Sql, is_short, quoted, when

_TYPES: dict[CellType, str] = {
    "text": "VARCHAR|ENUM.*",
    "boolean": "BOOLEAN",
    "integer": "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
    "decimal": "DECIMAL.*",
    "real": "FLOAT",
    "double": "DOUBLE",
    "moment": "DATE|TIMESTAMP.*",
    "duration": "INTERVAL|TIME|TIME_NS",
    "uuid": "UUID",
}
_MOST_SCANNED = 1_000  # A scan of so many keys takes 0.6 µs, as does one MD5.


class DuckDB(Sql):
    title = "DuckDB"
    abilities = Abilities(["null", "nan", *_TYPES])
    most_weights = 500_000  # So many levels take some 3 s to plan.
    most_columns = 5_000  # Planning is quadratic in them, and takes 9 s for so many.

    def constant(self, value: float) -> str:
        if math.isinf(value):
            return f"CAST('{value}' AS DOUBLE)"
        digits = repr(value)
        return f"({digits})" if "e" in digits else f"({digits}e0)"  # Else it would be a decimal.

    def named(self, prefix: str, layer: int, number: int) -> str:
        return f"{prefix}{layer}['v{number}']"

    def with_names(self, prefix: str, layers: list[list[str]], result: str) -> str:
        # A subquery would become a join, on the columns' own collations.
        for layer, values in reversed([*enumerate(layers)]):
            if fields := ",\n".join(f"'v{j}': {own}" for j, own in enumerate(values)):
                result = f"list_transform([{{{fields}}}], lambda {prefix}{layer}: {result})[1]"
        return result

    def _element(self, values: list[float], place: str) -> str:
        return f"list_extract({_doubles(values)}, {place})"

    def _look_up(self, key: str, table: dict[Any, float]) -> str:
        keys = list(table)
        if len(keys) <= _MOST_SCANNED:
            listed = (
                f"[{', '.join(map(quoted, keys))}]" if isinstance(keys[0], str) else _doubles(keys)
            )
            own = f"({key}) COLLATE C" if isinstance(keys[0], str) else key
            return f"list_extract({_doubles(table.values())}, list_position({listed}, {own}))"
        if isinstance(keys[0], float):  # They go by their bits. Adding zero makes 0 of -0.
            key = f"CAST(CAST(CAST({key} + 0e0 AS BIT) AS BIGINT) AS TEXT)"
            keys = list(map(str, np.array(keys).view(np.int64).tolist()))
        # A hash table, whose buckets are texts such as ",41=0.5,42=1.5" for the keys A and B.
        buckets = [""] * (len(keys) // 8)
        for text, value in zip(map(str.encode, keys), table.values(), strict=True):
            digest = hashlib.md5(text, usedforsecurity=False).digest()
            buckets[int.from_bytes(digest[8:], "little") % len(buckets)] += (
                f",{text.hex().upper()}={value!r}"
            )
        place = f"CAST(md5_number_lower({key}) % {len(buckets)} AS BIGINT) + 1"
        bucket = f"list_extract(string_split('{'|'.join(buckets)}', '|'), {place})"
        entry = f"string_split({bucket}, ',' || hex({key}) || '=')[2]"
        return f"CAST(split_part({entry}, ',', 1) AS DOUBLE)"

    def _look_up_all(self, key: str, table: dict[str, float]) -> str:
        if len(table) <= _MOST_SCANNED // 8:
            return self._look_up(key, table)
        # A cast to an enum is the quickest search. But one that fails writes all the enum's texts
        # in a message, which takes 25 ns for each.
        code = f"enum_code(TRY_CAST({key} AS ENUM({', '.join(map(quoted, table))})))"
        return f"list_extract({_doubles(table.values())}, CAST({code} AS BIGINT) + 1)"

    def _is_a(self, cells: str, types: Collection[CellType]) -> str:
        if "null" not in types:
            names = "|".join(_TYPES[own] for own in types)
            return f"typeof({cells}) SIMILAR TO '(?s){names}'"
        is_nan = f"{self._is_a(cells, ['real', 'double'])} AND isnan(TRY_CAST({cells} AS DOUBLE))"
        return f"({cells} IS NULL OR {is_nan})" if "nan" in types else f"{cells} IS NULL"

    def _is_missing(self, cells: str) -> str:
        return f"regexp_matches(concat({cells}), '{levels.MISSING_TEXT}')"  # Null becomes ''.

    def _matches(self, text: str, globs: Collection[str]) -> str:
        return f"regexp_matches({text}, {quoted(_escaped(levels.regex_of(globs)))})"

    def _double(self, cells: str) -> str:
        value = f"TRY_CAST({cells} AS DOUBLE)"  # It would also read 1_000.
        is_plain = f"typeof({cells}) <> 'VARCHAR' OR CAST({cells} AS TEXT) NOT GLOB '*_*'"
        return when(f"isfinite({value}) AND ({is_plain})", value)

    def _of_highest(self, scores: list[str], labels: list[str]) -> str:
        # CASE would copy its operand for each arm. A search for null would find a null score.
        listed = f"[{', '.join(scores)}]"
        place = f"list_position({listed}, coalesce(list_max({listed}), 0e0))"
        return f"list_extract([{', '.join(labels)}], {place})"

    def _value(self, cells: str, key: Key) -> str:
        text, is_text = self._cast(cells), self._is_a(cells, ["text"])

        def has(pattern: str) -> str:
            return f"{is_text} AND regexp_matches({text}, '{pattern}')"

        if key == "number":
            value = f"TRY_CAST({cells} AS DOUBLE)"
            is_exact = f"{self._is_a(cells, ['integer', 'decimal'])} OR {has(levels.NUMBER_TEXT)}"
            return (
                f"CASE WHEN {self._is_a(cells, ['real', 'double'])} AND NOT isnan({value})"
                f" THEN {value} WHEN ({is_exact}) AND {is_short(text)}"
                f" THEN CAST({text} AS DOUBLE) END"
            )
        if key == "moment":  # A cast between the two types would go by the session's time zone.
            arms = (
                f"WHEN typeof({cells}) SIMILAR TO 'TIMESTAMP(TZ| WITH).*'"
                f" THEN epoch_us(TRY_CAST({cells} AS TIMESTAMPTZ))"
                f" WHEN typeof({cells}) = 'DATE' THEN epoch_us(TRY_CAST({cells} AS DATE))"
                f" WHEN {self._is_a(cells, ['moment'])} OR {has(levels.MOMENT_TEXT)}"
                f" THEN epoch_us(TRY_CAST({cells} AS TIMESTAMP))"
                f" WHEN {has(levels.ZONED_TEXT)} THEN epoch_us(TRY_CAST({text} AS TIMESTAMPTZ))"
            )
        else:  # A month has no fixed length.
            span = f"TRY_CAST({cells} AS INTERVAL)"
            arms = (
                f"WHEN typeof({cells}) = 'INTERVAL' AND year({span}) = 0 AND month({span}) = 0"
                f" THEN epoch_us({span})"
                f" WHEN typeof({cells}) IN ('TIME', 'TIME_NS') OR {has(levels.DURATION_TEXT)}"
                f" THEN epoch_us(TRY_CAST(replace(replace({text}, ',', ''), '+', '') AS INTERVAL))"
            )
        return f"CAST(CASE {arms} END AS DOUBLE)"

    def _tidied(self, text: str) -> str:
        spaces = _escaped(f"[{SPACES}]+")  # This is five times as quick as trim.
        trimmed = f"regexp_replace(({text}) COLLATE C, '^{spaces}|{spaces}$', '', 'g')"
        return f"replace(nfc_normalize({trimmed}), chr(160), ' ')"

    def _folded(self, text: str, search: Search) -> str:
        if all(word.isascii() for word in search.words):  # This is the quicker way.
            return f"lower(replace({text}, chr(304), chr(305)))"  # It would make an i of İ.
        old, new = ("".join(own) for own in (search.capitals, search.capitals.values()))
        return f"translate({text}, {quoted(old)}, {quoted(new)})"


def _doubles(values: Iterable[float]) -> str:
    return f"CAST('{list(values)}' AS DOUBLE[])"


def _escaped(pattern: str) -> str:
    return re.sub("[^!-~]", lambda match: f"\\x{{{ord(match[0]):x}}}", pattern)
