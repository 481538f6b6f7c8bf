"""Finds the cell behind a sum that the core reported as not finite."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, ArrayLike, CompressedRows, Factor
from fastfit._validation.arrays import MISSING_NUMBER_ADVICE, position
from fastfit._validation.features import Features
from fastfit._validation.parts import numbers_of, width_of

_BLOCK_VALUES = 1 << 20
_Test = Callable[[Array], Array]


class _Cell(NamedTuple):
    place: list[int]  # Its row and, in a table, its column.
    value: float


def non_finite_error(**inputs: Features | Array | None) -> ValueError:
    """Return the error that names the first NaN or infinity among the named inputs."""
    for name, value in inputs.items():
        data, labels = (value.data, value.labels) if isinstance(value, Features) else (value, None)
        if data is not None and (cell := _first_in_design(data)):
            return _error(name, cell, labels)
    given = " and ".join(name for name, value in inputs.items() if value is not None)
    return ValueError(f"The values of {given} make the result overflow float64; rescale them.")


def too_large_error(limit: float, **inputs: Features | Array) -> ValueError:
    """Return the error that names the first value beyond a limit, where NaN is allowed."""
    for name, value in inputs.items():
        data, labels = (value.data, value.labels) if isinstance(value, Features) else (value, None)
        if cell := _first_in_design(data, lambda values: np.abs(values) > np.float64(limit)):
            place = position(cell.place, labels)
            return ValueError(f"{name} is {cell.value:g} at {place}; the limit is ±{limit:g}.")
    return ValueError(f"A row of {' and '.join(inputs)} adds up to over {limit:g}; rescale them.")


def nan_error(values: Array, name: str) -> ValueError:
    """Return the error that names the first NaN, for inputs in which infinity is allowed."""
    return _error(name, _Cell(np.argwhere(np.isnan(values))[0].tolist(), np.nan), None)


def _error(name: str, cell: _Cell, labels: Sequence[Any] | None) -> ValueError:
    kind = "NaN (a missing value)" if np.isnan(cell.value) else "infinity"
    advice = MISSING_NUMBER_ADVICE if labels and np.isnan(cell.value) else ""
    return ValueError(f"{name} contains {kind} at {position(cell.place, labels)}.{advice}")


def _is_not_finite(values: Array) -> Array:
    return np.asarray(~np.isfinite(values))


def _first_in_design(data: ArrayLike, is_bad: _Test = _is_not_finite) -> _Cell | None:
    if isinstance(data, CompressedRows):
        if not (data.values.size and (cell := _first_in_array(data.values, is_bad))):
            return None
        row = int(np.searchsorted(data.starts, cell.place[0], side="right")) - 1
        return _Cell([row, int(data.indices[cell.place[0]])], cell.value)
    if not isinstance(data, list):
        return _first_in_array(data, is_bad)
    cells = []
    first = 0
    for part in data:
        values = numbers_of(part)
        if values is not None and (cell := _first_in_array(values, is_bad)):
            row = cell.place[0]
            level = max(int(part.codes[row]), 0) if isinstance(part, Factor) else 0
            cells.append(_Cell([row, first + level], cell.value))
        first += width_of(part)
    return min(cells, default=None)


def _first_in_array(array: Array, is_bad: _Test) -> _Cell | None:
    step = max(1, _BLOCK_VALUES * len(array) // array.size)
    for start in range(0, len(array), step):
        bad = is_bad(array[start : start + step])
        if bad.any():
            index = np.argwhere(bad)[0].tolist()
            index[0] += start
            return _Cell(index, float(array[tuple(index)]))
    return None
