"""SciPy's sparse matrices, as the compressed rows that the core reads."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, CompressedRows
from fastfit._validation.arrays import to_numbers


def to_compressed_rows(X: Any) -> CompressedRows:
    """Check X's index arrays, and convert it. Canonical float64 CSR shares its data and indices."""
    import scipy.sparse

    if max(X.shape) >= 2**31:
        raise ValueError(f"Sparse X may have at most 2**31 - 1 rows or columns; got {X.shape}.")
    if X.format == "bsr":
        X.copy().check_format(full_check=True)
    if X.format not in ("csr", "csc", "coo"):
        X = X.tocoo()
    values = to_numbers(X.data, "X")
    epsilon = float(np.finfo(np.float32 if values.dtype == np.float32 else np.float64).eps)
    values = np.require(values, np.float64, ["C", "A"])

    # SciPy's conversions trust the indices as much as our kernels do, so the checks come first.
    rows, cols = X.shape
    if X.format == "coo":
        matrix = scipy.sparse.coo_array((values, _coordinates(X, len(values))), X.shape).tocsr()
        return _view(matrix.indptr, matrix.indices, matrix.data, cols, epsilon)
    major, minor = (rows, cols) if X.format == "csr" else (cols, rows)
    starts = _integers(X.indptr, "indptr", major + 1).astype(np.int64, copy=False)
    indices = _integers(X.indices, "indices", len(values))
    canonical = core.check_compressed(starts, indices, minor)
    view = _view(starts, indices, values, minor, epsilon)
    if X.format == "csc":  # Transposing sorts the entries, so only repeated ones can remain.
        view = CompressedRows(*core.transpose_compressed(view), cols, epsilon, view)
        canonical = canonical or core.check_compressed(view.starts, view.indices, cols)
    if canonical:
        return view
    matrix = scipy.sparse.csr_array((view.values, view.indices, view.starts), X.shape, copy=True)
    matrix.sum_duplicates()
    return _view(matrix.indptr, matrix.indices, matrix.data, cols, epsilon)


def _view(
    starts: Array, indices: Array, values: Array, cols: int, epsilon: float
) -> CompressedRows:
    starts, indices = starts.astype(np.int64, copy=False), indices.astype(np.int32, copy=False)
    return CompressedRows(starts, indices, values, cols, epsilon)


def take_compressed_rows(data: CompressedRows, rows: Array) -> CompressedRows:
    counts = data.starts[rows + 1] - data.starts[rows]
    starts = np.append(0, np.cumsum(counts))
    entries = np.repeat(data.starts[rows] - starts[:-1], counts) + np.arange(starts[-1])
    indices, values = data.indices[entries], data.values[entries]
    return CompressedRows(starts, indices, values, data.cols, data.epsilon)


def _integers(array: Any, name: str, size: int) -> Array:
    array = np.asarray(array)
    if array.dtype.kind not in "iu" or array.shape != (size,):
        raise ValueError(
            f"X is a malformed sparse matrix: {name} must hold {size} integers, "
            f"but has shape {array.shape} and dtype {array.dtype}."
        )
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ["C", "A"])


def _coordinates(X: Any, count: int) -> tuple[Array, Array]:
    rows, cols = _integers(X.row, "row", count), _integers(X.col, "col", count)
    for name, indices, size in (("row", rows, X.shape[0]), ("col", cols, X.shape[1])):
        if count and not 0 <= indices.min() <= indices.max() < size:
            raise ValueError(f"X is a malformed sparse matrix: {name} is outside 0..{size - 1}.")
    return rows, cols
