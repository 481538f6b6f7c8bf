"""How an engine finds a cell's level: by its text, by its value, or not at all.

The encoder finds a level by its meaning, which no engine can, and an engine's reader may have made
a number or a date of the text. So a cell is looked up in several tables in turn. One that is in
none is an unseen level only where its type and its text rule out every level. Else it gives null.
"""

import decimal
import itertools
import math
import re
import string
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from fastfit._table.codes import ABSENT, find_texts
from fastfit._table.letter_case import capitals, fold
from fastfit._table.spelling import MISSING, SPACES
from fastfit.export import _spellings as spellings
from fastfit.terms.columns import LevelColumn

V = TypeVar("V")

# "char" is text that is padded with spaces, and "real" a float of 32 bits. A cell that is "null" or
# "nan" also has its column's type.
CellType: TypeAlias = Literal[
    "null", "nan", "text", "char", "boolean", "integer", "decimal", "real", "double", "moment",
    "duration", "uuid",
]  # fmt: skip
# What is read of a cell. Floats, moments and durations have no "text", as it depends on settings.
# A "number" is a double, and is read from no text above `MOST_DIGITS`. The last two are in µs.
Key: TypeAlias = Literal["text", "tidied", "folded", "number", "moment", "duration"]

UNKNOWN = -1  # In place of a position, where the cell may be one level or another.
MOST_DIGITS = 15  # No two decimal numbers of so many digits are the same double.

# The texts from which an engine reads a missing cell, a number, a moment or a duration.
MISSING_TEXT = f"^ *({'|'.join(MISSING)}|-nan|) *$"
NUMBER_TEXT = r"^-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][-+][0-9]{1,2})?$"
_CLOCK = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_DAY = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
MOMENT_TEXT = f"{_DAY}([ T]{_CLOCK})?$"
ZONED_TEXT = f"{_DAY}[ T]{_CLOCK}(Z|[-+][01][0-9](:?[0-5][0-9])?)$"
DURATION_TEXT = (
    r"^((?P<days>-?[0-9]{1,6}) days?(,? [+]?|$))?"
    r"((?P<hours>[0-9]{1,6}):(?P<minutes>[0-5][0-9]):(?P<seconds>[0-5][0-9]([.][0-9]+)?))?$"
)

_WHOLE = r"-?[0-9]+(?:\.0)?"
_MODEL_BOOLEANS = ("true", "false", "True", "False", "TRUE", "FALSE", "1", "0", "1.0", "0.0")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Abilities(NamedTuple):
    types: Collection[CellType]  # Those that the engine's cells can have.
    knows_unicode: bool = True  # It composes accents, and changes the case of any letter.
    trims: bool = True  # All of Unicode's spaces.
    reads_values: bool = True  # Numbers and moments, from text.
    reads_exactly: bool = True  # Its double for a fraction is the nearest one.
    # Of the commonest texts, which are tried before a cell is tidied, as that takes most time.
    shortcuts: int | None = 256


class LookUp(NamedTuple):
    types: Collection[CellType]  # It is for cells of these, or if there are none, for all.
    key: Key
    table: dict[Any, Any]
    is_shortcut: bool = False  # The later ones would give the same.


class Rule(NamedTuple):
    """Cells of these types get `value`, if they have the key and it matches one of the globs."""

    types: Collection[CellType]
    value: Any
    key: Key | None = None
    globs: Collection[str] = ()


class Search(NamedTuple):
    """The first look-up or rule that applies gives a cell its position, or else it is null."""

    look_ups: list[LookUp]
    rules: list[Rule]
    is_tidied: bool  # Otherwise "folded" is read from the text as it is.

    @property
    def words(self) -> list[str]:
        return [word for own in self.look_ups if own.key == "folded" for word in own.table]

    @property
    def capitals(self) -> dict[str, str]:
        """What "folded" replaces in the tidied text."""
        return capitals(self.words)

    @property
    def size(self) -> int:
        return sum(len(look_up.table) for look_up in self.look_ups)

    def without_shortcut(self) -> "Search":
        return self._replace(look_ups=[own for own in self.look_ups if not own.is_shortcut])

    def giving(self, values: Mapping[int, float]) -> "Search":
        """Put values for the positions: zero for those that have none, and NaN for `UNKNOWN`."""
        value = {**values, UNKNOWN: math.nan}.get
        look_ups = [
            own._replace(table={key: value(k, 0.0) for key, k in own.table.items()})
            for own in self.look_ups
        ]
        rules = [rule._replace(value=value(rule.value, 0.0)) for rule in self.rules]
        return Search(look_ups, rules, self.is_tidied)


def level_search(column: LevelColumn, engine: Abilities) -> Search:
    return _Builder(column, engine).search()


def unseen_position(column: LevelColumn) -> int:
    """Levels count from 1. An unseen one is with the rare ones, or else at 0."""
    return column.size * column.new_is_rare


def regex_of(globs: Collection[str]) -> str:
    """Translate for the engines that have regular expressions. SQLite has only GLOB."""

    def piece(match: re.Match[str]) -> str:
        plain = "\\" * (match[0] in ".)]") + match[0]
        return {"*": ".*", "?": "."}.get(match[0], plain)

    return "(?s)^(?:" + "|".join(re.sub(r"\[[^]]+]|.", piece, glob) for glob in globs) + ")$"


class _Builder:
    def __init__(self, column: LevelColumn, engine: Abilities) -> None:
        self._column, self._engine = column, engine
        self._levels = [level for level in column.index.levels if level is not None]
        self._with_digits = spellings.those(".*[0-9].*", self._levels)
        self._tidied: Key = "tidied" if column.is_tidied else "text"
        self._new = unseen_position(column)
        self._missing = self._position(column.index.missing)
        self._texts: dict[str, int] = {}  # Those that the encoder finds, with their positions.
        self._by_value: list[LookUp] = []
        self._typed_texts: dict[str, int] = {}  # For Booleans, integers, decimals and UUIDs.
        self._doubts: list[str] = []  # Globs of the texts that may be a level and are not listed.
        self._unseen: list[Rule] = []

    def search(self) -> Search:
        self._list([*self._levels, *_MODEL_BOOLEANS, *MISSING, ""])
        self._numbers()
        self._moments()
        self._durations()
        self._booleans()
        self._uuids()
        if spellings.those(r"[(\[].+, .+[)\]]", self._levels):  # From pandas.cut.
            self._doubts += ["*, *)", "*, *]"]
        by_text = self._by_text()
        look_ups = [
            LookUp(("boolean", "integer", "decimal", "uuid"), "text", self._typed_texts),
            LookUp(["char"], "text", self._padded()),
            *by_text,
            *self._by_value,
        ]
        rules = [
            *self._missing_rules(),
            *self._unseen,
            *([Rule((), UNKNOWN, self._tidied, self._doubts)] if self._doubts else []),
            Rule(["text"], self._new),
        ]
        look_ups = [own for own in self._for_engine(look_ups) if own.table]
        return Search(look_ups, self._for_engine(rules), self._column.is_tidied)

    def _for_engine(self, steps: list[Any]) -> list[Any]:
        own = [tuple(t for t in step.types if t in self._engine.types) for step in steps]
        pairs = zip(steps, own, strict=True)
        return [step._replace(types=types) for step, types in pairs if types or not step.types]

    def _position(self, k: int) -> int:
        """Count from 1. The rare levels share the last position."""
        return min(k + 1, self._column.size) if k >= 0 else self._new

    def _found(self, texts: list[str]) -> dict[str, int]:
        """Ask the encoder."""
        column = self._column
        missing = MISSING * column.takes_texts_as_missing
        found = find_texts(texts, column.index, missing, column.is_tidied)
        found[found == ABSENT] = column.index.missing
        pairs = zip(texts, found.tolist(), strict=True)
        return {text: self._position(k) for text, k in pairs if k >= 0}

    def _list(self, texts: Iterable[str]) -> None:
        self._texts |= self._found([text for text in texts if text not in self._texts])

    def _by_reading(self, readings: Mapping[str, V]) -> dict[V, int]:
        """Return the position of each value that some listed texts are read as."""
        return _one_each((value, self._texts[text]) for text, value in readings.items())

    def _knows_all(self, readings: Collection[str]) -> bool:
        """Tell whether a value that is none of these can be no level, in whatever notation."""
        return bool(readings) and all(level in readings for level in self._with_digits)

    def _numbers(self) -> None:
        exact = spellings.numbers(list(self._texts))
        if not exact:
            return
        by_number = self._by_reading(exact)
        for code in spellings.those(" *[-+]?0[0-9].*", exact):
            by_number[exact[code]] = UNKNOWN  # The encoder holds that 007 is not 7.
        years = spellings.those("(?:1[6-9]|2[0-2])[0-9]{2}", self._levels)
        if len(years) == len(self._levels):  # They may be pandas' periods, which count from 1970.
            by_number = {exact[year] - 1970: UNKNOWN for year in years} | by_number
        table = _one_each((float(n) + 0.0, k) for n, k in by_number.items() if not _is_long_id(n))
        types: list[CellType] = ["integer", "decimal"]
        if not any(map(_is_long_id, by_number)):
            types += ["real", "double"] if self._reals(table) else ["double"]

        # Text is looked up by its value only if the encoder would agree for every number.
        agrees = self._agrees(table, [repr(double).removesuffix(".0") for double in table])
        self._list_numbers(by_number, agrees)
        types += ["text"] if agrees else []
        self._by_value.append(LookUp(types, "number", table))
        if self._knows_all(exact):
            self._unseen.append(Rule(["integer"], self._new))
            sure = [t for t in types[1:] if self._engine.reads_exactly or t not in ("real", "text")]
            self._unseen.append(Rule(sure, self._new, "number"))
        self._doubts += ["[-0-9]*.[0-9]*0", "[-0-9]*[eE][-+][0-9]*"]

    def _list_numbers(self, by_number: dict[decimal.Decimal, int], by_value: bool) -> None:
        """List the spellings that are neither found by their value nor doubted."""
        plain = {n: own for n in by_number if (own := spellings.number_spellings(n))}
        self._list([*(own[0] for own in plain.values()), "-0", "-0.0"])
        self._list(own[-1] for own in plain.values() if not by_value or len(own[-1]) > MOST_DIGITS)
        if not by_value:
            wholes = [text.removesuffix(".0") for text in spellings.those(_WHOLE, self._levels)]
            self._list([*wholes, *(f"{text}.0" for text in wholes), *map(repr, map(float, plain))])
        for number, (digits, *_) in plain.items():
            if len(digits) > MOST_DIGITS and digits not in self._texts:
                self._typed_texts[digits] = by_number[number]
        if UNKNOWN in by_number.values():  # The text of a typed cell may not be the one it had.
            listed = spellings.numbers(spellings.those("(?!0[0-9]).*", self._texts)).items()
            self._typed_texts |= {t: UNKNOWN for t, n in listed if by_number.get(n) == UNKNOWN}

    def _agrees(self, table: dict[float, int], texts: list[str]) -> bool:
        """Tell whether the encoder finds each text at the position that its value has."""
        return self._engine.reads_values and [*self._found(texts).values()] == [*table.values()]

    def _reals(self, table: dict[float, int]) -> bool:
        """Add the numbers that 32 bits round, unless one is an id that loses digits."""
        doubles = np.array(list(table))
        with np.errstate(over="ignore"):
            reals = doubles.astype(np.float32)
        pairs = []
        for j in np.flatnonzero(reals != doubles):
            double, real = float(doubles[j]), float(reals[j])
            if double.is_integer() and float(str(reals[j])) != double:
                return False
            k = UNKNOWN if real.is_integer() and not double.is_integer() else table[double]
            pairs += [(real, k), (real, table.get(real, k))]
        self._by_value.append(LookUp(["real"], "number", _one_each(pairs)))
        return True

    def _moments(self) -> None:
        iso = spellings.moments(self._levels)
        table = self._by_reading(readings := iso | spellings.dates_with_year_last(self._levels))
        if not table:
            return
        count = 2 if self._engine.reads_values else None
        self._list(t for value in table for t in [*spellings.moment_spellings(value)][:count])
        # Polars writes a zoned moment with zeros, and Python without.
        if not self._engine.reads_values:
            self._list(re.sub(r"\.0+(?=[-+])", "", text) for text in iso)
        agrees = self._agrees(table, [next(spellings.moment_spellings(v), "?") for v in table])
        types: list[CellType] = ["moment", "text"] if agrees else ["moment"]
        self._by_value.append(LookUp(types, "moment", table))
        # Some readers round nanoseconds, and some cut them off.
        if self._knows_all({text for text in readings if not re.search(r"\.\d{6}0*[1-9]", text)}):
            self._unseen.append(Rule(types, self._new, "moment"))
        if iso:
            ends = ("T*", " ??:??", " ??:??[^:]*", " ??:??:???*")
            self._doubts += ["????/??[-/]??*", "????-??/??*", *(f"????-??-??{e}" for e in ends)]

    def _durations(self) -> None:
        readings = spellings.durations(self._levels)
        if table := self._by_reading(readings):
            self._list(text for value in table for text in spellings.duration_spellings(value))
            self._by_value.append(LookUp(["duration"], "duration", table))
            if self._knows_all(readings):
                self._unseen.append(Rule(["duration"], self._new, "duration"))
            self._doubts += ["??:??:??.*", "?:??:??*", "*[0-9] day*"]

    def _booleans(self) -> None:
        words = spellings.those(rf" *(?i:{'|'.join(spellings.BOOLEANS)}) *", list(self._texts))
        readings = {text: spellings.BOOLEANS[text.strip().lower()] for text in words}
        for boolean, k in self._by_reading(readings).items():
            if k != self._texts.get(boolean):
                self._typed_texts[boolean] = k
            if boolean in self._texts:
                self._doubts.append("".join(f"[{c}{c.upper()}]" for c in boolean))
        if readings and not self._with_digits:
            self._unseen.append(Rule(["boolean"], self._new))

    def _uuids(self) -> None:
        table = self._by_reading(spellings.uuids(self._levels))
        self._typed_texts |= {text: k for text, k in table.items() if k != self._texts.get(text)}
        if table:
            self._unseen.append(Rule(["uuid"], self._new, "text"))

    def _padded(self) -> dict[str, int]:
        """Return levels as a char(n) gives them: without the spaces at their ends."""
        cut = {level.rstrip(" ") for level in self._levels if level.endswith(" ")}
        own = (level for level in self._levels if level.rstrip(" ") in cut) if cut else ()
        return self._by_reading({level: level.rstrip(" ") for level in own})

    def _missing_rules(self) -> list[Rule]:
        """Allow that a reader makes null of an empty text and NaN of nan, which may be levels."""
        nans = spellings.those(" *[-+]?(?i:nan) *", self._levels)
        types: list[CellType] = []
        if self._column.index.missing >= 0 or "" not in self._column.index.exact:
            types.append("null")
            types += ["nan"] * all(self._texts[text] == self._missing for text in nans)
        return [Rule(types, self._missing) if types else Rule(["null"], UNKNOWN)]

    def _by_text(self) -> list[LookUp]:
        engine, column = self._engine, self._column
        if not column.is_tidied and column.index.words().keys() <= {"yes", "no"}:
            for word in column.index.words():
                self._list(map("".join, itertools.product(*zip(word, word.upper(), strict=True))))
            return [LookUp((), "text", self._texts)]
        words = {word: self._position(k) for word, k in column.index.words().items()}
        letters = capitals(words)
        if column.is_tidied and not engine.trims:
            self._doubts += [f"[{SPACES}]*", f"*[{SPACES}]", "*\xa0*"]
        if not engine.knows_unicode:
            accented = [text for text in self._levels if not text.isascii()]
            self._list(unicodedata.normalize("NFD", text) for text in accented)
            for text in accented:
                if (word := fold(text)) in words:
                    # Its usual cases, as ASCII's `lower` leaves them.
                    cases = (own for own in (text, text.upper(), text.title()) if fold(own) == word)
                    words |= {own.translate(_ASCII_LOWER): words[word] for own in cases}
            unread = spellings.composing_characters([*self._levels, *words, *letters])
            unread += "".join(letter for letter in letters if not letter.isascii())
            self._doubts += [f"*[{unread}]*"] if unread else []
        texts = self._texts.items()
        tidied = {t: k for t, k in texts if not (t.isascii() and words.get(t.lower()) == k)}
        look_ups = [LookUp((), "folded", words), LookUp((), self._tidied, tidied)]
        if any(words.get(text.lower(), k) != k for text, k in tidied.items()):
            look_ups.reverse()  # NULL may be a missing cell beside the level Null.
        shortcut = dict(itertools.islice(texts, engine.shortcuts))
        return [LookUp((), "text", shortcut, is_shortcut=True), *look_ups]


def _one_each(pairs: Iterable[tuple[V, int]]) -> dict[V, int]:
    """Return each value's position, which is unknown if it has several."""
    table: dict[V, int] = {}
    for value, k in pairs:
        table[value] = k if table.get(value, k) == k else UNKNOWN
    return table


def _is_long_id(number: decimal.Decimal) -> bool:
    """Tell whether a whole number would lose digits in a double."""
    is_whole = number == number.to_integral_value()
    return is_whole and number != decimal.Decimal(repr(float(number)))
