"""Missing values that an encoder imputed, which standard errors would treat as observed."""

from typing import Any

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit.terms.spec import ModelSpec


def filled_cells(spec: ModelSpec, X: ArrayLike) -> dict[str, Array]:
    """Return a mask of the rows for each column with imputed values and no indicator."""
    columns = [c for c in spec.numbers if c.fill is not None] if spec.is_encoded else []
    columns = [column for column in columns if column.name not in spec.flagged]
    if not columns or not spec.reads(X):
        return {}
    cells = spec.cells(X)
    missing = {c.name: cells.numbers(c.name, c.kind, c.style)[1] for c in columns}
    return {name: rows for name, rows in missing.items() if rows is not None}


def describe_filled(filled: dict[str, Array], counted: Any = True) -> str:
    """List the columns with their numbers of imputed values in the rows that count, if any."""
    counts = {name: np.count_nonzero(rows & counted) for name, rows in filled.items()}
    return ", ".join(f"{count:,} of {name!r}" for name, count in counts.items() if count)


def check_not_filled(spec: ModelSpec, X: ArrayLike, weights: Array | None) -> None:
    if listed := describe_filled(filled_cells(spec, X), True if weights is None else weights > 0):
        raise ValueError(
            f"The encoder imputed missing values with their column's mean: {listed}. That biases "
            "the coefficients, and standard errors would treat the means as observations. Fit and "
            "summarize the complete rows, leave those columns out, or add their `terms.missing`."
        )
