"""The calibration curve: predicted probabilities against observed frequencies."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice, check_integer
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import as_vector, to_numbers
from fastfit._validation.labels import check_labels
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import (
    MOST_BINS,
    Scored,
    are_probabilities,
    check_binary,
    positive_label,
    probability_error,
)

_MOST_ROWS = 2.0**40  # That weights may stand for: half a row must outlast the rounding of sums.


@checks_row_order
def calibration_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    pos_label: Any = None,
    n_bins: int = 5,
    strategy: str = "uniform",
    sample_weight: ArrayLike = None,
) -> tuple[Floats, Floats]:
    """Return the share of positives, and the mean predicted probability, in bins of probability.

    Parameters
    ----------
    y_true : array-like of shape (n,)
    y_prob : array-like of shape (n,)
        The positive class's probabilities.
    pos_label : label, optional
        Needed unless the labels are {0, 1} or {−1, 1}.
    n_bins : int
        At most 100,000. A probability on an edge is in the lower bin.
    strategy : {"uniform", "quantile"}
        Bins of equal width, or of equal weight.
    sample_weight : array-like of shape (n,), optional
        Integer weights give the same result as repeating the rows.

    Returns
    -------
    prob_true, prob_pred : ndarray
        An entry for each bin with positive weight, in order of increasing probability.

    Examples
    --------
    >>> calibration_curve([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.8], n_bins=2)
    (array([0., 1.]), array([0.2, 0.7]))
    """
    n_bins = check_integer(n_bins, "n_bins", 1, MOST_BINS)
    check_choice(strategy, "strategy", ("uniform", "quantile"))
    truth = check_labels(y_true, "y_true", most=2)
    given = as_vector(to_numbers(y_prob, "y_prob"), "y_prob", len(truth.values), "y_true")
    scored = check_binary(truth, positive_label(truth, pos_label), given, sample_weight)
    if not are_probabilities(given):
        raise probability_error(given, "y_prob")
    edges = np.linspace(0, 1, n_bins + 1)[1:-1]
    if strategy == "quantile":
        edges = _quantiles(scored, edges)
    weight, positive, total = core.sum_bins(scored, np.nextafter(edges, np.inf))
    used = weight > 0
    return positive[used] / weight[used], total[used] / weight[used]


def _quantiles(scored: Scored, shares: Floats) -> Floats:
    """Interpolate between rows as `numpy.percentile` does, with a weight as a count of rows."""
    rows, weights = len(scored.scores), scored.weights
    if weights is not None:
        # Where weights are fractions, the lightest row counts once.
        unit = min(1.0, float(weights[weights > 0].min()))
        rows = round(min(float(weights.sum(dtype=np.float64)) / unit, _MOST_ROWS))
    # The trip through percentages rounds as scikit-learn does, which can move an edge past a row.
    places = (rows - 1) * (shares * 100 / 100)
    below = np.floor(places)
    ranks = np.concatenate([below, np.minimum(below + 1, rows - 1)])
    depths, order = np.unique((rows - ranks - 0.5) / rows, return_inverse=True)
    low, high = scored.run(core.scores_at_depths, depths)[order].reshape(2, -1)
    part, gap = places - below, high - low
    return np.where(part < 0.5, low + gap * part, high - gap * (1 - part))
