"""Plots of predicted counts and amounts."""

import numpy as np

from fastfit import metrics
from fastfit._common.types import ArrayLike
from fastfit.plot.axes import GUIDE, Axes, as_literal, labelled_axes

_MOST_POINTS, _MOST_NAMES = 2000, 30


def lorenz_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    exposure: ArrayLike = None,
    sample_weight: ArrayLike = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `fastfit.metrics.lorenz_curve`, with its Gini coefficient.

    Parameters
    ----------
    y_true, y_pred, exposure, sample_weight
        As in `fastfit.metrics.lorenz_curve`.
    label : str, optional
        The curve's name in the legend.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = lorenz_curve([0, 1, 5], [1, 2, 3])
    """
    x, y = metrics.lorenz_curve(y_true, y_pred, exposure=exposure, sample_weight=sample_weight)
    name = "" if label is None else f"{as_literal(label)}, "
    evenly_spaced = (x + y).searchsorted(np.linspace(0, 2, _MOST_POINTS)[:-1])
    shown = np.unique(np.append(evenly_spaced, len(x) - 1))
    ax = labelled_axes(
        ax, "Share of exposure, from the lowest predicted rate", "Share of the total"
    )
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.plot(x[shown], y[shown], label=f"{name}Gini {1 - 2 * np.trapezoid(y, x):.3f}")
    ax.legend(loc="upper left")
    return ax


def actual_vs_expected(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    by: ArrayLike = None,
    n_bins: int = 10,
    exposure: ArrayLike = None,
    sample_weight: ArrayLike = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the actual and the expected rate of each group, with bars for its exposure.

    Parameters
    ----------
    y_true, y_pred, by, n_bins, exposure, sample_weight
        As in `fastfit.metrics.actual_vs_expected`.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = actual_vs_expected([0, 1, 5], [1, 2, 3])
    """
    table = metrics.actual_vs_expected(
        y_true, y_pred, by=by, n_bins=n_bins, exposure=exposure, sample_weight=sample_weight
    )
    name = "Lowest predicted rate in the bin"
    if by is not None:
        name = as_literal(getattr(by, "name", None) or "Group")
    ax, x = labelled_axes(ax, name, "Rate"), np.arange(len(table.group))
    heights = 0.2 * table.exposure / table.exposure.max()
    ax.bar(x, heights, transform=ax.get_xaxis_transform(), color="0.9", zorder=0)
    ax.plot(x, table.expected / table.exposure, marker=".", label="Expected")
    ax.plot(x, table.actual / table.exposure, "o", markersize=4, label="Actual")
    names = [
        f"{key:.3g}" if isinstance(key, float) else "(missing)" if key is None else as_literal(key)
        for key in table.group
    ]
    step = len(x) // _MOST_NAMES + 1
    ax.set_xticks(x[::step], names[::step], rotation=45, ha="right", rotation_mode="anchor")
    ax.legend(loc="upper left")
    return ax
