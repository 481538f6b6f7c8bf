"""Draws the README's chart from the ratios that the benchmarks last left in build/."""

import json
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).parent.parent
RATIOS = ROOT / "build/ratios.json"

if __name__ == "__main__":
    # Other workloads with a target of one or less only guard against a cliff.
    rows = {
        name: row
        for name, row in json.loads(RATIOS.read_text()).items()
        if row[2] > 1 or name == "OLS 50,000 x 1,000"
    }
    figure = Figure((8, 0.27 * len(rows) + 0.8), layout="constrained")
    ax = figure.add_subplot(
        xscale="log", xlim=(0.5, 2000), xlabel="times as fast as the fastest accurate peer"
    )
    bars = ax.barh(list(rows), [ratio for _, ratio, _ in rows.values()])
    ax.bar_label(
        bars, [f"{ratio:.3g}× {peer}" for peer, ratio, _ in rows.values()], padding=3, size=8
    )
    ax.axvline(1, color="black", linewidth=0.8, zorder=0)
    ax.set_xticks([1, 10, 100], ["1", "10", "100"])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/benchmarks.png", dpi=100)
