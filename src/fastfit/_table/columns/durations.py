"""A column's cells as durations, in days."""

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


def stored_days(cells: pl.Series) -> pl.Series:
    ticks = _TICKS_A_SECOND[cells.dtype.time_unit]  # type: ignore[attr-defined]
    return cells.to_physical() / ticks / _SECONDS_A_DAY


def is_duration(text: pl.Series) -> pl.Series:
    """Accept a clock alone too, as 02:30:00, though it may be a time of day."""
    return text.str.contains(_SPELLED) | (text.str.contains(_ISO) & text.str.contains(r"\d"))


def written_days(text: pl.Series) -> pl.Series:
    """Return null for the cells that are no durations."""

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    clock = 3600 * part("hours") + 60 * part("minutes") + part("seconds")
    days = _SECONDS_A_DAY * part("days")
    spelled, iso = (
        text.str.extract_groups(pattern).struct.unnest().select(seconds).to_series()
        for pattern, seconds in ((_SPELLED, days + sign * clock), (_ISO, sign * (days + clock)))
    )
    return ((spelled + iso) / _SECONDS_A_DAY).set(~is_duration(text).fill_null(False), None)
