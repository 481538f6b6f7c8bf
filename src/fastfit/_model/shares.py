"""The terms that the core sums into each column's contribution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Factor, Floats
from fastfit._table.cells import Cells
from fastfit._validation.features import Features
from fastfit.terms.output import sparse_rows
from fastfit.terms.spec import Layout


class Term(NamedTuple):
    """A number or a factor, of which one column gets a share. The core reads this tuple."""

    codes: Array | None
    values: Array | None
    first: int  # Its first feature.
    size: int
    reference_code: int
    reference_value: float
    column: int
    share: float


class FeatureTerms:
    """For X that holds the features themselves, each of which is a column."""

    def __init__(self, model: Any, reference: Floats) -> None:
        labels = model._fitted_labels()
        self.names = [f"x{j}" for j in range(len(reference))] if labels is None else list(labels)
        self._reference = reference

    def terms(self, data: Any) -> list[Term]:
        pairs = zip(feature_columns(data), self._reference.tolist(), strict=True)
        return [Term(None, x, j, 1, 0, origin, j, 1.0) for j, (x, origin) in enumerate(pairs)]


def feature_columns(data: Any) -> list[Array]:
    return data if isinstance(data, list) else list(data.T)


class TableTerms:
    """For a table that an encoder reads. Its reference row is at first the model's own."""

    def __init__(self, layout: Layout) -> None:
        self.names, self._layout = layout.inputs, layout
        self._plain = Layout(layout.columns)  # It drops no level, and crosses no columns.
        self._plain._indexes = layout._indexes  # A file's text is read in the codes of these.
        # An encoder lists the commonest level first, or the one that was chosen as the reference.
        self._reference = {
            c["name"]: np.zeros(1, np.int32)
            if c["kind"] == "text"
            else np.full(1, c.get("fill", 0))
            for c in layout.columns
        }
        self.without_mean = [
            c["name"] for c in layout.columns if c["kind"] != "text" and "fill" not in c
        ]

    def set_reference(self, cells: Cells) -> None:
        """Measure from the means and the commonest levels of these rows."""
        texts = set(self._layout.text_inputs)
        for name, values in self._inputs(cells).items():
            if name in texts:
                commonest = np.bincount(values + 1).argmax() - 1  # An unseen level is -1.
                self._reference[name] = np.full(1, commonest, np.int32)
            else:
                self._reference[name] = np.full(1, values.mean(dtype=np.float64))
        self.without_mean = []

    def reference_features(self) -> Floats:
        terms = [term for term in self._layout._terms if term.size]
        parts = [term.encode(self._reference, _MADE_UP) for term in terms]
        features = Features(parts, 1, self._layout.size, None)
        return np.asarray(sparse_rows(features).toarray()[0])

    def terms(self, cells: Cells) -> list[Term]:
        inputs, reference = self._inputs(cells), self._reference
        position = {name: j for j, name in enumerate(self.names)}
        owners = [[name] for name in self.names]
        owners += [pair["columns"] for pair in self._layout._interactions]
        terms, first = [], 0
        for term, names in zip(self._layout._terms, owners, strict=True):
            whole = term.encode(inputs, cells)
            shares = [(whole, name, 1 / len(names)) for name in names]
            if len(names) == 2:
                # Shapley's split: a column gets the mean of what it adds when it moves first, and
                # when it moves last. That does not depend on a number's zero or a level's coding.
                for moved, held in (names, names[::-1]):
                    at_reference = {held: np.repeat(reference[held], cells.rows)}
                    alone = term.encode(inputs | at_reference, _MADE_UP)
                    shares += [(alone, moved, 0.5), (alone, held, -0.5)]
            if term.size:
                origin = term.encode(reference, _MADE_UP)
                terms += [_term(x, origin, first, position[n], share) for x, n, share in shares]
            first += term.size
        return terms

    def _inputs(self, cells: Cells) -> dict[str, Array]:
        """Return each column's numbers, or its rows' levels."""
        data: Any = self._plain.encode(cells).data
        parts = zip(self.names, data, strict=True)
        return {name: part.codes if isinstance(part, Factor) else part for name, part in parts}


def _term(part: Array | Factor, origin: Any, first: int, column: int, share: float) -> Term:
    if not isinstance(part, Factor):
        return Term(None, part, first, 1, 0, float(origin[0]), column, share)
    value = 1.0 if origin.values is None else float(origin.values[0])
    code = int(origin.codes[0])
    return Term(part.codes, part.values, first, part.levels, code, value, column, share)


class _MadeUpCells:
    """Stands for rows that are in no table, so that their unseen pairs of levels go unreported."""

    def report_unseen(self, names: Sequence[str], rows: Array) -> None:
        pass


_MADE_UP: Any = _MadeUpCells()
