"""The columns that a formula uses, on the rows in which none is missing."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._table.column_names import find_columns
from fastfit._table.frame import Frame, frame_names, is_records
from fastfit._table.spelling import Level, spell
from fastfit._validation.frames import as_frame, column_at, column_labels, is_pandas, with_columns
from fastfit.terms.computed import Expression


def as_data(data: Any) -> ArrayLike:
    if isinstance(data, dict) or is_records(data):
        import pandas as pd

        data = pd.DataFrame(data)
    if column_labels(data) is None:
        raise TypeError(f"data must be a pandas, Polars or Arrow frame; got {type(data).__name__}.")
    if is_pandas(data) and data.columns.inferred_type != "string":
        return data.rename(columns=str)
    return data


def selected(frame: ArrayLike, names: Sequence[str]) -> ArrayLike:
    positions = find_columns(frame_names(frame), names, "data")
    if is_pandas(frame):
        return frame.iloc[:, positions]
    return as_frame(frame)[:, positions].to_native()


def _filtered(frame: ArrayLike, kept: Array) -> ArrayLike:
    return frame[kept] if is_pandas(frame) else as_frame(frame)[np.flatnonzero(kept)].to_native()


class CompleteRows:
    """An error names a row by its position in the user's data."""

    def __init__(
        self, data: ArrayLike, names: Sequence[str], expressions: Iterable[Expression]
    ) -> None:
        self.frame = selected(data, names)
        self._view = Frame(self.frame, names)
        masks = {name: self._find_missing(name) for name in names}
        self._missing = {name: rows for name, rows in masks.items() if rows is not None}
        self.made: dict[str, list[str]] = {}  # The columns of each expression, by its label.
        for expression in expressions:
            self._add(expression)
        self.positions: Array | None = None  # Of the rows that are kept, unless that is all.
        if self._missing:
            kept = ~np.any(list(self._missing.values()), axis=0)
            self.frame, self.positions = _filtered(self.frame, kept), np.flatnonzero(kept)
        if not len(self.frame):
            worst = sorted(self._missing, key=lambda name: -self._missing[name].sum())
            why = f" The most missing values are in {list_some(worst, 3)}." * bool(worst)
            raise ValueError(
                f"The data has no row with a value in each column of the formula.{why}"
            )
        self.missing_rows = len(data) - len(self.frame)
        if self._missing or self.made:
            self._view = Frame(self.frame, frame_names(self.frame))

    def has_levels(self, name: str) -> bool:
        return self._view.storage(name) in ("text", "category")

    def column(self, name: str) -> ArrayLike:
        return column_at(self.frame, frame_names(self.frame).index(name))

    def numbers(self, name: str, role: str) -> Floats:
        if self._view.storage(name) != "number":
            example = np.asarray(self.column(name)[:1].to_numpy()).tolist()[0]
            raise ValueError(f"{role} must hold numbers, but {name!r} has {example!r:.60}.")
        return np.asarray(self._view.array(name), np.float64)

    def declared_levels(self, name: str) -> list[Level]:
        """Return the levels of a pandas category, a Polars enum or an ordered Arrow dictionary."""
        column = self.column(name)
        levels = getattr(getattr(column, "dtype", None), "categories", None)
        if getattr(getattr(column, "type", None), "ordered", False):
            levels = column.combine_chunks().dictionary.to_pylist()
        is_declared = levels is not None and type(levels).__name__ != "Categories"
        return list(map(spell, levels)) if is_declared else []  # type: ignore[arg-type]

    def refuse_any(self, rows: Array, values: Array, problem: str) -> None:
        if rows.any():
            k = int(rows.argmax())
            row = k if self.positions is None else self.positions[k]
            raise ValueError(f"{problem}, but row {row} has {values[k]:g}.")

    def _find_missing(self, name: str) -> Array | None:
        if (values := self._view.numbers.get(name)) is None:
            import narwhals.stable.v2 as nw

            column = nw.from_native(self.column(name), series_only=True)
            missing = column.is_null().to_numpy()
            if column.dtype == nw.String:
                missing = missing | (column == "").fill_null(False).to_numpy().astype(bool)
            if self._view.storage(name) != "number":
                return missing if missing.any() else None
            values = np.asarray(self._view.array(name), np.float64)
        if values.dtype.kind != "f" or core.all_finite(values):
            return None
        if (infinite := np.isinf(values)).any():
            raise ValueError(f"Column {name!r} is infinite at row {infinite.argmax()}.")
        return np.asarray(np.isnan(values))

    def _add(self, expression: Expression) -> None:
        """Evaluate it where its own columns have values. Only a lag needs the other rows too."""
        import pandas as pd

        is_lag, kept = expression.is_lag, np.ones(len(self.frame), bool)
        for name in () if is_lag else self._missing.keys() & expression.columns.values():
            kept &= ~self._missing[name]
        found = expression.values(self.frame if kept.all() else _filtered(self.frame, kept))
        expression.note_if_pooling(self.frame, np.flatnonzero(kept), found)
        self.made[expression.label] = list(found)
        for name, values in found.items():
            is_bad = ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)
            if is_bad.any() and not is_lag:
                row, value = np.flatnonzero(kept)[is_bad.argmax()], values[is_bad.argmax()]
                raise ValueError(f"{name} must be finite, but is {value} at row {row}.")
            if is_bad.any():
                self._missing[name] = is_bad
            found[name] = (
                values[(np.cumsum(kept) - 1).clip(0)] if len(values) else np.zeros(len(kept))
            )
        self.frame = with_columns(self.frame, found)
