"""What the plots share."""

from typing import TYPE_CHECKING, Any, TypeAlias

from fastfit._common.optional import needs_extra
from fastfit._common.text_table import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes: TypeAlias = Any

GUIDE: dict[str, Any] = {"color": "0.6", "linewidth": 1, "linestyle": "--", "zorder": 1}


def labelled_axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    if ax is None:
        with needs_extra("plot"):
            from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=x_label, ylabel=y_label)
    return ax


def two_panels(ax: Axes | None) -> tuple[Axes, Axes]:
    """Give the right half of the axes' place to new ones."""
    if ax is None:
        ax = labelled_axes(None, "", "")
        ax.figure.set_size_inches(9, 4)  # type: ignore[union-attr]
    if (place := ax.get_subplotspec()) is None:
        left, bottom, width, height = ax.get_position().bounds
        ax.set_position((left, bottom, 0.45 * width, height))
        return ax, ax.figure.add_axes((left + 0.55 * width, bottom, 0.45 * width, height))
    halves = place.subgridspec(1, 2)
    ax.set_subplotspec(halves[0])
    return ax, ax.figure.add_subplot(halves[1])


def as_literal(text: Any) -> str:
    """Keep matplotlib from reading text as mathematics, or hiding it for its first underscore."""
    escaped = printable(text).replace("$", r"\$")
    return " " + escaped if escaped.startswith("_") else escaped
