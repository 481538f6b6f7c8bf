"""The column of a table that a saved model takes each row's offset from."""

from typing import Any, NamedTuple

import numpy as np

from fastfit._encoding.frame_cells import FrameCells
from fastfit._encoding.layout import layout_of_numbers
from fastfit._encoding.record_cells import RecordCells, is_records
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.frames import column_labels

LOG_LINKED = ("poisson", "gamma", "tweedie", "negative_binomial")  # Families, by name.


class OffsetColumn(NamedTuple):
    name: str
    kind: str  # "offset", or "exposure" if the offset is its logarithm.

    @property
    def purpose(self) -> str:
        return f"The model takes each row's {self.kind} from the column {self.name!r}"

    def offsets(self, values: Array) -> Floats:
        numbers = np.asarray(values, np.float64)
        return np.log(numbers) if self.kind == "exposure" else numbers

    def of_frame(self, X: ArrayLike) -> Floats:
        """Read the offsets of a frame or of a list of dicts."""
        if not is_records(X) and column_labels(X) is None:
            raise TypeError(f"{self.purpose}, so X must be a frame or a list of dicts.")
        try:
            cells = (RecordCells if is_records(X) else FrameCells)(X, [self.name], False)
            data: Any = layout_of_numbers(self.name).encode(cells).data
        except ValueError as error:
            raise ValueError(f"{self.purpose}. {error}") from None
        values = data[0]
        valid = np.isfinite(values) & ((values > 0) | (self.kind == "offset"))
        if not valid.all():
            row, rule = int(valid.argmin()), "finite" if self.kind == "offset" else "positive"
            raise ValueError(f"{self.purpose}, which must be {rule}; row {row} is {values[row]:g}.")
        return self.offsets(values)


def offset_column(model: Any) -> OffsetColumn | None:
    for kind in ("exposure", "offset"):
        if (name := vars(model).get(f"{kind}_name_")) is not None:
            return OffsetColumn(name, kind)
    return None
