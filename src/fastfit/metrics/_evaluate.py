"""The usual metrics of a binary classifier, in one call."""

import dataclasses
import math
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_real
from fastfit._common.text_table import ShownAsTable, TextTable
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.labels import check_labels
from fastfit.metrics._calibration import calibration_curve
from fastfit.metrics._class_counts import ClassCounts
from fastfit.metrics._delong import roc_auc_interval
from fastfit.metrics._lift import LiftTable, tabulate_lift
from fastfit.metrics._probability import brier_score_loss, log_loss
from fastfit.metrics.confusion import count_confusion
from fastfit.metrics.ranking import average_precision_score, roc_auc_score
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import are_probabilities, check_binary

_LOWER_THRESHOLD = "No score reaches the threshold; the lift table has lower ones."
_BOTH_CLASSES = "Include rows of both classes."
_BINS = 10


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation(ShownAsTable):
    """The result of `evaluate`.

    Attributes
    ----------
    rows, prevalence
        The number of rows, and the share of positives.
    auc, gini, ks, average_precision : float
    auc_low, auc_high : float or None
        DeLong's 95% interval, or None with weights.
    log_loss, brier : float or None
        None unless all scores lie in [0, 1].
    threshold : float
    tp, fp, fn, tn, accuracy, precision, recall, specificity, f1 : float
        The counts and metrics of predicting the positive class where ``score >= threshold``.
    lift : LiftTable
        The `lift_table` by deciles of the score.
    calibration
        The `calibration_curve` in ten bins of equal width. None unless all scores lie in [0, 1].
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    rows: int
    prevalence: float
    auc: float
    auc_low: float | None
    auc_high: float | None
    average_precision: float
    log_loss: float | None
    brier: float | None
    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    accuracy: float
    precision: float
    recall: float
    specificity: float
    f1: float
    gini: float | None = None
    ks: float | None = None
    lift: LiftTable | None = dataclasses.field(default=None, compare=False)
    calibration: tuple[Floats, Floats] | None = dataclasses.field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the metrics by name, without the tables `lift` and `calibration`.

        Returns
        -------
        dict
        """
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.compare}

    def __fastfit_tables__(self) -> list[TextTable]:
        tables = [self._table()] if self.lift is None else [self._table(), self.lift._table()]
        if self.calibration is not None:
            observed, predicted = self.calibration
            rows = [(f"{p:.3f}", f"{o:.3f}") for p, o in zip(predicted, observed, strict=True)]
            title = "Calibration, by tenths of probability"
            tables.append(TextTable(title, ("predicted", "observed"), rows))
        return tables

    def _table(self) -> TextTable:
        rows = [(name, value) for name, value in self.to_dict().items() if value is not None]
        return TextTable("Binary scorer", (), rows)


@checks_row_order
def evaluate(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    threshold: float | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike = None,
) -> Evaluation:
    """Return the ranking, probability and threshold metrics of a binary classifier's scores.

    The result prints as a table.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_auc_score`, for two classes.
    threshold : float, optional
        By default 0.5 if all scores lie in [0, 1], and otherwise 0.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> result.auc, result.accuracy
    (0.75, 0.5)
    """
    truth = check_labels(y_true, "y_true", most=2)
    scored = check_binary(truth, pos_label, y_score, sample_weight)
    y, scores, weights = scored.positive_mask(), scored.scores, scored.weights
    positive = truth.classes.tolist()[-1] if pos_label is None else pos_label
    # These take the true labels, for their warnings to name.
    interval = roc_auc_interval(truth, scores, pos_label=positive) if weights is None else None
    options = {"pos_label": positive, "sample_weight": weights}
    area = interval.auc if interval else roc_auc_score(truth, scores, **options)
    in_range = are_probabilities(scores)
    if threshold is None:
        threshold = 0.5 if in_range else 0.0
    threshold = check_real(threshold, "threshold", -math.inf, ends="[]")
    chosen = np.greater_equal(scores, threshold, signature="dd->?")
    counts = ClassCounts.of(count_confusion(y, chosen, weights), [True])._replace(labels=[positive])
    cells = (counts.tp, counts.fp, counts.fn, counts.tn)
    tp, fp, fn, tn = (int(count[0]) if weights is None else float(count[0]) for count in cells)
    return Evaluation(
        len(y),
        (tp + fn) / (tp + fp + fn + tn),
        area,
        interval.low if interval else None,
        interval.high if interval else None,
        average_precision_score(truth, scores, **options),
        log_loss(y, scores, sample_weight=weights, labels=[False, True]) if in_range else None,
        brier_score_loss(y, scores, sample_weight=weights) if in_range else None,
        threshold,
        tp,
        fp,
        fn,
        tn,
        (tp + tn) / (tp + fp + fn + tn),
        counts.score("precision", "binary", "warn", advice=_LOWER_THRESHOLD),
        counts.score("recall", "binary", "warn", advice=_BOTH_CLASSES),
        counts.score("specificity", "binary", "warn", advice=_BOTH_CLASSES),
        counts.score("f-score", "binary", "warn", advice=_BOTH_CLASSES),
        2 * area - 1,
        scored.run(core.ks_distance),
        tabulate_lift(scored, _BINS),
        calibration_curve(y, scores, n_bins=_BINS, sample_weight=weights) if in_range else None,
    )
