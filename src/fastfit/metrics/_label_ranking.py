"""Areas under the ranking curves, where a row may have several labels."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._table.grouping import MOST_ROWS
from fastfit._validation.arrays import check_weights
from fastfit._validation.finite import nan_error
from fastfit._validation.labels import check_indicators
from fastfit.exceptions import UndefinedMetricWarning


def area_of_labels(
    name: str,
    max_fpr: float,
    y_true: Array,
    scores: Array,
    pos_label: Any,
    sample_weight: ArrayLike,
    average: str | None,
) -> Any:
    """Rank the cells of each column, of each row or of the whole table, as groups."""
    truth = check_indicators(y_true, "y_true")
    if scores.shape != truth.shape:
        raise ValueError(f"y_true has shape {truth.shape}, but y_score has {scores.shape}.")
    if pos_label not in (None, 1):
        raise ValueError("pos_label is for two classes, but y_true is multilabel.")
    if truth.size > MOST_ROWS:
        raise ValueError(f"y_true may have at most 2**31 - 1 cells; it has {truth.size:,}.")
    rows, labels = truth.shape
    weights = check_weights(sample_weight, rows, "y_true")
    shares = None  # Of the areas in their mean, unless those are equal.
    if average == "samples":
        codes, count = np.arange(rows, dtype=np.int32).repeat(labels), rows
        shares, weights = weights, None
    else:
        count = 1 if average == "micro" else labels
        codes = np.tile(np.arange(labels, dtype=np.int32) % count, rows)
    if average == "weighted":
        totals = (np.ones(rows) if weights is None else 1.0 * weights) @ truth
        shares = totals if totals.any() else None
    metric, groups = core.Metric.of_ranking(name, max_fpr), core.Groups(codes, count)
    try:
        of_cells = None if weights is None else weights.repeat(labels)
        areas = metric.by_group(truth.ravel() == 1, scores.ravel(), of_cells, groups)
    except core.NonFiniteError:
        raise nan_error(scores, "y_score") from None
    counted = np.ones(count, bool) if shares is None else shares > 0
    if len(undefined := np.flatnonzero(np.isnan(areas) & counted)):
        kind = {"samples": "rows", "micro": "table"}.get(average or "", "columns")
        place = f"the {kind} of y_true" + f" {list_some(undefined.tolist())}" * (count > 1)
        if name == "roc_area":
            message = f"Only one class is present in {place}. ROC AUC is not defined in that case."
        else:
            message = f"No positive class found in {place}, so the average precision is set to 0."
            areas[undefined] = 0
        warn(message, UndefinedMetricWarning)
    if average is None:
        return areas
    return float(np.average(areas[counted], weights=None if shares is None else shares[counted]))
