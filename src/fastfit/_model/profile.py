"""The distribution of a model's training rows, and the drift of later rows from it."""

import dataclasses
import threading
from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.declared import FINITE, Constraint, check_value
from fastfit._common.text_table import ShownAsFrame, TextTable, distinct_names
from fastfit._common.types import Array, Floats
from fastfit._model.fitted import FittedModel
from fastfit._model.shares import ReferenceRow
from fastfit._table.cells import Cells
from fastfit._table.columns.counts import Counts
from fastfit.terms.columns import LevelColumn
from fastfit.terms.functions import Values
from fastfit.terms.offset_column import NO_EXPOSURE
from fastfit.terms.row_sample import OFFSETS, RowSample, spread_rows

_LEAST_ROWS = 5  # At or beyond each value that places an edge, so that none gives away a row.
_TAIL = 0.01
_MOST_LEVELS = 50  # The others share a bin.
_SHOWN_COLUMNS = 40
_DRIFT_ROWS = 2000  # Of a batch, which has some 100,000.


class Distribution(TypedDict):
    """The last bin has the missing cells and the unseen levels."""

    name: str
    edges: NotRequired[Annotated[Floats, FINITE]]  # Levels have none.
    shares: Annotated[Floats, FINITE]
    missing: float
    means: Annotated[Floats, FINITE]  # Of its contribution to each output.


class Profile(TypedDict):
    rows: int
    columns: list[Distribution]
    scores: list[Distribution]
    offsets: NotRequired[Distribution]  # Of the model's offset column, or its exposure's logarithm.


def _distributions(profile: Profile) -> list[Distribution]:
    offsets = [profile["offsets"]] if "offsets" in profile else []
    return [*profile["columns"], *offsets, *profile["scores"]]


def _is_whole(profile: Profile, sizes: dict[str, int]) -> bool:
    check_value(profile, "the profile", Profile)
    for part in _distributions(profile):
        check_value(part, "a column's profile", Distribution)
        bins = part["edges"].size + 2 if "edges" in part else part["shares"].size
        if part["shares"].shape != (bins,) or part["means"].shape != (sizes["outputs"],):
            return False
    return profile["rows"] > 0 and len(profile["scores"]) == sizes["outputs"]


WHOLE_PROFILE = Constraint("have a share for each bin", _is_whole)  # type: ignore[arg-type]


def explained(model: FittedModel, sample: RowSample) -> tuple[Floats, Floats]:
    """Return rows × columns × outputs of contributions, and rows × outputs of scores."""
    spec, row = model.spec, ReferenceRow(model.spec)
    shares = row.shares_of(sample.as_read(spec), sample.rows)
    found = core.contributions(shares, sample.rows, len(spec.inputs), np.atleast_2d(model.coef))
    return found, found.sum(axis=1) + model.scores(row.features()[None]).ravel()


def profile_of(model: FittedModel, sample: RowSample) -> Profile:
    contributions, scores = explained(model, sample)
    means, columns = contributions.mean(axis=0), []
    for column, own in zip(model.spec.columns, means, strict=True):
        values = sample.values[column.name]
        if isinstance(column, LevelColumn):
            missing = float(np.mean(values == column.index.missing)) * (column.index.missing >= 0)
            shares = _level_counts(values, column) / sample.rows
            columns.append(
                Distribution(name=column.name, shares=shares, missing=missing, means=own)
            )
        else:
            columns.append(_of_numbers(column.name, values, own))
    of_scores = [_of_numbers("(score)", own, means.sum(axis=0)) for own in scores.T]
    profile = Profile(rows=sample.rows, columns=columns, scores=of_scores)
    if model.offset_column and OFFSETS in sample.values:
        offsets, mean = _offsets_of(sample)
        profile["offsets"] = _of_numbers(model.offset_column.name, offsets, np.array([mean]))
        profile["offsets"]["missing"] = 0.0
    return profile


def _offsets_of(sample: RowSample) -> tuple[Floats, float]:
    """Return the offsets and their mean. Rows with no exposure get NaN, which has its own bin."""
    offsets = sample.values[OFFSETS]
    is_exposed = offsets > NO_EXPOSURE
    mean = offsets[is_exposed].mean() if is_exposed.any() else 0.0
    return np.where(is_exposed, offsets, np.nan), mean


def _of_numbers(name: str, values: Array, means: Floats) -> Distribution:
    ordered = np.sort(values[~np.isnan(values)]).astype(np.float64)
    edges = _edges(ordered)
    ends = [0, *ordered.searchsorted(edges, "right"), len(ordered), len(values)]
    shares = np.diff(ends) / len(values)
    return Distribution(
        name=name, edges=edges, shares=shares, missing=float(shares[-1]), means=means
    )


def _edges(ordered: Floats) -> Floats:
    """Return the outer quantiles and the deciles, each halfway between two distinct values.

    So no value that many rows share moves to another bin when its last digit is rounded.
    """
    count = len(ordered)
    if count < 4 * _LEAST_ROWS:
        return np.empty(0)
    tail = max(int(_TAIL * count), _LEAST_ROWS)
    inner = ordered[_LEAST_ROWS - 1 : count - _LEAST_ROWS + 1]
    distinct = inner[np.append(True, np.diff(inner) > 0)]
    gaps = np.diff(distinct) if len(distinct) > 1 else np.array([2e-6 * (abs(distinct[0]) or 1)])
    halfway = distinct[:-1] + np.diff(distinct) / 2
    cuts = np.concatenate([[distinct[0] - gaps[0] / 2], halfway, [distinct[-1] + gaps[-1] / 2]])
    low, high = distinct.searchsorted(ordered[[tail, count - 1 - tail]])
    deciles = distinct.searchsorted(ordered[np.arange(1, 10) * count // 10])
    places = np.concatenate(
        [[low, high + 1], deciles.clip(low, high), np.minimum(deciles[-1:] + 1, high + 1)]
    )
    places = np.arange(low, high + 2) if high - low < 10 else np.unique(places)
    return np.asarray(cuts[places])


def _number_counts(values: Array, edges: Floats) -> Array:
    bins = np.where(np.isnan(values), len(edges) + 1, edges.searchsorted(values))
    return np.bincount(bins, minlength=len(edges) + 2)


def _level_counts(codes: Array, column: LevelColumn) -> Array:
    size = min(column.size, _MOST_LEVELS + 1)
    return np.bincount(np.where(codes < 0, size, np.minimum(codes, size - 1)), minlength=size + 1)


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

    def __fastfit_tables__(self) -> list[TextTable]:
        return [self._table()]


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
        self._listed = _distributions(self._profile)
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
            _level_counts(sample.values[column.name], column)
            if isinstance(column, LevelColumn)
            else _number_counts(sample.values[column.name], own["edges"])
            for column, own in zip(spec.columns, self._listed, strict=False)
        ]
        sums = rows * np.einsum("ijk->jk", contributions) / sample.rows
        if self.offset_column:
            sampled, mean = _offsets_of(sample)
            bins.append(_number_counts(sampled, self._profile["offsets"]["edges"]))
            sums = np.vstack([sums, rows * mean])
        bins += map(_number_counts, scores.T, (own["edges"] for own in self._profile["scores"]))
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
