"""Arrays of numbers, in a form that the core reads in place wherever it can."""

import math
import sys
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from fastfit._common.arguments import subject
from fastfit._common.parameters import check_real
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.columns import as_numpy, is_lazy_dask
from fastfit._validation.frames import READABLE

_FLOAT_WIDTH = np.promote_types(np.float64, "U1").itemsize

# Products of two weights, and of a weight with a sum of squares, must stay within float64.
_WEIGHT_RANGE = (1e-120, 1e120)

MISSING_NUMBER_ADVICE = (
    " Drop or impute such rows, or fit with encoder=TableEncoder(), which imputes the mean."
)


def position(index: Sequence[int], columns: Sequence[Any] | None = None) -> str:
    """Name a cell by its row and, if it has one, its column."""
    if len(index) < 2:
        return f"row {index[0] if index else 0}"
    column = int(index[1]) if columns is None else columns[index[1]]
    return f"row {index[0]}, column {column!r}"


def to_array(values: ArrayLike, name: str) -> Array:
    """Convert to an array of any dtype, losing neither a mask nor a sparse structure."""
    if type(values) is np.ndarray:
        return values
    if values is None:
        raise ValueError(
            f"Expected array-like (array or non-string sequence) for {name}; got None."
        )
    if hasattr(values, "tocsr"):
        raise TypeError(f"{name} is sparse, but dense data is required; use {name}.toarray().")
    # Only Dask's frames have shuffles, and its arrays work without the packages that those need.
    if "dask.dataframe" in sys.modules and is_lazy_dask(values):
        from fastfit._dask_graph.pairing import check_fixed_order

        check_fixed_order(values, name)
    try:
        array = _from_list(values) if isinstance(values, (list, tuple)) else as_numpy(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if type(array) is np.ndarray:
        return array
    if np.any(mask := getattr(array, "mask", False)):
        raise ValueError(f"{name} has a masked value at {position(np.argwhere(mask)[0].tolist())}.")
    return np.asarray(array)


def _from_list(values: Sequence[Any]) -> Array:
    array = np.asarray(values)
    # Among text, NaN has become the word "nan". Any float makes the text at least this wide.
    if array.itemsize >= _FLOAT_WIDTH and array.dtype.kind == "U":
        cells = np.array([None if cell is np.ma.masked else cell for cell in values], object)
        if any(cell is None or cell != cell for cell in cells.flat):
            return cells
    # NumPy loads its masked arrays at first use, which takes longer than a small fit.
    if array.ndim > 1 and "numpy.ma" in sys.modules and np.ma.MaskedArray in map(type, values):
        return np.ma.stack(values)
    return array


def to_numbers(values: ArrayLike, name: str, column: str | None = None) -> Array:
    """Convert to a real dtype that the core reads. `column` names a frame's column in messages."""
    array = to_array(values, name)
    dtype = array.dtype
    if dtype in READABLE:
        # SciPy's loadmat spells out the machine's own byte order, and the core knows only "=".
        return array if dtype.byteorder in "=|" else array.view(dtype.newbyteorder("="))
    if dtype.kind in "iu":
        return array.astype(dtype.newbyteorder("="))
    if dtype.kind == "f":
        with np.errstate(over="ignore"):  # What overflows is reported later, as infinity.
            return array.astype(np.float32 if dtype.itemsize <= 4 else np.float64)
    if dtype.kind in "OUST":
        # A list that holds one word has become text throughout.
        cells = np.asarray(values if isinstance(values, list | tuple) else array, dtype=object)
        return _objects_to_floats(cells, name, column)
    subject = name if column is None else f"column {column!r} of {name}"
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {subject} has dtype {dtype}.")
    raise TypeError(f"{subject} must hold real numbers; got dtype {dtype}.")


def _objects_to_floats(cells: Array, name: str, column: str | None) -> Array:
    # float() would parse text and drop imaginary parts and time units, so look for those first.
    refused = (str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64)
    if not any(issubclass(kind, refused) for kind in set(map(type, cells.flat))):
        try:
            return cells.astype(np.float64)
        except (TypeError, ValueError, OverflowError):
            pass
    for index, cell in np.ndenumerate(cells):
        where = position(index) if column is None else position((index[0], 0), [column])
        if isinstance(cell, refused):
            kind = "text" if isinstance(cell, str | bytes) else f"a {type(cell).__name__} value"
            raise ValueError(f"{name} must hold real numbers, but has {kind} at {where}: {cell!r}.")
        if name == "X" and column is None and cells.ndim == 1 and isinstance(cell, Mapping):
            raise TypeError(
                "X is a list of dicts, which only a fitted model reads. Fit to a frame, such as "
                "pandas.DataFrame(X)."
            )
        try:
            float(cell)
        except (TypeError, ValueError, OverflowError) as error:
            if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
                advice = "" if column is None else MISSING_NUMBER_ADVICE
                raise ValueError(f"{name} has a missing value (NaN) at {where}.{advice}") from None
            raise TypeError(
                f"{name} has a value at {where} that is not a number: {error}."
            ) from None
    raise TypeError(f"{name} must hold real numbers.")


def check_rows(array: Array, name: str, rows: int | None, other: str) -> None:
    if len(array) == 0 and not rows:
        raise ValueError(f"{name} is empty: it has 0 sample(s), while a minimum of 1 is required.")
    if rows is not None and len(array) != rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {other} has {rows} rows "
            f"but {name} has {len(array)}."
        )


def as_vector(array: Array, name: str, rows: int | None = None, other: str = "X") -> Array:
    """Check for one value a row; a single column counts."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} should be a 1d array; got shape {array.shape}.")
    check_rows(array, name, rows, other)
    return array


def check_outputs(values: ArrayLike, name: str, rows: int | None = None, other: str = "X") -> Array:
    """Check for one or several numbers a row."""
    array = to_numbers(values, name)
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(f"{name} must have shape (rows,) or (rows, outputs); got {array.shape}.")
    check_rows(array, name, rows, other)
    return array


def counts_for_nothing(sample_weight: ArrayLike, *values: ArrayLike) -> bool:
    """Tell whether a chunk has no rows, or none with weight."""
    return all(map(_has_no_rows, values)) or has_no_weight(sample_weight)


def has_no_weight(sample_weight: ArrayLike) -> bool:
    if sample_weight is None:
        return False
    weights = to_numbers(sample_weight, "sample_weight")
    return weights.size > 0 and not weights.any()


def _has_no_rows(values: ArrayLike) -> bool:
    if hasattr(values, "shape"):
        return tuple(values.shape[:1]) == (0,)
    return isinstance(values, Sized) and len(values) == 0


def check_weights(values: ArrayLike, rows: int, other: str = "X") -> Array | None:
    if values is None:
        return None
    weights = to_numbers(values, "sample_weight")
    if weights.ndim == 0:
        weights = np.broadcast_to(weights, rows)
    weights = as_vector(weights, "sample_weight", rows, other)
    least, largest = float(weights.min()), float(weights.max())
    if not (least >= 0 and largest < np.inf):
        row = int(np.argmin((weights >= 0) & np.isfinite(weights)))
        value = "NaN" if np.isnan(weights[row]) else weights[row]
        raise ValueError(f"sample_weight must be finite and not negative; row {row} is {value}.")
    if largest == 0:
        raise ValueError(
            f"{subject('sample_weight')} is all zero; at least one weight must be positive."
        )
    if not _WEIGHT_RANGE[0] <= largest <= _WEIGHT_RANGE[1]:
        raise ValueError(
            f"The largest sample_weight must lie in {_WEIGHT_RANGE}; got {largest}. Rescale them."
        )
    return weights


def check_reals(
    values: Any, name: str, low: float = 0, high: float = math.inf, ends: str = "[)"
) -> list[float]:
    """Check one or more numbers, each as `check_real` does."""
    numbers = to_numbers(values, name).ravel().tolist()
    if not numbers:
        raise ValueError(f"{name} is empty.")
    return [check_real(number, name, low, high, ends) for number in numbers]


def check_values(
    values: Any, name: str, shape: tuple[int, ...], least: float = -math.inf
) -> Floats:
    """Check a small array of finite numbers. Axes of length one do not count."""
    array = to_numbers(values, name).astype(np.float64)
    if array.squeeze().shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"{name} must have shape {shape}; got {array.shape}.")
    if not (valid := np.isfinite(array) & (array >= least)).all():
        limit = "" if least == -math.inf else f" and at least {least}"
        at = int(np.argmin(valid))
        raise ValueError(f"{name} must be finite{limit}; entry {at} is {array.flat[at]}.")
    return array.reshape(shape or 1)
