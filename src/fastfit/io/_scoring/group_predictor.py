"""The outputs of a fit for each group, for a batch of a table."""

from typing import Any

import numpy as np

from fastfit._many import GroupFits
from fastfit._typing import Array, Design
from fastfit.io._encoding.batch_cells import BatchCells
from fastfit.io._scoring.predictor import Predictor


class GroupPredictor(Predictor):
    """A row whose group has no fit gets NaN, and is counted as one of an unseen level."""

    def __init__(self, fits: GroupFits, strict: bool) -> None:
        if fits.group_names is None:
            raise ValueError(
                "The fits do not know which columns hold their keys. Fit with a named column as "
                "the groups, or name it: fastfit.save(fits, path, groups=...)."
            )
        super().__init__(fits._model, strict)
        self.keys, self._fits, self._index, self._coef = (
            fits.group_names,
            fits,
            fits._index,
            fits.coef,
        )
        # The last entry is for the rows that are in no group.
        self._has_fit = np.append(~np.isnan(fits.coef.reshape(len(fits.coef), -1)[:, 0]), False)

    def unscored(self, scores: Array) -> Array | None:
        lacking = np.isnan(scores if scores.ndim == 1 else scores[:, 0])
        return lacking if lacking.any() else None

    def _predict_cells(self, cells: BatchCells, data: Design, offsets: Array | None) -> Array:
        if not cells.rows:
            return self.predict(data, 0)
        indexes = zip(self.keys, self._index.levels, strict=True)
        chosen = self._index.find([cells.positions(name, index, False) for name, index in indexes])
        if (lacking := ~self._has_fit[chosen]).any():
            cells.report_unseen(self.keys, lacking, "the group {} has no fit.")
        means = self._fits._means(data, chosen, offsets)
        return means if self.classes else means[:, 0]


def predictor_of(model: Any, strict: bool) -> Predictor:
    return (GroupPredictor if isinstance(model, GroupFits) else Predictor)(model, strict)
