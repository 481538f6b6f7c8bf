"""Keeps a spreadsheet from running users' text."""

from fastfit.io._columns.batch import Tally
from fastfit.io._polars import pl

_FORMULA = r"(?s)^([\t\r]|\s*[-=+@＝＋－＠].)"
_NUMBER = r"(?i)^\s*[-+]([\d.,]*\d[.,]?(e[-+]?\d+)?%?|inf|infinity|nan)\s*$"


def escaped(cells: pl.Series, name: str, tally: Tally) -> pl.Series:
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    runs = text.str.contains(_FORMULA)
    if not runs.any():
        return text
    runs = (runs & ~text.str.contains(_NUMBER)).fill_null(False)
    tally["escaped", name] += int(runs.sum())
    return ("'" + text).zip_with(runs, text)
