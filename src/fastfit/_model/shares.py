"""The shares of a model's terms, which the core sums into each column's contribution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Design, Factor, Floats
from fastfit._table.cells import Cells
from fastfit._validation.features import Features
from fastfit.terms.output import sparse_rows
from fastfit.terms.spec import ModelSpec


class Share(NamedTuple):
    """A number or a factor, of which one column gets a part. The core reads this tuple."""

    codes: Array | None
    values: Array | None
    first: int  # Its first feature.
    size: int
    reference_code: int
    reference_value: float
    column: int
    weight: float


def feature_shares(design: Design, reference: Floats) -> list[Share]:
    """Return those of X that holds the features themselves, each of which is a column."""
    pairs = zip(feature_columns(design), reference.tolist(), strict=True)
    return [Share(None, x, j, 1, 0, origin, j, 1.0) for j, (x, origin) in enumerate(pairs)]


def feature_columns(design: Any) -> Sequence[Array]:
    return design if isinstance(design, list) else list(design.T)


class ReferenceRow:
    """What a table's contributions are measured from: the spec's own row, or that of some rows."""

    def __init__(self, spec: ModelSpec, rows: Cells | None = None) -> None:
        self._spec = spec
        self._values = {column.name: column.reference for column in spec.columns}
        if rows is not None:
            found = spec.read(rows)
            for number in spec.numbers:
                self._values[number.name] = np.full(1, found[number.name].mean(dtype=np.float64))
            for category in spec.categories:
                commonest = np.bincount(found[category.name] + 1).argmax() - 1  # Unseen is -1.
                self._values[category.name] = np.full(1, commonest, np.int32)

    def features(self) -> Floats:
        parts = [term.encode(self._values) for term, _ in self._spec.runs()]
        return np.asarray(sparse_rows(Features(parts, 1, self._spec.size, None)).toarray()[0])

    def shares(self, cells: Cells) -> list[Share]:
        values, reference = self._spec.read(cells), self._values
        position = {name: j for j, name in enumerate(self._spec.inputs)}
        shares, first = [], 0
        for term in self._spec.terms:
            names, whole = [column.name for column in term.columns], term.encode(values, cells)
            parts = [(whole, name, 1 / len(names)) for name in names]
            if len(names) == 2:
                # Shapley's split: a column gets the mean of what it adds when it moves first, and
                # when it moves last. That does not depend on a number's zero or a level's coding.
                for moved, held in (names, names[::-1]):
                    alone = term.encode(values | {held: np.repeat(reference[held], cells.rows)})
                    parts += [(alone, moved, 0.5), (alone, held, -0.5)]
            if term.size:
                origin = term.encode(reference)
                shares += [_share(x, origin, first, position[n], weight) for x, n, weight in parts]
            first += term.size
        return shares


def _share(part: Array | Factor, origin: Any, first: int, column: int, weight: float) -> Share:
    if not isinstance(part, Factor):
        return Share(None, part, first, 1, 0, float(origin[0]), column, weight)
    value = 1.0 if origin.values is None else float(origin.values[0])
    code = int(origin.codes[0])
    return Share(part.codes, part.values, first, part.levels, code, value, column, weight)
