"""A model's predictions for the batches of a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.types import Array, Design
from fastfit._many import GroupFits
from fastfit._many.group_fits import grouped_model
from fastfit._many.grouped_model import GroupedModel
from fastfit._many.inputs import Inputs
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._scoring.offsets import read_offsets
from fastfit._table.cells import Cells
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.counts import Counts
from fastfit._table.files.table import Table
from fastfit._table.spelling import LevelIndex
from fastfit.terms.column_warnings import without_indexes
from fastfit.terms.functions import Values
from fastfit.terms.output import sparse_rows
from fastfit.terms.spec import MatrixSpec


class Predictor:
    """Finds a model's columns in a table, and scores their cells."""

    keys: Sequence[str] = ()  # The columns that say which fit a row gets.
    key_indexes: Mapping[str, LevelIndex] = {}
    # Each is given a scored batch's values, cells and offsets.
    watchers: Sequence[Callable[[Values, Cells, Array | None], object]] = ()

    def __init__(self, model: FittedModel, strict: bool | str) -> None:
        self.model, self.strict = model, strict
        self._coef = model.coef  # To find the row whose score overflows.

    @property
    def columns(self) -> list[str]:
        """Any inputs that have names, and any columns of keys and of offsets."""
        spec, offset = self.model.spec, self.model.offset_column
        inputs = spec.inputs if spec.has_names else []
        return list(dict.fromkeys([*inputs, *self.keys, *([offset.name] if offset else [])]))

    @property
    def text_columns(self) -> list[str]:
        spec = self.model.spec
        levels = [column.name for column in spec.categories]
        return levels + [name for name in self.keys if name not in spec.inputs]

    def match_unnamed_features(self, table: Table, others: Sequence[str | None]) -> None:
        """Match a model without feature names to the table's columns in order, except `others`."""
        if offset := self.model.offset_column:
            try:
                for file in table.files:
                    file.positions([offset.name])
            except ValueError as error:
                raise ValueError(f"{offset.purpose}. {error}") from None
        if self.model.spec.has_names:
            return
        size = self.model.spec.size
        others = [*others, *table.resolve(self.columns)]
        for file in table.files:  # No expected name has shown which line is the header.
            file.check_header()
        names = [name for name in table.columns if name not in others]
        names = without_indexes(names, table.indexes, table.source)
        own = [name for name in names if any(name in file.names for file in table.files)]
        if len(own) == size:  # The keys of folders are then no features.
            names = own
        if len(names) != size:
            raise ValueError(
                f"The model has {size} features and no names for them, so "
                f"{table.source} must have just as many other columns; it has {len(names)}: "
                f"{list_some(names)}."
            )
        self.model = self.model._replace(spec=MatrixSpec(names, size))

    def unscored(self, scores: Array) -> Array | None:
        """Tell which rows have no prediction, unless all have one."""
        return None

    def encode_and_predict(self, batch: Batch, counts: Counts) -> Array:
        """Return the predictions of a regressor, or the probabilities of a classifier."""
        if not batch.rows:
            return no_scores(self.model)
        spec, offsets = self.model.spec, read_offsets(batch, self.model.offset_column)
        # The kernel notices NaN and infinity, so only then does encoding take a pass to find them.
        # A function may hide them from it.
        for check_finite in (True,) if spec.rules.functions else (False, True):
            attempt = Counts()
            cells = Cells(batch, attempt, self.strict, check_finite)
            features = spec.encode(cells, values := spec.read(cells))
            try:
                scores = self._means(cells, features.data, offsets)
            except core.NonFiniteError:
                continue
            counts.add(attempt)
            for watcher in self.watchers:
                watcher(values, cells, offsets)
            return scores
        largest_weights = np.fmax.reduce(np.abs(self._coef).reshape(-1, features.cols))
        with np.errstate(all="ignore"):
            sizes = abs(sparse_rows(features)) @ largest_weights
            sizes += 0 if offsets is None else abs(offsets)
        raise _overflow(batch, sizes)

    def _means(self, cells: Cells, data: Design, offsets: Array | None) -> Array:
        return self.model.means(data, offsets)


class GroupPredictor(Predictor):
    """A row whose group has no fit gets NaN, and is counted as one of an unseen level."""

    def __init__(self, grouped: GroupedModel, strict: bool | str) -> None:
        if grouped.key_names is None:
            raise ValueError(
                "The fits do not know which columns hold their keys. Fit with a named column as "
                "the groups, or name it: fastfit.save(fits, path, groups=...)."
            )
        super().__init__(grouped.shared, strict)
        self.keys, self._grouped, self._coef = grouped.key_names, grouped, grouped.coef
        self.key_indexes = dict(zip(self.keys, grouped.index.levels, strict=True))

    def unscored(self, scores: Array) -> Array | None:
        lacking = np.isnan(scores if scores.ndim == 1 else scores[:, 0])
        return lacking if lacking.any() else None

    def encode_and_predict(self, batch: Batch, counts: Counts) -> Array:
        if self._grouped.own is None or not batch.rows:
            return super().encode_and_predict(batch, counts)
        offsets = read_offsets(batch, self.model.offset_column)
        cells = Cells(batch, counts, self.strict)
        groups = self._groups_of(cells)
        try:
            means = self._grouped.own_means(cells, groups, offsets)
        except core.NonFiniteError:
            numbers = Inputs.of(self.model.spec, cells).numbers()
            sizes = np.abs(np.array(numbers.data)).max(axis=0) * (groups >= 0)
            raise _overflow(batch, sizes) from None
        return means if self.model.classes is not None else means[:, 0]

    def _means(self, cells: Cells, data: Design, offsets: Array | None) -> Array:
        means = self._grouped.means(data, self._groups_of(cells), offsets)
        return means if self.model.classes is not None else means[:, 0]

    def _groups_of(self, cells: Cells) -> Array:
        positions = [cells.positions(key, index, False) for key, index in self.key_indexes.items()]
        groups = self._grouped.index.find(positions)
        if (lacking := ~self._grouped.has_fit[groups]).any():
            cells.report_unseen(self.keys, lacking, "the group {} has no fit.")
        return groups


def _overflow(batch: Batch, sizes: Array) -> ValueError:
    return batch.cell_error(None, np.arange(batch.rows) == sizes.argmax(), "the score overflows.")


def predictor_of(model: Any, strict: bool | str) -> Predictor:
    if isinstance(model, GroupFits):
        return GroupPredictor(grouped_model(model), strict)
    return Predictor(fitted_model(model), strict)


def no_scores(model: FittedModel) -> Array:
    """Return the scores of zero rows, whose shape gives the output's columns."""
    outputs = model.coef.shape[:-1] if model.classes is None else model.classes.shape
    return np.empty((0, *outputs))
