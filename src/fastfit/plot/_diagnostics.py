"""The four usual checks of a regression."""

from typing import TYPE_CHECKING

import numpy as np

from fastfit._common.optional import needs_extra
from fastfit.inference import Summary
from fastfit.plot.axes import GUIDE, labelled_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DOTS, _NAMED_ROWS, _BINS = 5000, 3, 12


def diagnostics(fit: Summary) -> "Figure":
    """Draw the residuals-versus-fitted, normal Q-Q, scale-location and leverage plots of a fit.

    The three most influential rows are labelled with their positions in the data. With more than
    5,000 rows, only the most extreme rows and an even sample of the others are drawn.

    Parameters
    ----------
    fit : Summary
        From `fastfit.ols`, `fastfit.glm` or `fastfit.summarize`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = diagnostics(ols("y ~ x", {"y": [1, 3, 2, 5, 9], "x": [0, 1, 2, 3, 4]}))
    """
    from scipy.special import ndtri

    if not isinstance(fit, Summary):
        raise TypeError(f"fit must be a result of ols, glm or summarize; got {type(fit).__name__}.")
    with needs_extra("plot"):
        from matplotlib import pyplot

    found = fit.diagnostics()
    scaled, fitted, count = np.nan_to_num(found.standardized), found.fitted, len(found.row)
    quantiles = np.empty(count)
    quantiles[np.argsort(scaled)] = ndtri((np.arange(count) + 0.5) / count)
    by_influence = np.argsort(-np.nan_to_num(found.cooks_distance), kind="stable")
    extreme = (np.argsort(-own)[: _MOST_DOTS // 20] for own in (abs(scaled), found.leverage))
    sample = by_influence[:: count // _MOST_DOTS + 1]
    shown = np.unique(np.concatenate([sample, by_influence[:_NAMED_ROWS], *extreme]))
    name = "Standardized residual"
    panels = [
        (fitted, found.residual, "Fitted value", "Residual"),
        (quantiles, scaled, "Normal quantile", name),
        (fitted, np.sqrt(abs(scaled)), "Fitted value", f"√|{name}|"),
        (found.leverage, scaled, "Leverage", name),
    ]
    figure, axes = pyplot.subplots(2, 2, figsize=(9, 7), layout="constrained")
    for ax, (x, y, *labels) in zip(axes.flat, panels, strict=True):
        labelled_axes(ax, *labels).scatter(x[shown], y[shown], s=12, alpha=0.5, linewidths=0)
        for k in by_influence[:_NAMED_ROWS]:
            ax.annotate(str(found.row[k]), (x[k], y[k]), (3, 3), textcoords="offset points", size=8)
        if x is fitted:
            bins = np.array_split(np.argsort(x), min(_BINS, count // 8 + 1))
            ax.plot([x[own].mean() for own in bins], [y[own].mean() for own in bins], "tab:red")
    axes[0, 0].axhline(0, **GUIDE)
    axes[0, 1].axline((0, 0), slope=1, **GUIDE)
    ax = axes[1, 1]
    ax.set(xlim=(0, min(1.1 * found.leverage.max(), 1)), ylim=ax.get_ylim())
    leverage = np.linspace(0, ax.get_xlim()[1], 200)[1:]
    bound = np.sqrt(0.5 * found.leverage.sum() * (1 - leverage) / leverage)
    ax.plot(leverage, -bound, leverage, bound, **GUIDE)[0].set_label("Cook's distance 0.5")
    ax.legend(frameon=False, fontsize="small")
    return figure
