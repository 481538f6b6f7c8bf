"""What the plots share."""

from typing import TYPE_CHECKING, Any, TypeAlias

from fastfit._optional import needs_extra
from fastfit._text_table import printable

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


def as_literal(text: Any) -> str:
    """Keep matplotlib from reading text as mathematics, or hiding it for its first underscore."""
    escaped = printable(text).replace("$", r"\$")
    return " " + escaped if escaped.startswith("_") else escaped
