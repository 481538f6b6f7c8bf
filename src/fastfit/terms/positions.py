"""Places on a column's axis, such as knots: as users give them, and as names show them."""

import datetime
import itertools
import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from fastfit._common.parameters import check_integer, check_real
from fastfit._table.columns.notation import DAYS_A_MICROSECOND

_MOST = 10_000  # A curve's Gram matrix then takes 3 GB.


def check_position(value: Any, name: str) -> float:
    """Read a number, or a date or a duration as days."""
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.date | np.datetime64):
        value = np.array(value, "M8[us]") - np.datetime64(0, "us")
    if isinstance(value, datetime.timedelta | np.timedelta64):
        value = np.timedelta64(value, "us") / np.timedelta64(1, "us") * DAYS_A_MICROSECOND
    return check_real(value, name, -math.inf, math.inf, "()")


def check_positions(value: Any, name: str, least: int) -> int | tuple[float, ...]:
    """Return a count from 2, or at least `least` rising positions."""
    if isinstance(value, Integral):
        return check_integer(value, name, 2, _MOST)
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a count or a list of positions; got {value!r:.60}.")
    positions = tuple(check_position(own, f"Each of {name}") for own in value)
    if not least <= len(positions) <= _MOST:
        raise ValueError(f"{name} must have {least} to {_MOST:,} positions; got {len(positions)}.")
    for low, high in itertools.pairwise(positions):
        if not 0 < high - low < math.inf:
            raise ValueError(f"{name} must be in increasing order, but {high:g} follows {low:g}.")
    return positions


def shown_positions(positions: Sequence[float], kind: str) -> list[str]:
    """Write them as dates, or in the fewest digits from six that tell them apart."""
    if kind == "date" and max(map(abs, positions)) < 1e7:
        moments = (np.array(positions) * 86_400e3).round().astype("M8[ms]")
        texts = np.datetime_as_string(moments, "auto").tolist()
        if len(set(texts)) == len(texts):
            return list(texts)
    for digits in range(6, 18):
        texts = [np.format_float_positional(x, digits, True, False, "-") for x in positions]
        if len(set(texts)) == len(texts):
            break
    return list(texts)
