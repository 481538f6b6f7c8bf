"""The default penalty where there is no cross-validation: light, and free of the data's units.

On standardised columns it counts as much as one row. A ridge coefficient of n rows is shrunk by
about 1/n of itself, and a lasso coefficient by 1/n of the target's standard deviation.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array
from fastfit.linear_model import ElasticNet, LogisticRegression, Ridge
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


def set_fixed_penalty(model: Any, targets: TargetMoments) -> None:
    """Give groups the least of their own penalties, which cannot swamp one of small values."""
    mean_weight = _least(targets.weight / targets.rows)
    if isinstance(model, LogisticRegression):
        model.set_params(C=1 / mean_weight)
    elif isinstance(model, Ridge):
        model.set_params(alpha=mean_weight)
    elif isinstance(model, ElasticNet):
        l1 = model.l1_ratio * _least(np.sqrt(targets.variance) / targets.rows)
        l2 = (1 - model.l1_ratio) * _least(1 / targets.rows)
        model.set_params(alpha=l1 + l2, **({"l1_ratio": l1 / (l1 + l2)} if l2 else {}))
    else:  # A row's worth is the curvature of its loss, at the mean.
        means, rows = targets.mean[targets.mean > 0], targets.rows[targets.mean > 0]
        curvatures = model._first_family().evaluate(means, np.log(means)[np.newaxis])[2]
        model.set_params(alpha=_least(curvatures[: len(rows)] / rows))


def _least(values: Array) -> float:
    """Where none is positive the target is constant, and any penalty gives the same fit."""
    return float(values[values > 0].min()) if (values > 0).any() else 1.0
