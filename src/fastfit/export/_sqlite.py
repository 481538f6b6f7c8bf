"""SQLite's SQL. Each cell has its own type, and there are no dates and no regular expressions."""

import math
import re
from collections.abc import Collection
from typing import Any

from fastfit._table.spelling import MISSING, SPACES
from fastfit.export._level_search import Abilities, CellType, Key, Search
from fastfit.export._sql import Sql, is_short, quoted, when


class SQLite(Sql):
    title = "SQLite"
    # A whole float counts as an integer. Any other may have had 32 bits, or be misread by one bit.
    abilities = Abilities(
        ["null", "text", "integer", "real"], knows_unicode=False, reads_exactly=False, shortcuts=0
    )
    most_weights = 20_000  # Preparing is quadratic in them, and takes 7 s for so many.
    most_columns = 32_767  # Of any build. The usual one has at most 2,000 in a table.
    has_arrays = False
    greatest, least = "max", "min"

    def identifier(self, name: str) -> str:
        return quoted(name, "`")  # In double quotes, the name of an absent column is a string.

    def constant(self, value: float) -> str:
        if math.isinf(value):
            return "9e999" if value > 0 else "(-9e999)"
        # SQLite reads some decimal fractions wrong in the last bit, but integers exactly.
        numerator, denominator = value.as_integer_ratio()
        if abs(numerator) < 1 << 53:
            operator, power = "/", denominator.bit_length() - 1
        else:
            operator, power = "*", numerator.bit_length() - 53
            numerator >>= power
        steps = [f" {operator} {1 << min(left, 62)}" for left in range(power, 0, -62)]
        return f"({numerator}.0{''.join(steps)})"

    def _look_up(self, key: str, table: dict[Any, float]) -> str:
        literal = self._literal

        def case(group: list[Any]) -> str:
            arms = (f"WHEN {literal(own)} THEN {self.constant(table[own])}" for own in group)
            return f"CASE {key} {' '.join(arms)} END"

        # CASE tries its arms in turn, but IN searches an index. So IN first chooses a group.
        key, keys = f"{key} COLLATE BINARY", list(table)
        size = max(32, 4 * math.isqrt(len(keys)))
        *groups, last = (keys[j : j + size] for j in range(0, len(keys), size))
        arms = [f"WHEN {key} IN ({', '.join(map(literal, g))}) THEN {case(g)}" for g in groups]
        return f"CASE {' '.join(arms)} ELSE {case(last)} END" if arms else case(last)

    def _is_a(self, cells: str, types: Collection[CellType]) -> str:
        names = ", ".join(map(quoted, types))
        if ("integer" in types) == ("real" in types):
            return f"typeof({cells}) IN ({names})"
        is_whole = f"{cells} = round({cells}) AND abs({cells}) < 1e15"
        own = f"WHEN typeof({cells}) = 'real' AND {is_whole} THEN 'integer' ELSE typeof({cells})"
        return f"CASE {own} END IN ({names})"

    def _is_missing(self, cells: str) -> str:
        texts = ", ".join(map(quoted, ["", *MISSING]))
        return f"trim(coalesce({cells}, '')) COLLATE BINARY IN ({texts})"

    def _matches(self, text: str, globs: Collection[str]) -> str:
        def coded(match: re.Match[str]) -> str:
            return f"' || char({', '.join(str(ord(c)) for c in match[0])}) || '"

        patterns = (re.sub(r"[^ -~]{1,100}", coded, quoted(glob)) for glob in globs)
        return "(" + " OR ".join(f"{text} GLOB {pattern}" for pattern in patterns) + ")"

    def _double(self, cells: str) -> str:
        # A cast alone would read 1 from the text 1,200.
        value = f"CAST({cells} AS REAL)"  # Infinity times zero is null.
        return when(f"CAST({cells} AS NUMERIC) = {cells} AND {value} * 0 = 0", value)

    def _microseconds(self, cells: str, key: Key) -> str:
        return _moment(cells) if key == "moment" else _duration(cells)

    def _text(self, cells: str) -> str:
        return when(f"typeof({cells}) <> 'real'", f"CAST({cells} AS TEXT)")

    def _value(self, cells: str, key: Key) -> str:
        if key == "moment":  # julianday skips spaces, which may be what tells two levels apart.
            is_plain = f"length({cells}) = 10 OR {cells} GLOB '??????????[ T][0-9]*[0-9Z]'"
            return when(is_plain, _moment(cells))
        digits = f"ltrim({cells}, '-')"
        odd = ["[^0-9]*", "0[0-9]*", "*[^0-9.]*", "*."]
        is_plain = f"{is_short(cells)} AND NOT {self._matches(digits, odd)}"
        return when(f"typeof({cells}) = 'real' OR {is_plain}", self._double(cells))

    def _tidied(self, text: str) -> str:
        spaces = f"char({', '.join(str(ord(space)) for space in SPACES)})"
        # This test is far quicker than trimming so many characters.
        is_trimmed = f"{text} GLOB '[!-~]*' AND substr({text}, -1) GLOB '[!-~]'"
        trimmed = f"CASE WHEN {is_trimmed} THEN {text} ELSE trim({text}, {spaces}) END"
        return f"replace({trimmed}, char(160), ' ')"

    def _folded(self, text: str, search: Search) -> str:
        return f"lower({text})"


def _moment(text: str) -> str:
    """Read ISO text as microseconds."""

    def whole(iso: str) -> str:
        return f"round((julianday({iso}) - 2440587.5) * 86400) * 1e6"

    # julianday keeps only milliseconds, and takes a zone only as Z or +01:00.
    has_fraction = f"{text} GLOB '???????????????????.[0-9]*'"
    cut = f"substr({text}, 1, 19) || ltrim(substr({text}, 21), '0123456789')"
    fraction = f"round(CAST(substr({text}, 20, 7) AS REAL) * 1e6)"

    def zoned(iso: str) -> str:
        return (
            f"CASE WHEN {text} GLOB '*:*[-+]??' THEN {iso} || ':00' WHEN {text} GLOB '*:*[-+]????'"
            f" THEN rtrim({iso}, '0123456789') || substr({text}, -4, 2)"
            f" || ':' || substr({text}, -2) ELSE {iso} END"
        )

    # It would also read a bare number, a bare time, the word now, February 30 and the hour 24. The
    # first two patterns take most cells, which can be none of those, at little cost.
    day = f"substr({text}, 1, 10)"
    is_late = f"{text} NOT GLOB '????-??-[0-2]*' OR {text} GLOB '????-02-29*'"
    is_bad = (
        f"{text} GLOB '??????????[ T]24*' OR ({is_late}) AND date({day}, '+0 days') IS NOT {day}"
    )
    return (
        f"CASE WHEN {text} GLOB '????-??-[0-2][0-8]' THEN (julianday({text}) - 2440587.5) * 86400e6"
        f" WHEN {text} GLOB '????-??-[0-2][0-8]??[^4]:??:??' THEN {whole(text)}"
        f" WHEN {is_bad} THEN NULL WHEN {has_fraction} THEN {whole(zoned(cut))} + {fraction}"
        f" ELSE coalesce({whole(text)}, {whole(zoned(text))}) END"
    )


def _duration(text: str) -> str:
    """Read such text as 1 days 02:30:00 as microseconds."""
    days, head = f"CAST({text} AS INTEGER)", f"rtrim({text}, '0123456789:.')"
    clock = f"substr({text}, length({head}) + 1)"
    hours, rest = f"CAST({clock} AS INTEGER)", f"substr({clock}, instr({clock}, ':'))"
    is_clock = f"{clock} GLOB '[0-9]*' AND {rest} GLOB ':[0-5][0-9]:[0-5][0-9]*'"
    minutes, seconds = (f"CAST(substr({rest}, {start}) AS REAL)" for start in ("2, 2", "5"))
    time = f"CASE WHEN {is_clock} THEN 3600 * {hours} + 60 * {minutes} + {seconds} END"
    return (
        f"round(1e6 * CASE WHEN {head} = '' THEN {time}"
        f" WHEN {text} IN ({days} || ' day', {days} || ' days') THEN 86400 * {days}"
        f" WHEN rtrim({head}, 's, +') = {days} || ' day' THEN 86400 * {days} + {time} END)"
    )
