"""How text writes numbers, dates and missing values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from fastfit._table.spelling import MISSING

# What only a whole column of text can show: its "symbol", its "decimal" mark, or "day_first". A
# clock also has its "time_zone".
Style: TypeAlias = Mapping[str, Any]

# Dates become days by a product. Polars rounds a quotient otherwise in a batch of one row.
DAYS_A_MICROSECOND = 1 / 86_400e6


class Notation(NamedTuple):
    decimal: str | None = None  # None where nothing shows it. A plain point is then read as one,
    ambiguous_point: bool = False  # unless this is set and it may also mark thousands.
    date_format: str | None = None
    missing: Sequence[str] = MISSING
    has_nulls: bool = True  # All but CSV can mark a cell as missing without writing text in it.
    padded: bool = False  # Whether spaces around a cell belong to the layout, as in "a, b, c".
    day_first: bool | None = None  # Of one column's dates such as 01/02/2024, if that is known.
    time_zone: str | None = None  # Of the clock that a date with a zone is read by.

    @property
    def missing_levels(self) -> Sequence[str]:
        """The texts that mean missing in a column of levels, where NA may be Namibia."""
        return () if self.has_nulls and tuple(self.missing) == MISSING else self.missing
