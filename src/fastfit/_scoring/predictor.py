"""A model's predictions for the batches of a table."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.types import Array, Design
from fastfit._model.fitted import FittedModel
from fastfit._scoring.offsets import check_has_column, read_offsets
from fastfit._table.cells import Cells
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.counts import Counts
from fastfit._table.files.table import Table
from fastfit._table.spelling import LevelIndex
from fastfit.terms.column_warnings import without_indexes
from fastfit.terms.output import sparse_rows
from fastfit.terms.spec import MatrixSpec


class Predictor:
    """Finds a model's columns in a table, and scores their cells."""

    keys: Sequence[str] = ()  # The columns that say which fit a row gets.
    key_indexes: Mapping[str, LevelIndex] = {}

    def __init__(self, model: FittedModel, strict: bool) -> None:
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
        """Give a model with no names the table's columns in order, but for `others`."""
        check_has_column(table, self.model.offset_column)
        if self.model.spec.has_names:
            return
        size = self.model.spec.size
        others = [*others, *table.resolve(self.columns)]
        table.check_headers()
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
            features = spec.encode(cells)
            try:
                scores = self._means(cells, features.data, offsets)
            except core.NonFiniteError:
                continue
            counts.add(attempt)
            return scores
        largest_weights = np.fmax.reduce(np.abs(self._coef).reshape(-1, features.cols))
        with np.errstate(all="ignore"):
            sizes = abs(sparse_rows(features)) @ largest_weights
            sizes += 0 if offsets is None else abs(offsets)
        raise ValueError(f"{batch.place(batch.numbers[int(sizes.argmax())])}: the score overflows.")

    def _means(self, cells: Cells, data: Design, offsets: Array | None) -> Array:
        return self.model.means(data, offsets)


def no_scores(model: FittedModel) -> Array:
    """Return those of no rows, which show the output's columns."""
    outputs = model.coef.shape[:-1] if model.classes is None else model.classes.shape
    return np.empty((0, *outputs))
