"""A table's rows with their targets and weights."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from fastfit import _fastfit_core as core
from fastfit._cli.arguments import shows_progress
from fastfit._cli.roles import Roles
from fastfit._cli.sample import Sample
from fastfit._common.messages import list_some
from fastfit._common.progress import progress_bar
from fastfit._common.types import Array
from fastfit._scoring.offsets import read_column, read_floats, read_required
from fastfit._table.class_labels import class_positions
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.counts import Counts, sorted_nonzero
from fastfit._table.columns.numbers import number_advice
from fastfit._table.columns.plain_columns import PlainColumns
from fastfit._table.columns.text import to_text
from fastfit._table.files.totals_row import TotalsRowCheck
from fastfit._table.polars import pl
from fastfit._validation.features import Features
from fastfit.terms.column_warnings import RESET_INDEXES
from fastfit.terms.offset_column import OffsetColumn


class Rows(NamedTuple):
    batch: Batch
    targets: pl.Series  # Numbers, or the classes' text.
    weights: Array | None
    column: OffsetColumn | None
    values: Array | None  # Of that column.

    def where(self, kept: Array) -> "Rows":
        mask = pl.Series(kept)
        weights, values = (
            None if own is None else own[kept] for own in (self.weights, self.values)
        )
        return Rows(self.batch.where(mask), self.targets.filter(mask), weights, self.column, values)

    def sample(self, classes: Array | None, features: Features | None = None) -> Sample:
        """Return these rows for a fit. Without `features`, X has only any offsets."""
        X = features or Features([], self.batch.rows, 0, None)
        if self.column and self.values is not None:
            X = self.column.carried_by(X, self.values)
        y = self.targets.to_numpy() if classes is None else classes[self.class_positions(classes)]
        return Sample(X, y, self.weights)

    def class_positions(self, classes: Array) -> Array:
        positions = class_positions(classes, self.targets.unique())
        problem = f"{{}} is not one of the model's classes: {list_some(classes.tolist())}."
        self.batch.refuse_any(~self.targets.is_in(list(positions) or [""]), self.targets, problem)
        return self.targets.replace_strict(positions, return_dtype=pl.Int32).to_numpy()


class LabelledTable:
    """Each iteration reads the table, skips rows with no target or exposure, and counts anew."""

    def __init__(
        self,
        roles: Roles,
        strict: bool | str,
        classifies: bool,
        family: core.Family | None,
        classes: Sequence[str] | None = None,
    ) -> None:
        """`classes` are those of a fitted model. None of them is ever read as missing.

        A target outside the domain of any `family` is refused.
        """
        self._table, self._target, self._weight, self._offset, by, features, text = roles
        self._strict, self._classifies = strict, classifies
        self._family, self._classes = family, classes
        others = filter(None, [roles.weight, roles.offset and roles.offset.name])
        self._names = list(dict.fromkeys([*features, *by, roles.target, *others]))
        self._text = [*text, *by, *[roles.target] * classifies]
        self._summed = [roles.target, *(name for name in self._names if name not in text + by)]
        self.counts, self._unexposed_rows = Counts(), 0
        # Only its text tells whether a column that is named like an index holds whole numbers.
        as_written = {*self._text, *RESET_INDEXES}
        self._plain = PlainColumns([name for name in self._names if name not in as_written])
        self._held: list[Rows] | None = None

    def hold(self) -> None:
        """Read the table into memory. Iterations then give those rows, and keep the counts."""
        self._held = list(self._read())

    def keep_text(self, names: Collection[str]) -> None:
        """Give these columns as they are written, also where some rows are plain numbers."""
        if self._plain.keep_text(names) and self._held is not None:
            self._held = None
            self.hold()

    def __iter__(self) -> Iterator[Rows]:
        return self._read() if self._held is None else iter(self._held)

    def _read(self) -> Iterator[Rows]:
        checked = () if self.counts.rows else self._summed  # The first pass is enough.
        totals = TotalsRowCheck(self._table, checked, self._text, self._target)
        self.counts, self._unexposed_rows = Counts(), 0
        shown = shows_progress()
        total_rows = self._table.row_count() if shown else None
        with totals.refusing(), progress_bar(shown, total_rows) as advance:
            for batch in self._table.batches(self._names, self._text, plain=self._plain):
                totals.add(batch)
                rows = self._labelled(batch)
                if rows.batch.rows:
                    yield rows
                advance(batch.rows)
        if not self.counts.rows and self.counts.unseen:
            raise ValueError(f"No row of {self._table.source} is in a group that has a fit.")
        if not self.counts.rows and self._unexposed_rows:
            raise ValueError(f"No row of {self._table.source} has an exposure above 0.")
        if not self.counts.rows:
            raise ValueError(f"{self._table.source} has no row with a value for {self._target!r}.")

    def facts(self) -> dict[str, Any]:
        """Return the counts of the last pass."""
        counts = self.counts
        rows = {"rows": counts.rows, "unlabelled_rows": counts.unlabelled_rows}
        if self._offset and self._offset.kind == "exposure":
            rows["unexposed_rows"] = self._unexposed_rows
        cells = {"filled": sorted_nonzero(counts.filled), "unseen": sorted_nonzero(counts.unseen)}
        return {**rows, **cells}

    def _labelled(self, batch: Batch) -> Rows:
        cells, notation = batch.columns[self._target], batch.notation
        if self._classifies and self._classes is not None:
            targets = to_text(cells, set(notation.missing) - set(self._classes))
        elif self._classifies:
            targets = to_text(cells, notation.missing_levels)
        else:
            advice = "Correct it, list it in --missing or, to classify, use --model logistic."
            targets = read_floats(batch, self._target, advice)
        if skipped := targets.null_count():
            batch.refuse_any(
                targets.is_null() & (self._strict in (True, "missing")),
                targets,
                "the target is missing.",
            )
            batch, targets = batch.where(targets.is_not_null()), targets.drop_nulls()
        self.counts.unlabelled_rows += skipped
        values = None if self._offset is None else read_column(batch, self._offset)
        weights = None
        if self._weight is not None:
            weights = read_required(batch, self._weight, "weight", number_advice())
        rows = Rows(batch, targets, weights, self._offset, values)
        if values is not None and self._offset and self._offset.kind == "exposure":
            rows = _exposed(rows, values > 0)
            self._unexposed_rows += batch.rows - rows.batch.rows
        self.counts.rows += rows.batch.rows
        if self._family is not None:
            _check_domain(rows.batch, rows.targets, self._family)
        return rows


def _exposed(rows: Rows, is_exposed: Array) -> Rows:
    """Drop the rows with an exposure of 0, which any model predicts as 0."""
    if is_exposed.all():
        return rows
    counted = ~is_exposed if rows.weights is None else ~is_exposed & (rows.weights > 0)
    problem = "the target is {}, but the exposure is 0. Correct one of them, or remove the row."
    rows.batch.refuse_any((rows.targets != 0) & pl.Series(counted), rows.targets, problem)
    return rows.where(is_exposed)


def _check_domain(batch: Batch, targets: pl.Series, family: core.Family) -> None:
    least = family.least_target
    outside, rule = (
        (targets <= least, "above") if family.excludes_least else (targets < least, "at least")
    )
    problem = f"the target is {{}}, but for this model it must be {rule} {least:g}."
    batch.refuse_any(outside, targets, problem)
    if family.most_target == 1:
        problem = (
            "the target is {}, but for this model it must be a proportion, with trials as --weight."
        )
        batch.refuse_any(targets > 1, targets, problem)
