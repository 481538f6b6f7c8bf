"""What each threshold on a score would do, and the choice of one."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice, check_real
from fastfit._common.text_table import ShownAsFrame, TextTable
from fastfit._common.types import ArrayLike, Floats
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import check_binary, warn_of_one_class

_COLUMNS = ("threshold", "tp", "fp", "fn", "tn", "precision", "recall", "specificity")
_SHOWN_ROWS = 12


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdTable(ShownAsFrame):
    """The result of `threshold_table`: a row for the rule ``score >= threshold`` at each score.

    Attributes
    ----------
    threshold : ndarray
        In decreasing order.
    tp, fp, fn, tn : ndarray
        The numbers, or total weights, of the true and false positives and negatives.
    precision, recall, specificity : ndarray
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    threshold: Floats
    tp: Floats
    fp: Floats

    @functools.cached_property
    def fn(self) -> Floats:
        return np.asarray(self.tp[-1] - self.tp)

    @functools.cached_property
    def tn(self) -> Floats:
        return np.asarray(self.fp[-1] - self.fp)

    @functools.cached_property
    def precision(self) -> Floats:
        return self.tp / (self.tp + self.fp)

    @functools.cached_property
    def recall(self) -> Floats:
        return np.asarray(self.tp / (self.tp[-1] or np.nan))

    @functools.cached_property
    def specificity(self) -> Floats:
        return np.asarray(self.tn / (self.fp[-1] or np.nan))

    def best(
        self,
        by: str | None = None,
        *,
        beta: float | None = None,
        cost_ratio: float | None = None,
        min_recall: float | None = None,
    ) -> dict[str, float]:
        """Return the row of the best threshold. In a tie, the highest threshold wins.

        Parameters
        ----------
        by : {"fbeta", "youden", "cost", "recall"}, optional
            ``"fbeta"`` maximizes F-beta, and ``"youden"`` recall + specificity. ``"cost"``
            minimizes cost_ratio·fn + fp; the threshold is infinite if predicting no positives costs
            least. ``"recall"`` maximizes precision at a recall of at least `min_recall`. The
            default is the rule whose parameter is given, or else F1.
        beta, cost_ratio, min_recall : float, optional
            The parameters of those rules; by default 1, 1 and 0.9.

        Returns
        -------
        dict
            The row's threshold, counts and rates, by name.
        """
        numbers = {"fbeta": beta, "cost": cost_ratio, "recall": min_recall}
        given = [rule for rule, number in numbers.items() if number is not None]
        by = check_choice(by or next(iter(given), "fbeta"), "by", ("youden", *numbers))
        if unused := [rule for rule in given if rule != by]:
            raise ValueError(f"The rule is {by!r}, but the parameter of {unused[0]!r} was given.")
        default = 0.9 if by == "recall" else 1.0
        number = numbers[by] if given else default
        positives, negatives = float(self.tp[-1]), float(self.fp[-1])
        if not (positives and negatives):
            raise ValueError("A threshold can be chosen only where both classes have rows.")
        if by == "fbeta":
            beta = check_real(number, "beta", 0, 1e100)
            merit = self.tp / (beta**2 * positives + self.tp + self.fp)
        elif by == "youden":
            merit = self.tp * negatives - self.fp * positives
        elif by == "cost":
            merit = check_real(number, "cost_ratio", ends="()") * self.tp - self.fp
            if merit.max() < 0:
                none_chosen = (np.inf, 0.0, 0.0, positives, negatives, np.nan, 0.0, 1.0)
                return dict(zip(_COLUMNS, none_chosen, strict=True))
        else:
            min_recall = check_real(number, "min_recall", 0, 1, "[]")
            merit = np.where(self.recall >= min_recall, self.precision, -1)
        row = int(merit.argmax())
        return {name: float(getattr(self, name)[row]) for name in _COLUMNS}

    def _frame_columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS}

    def __len__(self) -> int:
        return len(self.threshold)

    def _table(self) -> TextTable:
        rows = np.linspace(0, len(self) - 1, min(len(self), _SHOWN_ROWS)).round().astype(int)
        cells = [[getattr(self, name)[row] for name in _COLUMNS] for row in rows]
        return TextTable(f"{len(rows)} of {len(self):,} thresholds", _COLUMNS, cells)


@checks_row_order
def threshold_table(
    y_true: ArrayLike, y_score: ArrayLike, *, pos_label: Any = None, sample_weight: ArrayLike = None
) -> ThresholdTable:
    """Return the counts and rates at every threshold.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_auc_score`.

    Returns
    -------
    ThresholdTable

    Examples
    --------
    >>> threshold_table([0, 1, 0, 1, 1], [0.1, 0.3, 0.4, 0.7, 0.9]).best("youden")["threshold"]
    0.7
    """
    scored = check_binary(y_true, pos_label, y_score, sample_weight)
    fp, tp, thresholds = scored.run(core.trace_curve, core.CurveKind.counts, False)
    if not (tp[-1] and fp[-1]):
        warn_of_one_class("Recall or specificity", y_true, sample_weight)
    return ThresholdTable(thresholds[1:], tp[1:], fp[1:])
