"""Missing numbers that an encoder filled with a mean. No error formula knows them for guesses."""

from typing import Any

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit._table.frame_cells import FrameCells
from fastfit._table.record_cells import RecordCells, is_records
from fastfit._validation.frames import column_labels


def filled_cells(model: Any, X: ArrayLike) -> dict[str, Array]:
    """Return a mask of the rows for each column in which the model's encoder fills some."""
    encoder = vars(model).get("encoder_")
    columns = {c["name"]: c for c in (encoder.columns_ if encoder else ()) if "fill" in c}
    if not columns or not (is_records(X) or column_labels(X) is not None):
        return {}
    cells = (RecordCells if is_records(X) else FrameCells)(X, list(columns), False)
    gaps = {name: cells.numbers(name, own["kind"], own)[1] for name, own in columns.items()}
    return {name: rows for name, rows in gaps.items() if rows is not None}


def describe_filled(filled: dict[str, Array], counted: Any = True) -> str:
    """List the columns with their numbers of filled cells in the rows that count, if any."""
    counts = {name: np.count_nonzero(rows & counted) for name, rows in filled.items()}
    return ", ".join(f"{count:,} of {name!r}" for name, count in counts.items() if count)


def check_not_filled(model: Any, X: ArrayLike, weights: Array | None) -> None:
    if listed := describe_filled(filled_cells(model, X), True if weights is None else weights > 0):
        raise ValueError(
            f"The encoder filled missing cells with their column's mean: {listed}. That biases the "
            "coefficients, and standard errors would take the means for observations. Fit and "
            "summarize the complete rows, or leave those columns out."
        )
