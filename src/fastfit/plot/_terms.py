"""Plots of an additive model's terms."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastfit._additive.result import AdditiveTerm, AdditiveTerms
from fastfit._common.optional import needs_extra
from fastfit._common.parameters import check_integer
from fastfit._common.types import Array, Floats
from fastfit.plot.axes import GUIDE, Axes, as_literal
from fastfit.terms.date_parts import CALENDAR_NAMES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TERMS = 60  # By default. Their figure is then 40 inches tall.
_MOST_NAMED_LEVELS = 16
_LONGEST_NAME = 18


def terms(model: Any, which: int | Sequence[str] | None = None, *, columns: int = 4) -> "Figure":
    """Draw an additive model's terms, the most important first.

    A numeric column is a curve with a 95% band, above a histogram of the training rows. A
    categorical column has a dot and a 95% interval for each level. An interaction is a heat map.

    Parameters
    ----------
    model : a fitted AdditiveRegressor or AdditiveClassifier
    which : int or list of str, optional
        How many terms, or their names. By default all, up to 60.
    columns : int
        The number of panels in each row of the figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> x = [[k] for k in range(-20, 21)]
    >>> figure = terms(AdditiveRegressor().fit(x, [abs(k) for [k] in x]))
    """
    if not isinstance(found := getattr(model, "terms_", None), AdditiveTerms):
        raise ValueError("model must be a fitted AdditiveRegressor or AdditiveClassifier.")
    names = [which] if isinstance(which, str) else which
    if not (isinstance(names, Sequence) and names):
        names = list(found)[: _MOST_TERMS if names is None else check_integer(names, "which", 1)]
    # A heat map can show only one class.
    panels = [
        (term, k)
        for term in map(found.__getitem__, names)
        for k in range(len(term.classes) if term.classes and term.kind == "pair" else 1)
    ]
    columns = min(check_integer(columns, "columns", 1), len(panels))
    rows = math.ceil(len(panels) / columns)
    with needs_extra("plot"):
        from matplotlib import pyplot

    figure = pyplot.figure(figsize=(3.3 * columns, 2.6 * rows), layout="constrained")
    figure.supylabel(as_literal(f"Effect on the {found.scale}"), fontsize="medium")
    if which is None and len(names) < len(found):
        figure.suptitle(f"The {len(names)} most important of {len(found):,} terms")
    for number, (term, k) in enumerate(panels, 1):
        ax = figure.add_subplot(rows, columns, number)
        ax.set_title(as_literal(term.name), fontsize="medium")
        ax.tick_params(labelsize="small")
        if term.kind == "pair":
            _draw_pair(ax, term, k)
        else:
            (_draw_curve if term.kind in ("curve", "line") else _draw_levels)(ax, term)
    if drawn := [ax for ax in figure.axes if ax.get_legend_handles_labels()[0]]:
        figure.legend(*drawn[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def _by_class(term: AdditiveTerm) -> list[tuple[str | None, Floats, Floats, Floats]]:
    labels = [as_literal(each) for each in term.classes] if term.classes else [None]
    figures = (each.reshape(len(each), -1).T for each in (term.effect, term.low, term.high))
    return list(zip(labels, *figures, strict=True))


def _draw_curve(ax: Axes, term: AdditiveTerm) -> None:
    (x,) = term.values
    ax.axhline(0, **GUIDE)
    for label, effect, lower, upper in _by_class(term):
        (line,) = ax.plot(x, effect, label=label)
        ax.fill_between(x, lower, upper, color=line.get_color(), alpha=0.2, linewidth=0)
    if term.kind == "line":
        return
    if x.dtype.kind == "M":
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif len(x) > 4 and x[0] >= 0 and x[-1] > 20 * np.median(x):  # A tail would hide the rest.
        _use_logarithms(ax, x)
    scale = ax.xaxis.get_transform()
    places = scale.transform(np.asarray(ax.xaxis.convert_units(x), float))  # type: ignore[no-untyped-call]
    # Each knot has the rows up to halfway to the next.
    edges = np.concatenate([places[:1], places[:-1] / 2 + places[1:] / 2, places[-1:]])
    even = np.linspace(edges[0], edges[-1], min(2 * len(x), 30) + 1)
    rows = np.diff(np.interp(even, edges, np.append(0, term.shares.cumsum())))
    ends, below = scale.inverted().transform(even), ax.get_xaxis_transform()
    ax.stairs(0.25 * rows / rows.max(), ends, fill=True, transform=below, color="0.88", zorder=0)
    ax.margins(x=0)


def _use_logarithms(ax: Axes, x: Floats) -> None:
    if x[0]:
        ax.set_xscale("log")
        return
    decades = 10.0 ** np.arange(np.ceil(np.log10(x[1])), np.log10(x[-1]) + 1)
    ax.set_xscale("symlog", linthresh=decades[0])
    ax.set_xticks([0, *decades[decades <= x[-1]][:: len(decades) // 6 + 1]])


def _draw_levels(ax: Axes, term: AdditiveTerm) -> None:
    (levels,), lines = term.values, _by_class(term)
    order = _order(levels, lines[0][1])
    are_few = len(levels) <= 2 * _MOST_NAMED_LEVELS
    ax.axhline(0, **GUIDE)
    for k, (label, effect, lower, upper) in enumerate(lines):
        x = np.arange(len(levels)) + (k - (len(lines) - 1) / 2) * 0.5 / len(lines)
        (dots,) = ax.plot(x, effect[order], "o", markersize=4 if are_few else 1, label=label)
        alpha = 0.6 if are_few else min(0.3, 30 / len(levels))
        ax.vlines(x, lower[order], upper[order], color=dots.get_color(), alpha=max(alpha, 0.02))
    ax.set_xlim(-0.5, len(levels) - 0.5)
    _set_ticks(ax.xaxis, levels[order])


def _draw_pair(ax: Axes, term: AdditiveTerm, k: int) -> None:
    effect = term.effect[..., k] if term.classes else term.effect
    if term.classes:
        ax.set_title(as_literal(f"{term.name}, for {term.classes[k]}"), fontsize="medium")
    # Knots are evenly spaced here, so that an area is about its share of the rows.
    up, across = term.values
    rows, cols = _order(up, effect[:, -1] - effect[:, 0]), _order(across, effect[-1] - effect[0])
    reach = abs(effect[term.shares > 0]).max(initial=0) or 1.0
    shown = np.where(term.shares > 0, effect, np.nan)[np.ix_(rows, cols)]
    ax.set_facecolor("0.85")  # Where the fit had no rows.
    layout: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    mesh = ax.imshow(shown, "RdBu_r", vmin=-reach, vmax=reach, **layout)
    ax.figure.colorbar(mesh, ax=ax).ax.tick_params(labelsize="small")
    _set_ticks(ax.yaxis, up[rows], as_literal(term.columns[0]))
    _set_ticks(ax.xaxis, across[cols], as_literal(term.columns[1]))


def _ranks(values: Array) -> Any:
    """Return what puts the values in their own order, or None if they have none."""
    if values.dtype != object:
        return values
    names = list(map(str, values.tolist()))
    if set(names) <= set(CALENDAR_NAMES):
        return list(map(CALENDAR_NAMES.index, names))
    return list(map(int, names)) if all(map(str.isdecimal, names)) else None


def _order(values: Array, effect: Floats) -> Array:
    return np.argsort(effect if (ranks := _ranks(values)) is None else ranks, kind="stable")


def _set_ticks(axis: Any, values: Array, label: str = "") -> None:
    places, tilt = np.arange(len(values)), {}
    if _ranks(values) is not None and (values.dtype != object or len(values) > 12):
        places = places[:: math.ceil(len(values) / 5)]
    elif len(values) > _MOST_NAMED_LEVELS:
        places, label = places[:0], f"{len(values):,} levels{label and ' of '}{label}"
    shown = values[places].astype("M8[D]") if values.dtype.kind == "M" else values[places]
    names = [f"{v:.4g}" if isinstance(v, float) else str(v) for v in shown.tolist()]
    if axis.axis_name == "x" and sum(map(len, names)) > 24:
        tilt = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    short = [v if len(v) <= _LONGEST_NAME else v[: _LONGEST_NAME - 1] + "…" for v in names]
    axis.set_ticks(places, list(map(as_literal, short)), **tilt)
    axis.set_label_text(label, fontsize="small")
