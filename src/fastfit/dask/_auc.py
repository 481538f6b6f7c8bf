"""The exact AUC of scores that no one machine can hold.

A sample gives splitters, and Dask's shuffle brings each range of scores between them to one
partition, so that ties always meet. A range's pairs are counted there, and the pairs across ranges
follow from their totals.
"""

import functools
import math
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from fastfit import _fastfit_core as core
from fastfit._common.runtime import on_this_thread
from fastfit._common.types import Array, ArrayLike
from fastfit._parts.passes import check_known_classes
from fastfit._validation.finite import nan_error
from fastfit._validation.labels import check_labels
from fastfit.dask._metrics import merge_classes
from fastfit.dask._partitions import Partitions
from fastfit.metrics.ranking import two_classes
from fastfit.metrics.scored import check_binary, positive_label, warn_of_one_class

_SAMPLE = 4096  # Scores that any one task sends on, however many partitions it covers.


class _Sample(NamedTuple):
    classes: Array
    scores: Array  # Ascending, and each stands for the same number of rows.
    rows: int


def roc_auc_score(
    y_true: Any, y_score: Any, *, sample_weight: Any = None, pos_label: Any = None
) -> float:
    """Return the exact area under the ROC curve, for two classes.

    That is P(a positive row scores above a negative one) + ½·P(they tie). It takes two passes over
    the data.

    Parameters
    ----------
    y_true, y_score : Dask collection
    sample_weight : Dask collection, optional
    pos_label
        As in `fastfit.metrics.roc_auc_score`.

    Returns
    -------
    float
    """
    partitions = Partitions(sample_weight, y_true=y_true, y_score=y_score)
    sample = partitions.total(_sample, _merge_samples)
    truth = check_labels(sample.classes, "y_true", 2)
    check_binary(sample.classes, pos_label, np.zeros(len(sample.classes)))
    positive = truth.classes.tolist()[-1] if pos_label is None else positive_label(truth, pos_label)

    splitters = np.unique(_thinned(sample.scores, len(partitions)))
    empty = _frame(np.empty(0, np.int64), sample.scores[:0], np.empty(0, bool), np.empty(0))
    to_rows = functools.partial(_rows_by_range, truth.classes.tolist(), positive, splitters)
    rows = dd.from_delayed(partitions.map(to_rows, empty), meta=empty, verify_meta=False)
    ranges = rows.set_index("range", divisions=list(range(len(splitters) + 2)))
    counts = dask.compute(*map(dask.delayed(_count), ranges.to_delayed()))
    positives, negatives, within = np.array(counts).T
    if not (positives.any() and negatives.any()):
        others = [label for label in truth.classes.tolist() if label != positive]
        warn_of_one_class("ROC AUC", [positive] if positives.any() else others)
        return math.nan
    positives, negatives = positives / positives.sum(), negatives / negatives.sum()
    below = np.append(0.0, np.cumsum(negatives)[:-1])
    return min(float(positives @ (below + within * negatives)), 1.0)


def _sample(y: ArrayLike, y_score: ArrayLike, weights: ArrayLike) -> _Sample:
    scores = check_binary(y, None, y_score, weights).scores
    if scores.dtype.kind == "f" and np.isnan(scores.min()):
        raise nan_error(scores, "y_score")
    classes = check_labels(y, "y_true", 2).classes
    return _Sample(classes, np.sort(_thinned(scores, _SAMPLE)), len(scores))


def _thinned(values: Array, count: int) -> Array:
    count = min(count, len(values))
    return values[((np.arange(count) + 0.5) * len(values) / count).astype(np.intp)]


def _merge_samples(first: _Sample, second: _Sample) -> _Sample:
    rows = first.rows + second.rows
    kept = [_thinned(s.scores, math.ceil(_SAMPLE * s.rows / rows)) for s in (first, second)]
    return _Sample(
        merge_classes(first.classes, second.classes), np.sort(np.concatenate(kept)), rows
    )


def _frame(ranges: Array, scores: Array, positive: Array, weights: Array) -> pd.DataFrame:
    return pd.DataFrame({"range": ranges, "score": scores, "positive": positive, "weight": weights})


def _rows_by_range(
    classes: list[Any],
    label: Any,
    splitters: Array,
    y: ArrayLike,
    y_score: ArrayLike,
    sample_weight: ArrayLike,
) -> pd.DataFrame:
    truth, scored = check_labels(y, "y_true", 2), check_binary(y, None, y_score, sample_weight)
    check_known_classes(truth.classes, classes)
    scores, row = scored.scores.astype(splitters.dtype, copy=False), truth.row_of(label)
    positive = truth.values == truth.values[row] if row >= 0 else np.zeros(len(scores), bool)
    weights = np.ones(len(scores)) if scored.weights is None else scored.weights.astype(float)
    ranges = np.searchsorted(splitters, scores)
    # A score that is common is a splitter. Its rows travel as one for each class, so that no
    # partition has to hold them all.
    tied = scores == splitters[np.minimum(ranges, len(splitters) - 1)]
    totals = np.bincount(2 * ranges[tied] + positive[tied], weights[tied])
    cells = np.flatnonzero(totals)
    summed = (cells // 2, splitters[cells // 2], cells % 2 == 1, totals[cells])
    single = (ranges, scores, positive, weights)
    return _frame(*(np.append(a[~tied], b) for a, b in zip(single, summed, strict=True)))


def _count(rows: pd.DataFrame) -> tuple[float, float, float]:
    """Return a range's positive and negative weight, and its own AUC."""
    positive, weights = rows["positive"].to_numpy(), rows["weight"].to_numpy()
    negatives, positives = weights[~positive].sum(), weights[positive].sum()
    if not (positives and negatives):
        return positives, negatives, 0.0
    with on_this_thread():
        area = two_classes(positive, rows["score"].to_numpy(), weights).run(core.roc_area, 1.0)
    return positives, negatives, area
