"""A Polars column as durations, in days."""

from fastfit._table.columns.notation import Notation
from fastfit._table.columns.text import refuse_any, to_text
from fastfit._table.polars import pl

_CLOCK = r"(?<sign>[-+]?)(?<hours>\d+):(?<minutes>[0-5]\d):(?<seconds>[0-5]\d(?:\.\d+)?)"
# As pandas, Python and DuckDB write one. Its days and its clock each have their own sign.
_SPELLED = rf"^(?:(?<days>-?\d+) days?(?:,? |$))?(?:{_CLOCK})?$"
# ISO 8601, as Polars writes one. It has no months or years, whose length varies.
_ISO = (
    r"^(?<sign>-?)P(?:(?<days>\d+)D)?"
    r"(?:T(?:(?<hours>\d+)H)?(?:(?<minutes>\d+)M)?(?:(?<seconds>\d+(?:\.\d+)?)S)?)?$"
)
_SECONDS_A_DAY = 86_400
_TICKS_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def is_duration(text: pl.Series) -> pl.Series:
    """Accept a clock alone too, as 02:30:00, though it may be a time of day."""
    return text.str.contains(_SPELLED) | (text.str.contains(_ISO) & text.str.contains(r"\d"))


def to_durations(cells: pl.Series, notation: Notation) -> pl.Series:
    """Return days. A bare number is refused, as nothing tells its unit."""
    if isinstance(cells.dtype, pl.Duration):
        return cells.to_physical() / _TICKS_A_SECOND[cells.dtype.time_unit] / _SECONDS_A_DAY
    text = to_text(cells, notation.missing)
    problem = "{} is not a duration, such as '1 days 02:30:00' or 'P1DT2H30M'."
    refuse_any(~is_duration(text), text, problem)

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    clock = 3600 * part("hours") + 60 * part("minutes") + part("seconds")
    days = _SECONDS_A_DAY * part("days")
    spelled, iso = (
        text.str.extract_groups(pattern).struct.unnest().select(seconds).to_series()
        for pattern, seconds in ((_SPELLED, days + sign * clock), (_ISO, sign * (days + clock)))
    )
    return ((spelled + iso) / _SECONDS_A_DAY).set(text.is_null(), None)
