"""The operations of an expression, in Polars."""

import functools
import math
import operator
import sys
from collections.abc import Collection
from typing import Any

from fastfit._table.polars import pl
from fastfit._table.spelling import MISSING, SPACES
from fastfit.export import _level_search as levels
from fastfit.export._coefficients import Coefficients
from fastfit.export._expression import doubts_point, may_be_boolean
from fastfit.export._level_search import Abilities, CellType, Key, Search, regex_of
from fastfit.terms.columns import NumberColumn

# Polars rounds a quotient otherwise in a batch of one row than in longer ones, but not a product.
_DAYS_A_MICROSECOND = 1 / 86_400e6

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
            typed = [_only(name, cs.numeric() | cs.boolean()).cast(pl.Float64)]
            plain = text.str.replace(".", "?", literal=True) if doubts_point(column) else text
            if may_be_boolean(column):
                plain = plain.str.to_lowercase().replace({"true": "1", "false": "0"})
            written = plain.cast(pl.Float64, strict=False)
        else:
            key: Key = "moment" if column.kind == "date" else "duration"
            typed = [own * _DAYS_A_MICROSECOND for own in _microseconds(name, key)]
            written = _parsed(text, key) * _DAYS_A_MICROSECOND
        if fill is not None:
            typed = [own.fill_nan(None).fill_null(fill) for own in typed]
            is_missing = text.is_in(["", *MISSING]) | _column(name).is_null()
            written = pl.when(is_missing).then(fill).otherwise(written)
        return pl.coalesce(*typed, written)

    def level(self, name: str, search: Search) -> pl.Expr:
        text = _text(name, search)
        steps = []
        for types, key, table, _ in search.look_ups:
            own, keys = _key(name, text, key, search), pl.Series(list(table))
            is_found = own.is_in(keys.implode())
            values = own.replace_strict(
                keys, pl.Series(list(table.values())).fill_nan(None), default=None
            )
            steps.append(
                (pl.when(_is_a(name, types)).then(is_found) if types else is_found, values)
            )
            if key == "text" and not types:
                # A lazy query may run the later steps on all rows. Nulls take them little time.
                text = pl.when(~is_found).then(text)
        for types, value, rule_key, globs in search.rules:
            tests = [_is_a(name, types)] if types else []
            if rule_key:
                own = _key(name, text, rule_key, search)
                tests.append(own.str.contains(regex_of(globs)) if globs else own.is_not_null())
            steps.append(
                (pl.all_horizontal(tests), pl.lit(None if math.isnan(value) else value, pl.Float64))
            )
        found = pl.lit(None, pl.Float64)
        for test, values in reversed(steps[1:]):
            found = pl.when(test).then(values).otherwise(found)
        test, values = steps[0]
        if len(search.look_ups) == 1 and not any(rule.key for rule in search.rules):
            return pl.coalesce(values, found)  # The rest is quicker than a second search.
        return pl.when(test).then(values).otherwise(found)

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

    def if_not_negative(self, value: pl.Expr) -> pl.Expr:
        return pl.when((value >= 0) & value.is_finite()).then(value)

    def best_class(self, scores: list[pl.Expr], classes: list[Any]) -> pl.Expr:
        finite = [score.replace([-math.inf, math.inf, math.nan], None) for score in scores]
        best = finite[0] > 0 if len(finite) == 1 else pl.concat_list(finite).list.arg_max()
        return best.cast(pl.Int64).replace_strict(dict(enumerate(classes)), default=None)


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


def _key(name: str, text: pl.Expr, key: Key, search: Search) -> pl.Expr:
    if key == "text":
        return text
    if key == "number":
        written = text.str.extract(levels.NUMBER_TEXT, 0).str.extract(_SHORT, 0).cast(pl.Float64)
        return pl.coalesce(_only(name, cs.float()).cast(pl.Float64).fill_nan(None), written)
    if key in ("moment", "duration"):
        return pl.coalesce(*_microseconds(name, key), _parsed(text, key))
    if not search.is_tidied:
        return text.str.replace_many(search.capitals)
    text = text.str.strip_chars(SPACES).str.normalize("NFC")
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
