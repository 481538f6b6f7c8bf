"""Categories that are fitted but not listed. The other terms are taken net of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._messages import list_some
from fastfit._signals import warn
from fastfit._typing import Array, Factor, Floats
from fastfit._validation.features import Features
from fastfit.exceptions import ConvergenceWarning
from fastfit.inference._clusters import Clustering
from fastfit.optimize._data import Data

_MOST_CELLS = 1 << 28  # Of the listed terms, which become a dense matrix: 2 GB.


class Absorbed:
    def __init__(self, names: Any, data: Data, drops_zeros: bool) -> None:
        """With `drops_zeros`, the rows of a level whose targets are all zero are dropped too."""
        self.names = _check_names(names, data.features)
        self._factors: list[Array | Factor] = []
        self._listed_parts: list[Array | Factor] = []
        self.listed: list[int] = []  # Positions among the model's features.
        self._split_terms(data.features)
        if not self.listed:
            raise ValueError("absorb takes all the columns of X, which leaves no term to list.")

        self._kept = np.ones(data.features.rows, bool) if data.weights is None else data.weights > 0
        is_positive = data.targets > 0 if drops_zeros else None
        self._levels = core.drop_uninformative_rows(self._factors, is_positive, self._kept)
        self.dropped_rows = data.weighted_rows() - int(np.count_nonzero(self._kept))
        if not self._kept.any():
            raise ValueError(
                f"Absorbing {list_some(self.names)} drops every row, as alone in its level."
            )
        self.data = data._replace(fit_intercept=True)  # The levels add up to one.
        if self.dropped_rows:
            weights = self._kept * (1.0 if data.weights is None else data.weights)
            self.data = self.data._replace(weights=weights)

    def _split_terms(self, features: Features) -> None:
        assert isinstance(features.data, list)
        sizes = [(name, size) for name, size in features.encoder._layout().term_sizes() if size]
        first = 0
        for (name, size), part in zip(sizes, features.data, strict=True):
            if name in self.names:
                self._factors.append(part)
            else:
                self._listed_parts.append(part)
                self.listed += range(first, first + size)
            first += size
        if not self._factors:  # Each has only its reference level, so they are the intercept.
            self._factors.append(Factor(np.full(features.rows, -1, np.int32), 1))

    def parameter_count(self, ways: Sequence[Clustering] = ()) -> int:
        """Count the intercept and the other levels, but for factors nested in some clusters."""
        nested = np.zeros(len(self._factors), bool)
        for way in ways:
            nested |= core.nested_factors(self._factors, way.codes, self._kept)
        return 1 + int(np.subtract(self._levels, 1)[~nested].sum())

    def net_terms(self, row_weights: Array | None) -> Floats:
        """Return the listed terms' residuals from a weighted fit on the factors."""
        rows = len(self._kept)
        if rows * len(self.listed) > _MOST_CELLS:
            raise ValueError(
                f"{len(self.listed):,} listed terms of {rows:,} rows are too many beside absorbed "
                "ones. Absorb the other large categories too."
            )
        columns = [column for part in self._listed_parts for column in _columns_of(part)]
        residuals, settled = core.absorb(self._factors, columns, row_weights)
        if not settled:
            warn(
                f"Absorbing {list_some(self.names)} did not converge, so the errors may be off.",
                ConvergenceWarning,
            )
        return residuals.reshape(len(columns), rows).T

    def decrement(self, scores: Floats, row_weights: Array | None) -> float:
        """Return a lower bound on gᵀ·H⁻¹·g over the levels: the mean of each factor's own."""
        curvatures = np.ones(len(scores)) if row_weights is None else row_weights
        gradient = np.append(core.column_products(self._factors, scores), scores.sum())
        diagonal = np.append(core.column_products(self._factors, curvatures), curvatures.sum())
        used = diagonal > 0
        return float((gradient[used] ** 2 / diagonal[used]).sum() / (len(self._factors) + 1))


def _check_names(names: Any, features: Features) -> list[str]:
    names = [names] if isinstance(names, str) else names
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise TypeError(f"absorb must be a list of names of X's categories; got {names!r:.80}.")
    categories = [] if features.encoder is None else features.encoder._layout().text_inputs
    for name in names:
        if name not in categories:
            known = f"Its categories are {list_some(categories)}. " if categories else ""
            raise ValueError(
                f"absorb names {name!r}, which the model was not fitted to as a category. {known}"
                "Fit it to a frame in which that column is text or categorical."
            )
    return list(dict.fromkeys(names))


def _columns_of(part: Array | Factor) -> list[Array]:
    if not isinstance(part, Factor):
        return [part]
    indicators = [part.codes == level for level in range(part.levels)]
    return indicators if part.values is None else [one * part.values for one in indicators]
