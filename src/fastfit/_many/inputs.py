"""A table's columns as they are read, before any value is imputed or any level is pooled."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._table.cells import Cells
from fastfit._table.codes import ABSENT, Coded, find_texts
from fastfit._validation.features import Features
from fastfit.terms.columns import LevelColumn, NumberColumn
from fastfit.terms.fit_input import Encoding
from fastfit.terms.learning import read_frame, spec_of_frames
from fastfit.terms.spec import ModelSpec
from fastfit.terms.tally import distinct_cells


class Inputs(NamedTuple):
    """A category's values are positions among its `levels` and then its `rare` ones, or -1."""

    spec: ModelSpec  # Learnt from all rows.
    rows: int
    values: dict[Any, Array]  # Of the columns and the clocks.
    missing: dict[str, Array]  # A mask for each column that has missing values.
    column: Array | None = None  # The exposures or offsets, if the estimator names a column.

    @classmethod
    def to_fit(cls, encoding: Encoding, X: ArrayLike, keeps_infinity: bool) -> "Inputs":
        column = None
        if encoding.offset_column:
            column, X = encoding.offset_column.read(X), encoding.offset_column.removed_from(X)
        cells, totals, coded = read_frame(X, rules := encoding.rules(), keeps_infinity)
        return cls.of(spec_of_frames(totals, rules, cells), cells, coded)._replace(column=column)

    @classmethod
    def of(cls, spec: ModelSpec, cells: Cells, coded: Mapping[str, Coded] = {}) -> "Inputs":
        """Neither count nor refuse a missing cell, as what becomes of it depends on its group.

        `coded` has the columns of text that have been read already.
        """
        values, missing = {}, {}
        for column in spec.columns:
            values[column.name], mask = (
                _read_levels(column, cells, coded.get(column.name))
                if isinstance(column, LevelColumn)
                else _read_numbers(column, cells)
            )
            if mask is not None and mask.any():
                missing[column.name] = mask
        values |= {clock.key: clock.read(cells) for clock in spec.clocks}
        spec.with_derived(values, missing, cells)  # It refuses a value outside a function's domain.
        return cls(spec, cells.rows, values, missing)

    @classmethod
    def read(cls, spec: ModelSpec, batches: Iterable[Cells]) -> "Inputs":
        """Join the batches that the spec has learnt from, and count their missing cells."""
        parts = []
        for cells in batches:
            parts.append(cls.of(spec, cells))
            for name, rows in parts[-1].missing.items():
                cells.report_missing(name, rows, "filled")
        values = {key: np.concatenate([p.values[key] for p in parts]) for key in parts[0].values}
        missing = {
            name: np.concatenate([p.missing.get(name, np.zeros(p.rows, bool)) for p in parts])
            for name in values
            if any(name in part.missing for part in parts)
        }
        return cls(spec, sum(part.rows for part in parts), values, missing)

    @property
    def filled(self) -> dict[str, Array]:
        """The missing cells that get a mean. Without an encoder, they stay NaN."""
        names = [column.name for column in self.spec.numbers if column.fill is not None]
        return {name: self.missing[name] for name in names if name in self.missing}

    def slots(self, column: LevelColumn) -> Array:
        """Return the rows' levels, with one pool for all the rare ones."""
        codes = self.values[column.name]
        return np.minimum(codes, len(column.levels)) if column.rare else codes

    def with_fills(self, means: Mapping[str, Floats], chosen: Array) -> dict[Any, Array]:
        """Return each variable's values, imputing each row's `chosen` entry of `means`."""
        values = self.values | {column.name: self.slots(column) for column in self.spec.categories}
        for column in self.spec.numbers:
            if column.name in means and column.name in self.missing:
                # A group with no value has zeros, but those may be outside a function's domain.
                other = column.fill if column.name in self.spec.rules.derived else None
                fills = np.nan_to_num(means[column.name], nan=other or 0.0)[chosen]
                is_missing = self.missing[column.name]
                values[column.name] = np.where(is_missing, fills, values[column.name])
        return self.spec.with_derived(values, self.missing)

    def take(self, rows: Array) -> "Inputs":
        values = {name: own[rows] for name, own in self.values.items()}
        missing = {name: own[rows] for name, own in self.missing.items()}
        return Inputs(self.spec, len(rows), values, missing)

    def numbers(self) -> Features:
        """Return the numeric columns with 0 for missing values, for a message on another cell."""
        names = [column.name for column in self.spec.numbers]
        data: Any = [np.where(self.missing.get(n, False), 0, self.values[n]) for n in names]
        return Features(data, self.rows, len(names), names)

    def with_levels(self, common: dict[str, Array], first: dict[str, int]) -> "Inputs":
        """Take the `common` levels of some columns out of their pools, and put others `first`."""
        if not (any(map(len, common.values())) or any(first.values())):
            return self
        columns, values, slots = {c.name: c for c in self.spec.columns}, dict(self.values), {}
        for column in self.spec.categories:
            name, texts = column.name, column.levels + column.rare
            tiers = np.where(np.arange(len(texts)) < len(column.levels), 1, 2)
            tiers[common.get(name, [])], tiers[first.get(name, [])] = 1, 0
            order, kept = np.argsort(tiers, kind="stable"), np.count_nonzero(tiers < 2)
            texts = [texts[k] for k in order.tolist()]
            columns[name] = dataclasses.replace(
                column, levels=texts[:kept], rare=texts[kept:], new_is_rare=bool(texts[kept:])
            )
            values[name] = np.argsort(order).astype(np.int32)[values[name]]
            slots[name] = np.minimum(values[name], kept)
        pairs = {
            names: distinct_cells(*(slots[name] for name in names)) for names in self.spec.pairs
        }
        spec = ModelSpec(list(columns.values()), self.spec.rules, pairs)
        return self._replace(spec=spec, values=values)


def _read_numbers(column: NumberColumn, cells: Cells) -> tuple[Array, Array | None]:
    values, missing = cells.numbers(column.name, column.kind, column.style)
    if missing is not None:
        missing = missing & ~np.isinf(values)
    return values, missing


def _read_levels(
    column: LevelColumn, cells: Cells, coded: Coded | None
) -> tuple[Array, Array | None]:
    if coded is None:
        codes = column.positions(cells)
    else:
        codes = coded.by_row(find_texts(coded.texts, column.index, (), tidy=False), last_use=True)
    if codes.min(initial=0) >= 0:
        return codes, None
    absent = codes == ABSENT
    return np.where(absent, np.int32(column.index.missing), codes), absent
