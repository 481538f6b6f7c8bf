"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]

# An array, a list, or a pandas, Polars or Arrow frame or column.
ArrayLike: TypeAlias = Any

# X as the core reads it: a 2-D array, or a list of columns.
Design: TypeAlias = Array | list[Array]
