"""Finds the cell behind a sum that the core reported as not finite."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit._typing import Array, ArrayLike, CompressedRows
from fastfit._validation.arrays import position
from fastfit._validation.features import Features

_BLOCK_VALUES = 1 << 20


def non_finite_error(**inputs: Features | Array | None) -> ValueError:
    """Return the error that names the first NaN or infinity among the named inputs."""
    for name, value in inputs.items():
        data = value.data if isinstance(value, Features) else value
        labels = value.labels if isinstance(value, Features) else None
        if data is not None and (found := _first_in_design(data)):
            return _error(name, *found, labels)
    given = " and ".join(name for name, value in inputs.items() if value is not None)
    return ValueError(f"The values of {given} make the result overflow float64; rescale them.")


def nan_error(values: Array, name: str) -> ValueError:
    """Return the error that names the first NaN, for inputs in which infinity is allowed."""
    return _error(name, np.argwhere(np.isnan(values))[0].tolist(), np.nan, None)


def _error(name: str, index: Sequence[int], value: float, labels: list[Any] | None) -> ValueError:
    kind = "NaN (a missing value)" if np.isnan(value) else "infinity"
    return ValueError(f"{name} contains {kind} at {position(index, labels)}.")


def _first_in_design(data: ArrayLike) -> tuple[list[int], float] | None:
    if isinstance(data, CompressedRows):
        if not (data.values.size and (cell := _first_in_array(data.values))):
            return None
        row = int(np.searchsorted(data.starts, cell[0][0], side="right")) - 1
        return [row, int(data.indices[cell[0][0]])], cell[1]
    if not isinstance(data, list):
        return _first_in_array(data)
    found = [
        ([cell[0][0], j], cell[1])
        for j, column in enumerate(data)
        if (cell := _first_in_array(column))
    ]
    return min(found, key=lambda cell: cell[0], default=None)


def _first_in_array(array: Array) -> tuple[list[int], float] | None:
    step = max(1, _BLOCK_VALUES * len(array) // array.size)
    for start in range(0, len(array), step):
        bad = ~np.isfinite(array[start : start + step])
        if bad.any():
            index = np.argwhere(bad)[0].tolist()
            index[0] += start
            return index, float(array[tuple(index)])
    return None
