"""The covariance of a fit's terms, as factor·rootᵀ·middle·root."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.signals import warn
from fastfit._common.types import Array, Design, Floats
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.optimize.families import linear_scores

ROUNDING = 1e-13  # Of a meat's entries, as a share of the largest.
_NEGLIGIBLE_SHARE = 1e-6  # Of a variance. An error that lacks less is right to six digits.
_BLOCK = 192  # Rows of a product, which are enough for the full speed of BLAS.


class Covariance(NamedTuple):
    """The root has a column for each term. It keeps digits that the matrix itself would lose."""

    root: Floats
    middle: Floats | None  # None for the identity.
    factor: float
    noise: float = 0.0  # What the middle may have in place of a zero.
    unmeasured: Floats | None = None  # Orthonormal columns, in which the middle lacks a variance.
    most_terms: float = math.inf  # The rank that the number of clusters allows.

    def _quadratic(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Return each column's size, and its variance in that unit or NaN. Squares may overflow."""
        size, unit, squares = _scaled_columns(vectors)
        if self.middle is None:
            return size, self.factor * squares
        variances = np.einsum("ij,ji->j", unit, sparse_product(unit.T, self.middle))
        is_unknown = (abs(variances) <= self.noise * squares) | self._lacks(unit, squares)
        return size, np.where(is_unknown & (squares > 0), np.nan, self.factor * variances)

    def _lacks(self, unit: Floats, squares: Floats) -> Array:
        """Mark the columns that rest on a direction without a variance."""
        lacking = 0 if self.unmeasured is None else np.square(self.unmeasured.T @ unit).sum(axis=0)
        return lacking > _NEGLIGIBLE_SHARE * squares

    def are_below(self, errors: Floats, least: float) -> Array:
        """Mark the measured terms whose `errors` are less than a middle of `least`·I would give."""
        size, unit, squares = _scaled_columns(self.root)
        is_above = errors / size >= np.sqrt(self.factor * least * squares)
        return ~is_above & ~self._lacks(unit, squares)

    def errors(self, combinations: Floats | None = None) -> Floats:
        """Return the terms' standard errors, or those of the columns of root·combination."""
        size, variances = self._quadratic(self.root if combinations is None else combinations)
        return size * np.sqrt(variances.clip(0))  # type: ignore[no-any-return]

    def matrix(self, terms: Any = slice(None), units: Any = 1.0) -> Floats:
        root = self.root[:, terms] / units
        return self.factor * root.T @ (root if self.middle is None else self.middle @ root)  # type: ignore[no-any-return]

    def has_full_rank(self, terms: list[int], units: Floats) -> bool:
        """Tell whether each combination of these terms has a variance."""
        noise = self._replace(middle=None).matrix(terms, units) * self.noise
        values = np.linalg.eigvalsh(self.matrix(terms, units) - noise)
        return len(terms) <= self.most_terms and values[0] > ROUNDING * values[-1] * len(terms)

    def without_negative_variances(self) -> "Covariance":
        """Correct the negative variances that two-way clustering, a difference, can give."""
        if self.middle is None or not (self._quadratic(self.root)[1] < 0).any():
            return self
        warn(
            "Two-way clustering gave a negative variance, so the covariance matrix's negative "
            "eigenvalues were set to zero. There may be too few clusters.",
            UndefinedMetricWarning,
        )
        values, vectors = np.linalg.eigh(self.middle)
        return self._replace(middle=(vectors * values.clip(0)) @ vectors.T)


class Dependency(NamedTuple):
    """A combination of the features and then the intercept that is zero in all the fit's rows."""

    combination: Floats
    tolerance: float

    def is_broken(self, design: Design) -> Array:
        """Mark the rows whose prediction the fit's data does not determine."""
        return abs(combine(design, self.combination)) > self.tolerance


def _scaled_columns(vectors: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each column's largest magnitude, the columns in that unit, and their squares' sums."""
    size = np.maximum(vectors.max(axis=0, initial=1e-300), -vectors.min(axis=0, initial=0))
    unit = vectors / size
    return size, unit, np.einsum("ij,ij->j", unit, unit)


def sparse_product(a: Floats, b: Floats) -> Floats:
    """Return a·b, skipping a's blocks of zeros: half of a root, and most products of levels."""
    if min(a.shape) <= _BLOCK:
        return a @ b
    product, cuts = np.zeros((len(a), b.shape[1])), np.arange(0, a.shape[1], _BLOCK // 4)
    for first in range(0, len(a), _BLOCK):
        rows = slice(first, first + _BLOCK)
        is_used = np.logical_or.reduceat(a[rows].any(axis=0), cuts)
        ends = np.flatnonzero(np.diff(is_used, prepend=False, append=False)) * (_BLOCK // 4)
        for start, stop in ends.reshape(-1, 2):
            product[rows] += a[rows, start:stop] @ b[start:stop]
    return product


def combine(design: Design, combination: Floats) -> Floats:
    """Return [X | 1]·combination, with a column for each of several combinations."""
    return linear_scores(design, combination[..., :-1], combination[..., -1])


def products(design: Design, values: Array) -> Floats:
    """Return [X | 1]ᵀ·values."""
    return np.append(core.column_products(design, values), values.sum())
