"""The size, mean and variance of a target, from which a default penalty gets its units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastfit._common.types import Array
from fastfit.optimize.data import Data


class TargetMoments(NamedTuple):
    """Each field has an entry for each group, or each batch, that has weight."""

    rows: Array
    weight: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, data: Data, groups: Array | None = None) -> "TargetMoments":
        rows = data.features.rows
        weights = np.ones(rows) if data.weights is None else data.weights
        kept = weights > 0
        codes = np.zeros(rows, np.intp) if groups is None else groups
        _, first, codes = np.unique(codes[kept], return_index=True, return_inverse=True)
        weights, y = weights[kept], data.targets[kept].astype(float)
        total = np.bincount(codes, weights)
        # Measured from a row of its own, a constant group has a variance of exactly zero.
        mean = y[first] + np.bincount(codes, weights * (y - y[first][codes])) / total
        variance = np.bincount(codes, weights * (y - mean[codes]) ** 2) / total
        return cls(np.bincount(codes), total, mean, variance)

    @classmethod
    def pooled(cls, batches: Sequence["TargetMoments"]) -> "TargetMoments":
        rows, weight, means, variances = map(np.concatenate, zip(*batches, strict=True))
        mean = np.average(means, weights=weight)
        variance = np.average(variances + (means - mean) ** 2, weights=weight)
        return cls(*np.array([[rows.sum()], [weight.sum()], [mean], [variance]]))
