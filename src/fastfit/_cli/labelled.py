"""A table's rows with their targets and weights."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._cli.arguments import shows_progress
from fastfit._cli.roles import Roles
from fastfit._cli.sample import Sample
from fastfit._common.messages import list_some
from fastfit._common.progress import progress_bar
from fastfit._common.types import Array
from fastfit._scoring.offsets import read_column, read_floats, read_required
from fastfit._store.table_model import class_positions, plain_label
from fastfit._table.codes import summed
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.counts import Counts, sorted_nonzero
from fastfit._table.columns.numbers import is_number_like, number_advice
from fastfit._table.columns.plain_columns import PlainColumns
from fastfit._table.columns.text import to_text
from fastfit._table.files.totals_row import TotalsRowCheck
from fastfit._table.polars import pl
from fastfit._table.spelling import commonest_first, merge_spellings, spells_codes
from fastfit._validation.features import Features
from fastfit.terms.batches import MOST_SPELLINGS
from fastfit.terms.column_warnings import RESET_INDEXES, warn_of_levels
from fastfit.terms.offset_column import OffsetColumn

_MOST_CLASSES = 100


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
            advice = "Correct it, list it in --missing or, for classes, use --model logistic."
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


def find_classes(parts: Iterable[Rows], target: str, is_text: bool) -> Array:
    """Return the sorted classes: integers or Booleans if all are such, and otherwise text."""
    texts = _count_classes(parts, target, not is_text)
    if len(texts) == 1:
        raise ValueError(f"The target {target!r} has only one class, {list_some(list(texts))}.")
    if not is_text:
        warn_of_levels(target, list(texts))
    words = [text for text in texts if not is_number_like(text)]
    words_are_rare = 2 * sum(texts[word] for word in words) < texts.total()
    if words and words_are_rare and len(texts) - len(words) > 1 and not is_text:
        for rows in parts:
            problem = f"{{}} is not a number, as the other classes are. {number_advice()}"
            rows.batch.refuse_any(rows.targets.is_in(words), rows.targets, problem)
    labels = list(map(plain_label, texts))
    if set(map(type, labels)) in ({int}, {bool}):
        return np.unique(labels)
    return np.array(sorted(texts), dtype=object)


def _count_classes(parts: Iterable[Rows], target: str, ignores_case: bool) -> Counter[str]:
    """Return the rows of each class, under its commonest spelling."""
    seen: Counter[str] = Counter()
    by_file: defaultdict[str, set[str]] = defaultdict(set)
    for rows in parts:
        found = dict(rows.targets.alias("class").value_counts().rows())
        seen.update(found)
        by_file[rows.batch.source].update(found)
        if len(seen) > MOST_SPELLINGS * _MOST_CLASSES:
            break
    texts, counts = list(seen), np.array(list(seen.values()))
    are_codes = any(spells_codes(list(own)) for own in by_file.values())
    counts = summed(merge_spellings(texts, counts, are_codes, ignores_case), counts, len(texts))
    if np.count_nonzero(counts) > _MOST_CLASSES or len(seen) > MOST_SPELLINGS * _MOST_CLASSES:
        raise ValueError(
            f"The target {target!r} has more than {_MOST_CLASSES} classes. If it is a "
            "quantity, choose another --model."
        )
    return Counter({texts[k]: int(counts[k]) for k in commonest_first(texts, counts) if counts[k]})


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
    problem = f"the target is {{}}, but this model's must be {rule} {least:g}."
    batch.refuse_any(outside, targets, problem)
    if family.most_target == 1:
        problem = (
            "the target is {}, but this model's must be a proportion, with trials as --weight."
        )
        batch.refuse_any(targets > 1, targets, problem)
