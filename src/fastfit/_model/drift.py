"""How later rows differ from a model's profile of its training rows."""

import dataclasses
import threading
from typing import Any

import numpy as np

from fastfit._common.text_table import ShownAsFrame, TextTable, distinct_names
from fastfit._common.types import Floats
from fastfit._model.fitted import FittedModel
from fastfit._model.profile import (
    Profile,
    distributions,
    explained,
    level_counts,
    number_counts,
    offsets_of,
)
from fastfit._table.cells import Cells
from fastfit._table.columns.counts import Counts
from fastfit.terms.columns import LevelColumn
from fastfit.terms.functions import Values
from fastfit.terms.row_sample import RowSample, spread_rows

_SHOWN_COLUMNS = 40
_DRIFT_ROWS = 2000  # Of a batch, which has some 100,000.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Drift(ShownAsFrame):
    """The result of `drift`, with an entry for each of the model's columns and then for its score.

    Attributes
    ----------
    names : list of str
    psi : ndarray
        The population stability index. Under 0.1 is commonly read as stable, and over 0.25 as a
        large change.
    missing, missing_in_fit : ndarray
        The share of missing values in the new rows, and in the training rows.
    unseen : ndarray
        The share of rows with a level that was not seen in the fit.
    beyond : ndarray
        The share of numeric values outside the range that held about 98% of the training rows.
    score_shift : ndarray
        How far the column has moved the mean of the linear predictor. With two classes, that is
        the positive class's. With several outputs, it is the largest shift of any.
    rows : int
        The number of new rows.
    """

    __module__ = "fastfit"  # Pickles name a class by its module.

    names: list[str]
    psi: Floats
    missing: Floats
    missing_in_fit: Floats
    unseen: Floats
    beyond: Floats
    score_shift: Floats
    rows: int

    def _frame_columns(self) -> dict[str, Any]:
        return {"column": self.names} | {
            k: v for k, v in vars(self).items() if k not in ("names", "rows")
        }

    def _table(self) -> TextTable:
        order = np.argsort(-self.psi, kind="stable")
        shares = self.missing, self.missing_in_fit, self.unseen, self.beyond
        rows = [
            [
                self.names[j],
                f"{self.psi[j]:.3f}",
                *(f"{own[j]:.1%}" for own in shares),
                f"{self.score_shift[j]:+.3g}",
            ]
            for j in order[:_SHOWN_COLUMNS]
        ]
        notes = [f"... and {len(order) - len(rows):,} more columns"] * (len(rows) < len(order))
        return TextTable(f"Drift of {self.rows:,} rows", list(self._frame_columns()), rows, notes)


class DriftTotals:
    """Adds up batches, on any thread. It bins at most `most_rows` rows of each."""

    def __init__(self, model: FittedModel, profile: Profile, most_rows: int = _DRIFT_ROWS) -> None:
        self._model, self._most_rows = model, most_rows
        columns = model.spec.columns
        if [own["name"] for own in profile["columns"]] != model.spec.inputs or any(
            isinstance(column, LevelColumn) == ("edges" in own)
            for column, own in zip(columns, profile["columns"], strict=True)
        ):
            raise ValueError("The model's profile does not match its columns.")
        self.offset_column = model.offset_column if "offsets" in profile else None
        self._profile = profile.copy()
        if not self.offset_column:
            self._profile.pop("offsets", None)
        self._lock = threading.Lock()
        self.clear()

    def clear(self) -> None:
        self._listed = distributions(self._profile)
        self._inputs = self._listed[: -self._model.outputs]
        self._bins = [np.zeros(len(own["shares"])) for own in self._listed]
        self._sums = np.zeros((len(self._inputs), self._model.outputs))
        self._counts, self._sampled = Counts(), 0

    def add(self, values: Values, cells: Cells, offsets: Floats | None) -> None:
        """Add a batch. `values` are what the spec read from `cells`, which hold their counts."""
        spec, rows, counts = self._model.spec, cells.rows, cells.counts or Counts()
        sample = RowSample.of(spec, values, cells, spread_rows(rows, self._most_rows), offsets)
        contributions, scores = explained(self._model, sample)
        bins = [
            level_counts(sample.values[column.name], column)
            if isinstance(column, LevelColumn)
            else number_counts(sample.values[column.name], own["edges"])
            for column, own in zip(spec.columns, self._listed, strict=False)
        ]
        sums = rows * np.einsum("ijk->jk", contributions) / sample.rows
        if self.offset_column:
            sampled, mean = offsets_of(sample)
            bins.append(number_counts(sampled, self._profile["offsets"]["edges"]))
            sums = np.vstack([sums, rows * mean])
        bins += map(number_counts, scores.T, (own["edges"] for own in self._profile["scores"]))
        with self._lock:
            for total, own in zip(self._bins, bins, strict=True):
                total += own * (rows / sample.rows)
            self._sums += sums
            self._counts.add(counts)
            self._counts.rows += rows - counts.rows
            self._sampled += sample.rows

    def result(self) -> Drift:
        model, listed, rows = self._model, self._listed, self._counts.rows
        if not rows:
            raise ValueError("There are no rows to measure drift on.")
        moved = self._sums / rows - np.array([own["means"] for own in self._inputs])
        moved *= model.facing_positive()[2]
        of_scores = moved[: len(model.spec.inputs)].sum(axis=0)  # Scores leave out the offset.
        shifts = [*moved[np.arange(len(moved)), abs(moved).argmax(axis=1)], *of_scores]
        labels = range(model.outputs) if model.classes is None else model.classes.tolist()
        scores = ["(score)"] if model.outputs == 1 else [f"(score of {own})" for own in labels]
        names = distinct_names([*(own["name"] for own in self._inputs), *scores])
        shares = [own / rows for own in self._bins]
        # An empty bin counts as half a row of the smaller sample.
        least = 0.5 / min(self._profile["rows"], self._sampled)
        pairs = (
            (now.clip(least), own["shares"].clip(least))
            for now, own in zip(shares, listed, strict=True)
        )
        beyond = [
            now[0] + now[-2] if len(then.get("edges", ())) else 0.0
            for now, then in zip(shares, listed, strict=True)
        ]
        return Drift(
            names,
            np.array([(now - then) @ np.log(now / then) for now, then in pairs]),
            np.array([self._counts.filled[name] / rows for name in names]),
            np.array([own["missing"] for own in listed]),
            np.array([self._counts.unseen[name] / rows for name in names]),
            np.array(beyond),
            np.array(shifts),
            rows,
        )
