"""Plots of a classifier's scores in bins."""

from typing import Any

import numpy as np

from fastfit import metrics
from fastfit._common.types import ArrayLike
from fastfit.metrics.row_order import checks_row_order
from fastfit.plot.axes import GUIDE, Axes, as_literal, labelled_axes


@checks_row_order
def calibration_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    pos_label: Any = None,
    n_bins: int = 10,
    strategy: str = "quantile",
    sample_weight: ArrayLike = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `fastfit.metrics.calibration_curve`, and the diagonal of perfect calibration.

    Parameters
    ----------
    y_true, y_prob, pos_label, n_bins, strategy, sample_weight
        As in `fastfit.metrics.calibration_curve`. By default each point is a tenth of the rows.
    label : str, optional
        The curve's name in the legend.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Its limits fit the points, so that the probabilities of a rare class can be read.

    Examples
    --------
    >>> ax = calibration_curve([0, 1, 0, 1], [0.1, 0.4, 0.3, 0.8], n_bins=2)
    """
    observed, predicted = metrics.calibration_curve(
        y_true,
        y_prob,
        pos_label=pos_label,
        n_bins=n_bins,
        strategy=strategy,
        sample_weight=sample_weight,
    )
    ax = labelled_axes(ax, "Mean predicted probability", "Share of positives")
    ax.plot(predicted, observed, "o-", markersize=4, label=_entry(label))
    top = max(ax.dataLim.xmax, ax.dataLim.ymax) or 1.0  # Of any earlier curves too.
    ax.axline((0, 0), (top, top), **GUIDE)
    limits = -0.02 * top, 1.04 * top
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    if label is not None:
        ax.legend(loc="upper left")
    return ax


@checks_row_order
def lift_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    n_bins: int = 10,
    pos_label: Any = None,
    sample_weight: ArrayLike = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `fastfit.metrics.lift_table`: the cumulative lift as a line, and each bin's as a step.

    Parameters
    ----------
    y_true, y_score, n_bins, pos_label, sample_weight
        As in `fastfit.metrics.lift_table`.
    label : str, optional
        The score's name in the legend.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = lift_curve([0, 0, 1, 1], [1, 3, 2, 4], n_bins=4)
    """
    table = metrics.lift_table(
        y_true, y_score, n_bins=n_bins, pos_label=pos_label, sample_weight=sample_weight
    )
    if not table.positives.any():
        raise ValueError("A lift curve needs rows of the positive class.")
    ax = labelled_axes(ax, "Share of rows, from the highest score", "Lift")
    name = _entry(label) or "Cumulative"
    (line,) = ax.plot(table.depth, table.cumulative_lift, "o-", markersize=4, label=name)
    edges, entry = np.append(0, table.depth), "In each bin" if label is None else None
    ax.stairs(table.lift, edges, fill=True, alpha=0.2, color=line.get_color(), label=entry)
    ax.axhline(1, **GUIDE)
    ax.set(xlim=(0, 1.01))
    ax.legend(loc="upper right")
    return ax


def _entry(label: str | None) -> str | None:
    return None if label is None else as_literal(label)
