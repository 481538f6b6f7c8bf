"""The columns that a formula's Python expressions make. formulaic evaluates them."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit._table.column_names import find_columns
from fastfit._table.frame import frame_names, is_records
from fastfit._validation.frames import as_frame, column_at, column_labels, with_columns

_OF_R = {"sqrt": np.sqrt, "abs": np.abs, "ifelse": np.where, "pmin": np.minimum}
_OF_R |= {"pmax": np.maximum, "log1p": np.log1p, "sin": np.sin, "cos": np.cos}


def known_functions() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    return {**TRANSFORMS, **_OF_R, "pi": np.pi}


@dataclasses.dataclass(frozen=True, eq=False)
class Expression:
    label: str
    code: str
    columns: Mapping[str, str]  # By the names that the code has for them.
    context: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # The caller's own names.
    # What the first evaluation learns, such as a spline's knots.
    state: dict[str, Any] = dataclasses.field(default_factory=dict)

    def values(self, X: ArrayLike) -> dict[str, Array]:
        """Return its column of a frame, or its several columns."""
        import pandas as pd
        from formulaic.utils.stateful_transforms import stateful_eval

        positions = find_columns(frame_names(X), list(self.columns.values()), "X")
        cells = (pd.Series(column_at(X, j).to_numpy()) for j in positions)
        # As in R, whole numbers neither overflow nor refuse a negative power.
        cells = (own.astype(float) if own.dtype.kind in "iu" else own for own in cells)
        names = known_functions() | dict(self.context) | dict(zip(self.columns, cells, strict=True))
        try:
            with np.errstate(all="ignore"):
                found = stateful_eval(self.code, names, {}, self.state, None)
        except Exception as error:
            raise ValueError(f"Cannot evaluate {self.label!r}: {error}") from error
        if getattr(getattr(found, "__formulaic_metadata__", None), "encoder", None):
            raise ValueError(f"{self.label!r} has a coding of its own. Only C(...) is offered.")
        found = getattr(found, "__wrapped__", found)
        matrix = (
            np.column_stack([*found.values()]) if isinstance(found, dict) else np.asarray(found)
        )
        if matrix.ndim > 2 or matrix.shape[:1] not in ((), (len(X),)):
            raise ValueError(f"{self.label!r} must have a value for each of the {len(X):,} rows.")
        if matrix.ndim < 2:
            return {self.label: np.array(np.broadcast_to(matrix, len(X)))}
        return {f"{self.label}[{k}]": own for k, own in enumerate(matrix.T, 1)}


@dataclasses.dataclass(frozen=True)
class Computed:
    expressions: Sequence[Expression]

    @property
    def labels(self) -> list[str]:
        return [own.label for own in self.expressions]

    @property
    def inputs(self) -> list[str]:
        return [*dict.fromkeys(name for own in self.expressions for name in own.columns.values())]

    def added_to(self, X: ArrayLike) -> ArrayLike:
        """Return a frame or records as a frame that has their columns too."""
        if is_records(X):
            import pandas as pd

            X = pd.DataFrame(X)
        if column_labels(X) is None or as_frame(X) is None:
            raise TypeError(f"X must be a data frame; got {type(X).__name__}.")
        return with_columns(X, {k: v for own in self.expressions for k, v in own.values(X).items()})
