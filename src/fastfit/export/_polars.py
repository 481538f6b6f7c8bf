"""The operations of an expression, in Polars."""

import functools
import math
import operator
import sys
from collections.abc import Collection
from typing import Any

from fastfit._table.columns.notation import DAYS_A_MICROSECOND
from fastfit._table.polars import pl
from fastfit._table.spelling import MISSING, SPACES
from fastfit.export import _level_search as levels
from fastfit.export._coefficients import Coefficients
from fastfit.export._expression import doubts_point, may_be_boolean
from fastfit.export._level_search import Abilities, CellType, Key, LookUp, Search, regex_of
from fastfit.terms.columns import Clock, NumberColumn

cs = pl.selectors

_TYPES: dict[CellType, Any] = {
    "text": cs.string(include_categorical=True) | cs.enum(),
    "boolean": cs.boolean(),
    "integer": cs.integer(),
    "decimal": cs.decimal(),
    "real": cs.by_dtype(pl.Float32),
    "double": cs.by_dtype(pl.Float64),
    "moment": cs.date() | cs.datetime(),
    "duration": cs.duration() | cs.time(),
    "uuid": cs.binary(),
}
_WITH_TEXT, _NO_TEXT = ~(cs.float() | cs.temporal()), pl.lit(None, pl.String)
_SHORT = f"^.{{0,{levels.MOST_DIGITS}}}0*$"


class Polars:
    title = "Polars"
    abilities = Abilities(["null", "nan", *_TYPES], shortcuts=None)
    most_weights = sys.maxsize

    def check(self, coefficients: Coefficients) -> None:
        """Polars takes any name and level."""

    def constant(self, value: float) -> pl.Expr:
        return pl.lit(value, pl.Float64)

    def number(self, column: NumberColumn, fill: pl.Expr | None) -> pl.Expr:
        name = column.name
        text = pl.coalesce(_only(name, _TYPES["text"]).cast(pl.String), _NO_TEXT).str.strip_chars()
        if column.kind == "number":
            types = cs.numeric() | cs.boolean()
            typed = [_only(name, types).cast(pl.Float64)]
            plain = text.str.replace(".", "?", literal=True) if doubts_point(column) else text
            if may_be_boolean(column):
                plain = plain.str.to_lowercase().replace({"true": "1", "false": "0"})
            written = plain.cast(pl.Float64, strict=False)
        else:
            key: Key = "moment" if column.kind == "date" else "duration"
            types = _TYPES["moment" if key == "moment" else "duration"]
            unit = 1.0 if isinstance(column, Clock) else DAYS_A_MICROSECOND
            typed = [own * unit for own in _microseconds(name, key)]
            written = _parsed(text, key) * unit
        if fill is not None:
            typed = [own.fill_nan(None).fill_null(fill) for own in typed]
            # For a typed column this is a constant, so that `written` takes no pass over the rows.
            is_missing = pl.any_horizontal(
                text.is_in(["", *MISSING]), _only(name, ~types).is_null()
            )
            written = pl.when(is_missing).then(fill).otherwise(written)
        return pl.coalesce(*typed, written)

    def level(self, name: str, search: Search) -> pl.Expr:
        """One look-up finds nearly all cells, and the later steps get only the rows that it leaves.

        A struct holds its result, so it runs once and no optimizer moves a later step out of its
        branch. Polars blanks the other rows for a branch only if that reads no field of the struct.
        """
        text, look_ups = _text(name, search), search.look_ups
        first, before, after = pl.lit(None, pl.Float64), look_ups[:0], look_ups
        for j, look_up in enumerate(look_ups):
            if look_up.key == "text" and not look_up.types:  # None of its values is null.
                first, before, after = _values(text, look_up), look_ups[:j], look_ups[j + 1 :]
                break
        # The column gives the struct its length, where its type has no text.
        held = pl.struct(value=first, rows=_column(name).is_null())
        later = _looked_up(name, search, after, _by_rules(name, search))
        value = pl.when(pl.field("value").is_null()).then(later).otherwise(pl.field("value"))
        found = held.struct.with_fields(value=value).struct.field("value")
        return _looked_up(name, search, before, found)

    def by_code(self, code: pl.Expr, values: dict[int, float]) -> pl.Expr:
        return code.cast(pl.Int64).replace_strict(values, default=0.0, return_dtype=pl.Float64)

    def add(self, terms: list[pl.Expr]) -> pl.Expr:
        return functools.reduce(operator.add, terms)

    def multiply(self, factors: list[pl.Expr]) -> pl.Expr:
        return functools.reduce(operator.mul, factors)

    def reciprocal(self, value: pl.Expr) -> pl.Expr:
        return 1.0 / value

    def exp(self, value: pl.Expr) -> pl.Expr:
        # An infinite number is caught here, once for the row and not for each column.
        return value.replace([-math.inf, math.inf], None).exp()

    def log(self, value: pl.Expr) -> pl.Expr:
        return pl.when(value > 0).then(value.log())

    def clip(self, value: pl.Expr, low: float, high: float) -> pl.Expr:
        return value.clip(float(low), float(high))

    def floor(self, value: pl.Expr) -> pl.Expr:
        return value.floor()

    def named(self, prefix: str, layer: int, number: int) -> pl.Expr:
        return pl.field(f"{layer}_{number}")

    def with_names(self, prefix: str, layers: list[list[pl.Expr]], result: pl.Expr) -> pl.Expr:
        first, *later = (
            {f"{layer}_{j}": own for j, own in enumerate(values)}
            for layer, values in enumerate([*layers, [result]])
            if values
        )
        held = pl.struct(**first)  # type: ignore[call-overload]
        for fields in later:
            held = held.struct.with_fields(**fields)
        return held.struct.field(*later[-1])  # type: ignore[no-any-return]

    def if_not_negative(self, value: pl.Expr) -> pl.Expr:
        return pl.when((value >= 0) & value.is_finite()).then(value)

    def tanh(self, value: pl.Expr) -> pl.Expr:
        return value.tanh()

    def normal_distribution(self, value: pl.Expr) -> pl.Expr:
        return (value.replace([-math.inf, math.inf], None) * -math.sqrt(0.5)).erfc() * 0.5

    def best_class(self, scores: list[pl.Expr], classes: list[Any]) -> pl.Expr:
        finite = [score.replace([-math.inf, math.inf, math.nan], None) for score in scores]
        best = finite[0] > 0 if len(finite) == 1 else pl.concat_list(finite).list.arg_max()
        return best.cast(pl.Int64).replace_strict(dict(enumerate(classes)), default=None)


def _values(keys: pl.Expr, look_up: LookUp) -> pl.Expr:
    values = pl.Series(list(look_up.table.values())).fill_nan(None)
    return keys.replace_strict(pl.Series(list(look_up.table)), values, default=None)


def _looked_up(name: str, search: Search, look_ups: list[LookUp], otherwise: pl.Expr) -> pl.Expr:
    for look_up in reversed(look_ups):
        keys = _key(name, look_up.key, search)
        if not look_up.types and not any(map(math.isnan, look_up.table.values())):
            otherwise = pl.coalesce(_values(keys, look_up), otherwise)
            continue
        is_found = keys.is_in(pl.Series(list(look_up.table)).implode())
        test = pl.when(_is_a(name, look_up.types)).then(is_found) if look_up.types else is_found
        otherwise = pl.when(test).then(_values(keys, look_up)).otherwise(otherwise)
    return otherwise


def _by_rules(name: str, search: Search) -> pl.Expr:
    found = pl.lit(None, pl.Float64)
    for types, value, key, globs in reversed(search.rules):
        tests = [_is_a(name, types)] if types else []
        if key:
            own = _key(name, key, search)
            tests.append(own.str.contains(regex_of(globs)) if globs else own.is_not_null())
        given = pl.lit(None if math.isnan(value) else value, pl.Float64)
        found = pl.when(pl.all_horizontal(tests)).then(given).otherwise(found)
    return found


def _column(name: str) -> pl.Expr:
    if name == "*" or (name.startswith("^") and name.endswith("$")):  # Patterns to Polars.
        return cs.by_name(name).as_expr()
    return pl.col(name)


def _only(name: str, types: Any) -> pl.Expr:
    """Select the column if it has one of these types. If not, all made from it drops out."""
    return (cs.by_name(name) & types).as_expr()  # type: ignore[no-any-return]


def _has_type(name: str, types: Any) -> pl.Expr:
    return pl.dtype_of(_column(name)).matches(types)


def _is_a(name: str, types: Collection[CellType]) -> pl.Expr:
    if "null" not in types:
        return _has_type(name, functools.reduce(operator.or_, (_TYPES[own] for own in types)))
    nans = [_only(name, cs.float()).is_nan()] if "nan" in types else []
    return pl.any_horizontal(_column(name).is_null(), *nans)


def _text(name: str, search: Search) -> pl.Expr:
    ways = []
    if any("uuid" in rule.types for rule in search.rules):  # Parquet's are read as their bytes.
        digits = _only(name, cs.binary()).bin.encode("hex").str.extract("^.{32}$", 0)
        ways.append(digits.str.replace("(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-"))
    elif not any(look_up.key == "duration" for look_up in search.look_ups):
        # This is quicker to plan than a selector, but is an error for a column of durations.
        return pl.when(_has_type(name, _WITH_TEXT)).then(_column(name)).cast(pl.String)
    return pl.coalesce(*ways, _only(name, _WITH_TEXT - cs.binary()).cast(pl.String), _NO_TEXT)


def _key(name: str, key: Key, search: Search) -> pl.Expr:
    text = _text(name, search)
    if key == "text":
        return text
    if key == "number":
        written = text.str.extract(levels.NUMBER_TEXT, 0).str.extract(_SHORT, 0).cast(pl.Float64)
        return pl.coalesce(_only(name, cs.float()).cast(pl.Float64).fill_nan(None), written)
    if key in ("moment", "duration"):
        return pl.coalesce(*_microseconds(name, key), _parsed(text, key))
    if not search.is_tidied:
        return text.str.replace_many(search.capitals)
    # To compose accents takes most of the time, and ASCII has none.
    is_ascii, text = text.str.len_bytes() == text.str.len_chars(), text.str.strip_chars(SPACES)
    text = pl.when(is_ascii.not_()).then(text.str.normalize("NFC")).otherwise(text)
    if key == "tidied":
        return text.str.replace_all("\xa0", " ", literal=True)
    return text.str.replace_many(search.capitals | {"\xa0": " "})


def _microseconds(name: str, key: Key) -> list[pl.Expr]:
    """Read a column of moments or of durations, in one way for each type."""
    if key == "moment":
        return [_only(name, _TYPES[key]).dt.epoch("us").cast(pl.Float64)]
    times = _only(name, cs.time()).cast(pl.Int64) // 1000
    spans = _only(name, cs.duration()).dt.total_microseconds(fractional=True)
    return [times.cast(pl.Float64), spans]


def _parsed(text: pl.Expr, key: Key) -> pl.Expr:
    """Read moments or durations as microseconds."""
    if key == "duration":
        units = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
        fields = text.str.extract_groups(levels.DURATION_TEXT).struct
        seconds = [fields.field(name).cast(pl.Float64) * unit for name, unit in units.items()]
        return pl.when(pl.coalesce(seconds).is_not_null()).then(1e6 * pl.sum_horizontal(seconds))
    # Each is completed to one notation.
    full = text.str.replace(r"^(.{10})$", "${1} 00:00").str.replace("T", " ")
    full = full.str.replace(r"^(.{16})([^:]|$)", "${1}:00${2}").str.replace(
        r"^(.{10}[^-+Z]*)$", "${1}Z"
    )
    moments = full.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False)
    is_read = text.str.contains(f"{levels.MOMENT_TEXT}|{levels.ZONED_TEXT}")
    return pl.when(is_read).then(moments.dt.epoch("us").cast(pl.Float64))
