"""The covariance of a fit's terms, as factor·rootᵀ·middle·root."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import warn
from fastfit._typing import Array, Design, Floats
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.inference._clusters import Clustering
from fastfit.optimize._families import linear_scores

LEVERAGE_POWERS = {"HC2": 1, "HC3": 2}


class Covariance(NamedTuple):
    """The root has a column for each term. It keeps digits that the matrix itself would lose."""

    root: Floats
    middle: Floats | None  # None for the identity.
    factor: float

    def _quadratic(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Return each column's size, and its variance in that unit. A square could overflow."""
        size = np.abs(vectors).max(axis=0, initial=1e-300)
        unit = vectors / size
        weighed = unit if self.middle is None else self.middle @ unit
        return size, self.factor * (unit * weighed).sum(axis=0)

    def errors(self, combinations: Floats | None = None) -> Floats:
        """Return the terms' standard errors, or those of the columns of root·combination."""
        size, variances = self._quadratic(self.root if combinations is None else combinations)
        return size * np.sqrt(variances.clip(0))  # type: ignore[no-any-return]

    def matrix(self, terms: Any = slice(None), units: Any = 1.0) -> Floats:
        root = self.root[:, terms] / units
        return self.factor * root.T @ (root if self.middle is None else self.middle @ root)  # type: ignore[no-any-return]

    def without_negative_variances(self) -> "Covariance":
        """Mend what two ways of clustering can leave, as they subtract one sum from two others."""
        if self.middle is None or self._quadratic(self.root)[1].min(initial=0) >= 0:
            return self
        warn(
            "Clustering two ways gave a negative variance, so its matrix's negative eigenvalues "
            "were set to zero. There may be too few clusters.",
            UndefinedMetricWarning,
        )
        values, vectors = np.linalg.eigh(self.middle)
        return self._replace(middle=(vectors * values.clip(0)) @ vectors.T)


class Bread:
    """The inverse of the information AᵀHA, with A = [X | 1], as rootᵀ·root."""

    def __init__(
        self,
        design: Design,
        row_weights: Array | None,
        fit_intercept: bool,
        scores: Floats,
        leverage_power: int = 0,
        column_error: float = 0.0,
    ) -> None:
        """`scores` are the rows' weighted loss derivatives, with a column for each class."""
        self._design, self._row_weights, self._scores = design, row_weights, scores
        self._row_root, self._corrected_meat, dependent = core.covariance(
            design,
            row_weights,
            fit_intercept,
            scores if leverage_power else None,
            leverage_power,
            column_error,
        )
        self.aliased = np.isin(np.arange(self._row_root.shape[1]), dependent)
        self._mixing: Floats | None = None  # From each class's own whitened terms to all classes'.

    def add_classes(self, probabilities: Floats) -> None:
        """Make this the information of a softmax. The first class's scores are held at zero."""
        from scipy import linalg

        weights = 1.0 if self._row_weights is None else self._row_weights
        rank, classes = len(self._row_root), probabilities.shape[1]
        information = np.zeros((classes, rank, classes, rank))
        # diag(p) − p·pᵀ is a sum over pairs of classes, in which nothing cancels.
        for k in range(classes):
            for other in range(k):
                roots = np.sqrt(weights * probabilities[:, k] * probabilities[:, other])
                block = core.score_products(self._design, self._row_root, roots, None, 0)
                for a, b, sign in ((k, k, 1), (other, other, 1), (k, other, -1), (other, k, -1)):
                    information[a, :, b] += sign * block
        size = (classes - 1) * rank
        lower = linalg.cholesky(information[1:, :, 1:].reshape(size, size), lower=True)
        self._mixing = linalg.solve_triangular(lower, np.eye(size), lower=True)
        self.aliased = np.tile(self.aliased, classes - 1)

    @functools.cached_property
    def root(self) -> Floats:
        """It has a row for each unit of rank, and for each class its features and then its 1."""
        if self._mixing is None:
            return self._row_root
        classes = len(self._mixing) // len(self._row_root)
        return self._mixing @ np.kron(np.eye(classes), self._row_root)

    @functools.cached_property
    def gradient(self) -> Floats:
        """The whitened gradient. Its squares add up to twice what a Newton step would gain."""
        by_class = self._scores.T if self._scores.ndim == 2 else [self._scores]
        parts = [np.append(core.column_products(self._design, s), s.sum()) for s in by_class]
        return self.root @ np.concatenate(parts)  # type: ignore[no-any-return]

    def newton_change(self) -> Floats:
        """Return the most that a Newton step would change each row's scores by."""
        step = (self.gradient @ self.root).reshape(-1, self._row_root.shape[1])
        return np.abs(linear_scores(self._design, step[:, :-1], step[:, -1])).max(axis=1)  # type: ignore[no-any-return]

    def meat(self, clusters: Clustering | None = None, lags: int = 0) -> Floats:
        if not len(self._row_root):
            return np.empty((0, 0))
        codes, count = clusters or (None, lags)
        meat = core.score_products(self._design, self._row_root, self._scores, codes, count)
        return meat if self._mixing is None else self._mixing @ meat @ self._mixing.T

    def clustered_meat(self, ways: list[Clustering]) -> Floats:
        if len(ways) == 1:
            return self.meat(ways[0])
        return self.meat(ways[0]) + self.meat(ways[1]) - self.meat(ways[0].crossed(ways[1]))

    def corrected_meat(self, cov_type: str) -> Floats:
        """Return the meat with the leverage correction that the constructor was given."""
        if np.isnan(self._corrected_meat).any():
            warn(
                f"Row {self._leverages().argmax()} has leverage 1, so {cov_type} is not defined; "
                "HC1 is.",
                UndefinedMetricWarning,
            )
        return self._corrected_meat

    def _leverages(self) -> Floats:
        """Return each row's weight times |root·[x, 1]|², with memory for one column at a time."""
        squares = np.zeros(len(self._scores))
        for term in self._row_root:
            squares += linear_scores(self._design, term[:-1], term[-1]) ** 2
        return squares if self._row_weights is None else squares * self._row_weights
