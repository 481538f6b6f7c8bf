"""The column of a table that holds each row's exposure or offset, and is not a feature."""

from typing import Any, NamedTuple

import numpy as np

from fastfit._common.parameters import ConflictError
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._table.cells import Cells
from fastfit._table.column_names import find_columns
from fastfit._table.frame import Frame, frame_names, is_records
from fastfit._validation.features import Features
from fastfit._validation.frames import column_labels, without_column

LOG_LINKED = ("poisson", "gamma", "tweedie", "negative_binomial")  # Families, by name.
# The offset of a row with no exposure. Its mean is 0, as with −inf, which the core refuses.
NO_EXPOSURE = -1e300


class OffsetColumn(NamedTuple):
    name: str
    kind: str  # "offset", or "exposure" if the offset is its logarithm.

    @property
    def purpose(self) -> str:
        return f"The model takes each row's {self.kind} from the column {self.name!r}"

    def offsets(self, values: Array) -> Floats:
        numbers = np.asarray(values, np.float64)
        if self.kind == "offset":
            return numbers
        with np.errstate(divide="ignore"):
            return with_finite_floor(np.log(numbers))

    def carried_by(self, features: Features, values: Array) -> Features:
        """Return the features with their rows' values of this column."""
        exposure = np.asarray(values, np.float64) if self.kind == "exposure" else None
        offsets = self.offsets(values)
        sample = features.sample and features.sample.with_offsets(offsets)
        return features._replace(offset=offsets, exposure=exposure, sample=sample)

    def read_offsets(self, X: ArrayLike) -> Floats:
        return self.offsets(self.read(X))

    def read(self, X: ArrayLike) -> Array:
        """Read it from a frame or a list of dicts. Imputing would change the row's prediction."""
        self._check_table(X)
        try:
            cells = Cells(Frame(X, [self.name]))
            values, gaps = cells.numbers(self.name, "number")
        except ValueError as error:
            raise ValueError(f"{self.purpose}. {error}") from None
        if gaps is not None:
            raise ValueError(f"{self.purpose}, which is missing (NaN) at row {gaps.argmax()}.")
        if self.kind == "exposure" and values.min(initial=0) < 0:
            row = int((values < 0).argmax())
            raise ValueError(f"{self.purpose}, which is negative at row {row}: {values[row]:g}.")
        return values

    def removed_from(self, X: ArrayLike) -> ArrayLike:
        """Return a frame's other columns."""
        self._check_table(X)
        try:
            (position,) = find_columns(frame_names(X), [self.name], "X")
        except ValueError as error:
            raise ValueError(f"{self.purpose}. {error}") from None
        return without_column(X, position)

    def _check_table(self, X: ArrayLike) -> None:
        if not is_records(X) and column_labels(X) is None:
            raise TypeError(
                f"{self.purpose}, but X has no named columns. Pass a frame, or the offsets as "
                "offset=."
            )


def with_finite_floor(offsets: Any) -> Floats:
    """Put `NO_EXPOSURE` for the logarithm of 0."""
    return np.asarray(np.maximum(offsets, NO_EXPOSURE, dtype=np.float64))


def with_infinite_floor(contributions: Floats) -> Floats:
    """Turn `NO_EXPOSURE` back into −inf, for output."""
    return np.where(contributions <= NO_EXPOSURE, -np.inf, contributions)


def named_column(exposure: Any, offset: Any) -> OffsetColumn | None:
    """Check the arguments of these names."""
    if exposure is not None and offset is not None:
        raise ConflictError("Give `exposure` or `offset`, not both.")
    kind, name = ("offset", offset) if exposure is None else ("exposure", exposure)
    if not isinstance(name, str | None):
        raise TypeError(
            f"{kind} must be a column's name; got {name!r:.60}. Pass values to fit, as offset=."
        )
    return None if name is None else OffsetColumn(name, kind)


def offset_column(model: Any) -> OffsetColumn | None:
    """Return the column that a fitted model reads."""
    state = model.__dict__
    if "exposure_name_" in state:
        return OffsetColumn(state["exposure_name_"], "exposure")
    return OffsetColumn(state["offset_name_"], "offset") if "offset_name_" in state else None
