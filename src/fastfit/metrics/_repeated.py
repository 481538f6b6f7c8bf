"""One metric and its input, to be computed for many subsets of the rows."""

import contextlib
import functools
import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_rows, check_weights
from fastfit._validation.finite import nan_error
from fastfit._validation.labels import as_labels_array
from fastfit.metrics._class_averages import note_class_average, noting_class_averages
from fastfit.metrics._class_counts import count_classes
from fastfit.metrics._native import native_form
from fastfit.metrics.confusion import count_confusion

_SKLEARN_RATIOS = ("precision_score", "recall_score", "f1_score", "fbeta_score", "jaccard_score")


class RepeatedMetric:
    """Values are NaN where the metric is undefined.

    That is where it raises ValueError, warns so, or averages over fewer classes than all rows have.
    """

    def __init__(
        self,
        metric: Any,
        y_true: ArrayLike,
        y_score: ArrayLike,
        sample_weight: ArrayLike,
        options: dict[str, Any],
        score_name: str = "y_score",
    ) -> None:
        if not callable(metric):
            raise TypeError(f"metric must be a function of (y_true, y_score); got {metric!r:.60}.")
        if isinstance(metric, functools.partial) and not metric.args:
            metric, options = metric.func, metric.keywords | options
        self.name = str(getattr(getattr(metric, "func", metric), "__name__", "metric"))
        self.truth = as_labels_array(y_true, "y_true")
        self._scores = as_labels_array(y_score, score_name)
        if self.truth.ndim == 0 or self._scores.ndim == 0:
            raise ValueError(f"y_true and {score_name} must have a value for each row.")
        self.rows, self._score_name = len(self.truth), score_name
        check_rows(self.truth, "y_true", None, "y_true")
        check_rows(self._scores, score_name, self.rows, "y_true")
        self.weights = check_weights(sample_weight, self.rows, "y_true")
        is_ordinal = self.name == "cohen_kappa_score" and options.get("weights")
        if is_ordinal and options.get("labels") is None:
            # Distances are between positions, which an absent class would shift.
            options = options | {"labels": count_confusion(self.truth, self._scores, None).classes}
        self._metric, self._options = metric, options
        self._native = native_form(metric, self.truth, self._scores, self.weights, options)

    def of_all(self) -> float:
        return float(self.by_group(core.Groups(np.zeros(self.rows, np.int32), 1))[0])

    def by_group(self, groups: core.Groups) -> Floats:
        if self._native is None:
            return self._in_turn(np.split(groups.rows, groups.starts[1:-1]))
        metric, truth, predicted, finish = self._native
        with self._naming_nan():
            return finish(metric.by_group(truth, predicted, self.weights, groups))

    def by_resample(self, resampler: core.Resampler, count: int) -> Floats:
        if self._native is None:
            all_rows = np.arange(self.rows)
            drawn = (all_rows.repeat(resampler.counts(k).astype(np.intp)) for k in range(count))
            return self._in_turn(drawn, may_all_fail=True)
        metric, truth, predicted, finish = self._native
        with self._naming_nan():
            return finish(metric.by_resample(truth, predicted, self.weights, resampler, count))

    @contextlib.contextmanager
    def _naming_nan(self) -> Iterator[None]:
        try:
            yield
        except core.NonFiniteError:
            scores = np.asarray(self._scores, float)
            if np.isnan(scores).any():
                raise nan_error(scores, self._score_name) from None
            raise ValueError(f"{self.name} overflows float64; rescale the values.") from None

    def _in_turn(self, row_sets: Iterable[Array], may_all_fail: bool = False) -> Floats:
        """Call the metric on each set. If all fail, the input or an option is wrong, so raise."""
        values, failures, first_error = [], 0, None
        other_warnings: dict[tuple[str, type[Warning]], None] = {}
        with warnings.catch_warnings(record=True, action="always") as caught:
            for rows in row_sets:
                try:
                    value, averages = self._of_rows(rows)
                except ValueError as error:
                    value, failures, first_error = math.nan, failures + 1, first_error or error
                else:
                    value = _one_number(value, self.name)
                for warning in caught:
                    # By name, to match scikit-learn's class too.
                    if warning.category.__name__ == "UndefinedMetricWarning":
                        value = math.nan
                    else:
                        other_warnings[str(warning.message), warning.category] = None
                if not math.isnan(value) and averages and averages != self._averages_of_all:
                    value = math.nan
                caught.clear()
                values.append(value)
        if first_error is not None and failures == len(values) and not may_all_fail:
            raise first_error
        for message, category in list(other_warnings)[:3]:
            warn(message, category)
        return np.array(values)

    @functools.cached_property
    def _averages_of_all(self) -> list[tuple[int, int]]:
        return self._of_rows(np.arange(self.rows))[1]

    def _of_rows(self, rows: Array) -> tuple[Any, list[tuple[int, int]]]:
        """Return the metric, and the numbers of classes that it averaged over."""
        truth, scores = self.truth[rows], self._scores[rows]
        weights = None if self.weights is None else self.weights[rows]
        weighted = {} if weights is None else {"sample_weight": weights}
        with noting_class_averages() as averages:
            value = self._metric(truth, scores, **self._options, **weighted)
            if not averages:
                self._note_foreign_average(truth, scores, weights)
        return value, averages

    def _note_foreign_average(self, truth: Array, predicted: Array, weights: Array | None) -> None:
        """Note for scikit-learn's metrics what fastfit's note themselves."""
        is_macro = self.name in _SKLEARN_RATIOS and self._options.get("average") == "macro"
        if is_macro:
            labels = self._options.get("labels")
            note_class_average(count_classes(truth, predicted, labels, None, None, weights).support)
        elif self.name == "balanced_accuracy_score" or self._options.get("multi_class") == "ovo":
            support = count_classes(truth, truth, None, None, None, weights).support
            note_class_average(support[support > 0])


def _one_number(value: Any, name: str) -> float:
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must return one number; it returned {value!r:.80}.")
    return float(array.item())
