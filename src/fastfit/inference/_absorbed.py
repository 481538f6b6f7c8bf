"""Absorbed fixed effects: categorical columns that are partialled out of the listed terms."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.types import Array, Factor, Floats, Part
from fastfit._validation.features import Features
from fastfit._validation.parts import dense_columns, width_of
from fastfit.exceptions import ConvergenceWarning
from fastfit.inference._bread import Bread
from fastfit.inference._clusters import Clustering
from fastfit.inference._covariance import products
from fastfit.optimize.data import Data

_MOST_CELLS = 1 << 28  # Of the listed terms, which become a dense matrix: 2 GB.
_FEW_TERMS = 32
_MOST_COLUMNS = 5000  # Of a covariance of the listed and the absorbed levels: 200 MB.
_SAMPLE = 1024  # Rows that show most columns to be ordinary, which spares a pass over them.


class Absorbed:
    def __init__(self, names: Any, data: Data, ends: Sequence[float]) -> None:
        """Drop singleton rows, and those that a level or term fits at an end of y's range."""
        self.names = _check_names(names, data.features)
        self._factors: list[Part] = []
        self._listed_parts: list[Part] = []
        self.listed: list[int] = []  # Positions among the model's features.
        self._split_terms(data.features)
        if not self.listed:
            raise ValueError("absorb takes all the columns of X, which leaves no term to list.")
        if data.features.rows * len(self.listed) > _MOST_CELLS:
            raise ValueError(
                f"{len(self.listed):,} listed terms of {data.features.rows:,} rows are too many "
                "beside absorbed ones. Absorb the other large categorical columns too."
            )

        self._net: tuple[Array | None, Floats] | None = None  # With the weights that gave it.
        self.dropped_terms: list[int] = []
        self._all_terms = self.listed
        self._kept = np.ones(data.features.rows, bool) if data.weights is None else data.weights > 0
        self._drop_rows(data.targets, ends)
        self.listed = sorted(set(self.listed).difference(self.dropped_terms))
        if not self.listed:
            raise ValueError(
                "Every listed term predicts some rows perfectly. That is separation, so none has a "
                "finite estimate."
            )
        self.dropped_rows = data.weighted_rows() - int(np.count_nonzero(self._kept))
        if not self._kept.any():
            raise ValueError(
                f"Absorbing {list_some(self.names)} drops every row: each is alone in its level, "
                "or in a level with only one outcome."
            )
        self.data = data._replace(fit_intercept=True)  # The levels add up to one.
        if self.dropped_rows:
            weights = self._kept * (1.0 if data.weights is None else data.weights)
            self.data = self.data._replace(weights=weights)

    def _drop_rows(self, y: Array, ends: Sequence[float]) -> None:
        if not ends:
            self._levels = core.drop_uninformative_rows(self._factors, None, self._kept)
        inside, before = [y != end for end in ends], None
        while inside and before != (before := int(np.count_nonzero(self._kept))):
            for is_inside in inside:
                self._drop_separated(is_inside)
                self._levels = core.drop_uninformative_rows(self._factors, is_inside, self._kept)

    def _split_terms(self, features: Features) -> None:
        assert isinstance(features.data, list)
        runs, start = features.spec.level_runs(), 0
        starts = {run.start for term, run in runs if term.name in self.names and not term.numbers}
        for part in features.data:
            if start in starts:
                self._factors.append(part)
            else:
                self._listed_parts.append(part)
                self.listed += range(start, start + width_of(part))
            start += width_of(part)
        if not self._factors:  # Each has only its reference level, so they are the intercept.
            self._factors.append(Factor(np.full(features.rows, -1, np.int32), 1))

    def _columns(self) -> Iterator[tuple[int, Array]]:
        """Yield the terms that are not dropped, with their positions among the model's features."""
        columns = (column for part in self._listed_parts for column in dense_columns(part))
        dropped = set(self.dropped_terms)
        pairs = zip(self._all_terms, columns, strict=True)
        return ((term, column) for term, column in pairs if term not in dropped)

    def _drop_separated(self, is_positive: Array) -> None:
        """Drop the terms whose estimates are infinite, with their rows."""
        positives = np.flatnonzero(self._kept & is_positive)
        zeros = np.flatnonzero(self._kept & ~is_positive)
        if not (len(positives) and len(zeros)):
            return
        # A category's reference level has rows but no term.
        categories = [p for p in self._listed_parts if isinstance(p, Factor) and p.values is None]
        references = ((None, part.codes < 0) for part in categories)
        for term, column in itertools.chain(self._columns(), references):
            if len(rows := _separated_rows(column, positives, zeros)):
                self._kept[rows] = False
                self.dropped_terms += [] if term is None else [term]

    def unmeasured(self, bread: Bread, way: Clustering | None) -> Floats:
        """Return the whitened terms that are zero outside one cluster, or without any one row.

        Net of the factors they are spread over other clusters, so the meat does not show them.
        """
        root = bread.root[:, bread.absorbed :]
        lone = [j for j, (_, x) in enumerate(self._columns()) if _is_lone(x, self._kept, way)]
        lone = [j for j in lone if root[:, j].any()]  # An aliased term may have no direction.
        if not lone:
            return np.empty((len(root), 0))
        terms = root[:, :-1] / np.abs(root[:, :-1]).max(axis=0, initial=1e-300)
        return np.linalg.pinv(terms)[lone].T

    def parameter_count(self, ways: Sequence[Clustering] = ()) -> int:
        """Count the intercept and the other levels, but for factors nested in some clusters."""
        nested = np.zeros(len(self._factors), bool)
        for way in ways:
            nested |= core.nested_factors(self._factors, way.codes, self._kept)
        return 1 + int(np.subtract(self._levels, 1)[~nested].sum())

    def bread(self, row_weights: Array | None, scores: Floats) -> Bread:
        """Return the bread of the listed terms, net of the factors."""
        levels = sum(part.levels for part in self._factors if isinstance(part, Factor))
        rows, terms = len(scores), len(self.listed)
        # Listed categories stay codes if one matrix of all levels costs less than dense rows.
        if (
            terms > max(_FEW_TERMS, 4 * len(self._listed_parts))
            and (levels + terms) ** 3 < min(rows * terms**2, _MOST_COLUMNS**3)
            and not self.dropped_terms
        ):
            whole = [*self._factors, *self._listed_parts]
            if found := core.net_covariance(whole, row_weights, levels):
                return Bread(whole, row_weights, scores, found, levels)
        if self._net is None or self._net[0] is not row_weights:
            self._net = row_weights, self._net_terms(row_weights)
        net = self._net[1]
        found = core.covariance(net, row_weights, False, 10 * core.absorbed_error)
        return Bread(net, row_weights, scores, found)

    def _net_terms(self, row_weights: Array | None) -> Floats:
        """Return the listed terms' residuals from a weighted fit on the factors."""
        columns = [column for _, column in self._columns()]
        residuals, settled = core.absorb(self._factors, columns, row_weights)
        if not settled:
            warn(
                f"Absorbing {list_some(self.names)} did not converge, so the standard errors may "
                "be inaccurate.",
                ConvergenceWarning,
            )
        return residuals.reshape(len(columns), -1).T

    def decrement(self, scores: Floats, row_weights: Array | None) -> float:
        """Return a lower bound on gᵀ·H⁻¹·g over the levels: the mean of each factor's own."""
        curvatures = np.ones(len(scores)) if row_weights is None else row_weights
        gradient = products(self._factors, scores)
        diagonal = products(self._factors, curvatures)
        used = diagonal > 0
        return float((gradient[used] ** 2 / diagonal[used]).sum() / (len(self._factors) + 1))


def _check_names(names: Any, features: Features) -> list[str]:
    names = [names] if isinstance(names, str) else names
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise TypeError(
            f"absorb must be a list of names of categorical columns; got {names!r:.80}."
        )
    spec = features.spec
    categories = [] if spec is None else [column.name for column in spec.categories]
    categories += [] if spec is None else map(":".join, spec.pairs)
    for name in names:
        if name not in categories:
            known = f"Its categorical columns are {list_some(categories)}. " * bool(categories)
            raise ValueError(
                f"absorb names {name!r}, which is not a categorical column of the model. {known}"
                "Fit it to a frame in which that column is text or categorical."
            )
    return list(dict.fromkeys(names))


def _separated_rows(column: Array, positives: Array, zeros: Array) -> Array:
    """Return the zero-count rows whose means this column can drive to 0 without moving others.

    It must be constant on the rows with counts, and leave that value in one direction only.
    """
    value = column[positives[0]]
    if all((column[rows] == value).all() for rows in (positives[:_SAMPLE], positives)):
        others = column[zeros]
        if (others >= value).all() or (others <= value).all():
            return zeros[others != value]  # type: ignore[no-any-return]
    return zeros[:0]


def _is_lone(column: Array, kept: Array, way: Clustering | None) -> bool:
    """Tell whether a column is nonzero in only one kept cluster or, without clusters, one row."""
    for part in (slice(None, None, len(kept) // _SAMPLE + 1), slice(None)):
        is_used = (column[part] != 0) & kept[part]
        owners = np.flatnonzero(is_used) if way is None else way.codes[part][is_used]
        if (owners != owners[:1]).any():
            return False
    return len(owners) > 0
