"""Each class's true and false positives and negatives, and the ratios of those."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice, check_real
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.labels import as_labels_array
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics._class_averages import note_class_average
from fastfit.metrics._multilabel import Indicators, count_indicators
from fastfit.metrics.confusion import Confusion, count_confusion, list_labels

_UNDEFINED_WITHOUT = {
    "precision": "predicted samples",
    "recall": "true samples",
    "f-score": "true nor predicted samples",
    "specificity": "samples of another class",
}


class ClassCounts(NamedTuple):
    labels: list[Any]
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    # Where the entries are rows of a multilabel table, their weights.
    row_weights: Array | None = None

    @classmethod
    def of(cls, cells: Confusion, labels: list[Any]) -> "ClassCounts":
        at, counts = cells.positions(labels), cells.class_counts()
        tp, fp, fn = np.where(at >= 0, counts[:, at], 0.0)
        if len(cells.classes) == 2:  # The other class's tp, which no subtraction has rounded.
            tn = np.where(at >= 0, counts[0, 1 - at.clip(0)], cells.weight.sum())
        else:
            tn = np.maximum(cells.weight.sum() - (tp + fn) - fp, 0)
        return cls(labels, tp, fp, fn, tn)

    @classmethod
    def of_rows(cls, indicators: Indicators) -> "ClassCounts":
        tp, fp, fn = indicators.of_rows
        weights = np.ones(len(tp)) if indicators.weights is None else indicators.weights
        return cls([], tp, fp, fn, len(indicators.labels) - tp - fp - fn, weights)

    @property
    def support(self) -> Floats:
        return self.tp + self.fn

    def score(
        self,
        metric: str,
        average: str | None,
        zero_division: Any,
        beta: float = 1.0,
        quiet: bool = False,
        advice: str = "Use `zero_division` to control this.",
    ) -> Any:
        fill = _check_zero_division(zero_division)
        beta = check_real(beta, "beta", ends="[]")
        share = false_positive_share(metric, beta)
        good, bad = self.tp, share * self.fp + (1 - share) * self.fn
        if metric == "specificity":
            good, bad = self.tn, self.fp
        if average == "micro":
            good, bad = good.sum(keepdims=True), bad.sum(keepdims=True)
        defined = good + bad > 0
        values = np.divide(good, good + bad, out=np.full(len(good), fill), where=defined)
        if zero_division == "warn" and not quiet and not defined.all():
            warn(
                f"{metric.capitalize()} is ill-defined and being set to 0.0 for "
                f"{self._name_undefined(~defined, _UNDEFINED_WITHOUT[metric])}. {advice}",
                UndefinedMetricWarning,
            )
        if average is None:
            return values
        if average == "macro":
            note_class_average(self.support)
        kept = ~np.isnan(values)
        shares = self.support if average == "weighted" else self.row_weights
        weights = shares[kept] if shares is not None and shares[kept].any() else None
        return float(np.average(values[kept], weights=weights)) if kept.any() else math.nan

    def _name_undefined(self, undefined: Array, lacks: str) -> str:
        if self.row_weights is not None:
            rows, lacks = np.flatnonzero(undefined), lacks.replace("samples", "labels")
            return f"{len(rows):,} rows, from row {rows[0]} on, with no {lacks}"
        each = np.broadcast_to(undefined, len(self.labels))  # "micro" has one for all.
        return f"{list_some([self.labels[k] for k in np.flatnonzero(each)], 5)}, with no {lacks}"


def false_positive_share(metric: str, beta: float) -> float:
    """Return s, for which precision, recall or F-beta is TP / (TP + s·FP + (1 − s)·FN)."""
    return {"precision": 1.0, "recall": 0.0}.get(metric, 1 / (1 + beta * beta))


def _check_zero_division(value: Any) -> float:
    if value == "warn":
        return 0.0
    if isinstance(value, str) or not (value in (0, 1) or value != value):
        raise ValueError(f"zero_division must be 'warn', 0, 1 or NaN; got {value!r}.")
    return float(value)


def count_classes(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike,
    pos_label: Any,
    average: str | None,
    sample_weight: ArrayLike,
) -> ClassCounts:
    check_choice(average, "average", ("binary", "micro", "macro", "weighted", "samples", None))
    if average != "binary" and pos_label not in (None, 1):
        warn(
            f"pos_label is ignored with average={average!r}; use labels=[{pos_label!r}].",
            UserWarning,
        )
    truth, prediction = as_labels_array(y_true, "y_true"), as_labels_array(y_pred, "y_pred")
    if (indicators := count_indicators(truth, prediction, labels, sample_weight)) is not None:
        if average == "binary":
            raise ValueError(
                "Target is multilabel but average='binary'. Choose None, 'micro', 'macro', "
                "'weighted' or 'samples'."
            )
        if average == "samples":
            return ClassCounts.of_rows(indicators)
        return ClassCounts(indicators.labels, *indicators.of_labels)
    if average == "samples":
        raise ValueError("Samplewise metrics need multilabel targets; see accuracy_score.")
    cells = count_confusion(truth, prediction, sample_weight)
    if average != "binary":
        return ClassCounts.of(cells, cells.classes if labels is None else list_labels(labels))
    if len(cells.classes) > 2:
        raise ValueError(
            "Target is multiclass but average='binary'. "
            "Choose None, 'micro', 'macro' or 'weighted'."
        )
    if len(cells.classes) == 2 and pos_label not in cells.classes:
        raise ValueError(
            f"pos_label={pos_label!r} is not a valid label. It should be one of {cells.classes}."
        )
    return ClassCounts.of(cells, [pos_label])
