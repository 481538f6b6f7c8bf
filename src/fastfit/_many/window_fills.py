"""Imputation in rolling fits, where each window imputes its own mean."""

import dataclasses

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Design, Floats
from fastfit._many.inputs import Inputs
from fastfit._many.windows import Windows
from fastfit._validation.features import Features
from fastfit.terms.columns import NumberColumn


@dataclasses.dataclass(frozen=True)
class WindowFills:
    # By column and by the row that ends the window. It is NaN where the window has no value, and in
    # one more entry, for the row before a series.
    means: dict[str, Floats]
    # The columns that the rolling pass fills, by their features. It cannot fill one in a product
    # or a function.
    in_pass: dict[int, NumberColumn]

    @classmethod
    def of(cls, inputs: Inputs, windows: Windows) -> "WindowFills":
        spec, rows, means = inputs.spec, windows.order, {}
        limit = core.largest_rolling_value  # The fits name the cell that is beyond it.
        for name, missing in inputs.filled.items():
            means[name] = np.full(inputs.rows + 1, np.nan)
            found = core.window_means(windows.lengths, inputs.values[name][rows], missing[rows])
            means[name][rows] = np.clip(found, -limit, limit, out=found)
        plain = means.keys() - spec.rules.derived.union(*spec.rules.crossed)
        columns = [
            (run.start, column)
            for term, run in spec.runs()
            if isinstance(column := term.columns[0], NumberColumn) and column.name in plain
        ]
        return cls(means, dict(columns[: core.most_rolling_features - spec.size]))

    def features(self, inputs: Inputs, before: Array) -> Features:
        """Impute the mean of the window `before` each row, which is the one that predicts it."""
        spec, values = inputs.spec, inputs.with_fills(self.means, before)
        parts = [term.encode(values) for term, _ in spec.runs()]
        return Features(parts, inputs.rows, spec.size, spec.labels)

    def for_pass(
        self, inputs: Inputs, windows: Windows, features: Features
    ) -> tuple[Design, list[tuple[int, Floats]]]:
        """Return X and its filled columns, as solvers/many/rolling.hpp describes them."""
        starts = [run.start for _, run in inputs.spec.runs()]
        parts, marks, filled = dict(zip(starts, features.data, strict=True)), [], []
        for feature, column in self.in_pass.items():
            marks.append(missing := inputs.missing[column.name])
            stand_ins = _stand_ins(parts[feature], missing, windows)
            parts[feature] = np.where(missing, stand_ins, parts[feature])
            filled.append((feature, self.means[column.name][:-1] - stand_ins))
        return [*parts.values(), *marks], filled


def _stand_ins(values: Array, missing: Array, windows: Windows) -> Floats:
    """Give each row the median of its series' first five values, as it is near their means."""
    present = np.flatnonzero(~missing[windows.order])
    bounds = present.searchsorted(windows.series_starts)
    firsts = np.minimum(bounds[:-1, None] + np.arange(5), bounds[1:, None] - 1)
    medians = np.median(values[windows.rows[present[firsts]]], axis=1)
    if len(medians) == 1:
        return np.asarray(medians, float)
    found = np.empty(len(values))
    found[windows.rows] = medians.repeat(np.diff(windows.series_starts))
    return found
