"""The outputs of a fit for each group, for a batch of a table."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Design
from fastfit._many import GroupFits
from fastfit._many.group_fits import grouped_model
from fastfit._many.grouped_model import GroupedModel
from fastfit._many.inputs import Inputs
from fastfit._model.fitted import fitted_model
from fastfit._scoring.offsets import read_offsets
from fastfit._scoring.predictor import Predictor
from fastfit._table.cells import Cells
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.counts import Counts


class GroupPredictor(Predictor):
    """A row whose group has no fit gets NaN, and is counted as one of an unseen level."""

    def __init__(self, grouped: GroupedModel, strict: bool) -> None:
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
            place = batch.place(batch.numbers[int(sizes.argmax())])
            raise ValueError(f"{place}: the score overflows.") from None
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


def predictor_of(model: Any, strict: bool) -> Predictor:
    if isinstance(model, GroupFits):
        return GroupPredictor(grouped_model(model), strict)
    return Predictor(fitted_model(model), strict)
