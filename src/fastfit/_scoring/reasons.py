"""The columns that name each row's strongest contributions."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice
from fastfit._common.signals import warn
from fastfit._common.types import Array
from fastfit._model.fitted import FittedModel
from fastfit._model.shares import ReferenceRow, Share, feature_shares
from fastfit._scoring.offsets import read_offsets
from fastfit._table.cells import Cells
from fastfit._table.class_labels import class_position
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.counts import Counts
from fastfit._table.polars import pl
from fastfit.terms.offset_column import with_infinite_floor


class WantedReasons(NamedTuple):
    number: int
    towards: Any = None  # A class, or for a regression "higher" or "lower".


class Reasons:
    """Explains batches that have been scored, so that their cells are known to be usable."""

    def __init__(self, model: FittedModel, wanted: WantedReasons, of_arrays: bool) -> None:
        if model.classes is None and model.outputs > 1:
            raise ValueError(
                f"{argument('reasons')} are for one target, but the model has several."
            )
        self._model, self._offset, spec = model, model.offset_column, model.spec
        self._coef, _, sign = model.facing_positive()  # As the probability that is written.
        if self._offset:  # It is one more feature, whose coefficient is 1.
            self._coef = np.append(self._coef, [[sign]], axis=1)
        self._row = ReferenceRow(spec)
        names = spec.feature_names if of_arrays else spec.inputs
        without_mean = [own.name for own in spec.numbers if own.fill is None and own.mean is None]
        if self._offset:
            names = list(dict.fromkeys([*names, self._offset.name]))
            self._offset_position = names.index(self._offset.name)
        self._names = pl.Series([*map(str, names), None])
        self._count = min(wanted.number, len(names))
        self._output, self._sign = _direction(model, wanted.towards)
        if without_mean:
            warn(
                f"The model holds no means for {list_some(without_mean)}, so their reasons are "
                "measured from zero, which exaggerates a column such as a year. Fit with "
                "`encoder=TableEncoder()` to measure from the means.",
                UserWarning,
            )

    def of_batch(self, batch: Batch, scores: Array) -> dict[str, pl.Series]:
        if not batch.rows:
            return self.of_no_rows()
        terms = self._row.shares(Cells(batch, Counts(), False, True))
        if self._offset:
            offsets, last = read_offsets(batch, self._offset), self._coef.shape[1] - 1
            terms.append(Share(None, offsets, last, 1, 0, 0.0, self._offset_position, 1.0))
        return self._strongest(terms, scores)

    def of_array(self, features: Array, scores: Array) -> dict[str, pl.Series]:
        if (spec := self._model.spec).rules.array_columns:
            return self._strongest(self._row.shares(spec.cells(features)), scores)
        return self._strongest(feature_shares(features, self._row.features()), scores)

    def of_no_rows(self) -> dict[str, pl.Series]:
        return self._columns(np.empty((self._count, 0), np.int32), np.empty((self._count, 0)))

    def _strongest(self, terms: list[Share], scores: Array) -> dict[str, pl.Series]:
        outputs = np.zeros(len(scores), np.int32)
        if len(self._coef) > 1:
            outputs[:] = self._output if self._sign else self._model.decide(scores)
        try:
            found = core.strongest_contributions(
                terms, len(self._names) - 1, self._coef, outputs, self._count, self._sign
            )
        except core.NonFiniteError:
            raise ValueError(
                f"A contribution overflows, so {argument('reasons')} cannot be given."
            ) from None
        return self._columns(*found)

    def _columns(self, positions: Array, values: Array) -> dict[str, pl.Series]:
        values = with_infinite_floor(values) if self._offset else values
        columns = {}
        for k in range(self._count):
            # The position after the names stands for no reason, and finds a null.
            columns[f"reason_{k + 1}"] = self._names[positions[k]]
            columns[f"contribution_{k + 1}"] = pl.Series(values[k])
        return columns


def _direction(model: FittedModel, towards: Any) -> tuple[int, int]:
    """Return the output that reasons must move, and their sign. That is 0 if any will do."""
    if towards is None:
        return 0, 0
    if model.classes is None:
        return 0, 1 if check_choice(towards, "reasons_for", ("higher", "lower")) == "higher" else -1
    position = class_position(model.classes, towards, "reasons_for")
    return (position, 1) if model.outputs > 1 else (0, 1 if position == model.positive else -1)
