"""What differs between SQL engines: literals, names, dates, and the quick way to find a text."""

import json
import math
import re

from fastfit._encoding.spelling import SPACES
from fastfit.export._sql import Sql, quoted

_SPACE_CODES = [ord(space) for space in SPACES]


class DuckDB(Sql):
    title = "DuckDB"
    most_weights = 500_000  # So many levels take some 5 s to plan.
    most_columns = 5_000  # Planning is quadratic in them, and takes 4 to 15 s for 3,000.

    def constant(self, value: float) -> str:
        digits = repr(value)
        return f"({digits})" if "e" in digits else f"({digits}e0)"  # Else it would be a decimal.

    def look_up(self, text: str, values: dict[str, float], if_null: float) -> str:
        # A cast to an enum is a search of a hash table, and ignores the column's collation.
        code = f"enum_code(TRY_CAST({text} AS ENUM({', '.join(map(quoted, values))})))"
        weights = f"CAST('{list(values.values())}' AS DOUBLE[])"
        found = f"coalesce(list_extract({weights}, CAST({code} AS BIGINT) + 1), 0)"
        if not if_null:
            return found
        return f"CASE WHEN {text} IS NULL THEN {self.constant(if_null)} ELSE {found} END"

    def _double(self, cells: str) -> str:
        return f"CAST({cells} AS DOUBLE)"

    def _days(self, cells: str) -> str:
        return f"(CAST(epoch_us({cells}) AS DOUBLE) / 86400e6)"

    def _tidied(self, text: str) -> str:
        spaces = "concat(" + ", ".join(f"chr({code})" for code in _SPACE_CODES) + ")"
        return f"replace(nfc_normalize(trim({text} COLLATE C, {spaces})), chr(160), ' ')"


class SQLite(Sql):
    title = "SQLite"
    most_weights = 20_000  # Preparing is quadratic in them, and takes 7 s for so many.
    most_columns = 32_767  # Of any build. The usual one has at most 2,000 in a table.

    def identifier(self, name: str) -> str:
        return quoted(name, "`")  # In double quotes, the name of an absent column is a string.

    def constant(self, value: float) -> str:
        # SQLite reads some decimal fractions wrong in the last bit, but integers exactly.
        numerator, denominator = value.as_integer_ratio()
        if abs(numerator) < 1 << 53:
            operator, power = "/", denominator.bit_length() - 1
        else:
            operator, power = "*", numerator.bit_length() - 53
            numerator >>= power
        steps = [f" {operator} {1 << min(left, 62)}" for left in range(power, 0, -62)]
        return f"({numerator}.0{''.join(steps)})"

    def look_up(self, text: str, values: dict[str, float], if_null: float) -> str:
        def case(levels: list[str]) -> str:
            arms = (f"WHEN {quoted(level)} THEN {self.constant(values[level])}" for level in levels)
            return f"CASE {text} {' '.join(arms)} ELSE 0.0 END"

        # CASE tries its arms in turn, but IN searches an index. So IN first chooses a group.
        text, levels = f"{text} COLLATE BINARY", list(values)
        size = max(32, 4 * math.isqrt(len(levels)))
        *groups, last = (levels[j : j + size] for j in range(0, len(levels), size))
        arms = [f"WHEN {text} IS NULL THEN {self.constant(if_null)}"] if if_null else []
        for group in groups:
            arms.append(f"WHEN {text} IN ({', '.join(map(quoted, group))}) THEN {case(group)}")
        return f"CASE {' '.join(arms)} ELSE {case(last)} END" if arms else case(last)

    def _double(self, cells: str) -> str:
        # A cast alone would make zero of the empty text that an imported CSV has for a gap.
        return f"CASE WHEN CAST({cells} AS NUMERIC) = {cells} THEN CAST({cells} AS REAL) END"

    def _days(self, cells: str) -> str:
        def seconds(text: str) -> str:
            return f"round((julianday({text}) - 2440587.5) * 86400)"

        # julianday keeps only milliseconds, so a second's fraction is read apart.
        whole = f"substr({cells}, 1, 19) || ltrim(substr({cells}, 21), '0123456789')"
        exact = f"{seconds(whole)} + CAST(substr({cells}, 20) AS REAL)"
        return (
            f"(CASE WHEN substr({cells}, 20, 1) = '.' THEN {exact} ELSE {seconds(cells)} END"
            " / 86400)"
        )

    def _tidied(self, text: str) -> str:
        spaces = f"char({', '.join(map(str, _SPACE_CODES))})"
        return f"replace(trim({text}, {spaces}), char(160), ' ')"


class PostgreSQL(Sql):
    title = "PostgreSQL"
    most_weights = 500_000  # So many levels take some 2 s to plan.
    most_columns = 32_767  # Of a join. A table has at most 1,600.

    # These are written by their codes, as a driver may take one for a parameter even in quotes.
    _ESCAPED = re.compile(r"[\\%?$\x01-\x1f\x7f-\xa0]|:(?! )")
    _MOST_NAME_BYTES = 63

    def check_names(self, names: list[str]) -> None:
        super().check_names(names)
        for name in names:
            if len(name.encode()) > self._MOST_NAME_BYTES:
                raise ValueError(
                    f"PostgreSQL would cut the name {name!r} to {self._MOST_NAME_BYTES} bytes. "
                    "Rename it."
                )

    def identifier(self, name: str) -> str:
        escaped = self._ESCAPED.sub(lambda match: f"\\{ord(match[0]):04x}", name)
        return "U&" * (escaped != name) + quoted(escaped, '"')

    def constant(self, value: float) -> str:
        return f"CAST({value!r} AS float8)"

    def look_up(self, text: str, values: dict[str, float], if_null: float) -> str:
        # jsonb finds a key by bisection, ignores collations, and keeps every digit of a number.
        table = self._string(json.dumps(values, ensure_ascii=False))
        found = f"coalesce(CAST(CAST({table} AS jsonb) -> {text} AS float8), 0)"
        if not if_null:
            return found
        return f"CASE WHEN {text} IS NULL THEN {self.constant(if_null)} ELSE {found} END"

    def exp(self, value: str) -> str:
        # Overflow and underflow are errors here. Thousands of e^700 can still be added up.
        return f"exp(least(greatest({value}, -700), 700))"

    def _double(self, cells: str) -> str:
        # Only text is a way to a double from every type, as a truth value has no direct cast. The
        # text of a real must be read as a real, or 0.1 would become another number.
        text = f"CAST({cells} AS TEXT)"
        by_type = f"CASE pg_typeof({cells}) WHEN"
        if_real = f"{by_type} CAST('real' AS regtype) THEN {text} END"
        bit = f"CASE {text} WHEN 'true' THEN '1' WHEN 'false' THEN '0' END"
        digits = f"{by_type} CAST('boolean' AS regtype) THEN {bit} ELSE {text} END"
        return f"coalesce(CAST({if_real} AS real), CAST({digits} AS float8))"

    def _days(self, cells: str) -> str:
        return f"(CAST(extract(epoch FROM {cells}) AS float8) / 86400)"

    def _tidied(self, text: str) -> str:
        spaces = "E'" + "".join(f"\\u{code:04x}" for code in _SPACE_CODES) + "'"
        return f"replace(normalize(btrim({text} COLLATE \"C\", {spaces}), NFC), chr(160), ' ')"

    def _name_key(self, name: str) -> bytes:
        return name.encode()

    def _string(self, text: str) -> str:
        # What a backslash means in a plain string depends on standard_conforming_strings.
        return "E" + quoted(self._ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


DIALECTS: dict[str, Sql] = {"duckdb": DuckDB(), "sqlite": SQLite(), "postgresql": PostgreSQL()}
