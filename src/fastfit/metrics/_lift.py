"""Lift and gain by quantile of a score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_integer
from fastfit._common.text_table import ShownAsFrame, TextTable
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import MOST_BINS, Scored, check_binary, warn_of_no_positive

# A sum of weights that falls short of a quantile by this share has only been rounded.
_ROUNDING = 1e-11
_SHOWN_BINS = 100


@dataclass(frozen=True, eq=False, repr=False)
class LiftTable(ShownAsFrame):
    """The result of `lift_table`, with an entry for each bin, from the highest scores down.

    Attributes
    ----------
    threshold : ndarray
        The bin's lowest score.
    weight, positives : ndarray
        The bin's number of rows and of positive rows, or their total sample weights.
    mean_score, rate : ndarray
        The bin's mean score and its share of positives, which agree if the score is calibrated.
    lift : ndarray
        The bin's rate divided by the overall rate.
    depth, gain : ndarray
        The share of all rows, and of all positives, with ``score >= threshold``.
    cumulative_lift : ndarray
        The gain divided by the depth.
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    threshold: Floats
    weight: Floats
    positives: Floats
    mean_score: Floats
    rate: Floats
    lift: Floats
    depth: Floats
    gain: Floats
    cumulative_lift: Floats

    def _frame_columns(self) -> dict[str, Any]:
        return dict(vars(self))

    def __len__(self) -> int:
        return len(self.threshold)

    def _table(self) -> TextTable:
        columns: list[Array] = [values[:_SHOWN_BINS] for values in vars(self).values()]
        rows = [
            [k, *row[:4], *(f"{ratio:.3f}" for ratio in row[4:])]
            for k, row in enumerate(zip(*columns, strict=True), 1)
        ]
        notes = [f"The first {len(rows)} of {len(self):,} bins."] * (len(rows) < len(self))
        return TextTable("Lift, from the highest scores down", ["bin", *vars(self)], rows, notes)


@checks_row_order
def lift_table(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    n_bins: int = 10,
    pos_label: Any = None,
    sample_weight: ArrayLike = None,
) -> LiftTable:
    """Return the rate of positives, the lift and the gain in each quantile of a score.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_auc_score`, for two classes.
    n_bins : int
        At most 100,000. Bin k ends at the highest threshold that selects ``k / n_bins`` of the
        total weight. Equal scores stay in one bin, so ties can give unequal or fewer bins.

    Returns
    -------
    LiftTable

    Examples
    --------
    >>> table = lift_table([0, 0, 0, 1], [0.1, 0.2, 0.6, 0.9], n_bins=2)
    >>> table.threshold.tolist(), table.lift.tolist()
    ([0.6, 0.1], [2.0, 0.0])
    """
    n_bins = check_integer(n_bins, "n_bins", 1, MOST_BINS)
    table = tabulate_lift(check_binary(y_true, pos_label, y_score, sample_weight), n_bins)
    if not table.positives.any():
        warn_of_no_positive("lift and gain are NaN", y_true, sample_weight)
    return table


def tabulate_lift(scored: Scored, n_bins: int) -> LiftTable:
    depths = np.arange(1, n_bins + 1) / n_bins * (1 - _ROUNDING)
    depths[-1] = 1
    edges = np.unique(scored.run(core.scores_at_depths, depths))
    weight, positives, total = (sums[::-1].copy() for sums in core.sum_bins(scored, edges[1:]))
    chosen, found = weight.cumsum(), positives.cumsum()
    all_positives = found[-1] or np.nan
    rate, depth, gain = positives / weight, chosen / chosen[-1], found / all_positives
    lift = rate / (all_positives / chosen[-1])
    return LiftTable(
        edges[::-1].copy(), weight, positives, total / weight, rate, lift, depth, gain, gain / depth
    )
