"""A model's outputs for a batch of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.types import Array, Design
from fastfit._model.fitted import fitted_model
from fastfit._scoring.offsets import check_has_column, read_offsets
from fastfit._table.batch_cells import BatchCells
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.counts import Counts
from fastfit._table.files.table import Table
from fastfit._table.known_levels import known_levels
from fastfit._table.polars import pl
from fastfit._validation.labels import listed_classes
from fastfit.terms.column_warnings import without_indexes
from fastfit.terms.offset_column import offset_column
from fastfit.terms.output import sparse_rows
from fastfit.terms.spec import MatrixSpec, ModelSpec


class Predictor:
    keys: Sequence[str] = ()  # The columns that say which fit a row gets.

    def __init__(self, model: Any, strict: bool) -> None:
        self.model, self._strict = model, strict
        self._coef = model.coef_
        self.offset = offset_column(model)
        self.classes = listed_classes(getattr(model, "classes_", np.empty(0)))
        spec = fitted_model(model).spec
        is_named = spec.is_encoded or hasattr(model, "feature_names_in_")
        self._set_spec(spec if is_named else MatrixSpec([], 0))

    def _set_spec(self, spec: ModelSpec) -> None:
        self.spec = spec
        # The columns to read. A model fitted to an array has none before `match_unnamed_features`.
        self.inputs, self.text_inputs = spec.inputs, [column.name for column in spec.categories]
        self.number_inputs = [column.name for column in spec.numbers if column.kind == "number"]

    @property
    def columns(self) -> list[str]:
        """The inputs, and any columns of keys and of offsets."""
        offsets = [self.offset.name] if self.offset else []
        return list(dict.fromkeys([*self.inputs, *self.keys, *offsets]))

    @property
    def text_columns(self) -> list[str]:
        return self.text_inputs + [name for name in self.keys if name not in self.inputs]

    def match_unnamed_features(self, table: Table, others: Sequence[str | None]) -> None:
        """Give a model with no names the table's columns in order, but for `others`."""
        check_has_column(table, self.offset)
        if self.inputs:
            return
        others = [*others, *table.resolve(self.columns)]
        table.check_headers()
        names = [name for name in table.columns if name not in others]
        names = without_indexes(names, table.indexes, table.source)
        own = [name for name in names if any(name in file.names for file in table.files)]
        if len(own) == self.model.n_features_in_:  # The keys of folders are then no features.
            names = own
        if len(names) != self.model.n_features_in_:
            raise ValueError(
                f"The model has {self.model.n_features_in_} features and no names for them, so "
                f"{table.source} must have just as many other columns; it has {len(names)}: "
                f"{list_some(names)}."
            )
        self._set_spec(MatrixSpec(names, len(names)))

    def quickest_types(self) -> dict[str, pl.DataType]:
        """Return, by column, a type that needs no parsing and no look-up."""
        types: dict[str, pl.DataType] = dict.fromkeys(self.number_inputs, pl.Float64())
        for column in self.spec.categories:
            if dtype := known_levels(column.index).category_type:
                types[column.name] = dtype
        return types

    def forget_other_texts(self) -> None:
        for column in self.spec.categories:
            known_levels(column.index, anew=True)

    def unscored(self, scores: Array) -> Array | None:
        """Tell which rows have no prediction, unless all have one."""
        return None

    def encode_and_predict(self, batch: Batch, counts: Counts) -> Array:
        offsets = read_offsets(batch, self.offset)
        # The kernel notices NaN and infinity, so only then does encoding take a pass to find them.
        for check_finite in (False, True):
            attempt = Counts()
            cells = BatchCells(batch, attempt, self._strict, check_finite)
            features = self.spec.encode(cells)
            try:
                scores = self._predict_cells(cells, features.data, offsets)
            except core.NonFiniteError:
                continue
            counts.add(attempt)
            return scores
        largest_weights = np.fmax.reduce(np.abs(self._coef).reshape(-1, features.cols))
        with np.errstate(all="ignore"):
            sizes = abs(sparse_rows(features)) @ largest_weights
            sizes += 0 if offsets is None else abs(offsets)
        raise ValueError(f"{batch.place(batch.numbers[int(sizes.argmax())])}: the score overflows.")

    def predict(self, data: Design, rows: int, offsets: Array | None = None) -> Array:
        """Return the predictions of a regressor, or the probabilities of a classifier."""
        if rows > 0:
            return np.asarray(self.model._means(data, offsets))
        outputs = (len(self.classes),) if self.classes else self.model.coef_.shape[:-1]
        return np.empty((0, *outputs))

    def _predict_cells(self, cells: BatchCells, data: Design, offsets: Array | None) -> Array:
        return self.predict(data, cells.rows, offsets)
