"""A model's outputs for a batch of a table."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Array, Design
from fastfit._validation.features import list_some
from fastfit.io._columns.batch import Batch, Tally
from fastfit.io._encoding.column_warnings import without_indexes
from fastfit.io._encoding.passes import encode_columns
from fastfit.io._reading.table import Table


class Predictor:
    def __init__(self, model: Any, strict: bool) -> None:
        self.model, self._strict = model, strict
        classes = getattr(model, "classes_", np.empty(0))
        # NumPy lists nanoseconds as integers.
        self.classes: list[Any] = (
            classes.astype("M8[us]") if classes.dtype == "M8[ns]" else classes
        ).tolist()
        self._encoder = getattr(model, "encoder_", None)
        names = getattr(model, "feature_names_in_", ())
        self._columns = self._encoder.columns_ if self._encoder else _plain_numbers(names)

    @property
    def inputs(self) -> list[str]:
        """The columns to read. A model fitted to an array has none before `take_in_order`."""
        return [column["name"] for column in self._columns]

    @property
    def text_inputs(self) -> list[str]:
        return [column["name"] for column in self._columns if column["kind"] == "text"]

    @property
    def number_inputs(self) -> list[str]:
        return [column["name"] for column in self._columns if column["kind"] == "number"]

    def take_in_order(self, table: Table, others: Sequence[str | None]) -> None:
        """Give a model with no names the table's columns, but for `others`."""
        if self._columns:
            return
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
        self._columns = _plain_numbers(names)

    def of_batch(self, batch: Batch, tally: Tally) -> Array:
        """Return the predictions of a regressor, or the probabilities of a classifier."""
        reference = bool(self._encoder and self._encoder.drop_reference)
        for trusting in (True, False):
            counts: Tally = Counter()
            arrays = encode_columns(batch, self._columns, reference, counts, self._strict, trusting)
            try:
                found = self.of_features(arrays, batch.rows)
            except core.NonFiniteError:
                continue
            tally.update(counts)
            return found
        with np.errstate(all="ignore"):
            sizes = np.abs(np.column_stack(arrays)) @ np.abs(np.atleast_2d(self.model.coef_)).max(0)
        raise ValueError(f"{batch.place(batch.numbers[int(sizes.argmax())])}: the score overflows.")

    def of_features(self, data: Design, rows: int) -> Array:
        coef, intercept = self.model.coef_, self.model.intercept_
        if rows == 0:
            return np.empty((0, len(self.classes)) if self.classes else (0, *coef.shape[:-1]))
        if self.classes:
            return core.predict_probabilities(data, coef, intercept, False)
        return core.predict(data, coef, intercept)

    def named(self, found: Array) -> dict[str, Array]:
        """Return the output's columns. A classifier's predictions are positions in `classes`."""
        if not self.classes:
            columns = found.T if found.ndim == 2 else [found]
            return {"prediction" + f"_{k}" * (len(columns) > 1): c for k, c in enumerate(columns)}
        outputs = {"prediction": self.model._decide(found)}
        if len(self.classes) == 2:
            return outputs | {"probability": found[:, self.model._positive_position()]}
        return outputs | {f"probability_{c}": found[:, k] for k, c in enumerate(self.classes)}


def _plain_numbers(names: Sequence[str]) -> list[dict[str, Any]]:
    return [{"name": name, "kind": "number"} for name in names]
