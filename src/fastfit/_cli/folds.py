"""The folds of the command's cross-validation. Files are often sorted, so the rows are shuffled."""

from typing import TypeAlias

import numpy as np

from fastfit._common.arguments import subject
from fastfit._common.parameters import check_integer
from fastfit._common.types import Array

Folds: TypeAlias = list[tuple[Array, Array]]  # Training rows and test rows.

DEFAULT_FOLDS = 5
_LEAST_ROWS = 3  # A fit to fewer than two rows is the same under any penalty.
_FEW_ROWS = 20  # Below it, a fifth of the rows is too few to score, so each row is a fold.


def shuffled_folds(count: int | None, strata: Array, weights: Array | None) -> Folds:
    """Return stratified folds. With no `count`, return none if there are too few rows.

    A stratum's only row is never held out, as no fit without it could predict it. Nor are rows of
    zero weight, so the folds are the same with or without those.
    """
    rows = np.arange(len(strata)) if weights is None else np.flatnonzero(weights)
    rows = np.random.RandomState(0).permutation(rows)  # NumPy promises never to change this one.
    rows = rows[np.bincount(strata[rows])[strata[rows]] > 1]
    rows = rows[np.argsort(strata[rows], kind="stable")]
    if count is None:
        if len(rows) < _LEAST_ROWS:
            return []
        count = len(rows) if len(rows) < _FEW_ROWS else DEFAULT_FOLDS
    elif check_integer(count, "cv", 2) > len(rows):
        raise ValueError(
            f"{subject('cv', count)} needs as many rows to hold out, but there are {len(rows)}."
        )
    numbers = np.full(len(strata), -1)
    numbers[rows] = np.arange(len(rows)) % count
    return [(np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in range(count)]
