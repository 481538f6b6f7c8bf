"""The columns that a formula's Python expressions make. formulaic evaluates them."""

import ast
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit._table.column_names import find_columns
from fastfit._table.frame import frame_names, is_records
from fastfit._validation.frames import as_frame, column_at, column_labels, with_columns

_OF_R = {"sqrt": np.sqrt, "abs": np.abs, "ifelse": np.where, "pmin": np.minimum}
_OF_R |= {"pmax": np.maximum, "log1p": np.log1p, "sin": np.sin, "cos": np.cos}


_POOLS_ROWS = "pools rows"


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _as_number(x: Any) -> Any:
    return x.astype(float) if getattr(getattr(x, "dtype", None), "kind", "") == "b" else x


@functools.lru_cache(maxsize=256)
def _with_booleans_counted(code: str) -> str:
    """NumPy takes a sum of Booleans for their logical or."""
    tree = ast.parse(code, mode="eval")
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            node.left = ast.Call(ast.Name("_as_number", ast.Load()), [node.left], [])
    return ast.unparse(tree)


def known_functions() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    return {**TRANSFORMS, **_OF_R, "pi": np.pi, "log": _log, "_as_number": _as_number}


@dataclasses.dataclass(frozen=True, eq=False)
class Expression:
    label: str
    code: str
    columns: Mapping[str, str]  # By the names that the code has for them.
    context: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # The caller's own names.
    # What the first evaluation learns, such as a spline's knots.
    state: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def is_lag(self) -> bool:
        return "lag(" in self.code

    def note_if_pooling(self, X: ArrayLike, rows: Array, found: Mapping[str, Array]) -> None:
        """Find out whether a row's value depends on the others, as with ``x - x.mean()``."""
        if self.is_lag or not self.columns or not len(rows):
            return
        frame = as_frame(X)
        for taken in ([0], [len(rows) // 2, -1]):
            try:
                alone = self.values(frame[rows[taken]].to_native())
                for name, own in found.items():
                    is_same = np.isclose if own.dtype.kind == "f" else np.equal
                    if not is_same(alone[name], own[taken]).all():
                        self.state[_POOLS_ROWS] = True
            except (ValueError, KeyError):
                self.state[_POOLS_ROWS] = True

    def values(self, X: ArrayLike) -> dict[str, Array]:
        """Return its column of a frame, or its several columns."""
        import pandas as pd
        from formulaic.utils.stateful_transforms import stateful_eval

        positions = find_columns(frame_names(X), list(self.columns.values()), "X")
        cells = (pd.Series(column_at(X, j).to_numpy()) for j in positions)
        # As in R, integers neither overflow nor refuse a negative power.
        cells = (own.astype(float) if own.dtype.kind in "iu" else own for own in cells)
        names = known_functions() | dict(self.context) | dict(zip(self.columns, cells, strict=True))
        try:
            with np.errstate(all="ignore"):
                found = stateful_eval(
                    _with_booleans_counted(self.code), names, {}, self.state, None
                )
        except Exception as error:
            raise ValueError(f"Cannot evaluate {self.label!r}: {error}") from error
        if getattr(getattr(found, "__formulaic_metadata__", None), "encoder", None):
            raise ValueError(f"{self.label!r} has a coding of its own. Only C(...) is supported.")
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
        for label in (own.label for own in self.expressions if _POOLS_ROWS in own.state):
            raise ValueError(
                f"{label!r} depends on other rows, so it would mean something else on new or "
                "changed data. Use center(x) or scale(x), or add it to the table as a column."
            )
        return with_columns(X, {k: v for own in self.expressions for k, v in own.values(X).items()})
