"""Rows by unit and time, for Newey and West's errors within each unit."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit._table.grouping import KeyColumn, key_columns, listed_keys
from fastfit.inference._clusters import Clustering, check_complete, column_named


class Panel(NamedTuple):
    units: Clustering
    periods: Clustering  # Numbered in order of time, among the times that any row has.

    def windows(self, lags: int) -> Iterator[Clustering]:
        """Yield each way to cut the units' series into runs of lags + 1 periods.

        Two rows d periods apart share a run in lags + 1 − d of them, which is Bartlett's weight.
        """
        for shift in range(lags + 1):
            runs = (self.periods.codes + shift) // (lags + 1)
            yield self.units.crossed(Clustering(runs, self.periods.size))


def read_panel(panel: Any, X: ArrayLike, weights: Array | None, rows: int, lags: int) -> Panel:
    if not (isinstance(panel, list | tuple) and len(panel) == 2):
        raise TypeError(
            f"panel must be a pair (unit, time) of names of X's columns or of values; got "
            f"{panel!r:.60}."
        )
    unit = _read_keys(np.zeros(rows, np.int32) if panel[0] is None else panel[0], "unit", X, rows)
    time = _in_order_of_time(_read_keys(panel[1], "time", X, rows))
    found = Panel(Clustering.of(unit), Clustering.of(time))
    if lags >= found.periods.size:
        raise ValueError(f"lags must be less than the {found.periods.size} periods; got {lags}.")

    counted = np.arange(rows) if weights is None else np.flatnonzero(weights)
    cells = found.units.crossed(found.periods).codes[counted]
    if len(repeated := counted[np.bincount(cells)[cells] > 1]):
        first, second = (listed_keys(k.values[k.codes[repeated[:1]]])[0] for k in (unit, time))
        of_unit = "" if panel[0] is None else f" of the unit {first!r}"
        raise ValueError(
            f"panel has more than one row{of_unit} at the time {second!r}, so their lag is not "
            "defined. Give a finer unit or time, or pass clusters instead of lags."
        )
    return found


def _read_keys(given: Any, role: str, X: ArrayLike, rows: int) -> KeyColumn:
    name = f"panel's {role}"
    values = column_named(X, given, "panel") if isinstance(given, str) else given
    _, columns = key_columns(values, rows, name, needs_order=role == "time")
    if len(columns) != 1:
        raise ValueError(f"{name} must be one column; got {len(columns)}.")
    return check_complete(columns[0], name, role)


def _in_order_of_time(time: KeyColumn) -> KeyColumn:
    """Keys come sorted, but the order of text is that of time only in some forms."""
    if not isinstance(time.values[0], str):
        return time
    texts = time.values.tolist()
    if all(re.fullmatch(r"-?\d+(\.\d+)?", text) for text in texts):
        return KeyColumn.of(np.array(texts, float), time.codes)
    shapes = {re.sub(r"\d", "0", text) for text in texts}
    if len(shapes) == 1 and re.match(r"0000\D", shapes.pop()):  # Such as 2024-01-31 or 2024Q1.
        return time
    raise ValueError(
        f"panel's time is text, such as {texts[0]!r}, whose order in time is not known. Pass "
        "numbers or dates."
    )
