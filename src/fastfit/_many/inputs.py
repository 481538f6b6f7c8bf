"""A table's columns as they are read, before any cell is filled or any level is pooled."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, ArrayLike
from fastfit._table.cells import ABSENT, Cells
from fastfit._validation.features import Features
from fastfit.terms.encoder import TableEncoder, encoder_of
from fastfit.terms.fit_input import Encoding
from fastfit.terms.learning import read_frame, spec_of_frames
from fastfit.terms.stored_state import restored_spec, spec_state
from fastfit.terms.tally import distinct_pairs


class Inputs(NamedTuple):
    """The encoder has learnt from all rows. It says how each column is read, and lists its levels.

    A text column's values are positions among its ``levels`` and then its ``rare`` ones, or -1.
    """

    encoder: TableEncoder
    rows: int
    values: dict[str, Array]
    gaps: dict[str, Array]  # The missing cells of the columns that have any.
    column: Array | None = None  # The exposures or offsets, if the estimator names a column.

    @classmethod
    def to_fit(cls, encoding: Encoding, X: ArrayLike, keeps_infinity: bool) -> "Inputs":
        column = None
        if encoding.offset_column:
            column, X = encoding.offset_column.read(X), encoding.offset_column.removed_from(X)
        cells, totals, _ = read_frame(X, rules := encoding.rules(), keeps_infinity)
        encoder = encoder_of(spec_of_frames(totals, rules, cells))
        return cls.of(encoder, cells)._replace(column=column)

    @classmethod
    def of(cls, encoder: TableEncoder, cells: Cells) -> "Inputs":
        """Neither count nor refuse a cell, as what becomes of it depends on its group."""
        values, gaps = {}, {}
        for column in encoder.columns_:
            name = column["name"]
            if column["kind"] == "text":
                values[name], missing = _read_levels(encoder, cells, column)
            else:
                values[name], missing = cells.numbers(name, column["kind"], column)
                missing = None if missing is None else missing & ~np.isinf(values[name])
            if missing is not None and missing.any():
                gaps[name] = missing
        return cls(encoder, cells.rows, values, gaps)

    @classmethod
    def read(cls, encoder: TableEncoder, batches: Iterable[Cells]) -> "Inputs":
        """Join the batches that the encoder has learnt from, and count their missing cells."""
        parts = []
        for cells in batches:
            parts.append(cls.of(encoder, cells))
            for name, rows in parts[-1].gaps.items():
                cells.report_missing(name, rows, "filled")
        values = {
            name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values
        }
        gaps = {
            name: np.concatenate([part.gaps.get(name, np.zeros(part.rows, bool)) for part in parts])
            for name in values
            if any(name in part.gaps for part in parts)
        }
        return cls(encoder, sum(part.rows for part in parts), values, gaps)

    @property
    def texts(self) -> dict[str, dict[str, Any]]:
        return {c["name"]: c for c in self.encoder.columns_ if c["kind"] == "text"}

    @property
    def filled(self) -> dict[str, Array]:
        """The missing cells that get a mean. An estimator's own encoder leaves them NaN."""
        names = [column["name"] for column in self.encoder.columns_ if "fill" in column]
        return {name: self.gaps[name] for name in names if name in self.gaps}

    def take(self, rows: Array) -> "Inputs":
        values, gaps = ({name: own[rows] for name, own in d.items()} for d in self[2:4])
        return Inputs(self.encoder, len(rows), values, gaps)

    def numbers(self) -> Features:
        """Return the numeric columns with zeros in their gaps, for a message about another cell."""
        names = [name for name in self.values if name not in self.texts]
        data: Any = [np.where(self.gaps.get(name, False), 0, self.values[name]) for name in names]
        return Features(data, self.rows, len(names), names)

    def with_levels(
        self, common: dict[str, Array], first: dict[str, int], keeps_origins: bool = True
    ) -> "Inputs":
        """Take the `common` levels of some columns out of their pools, and put others `first`."""
        if keeps_origins and not (any(map(len, common.values())) or any(first.values())):
            return self
        columns, values = {c["name"]: dict(c) for c in self.encoder.columns_}, dict(self.values)
        for column in () if keeps_origins else columns.values():
            column.pop("origin", None)
        slots = {}
        for name, column in self.texts.items():
            texts = column["levels"] + column.get("rare", [])
            tiers = np.where(np.arange(len(texts)) < len(column["levels"]), 1, 2)
            tiers[common.get(name, [])], tiers[first.get(name, [])] = 1, 0
            order, kept = np.argsort(tiers, kind="stable"), np.count_nonzero(tiers < 2)
            texts = [texts[k] for k in order.tolist()]
            columns[name] |= {"levels": texts[:kept], "rare": texts[kept:]}
            if kept == len(texts):
                del columns[name]["rare"]
                columns[name].pop("new_is_rare", None)
            values[name] = np.argsort(order).astype(np.int32)[values[name]]
            slots[name] = np.minimum(values[name], kept)
        pairs = [
            pair | {"cells": distinct_pairs(*(slots[name] for name in pair["columns"]))}
            if "cells" in pair
            else pair
            for pair in spec_state(self.encoder._spec).get("_interactions", ())
        ]
        state = spec_state(self.encoder._spec) | {
            "columns_": list(columns.values()),
            "_interactions": pairs,
        }
        encoder = encoder_of(restored_spec(state, self.encoder._spec.rules))
        return self._replace(encoder=encoder, values=values)


def _read_levels(
    encoder: TableEncoder, cells: Cells, column: dict[str, Any]
) -> tuple[Array, Array | None]:
    index = next(c for c in encoder._spec.categories if c.name == column["name"]).index
    verbatim = index.missing < 0 or bool(column.get("verbatim"))
    codes = cells.positions(column["name"], index, verbatim)
    if codes.min(initial=0) >= 0:
        return codes, None
    absent = codes == ABSENT
    return np.where(absent, np.int32(index.missing), codes), absent
