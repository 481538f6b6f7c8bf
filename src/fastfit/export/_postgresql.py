"""PostgreSQL's SQL. Casts go through text or JSON, the only types that all convert to."""

import json
import re
import struct
from collections.abc import Collection
from typing import Any

from fastfit._table.spelling import SPACES
from fastfit.export import _level_search as levels
from fastfit.export._level_search import Abilities, CellType, Key, Search
from fastfit.export._sql import PLAIN_NUMBER, Sql, is_short, quoted, when

_TYPES: dict[CellType, str] = {
    "text": "text,varchar,bpchar,name",
    "char": "bpchar",
    "boolean": "bool",
    "integer": "int2,int4,int8",
    "decimal": "numeric",
    "real": "float4",
    "double": "float8",
    "moment": "date,timestamp,timestamptz",
    "duration": "interval,time",
    "uuid": "uuid",
}
_FIRST_OWN_TYPE = 16384  # Those that users make, such as enums, are numbered from here.
_MOST_NAME_BYTES = 63
# A float's text is rounded unless extra_float_digits is above 0. This is tested once, in planning.
_KEEPS_DIGITS = f"CAST(CAST('{0.1 + 0.2}' AS float8) AS TEXT) = '{0.1 + 0.2}'"
# These are written by their codes, as a driver may take one for a parameter even in quotes.
_ESCAPED = re.compile(r"[\\%?$\x01-\x1f\x7f-\xa0\u1680\u2000-\u205f\u3000]|:(?! )")


class PostgreSQL(Sql):
    title = "PostgreSQL"
    abilities = Abilities(["null", "nan", *_TYPES])
    most_weights = 500_000  # So many levels take under 2 s to plan.
    most_columns = 32_767  # Of a join. A table has at most 1,600.

    def check_names(self, names: list[str]) -> None:
        super().check_names(names)
        for name in names:
            if len(name.encode()) > _MOST_NAME_BYTES:
                raise ValueError(
                    f"PostgreSQL would cut the name {name!r} to {_MOST_NAME_BYTES} bytes. "
                    "Rename it."
                )

    def identifier(self, name: str) -> str:
        escaped = _ESCAPED.sub(lambda match: f"\\{ord(match[0]):04x}", name)
        return "U&" * (escaped != name) + quoted(escaped, '"')

    def constant(self, value: float) -> str:
        return f"CAST('{value!r}' AS float8)"

    def exp(self, value: str) -> str:
        # Overflow and underflow are errors here. Thousands of e^700 can still be added up. Unlike
        # least and greatest, these two keep a null.
        return f"exp(float8smaller(float8larger({value}, -700), 700))"

    def _look_up(self, key: str, table: dict[Any, float]) -> str:
        texts = list(table)
        if isinstance(texts[0], float):  # They go by their bits. Adding zero makes 0 of -0.
            key = f"encode(float8send({key} + 0), 'hex')"
            texts = [struct.pack(">d", value).hex() for value in texts]
        # jsonb finds a key by bisection, and ignores collations.
        by_text = dict(zip(texts, map(repr, table.values()), strict=True))
        literal = _string(json.dumps(by_text, ensure_ascii=False))
        return f"CAST(CAST({literal} AS jsonb) ->> {key} AS float8)"

    def _is_a(self, cells: str, types: Collection[CellType]) -> str:
        if "null" in types:
            is_float = self._is_a(cells, ["real", "double", "decimal"])
            is_nan = f"{is_float} AND {self._cast(cells)} = 'NaN'"
            return f"({cells} IS NULL OR {is_nan})" if "nan" in types else f"{cells} IS NULL"
        own = f"pg_typeof(coalesce({cells}, NULL))"  # For a domain, that is its base type.
        names = ",".join(_TYPES[name] for name in types)
        is_listed = f"{own} = ANY(CAST('{{{names}}}' AS regtype[]))"
        return f"({is_listed} OR {own} >= {_FIRST_OWN_TYPE})" if "text" in types else is_listed

    def _is_missing(self, cells: str) -> str:
        return f"({cells} IS NULL OR {_has(self._cast(cells), levels.MISSING_TEXT)})"

    def _matches(self, text: str, globs: Collection[str]) -> str:
        return _has(text, levels.regex_of(globs))

    def _double(self, cells: str) -> str:
        # The text of a real must be read as a real, or 0.1 would become another number.
        text = self._cast(cells)
        if_real = when(f"{self._is_a(cells, ['real'])} AND {_KEEPS_DIGITS}", text)
        digits = (
            f"CASE WHEN {self._is_a(cells, ['integer', 'decimal', 'double'])} THEN {text}"
            f" WHEN {self._is_a(cells, ['boolean'])}"
            f" THEN CASE {text} WHEN 'true' THEN '1' WHEN 'false' THEN '0' END"
            f" WHEN {self._is_a(cells, ['text'])} AND {_has(text, PLAIN_NUMBER)} THEN {text} END"
        )
        return _finite(f"coalesce(CAST({digits} AS float8), CAST({if_real} AS real))")

    def _microseconds(self, cells: str, key: Key) -> str:
        if key == "duration":
            return self._value(cells, key)
        # This is the quick way, but it is an error for a column of text.
        seconds = _finite(f"date_part('epoch', {cells})")
        return when(self._is_a(cells, ["moment"]), f"round({seconds} * 1000000)")

    def _string(self, text: str) -> str:
        return _string(text)

    def _cast(self, cells: str) -> str:
        return f'(CAST({cells} AS TEXT) COLLATE "C")'

    def _value(self, cells: str, key: Key) -> str:
        text, is_text = self._cast(cells), self._is_a(cells, ["text"])
        if key == "number":
            is_float = self._is_a(cells, ["real", "double"])
            is_plain = f"{is_short(text)} AND {_has(text, levels.NUMBER_TEXT)}"
            is_read = f"CASE WHEN {is_float} THEN {_KEEPS_DIGITS} ELSE {is_plain} END"
            return when(is_read, self._double(cells))
        if key == "moment":  # JSON is in ISO notation whatever the DateStyle, and has the zone.
            iso = f"to_json({cells}) #>> '{{}}'"
            is_zoned = f"pg_typeof(coalesce({cells}, NULL)) = CAST('timestamptz' AS regtype)"
            zoned = when(f"{is_zoned} OR {is_text} AND {_has(text, levels.ZONED_TEXT)}", iso)
            is_read = f"{self._is_a(cells, ['moment'])} OR {_has(text, levels.MOMENT_TEXT)}"
            in_utc = f"CAST({zoned} AS timestamptz) AT TIME ZONE 'UTC'"
            value = f"coalesce({in_utc}, CAST({when(is_read, iso)} AS timestamp))"
            return f"CAST(extract(epoch FROM {value}) * 1000000 AS float8)"
        span = f"CAST({when(self._is_a(cells, ['duration']), text)} AS interval)"
        has_no_months = f"date_trunc('month', {span}) = CAST('0' AS interval)"  # Their days vary.
        return when(has_no_months, f"CAST(extract(epoch FROM {span}) * 1000000 AS float8)")

    def _tidied(self, text: str) -> str:
        return f"replace(normalize(btrim({text}, {_string(SPACES)}), NFC), chr(160), ' ')"

    def _folded(self, text: str, search: Search) -> str:
        others = {old: new for old, new in search.capitals.items() if not old.isascii()}
        old, new = _string("".join(others)), _string("".join(others.values()))
        return f"translate(lower({text}), {old}, {new})" if others else f"lower({text})"

    def _name_key(self, name: str) -> bytes:
        return name.encode()


def _finite(value: str) -> str:
    return f"nullif(nullif(nullif({value}, 'NaN'), 'Infinity'), '-Infinity')"


def _has(text: str, pattern: str) -> str:
    return f"{text} ~ {_string(pattern)}"


def _string(text: str) -> str:
    # What a backslash means in a plain string depends on standard_conforming_strings.
    return "E" + quoted(_ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
