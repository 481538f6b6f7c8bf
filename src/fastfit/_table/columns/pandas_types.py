"""pandas' periods and intervals, which Arrow and Polars hold as extension types."""

import json
from typing import Any

from fastfit._table.polars import pl

_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


def is_period(cells: pl.Series) -> bool:
    return _extension(cells) == "pandas.period"


def period_starts(cells: pl.Series) -> pl.Series:
    return _of_periods(cells, lambda periods: periods.to_timestamp().as_unit("us").to_numpy())


def without_extension(cells: pl.Series) -> pl.Series:
    """Return periods and intervals as pandas writes them to CSV, and others as they are stored."""
    if (extension := _extension(cells)) is None:
        return cells
    if is_period(cells):
        return _of_periods(cells, lambda periods: list(map(str, periods))).cast(pl.String)
    if extension != "pandas.interval":
        return cells.ext.storage()
    opening, closing = _BRACKETS[_metadata(cells)["closed"]]
    left, right = (ends.cast(pl.String) for ends in cells.ext.storage().struct.unnest())
    return (opening + left + ", " + right + closing).alias(cells.name)


def _extension(cells: pl.Series) -> str | None:
    return cells.dtype.ext_name() if isinstance(cells.dtype, pl.BaseExtension) else None


def _metadata(cells: pl.Series) -> Any:
    return json.loads(cells.dtype.ext_metadata())  # type: ignore[attr-defined]


def _of_periods(cells: pl.Series, convert: Any) -> pl.Series:
    """Convert each distinct period with pandas, which alone knows its calendars."""
    try:
        import pandas as pd
    except ModuleNotFoundError:
        raise ValueError(f"Column {cells.name[1:]!r} holds periods; install pandas.") from None

    ordinals = cells.ext.storage()
    distinct = ordinals.drop_nulls().unique().sort()
    periods = pd.PeriodIndex.from_ordinals(distinct.to_numpy(), freq=_metadata(cells)["freq"])
    return ordinals.replace_strict(distinct, pl.Series(convert(periods)), default=None)
