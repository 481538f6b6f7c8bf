"""The operations of an expression, in Polars."""

import functools
import operator

from fastfit._encoding.spelling import SPACES
from fastfit.export._formula import Category, Number
from fastfit.io._polars import pl


class Polars:
    def constant(self, value: float) -> pl.Expr:
        return pl.lit(value, pl.Float64)

    def number(self, column: Number) -> pl.Expr:
        cells = _column(column.name)
        values = cells.dt.epoch("us") / 86_400e6 if column.is_date else cells.cast(pl.Float64)
        return values if column.fill is None else values.fill_nan(None).fill_null(column.fill)

    def text(self, column: Category) -> pl.Expr:
        text = _column(column.name).cast(pl.String)
        if not column.is_tidied:
            return text
        text = text.str.strip_chars(SPACES).str.normalize("NFC")
        return text.str.replace_all("\xa0", " ", literal=True)

    def digits(self, whole: pl.Expr) -> pl.Expr:
        return whole.cast(pl.Int64).cast(pl.String)

    def look_up(self, text: pl.Expr, values: dict[str, float], if_null: float) -> pl.Expr:
        old = pl.Series([*values, None], dtype=pl.String)
        new = pl.Series([*values.values(), if_null], dtype=pl.Float64)
        return text.replace_strict(old, new, default=0.0, return_dtype=pl.Float64)

    def add(self, terms: list[pl.Expr]) -> pl.Expr:
        return functools.reduce(operator.add, terms)

    def multiply(self, factors: list[pl.Expr]) -> pl.Expr:
        return functools.reduce(operator.mul, factors)

    def reciprocal(self, value: pl.Expr) -> pl.Expr:
        return 1.0 / value

    def exp(self, value: pl.Expr) -> pl.Expr:
        return value.exp()

    def if_zero(self, test: pl.Expr, value: pl.Expr) -> pl.Expr:
        return pl.when(test == 0).then(value)

    def if_positive(self, value: pl.Expr) -> pl.Expr:
        return pl.when(value > 0).then(value)


def _column(name: str) -> pl.Expr:
    if name == "*" or (name.startswith("^") and name.endswith("$")):  # Patterns to Polars.
        return pl.selectors.by_name(name).as_expr()
    return pl.col(name)
