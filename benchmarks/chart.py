"""Draws the README's chart from the ratios that the benchmarks last left in build/."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

ROOT = Path(__file__).parent.parent
RATIOS = ROOT / "build/ratios.json"
YARDSTICKS = {  # They stand in for peers, but do less work or are fastfit itself.
    "20, grown as the fit",
    "20,000 rows",
    "a copy by Polars",
    "a threaded read of X",
    "classical",
    "each tenth of the columns",
    "one fit in memory",
    "single fits in a loop",
    "the fit in memory",
    "the same without gaps",
    "with theta given",
    "without a formula",
    "without curves",
    "without it",
    "without reasons",
    "without them",
}
TIME_COLUMNS = [(1.17, "right"), (1.38, "right"), (1.41, "left")]  # In widths of the bars' panel.
MOST_BARS = 14  # In each panel, unless the losses alone are more.


class Row(NamedTuple):
    peer: str
    ratio: float
    seconds: float  # fastfit's.
    target: float
    real: bool


def rounded(value):
    return f"{value:.2g}" if value < 10 else f"{value:,.0f}"


def duration(seconds):
    return f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(1e3 * seconds)} ms"


def headline(rows):
    """Every loss, and wins at even steps of rank from the largest to the smallest."""
    ranked = sorted(rows, key=lambda name: -rows[name].ratio)
    wins = [name for name in ranked if rows[name].ratio >= 1]
    losses = ranked[len(wins) :]
    count = min(len(wins), max(MOST_BARS - len(losses), 3))
    shown = [wins[round(k)] for k in np.linspace(0, len(wins) - 1, count)] + losses
    return {name: rows[name] for name in shown}


def draw_panel(ax, title, rows):
    shown = headline(rows)
    if len(shown) < len(rows):
        title += f": {len(shown)} of {len(rows)}, evenly by rank, with every loss"
    ratios = np.array([row.ratio for row in shown.values()])
    colours = np.where(ratios < 1, "tab:red", "tab:blue")
    ax.barh([name.replace(" x ", " × ") for name in shown], ratios - 1, left=1, color=colours)
    for place, row in enumerate(shown.values()):
        ax.text(1.08 * max(row.ratio, 1), place, f"{rounded(row.ratio)}×", va="center", size=9)
    times = [(duration(r.seconds), duration(r.seconds * r.ratio), r.peer) for r in shown.values()]
    for place, cells in [(-1, ("fastfit", "Peer", "")), *enumerate(times)]:
        weight = "bold" if place < 0 else "normal"
        for cell, (x, side) in zip(cells, TIME_COLUMNS, strict=True):
            where = ax.get_yaxis_transform()
            ax.text(x, place, cell, transform=where, ha=side, va="center", size=9, weight=weight)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_title(title, loc="left", size=10, weight="bold")
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.tick_params(labelsize=9, labelbottom=True)
    ax.spines[["top", "right"]].set_visible(False)


def draw(rows):
    rows = {name: row for name, row in rows.items() if row.peer not in YARDSTICKS}
    panels = {
        title: own
        for title, real in (("Real data", True), ("Generated data", False))
        if (own := {name: row for name, row in rows.items() if row.real == real})
    }
    heights = [len(headline(own)) for own in panels.values()]
    figure = Figure((10.5, 0.24 * sum(heights) + 0.7 * len(panels) + 0.3), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    for ax, (title, own) in zip(axes, panels.items(), strict=True):
        draw_panel(ax, title, own)
    ratios = [row.ratio for row in rows.values()]
    axes[-1].set(xscale="log", xlabel="times as fast as the fastest accurate peer")
    axes[-1].set_xticks([0.1, 1, 10, 100, 1000], ["0.1", "1", "10", "100", "1,000"])
    axes[-1].set_xlim(0.8 * min(1, *ratios), 3 * max(ratios))  # The labels need the room.
    return figure


if __name__ == "__main__":
    found = {name: Row(*row) for name, row in json.loads(RATIOS.read_text()).items()}
    draw(found).savefig(ROOT / "docs/figures/benchmarks.png", dpi=100, bbox_inches="tight")
