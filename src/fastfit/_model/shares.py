"""The shares of a model's terms, which the core sums into each column's contribution."""

import itertools
import math
from collections import ChainMap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Design, Factor, Floats, Part
from fastfit._table.cells import Cells
from fastfit._validation.features import Features
from fastfit._validation.parts import numbers_of, width_of
from fastfit.terms.functions import Derived, Levels, Values
from fastfit.terms.output import sparse_rows
from fastfit.terms.spec import ModelSpec


class Share(NamedTuple):
    """A number, a factor or a curve, of which one column gets a part. The core reads this tuple."""

    codes: Array | None
    values: Array | None
    first: int  # Its first feature.
    size: int
    reference_code: int
    reference_value: float
    column: int
    weight: float


def feature_shares(design: Design, reference: Floats) -> list[Share]:
    """Return a share for each column, for an X whose columns are the features themselves."""
    pairs = zip(feature_columns(design), reference.tolist(), strict=True)
    return [Share(None, x, j, 1, 0, origin, j, 1.0) for j, (x, origin) in enumerate(pairs)]


def feature_columns(design: Any) -> Sequence[Array]:
    return design if isinstance(design, list) else list(design.T)


class ReferenceRow:
    """What a table's contributions are measured from: the spec's own row, or that of some rows."""

    def __init__(self, spec: ModelSpec, rows: Cells | None = None) -> None:
        self._spec = spec
        own: dict[Any, Array] = {c.key: c.reference for c in (*spec.columns, *spec.clocks)}
        if rows is not None:
            found = spec.read(rows)
            # What is made of another function's value follows from that.
            made = (v for v in spec.derived if not isinstance(v.source, Derived))
            for variable in (*spec.columns, *made):
                values = found[variable.key]
                if isinstance(variable, Levels):  # Unseen is -1.
                    own[variable.key] = np.full(1, np.bincount(values + 1).argmax() - 1, np.int32)
                else:
                    own[variable.key] = np.full(1, values.mean(dtype=np.float64))
        self._values = spec.with_derived(own, {})

    def features(self) -> Floats:
        parts = [term.encode(self._values) for term, _ in self._spec.runs()]
        return np.asarray(sparse_rows(Features(parts, 1, self._spec.size, None)).toarray()[0])

    def shares(self, cells: Cells) -> list[Share]:
        return self.shares_of(self._spec.read(cells), cells.rows, cells)

    def shares_of(self, values: Values, rows: int, cells: Cells | None = None) -> list[Share]:
        reference = self._values
        position = {name: j for j, name in enumerate(self._spec.inputs)}
        shares, first = [], 0
        for term in self._spec.terms:
            names = list(dict.fromkeys(column.name for column in term.columns))
            origin, count = term.encode(reference), len(names)
            # Shapley's split: a column gets the mean of what it adds, over all orders in which they
            # can move. That does not depend on a number's zero or a level's coding.
            for size in range(count, 0, -1):
                for moved in itertools.combinations(names, size):
                    keys = (column.key for column in term.columns if column.name not in moved)
                    held = {key: np.repeat(reference[key], rows) for key in keys}
                    part = term.encode(ChainMap(held, values), None if held else cells)  # type: ignore[arg-type]
                    for name in names if term.size else ():
                        is_moved = name in moved
                        weight = (2 * is_moved - 1) / (
                            count * math.comb(count - 1, size - is_moved)
                        )
                        shares.append(_share(part, origin, first, position[name], weight))
            first += term.size
        return shares


def _share(part: Part, origin: Any, first: int, column: int, weight: float) -> Share:
    values, own = numbers_of(part), numbers_of(origin)
    codes, code = (part.codes, int(origin.codes[0])) if isinstance(part, Factor) else (None, 0)
    value = 1.0 if own is None else float(own[0])
    return Share(codes, values, first, width_of(part), code, value, column, weight)
