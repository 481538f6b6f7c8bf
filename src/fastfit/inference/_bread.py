"""The bread of a sandwich estimator, which is the inverse information, and the meats for it."""

import functools
import operator
from collections.abc import Iterable

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Design, Floats
from fastfit.inference._clusters import Clustering
from fastfit.inference._covariance import (
    ROUNDING,
    Covariance,
    Dependency,
    combine,
    products,
    sparse_product,
)

_MOST_NOISE = 1e-6  # Quantile fits have no small gradient, and yet are at their optimum.
_NO_VARIANCE = 1e-10  # Of noise of variance 1.
_LEAST_ROOM = 1e-12  # A leverage that is nearer to 1 is 1.
# Whitening a row costs an operation for each term and entry, and then makes it dense. So with more
# terms than this, the rows' products are whitened instead, if they lose no more than this share.
_FEW_TERMS, _MOST_PRODUCT_ERROR = 64, 3e-10
# A variance this many times those products' rounding gave an error of six digits or more, on levels
# whose noise differed by up to a million times.
_CLEAR_OF_ROUNDING = 1e5


class Bread:
    """The inverse of the information AᵀHA, with A = [X | 1], as rootᵀ·root."""

    def __init__(
        self,
        design: Design,
        row_weights: Array | None,
        scores: Floats,
        found: tuple[Floats, Floats, Floats, list[int], float],
        absorbed: int = 0,
    ) -> None:
        """`scores` are the rows' weighted loss derivatives, with a column for each class.

        `found` is the core's covariance. The design's first `absorbed` columns are no terms.
        """
        self.absorbed = absorbed
        self._design, self._row_weights, self._scores = design, row_weights, scores
        self._row_root, self._shift, self._shifted_intercepts, dependent, product_error = found
        self._sums_first = (
            len(self._row_root) > _FEW_TERMS
            and product_error < _MOST_PRODUCT_ERROR
            and 1e-100 < abs(scores).max() < 1e100  # The products are in the columns' own units.
        )
        self._rounding = max(ROUNDING, product_error if self._sums_first else 0)
        self.aliased = np.isin(np.arange(self._row_root.shape[1]), dependent)
        self._mixing: Floats | None = None  # From each class's own whitened terms to all classes'.

    def has_lost_digits(self, covariance: Covariance, errors: Floats, wanted: Array) -> bool:
        """Tell whether a wanted error is so far below the others that it needs `whiten_rows`."""
        if not self._sums_first or covariance.middle is None:
            return False
        least = _CLEAR_OF_ROUNDING * self.noise(covariance.middle, 0.0)
        return bool(covariance.are_below(errors, least)[wanted].any())

    def whiten_rows(self) -> None:
        """Make later meats the slow way, which does not square the condition number."""
        self._sums_first, self._rounding = False, ROUNDING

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
                block = self._whitened_products([roots])
                for a, b, sign in ((k, k, 1), (other, other, 1), (k, other, -1), (other, k, -1)):
                    information[a, :, b] += sign * block
        size = (classes - 1) * rank
        lower = linalg.cholesky(information[1:, :, 1:].reshape(size, size), lower=True)
        self._mixing = linalg.solve_triangular(lower, np.eye(size), lower=True)
        self.aliased = np.tile(self.aliased, classes - 1)

    @functools.cached_property
    def root(self) -> Floats:
        """A row for each unit of rank; for each class, its features and then its intercept."""
        if self._mixing is None:
            return self._row_root
        classes = len(self._mixing) // len(self._row_root)
        return self._mixing @ np.kron(np.eye(classes), self._row_root)

    @functools.cached_property
    def _shifted_root(self) -> Floats:
        """The root for X − shift, which whitens a column far from zero with no loss."""
        return np.column_stack([self._row_root[:, :-1], self._shifted_intercepts])

    def _whitened_products(
        self,
        draws: Iterable[Floats],
        way: Clustering | None = None,
        lags: int = 0,
        basis: Floats | None = None,
    ) -> Floats:
        """Return the sum of the meats of some scores, along any `basis` of the whitened terms."""
        root = self._shifted_root if basis is None else basis.T @ self._shifted_root
        codes, count = way or (None, lags)
        rows_root = None if self._sums_first and len(root) > _FEW_TERMS else root
        total = functools.reduce(
            operator.iadd,
            (
                core.score_products(self._design, self._shift, rows_root, s, codes, count)
                for s in draws
            ),
        )
        if rows_root is not None:
            return total
        if len(total) > root.shape[1]:
            root = np.asarray(np.kron(np.eye(len(total) // root.shape[1]), root), float)
        return sparse_product(root, sparse_product(total, root.T))

    @functools.cached_property
    def gradient(self) -> Floats:
        """The whitened gradient. Its squares add up to twice what a Newton step would gain."""
        by_class = self._scores.T if self._scores.ndim == 2 else [self._scores]
        parts = [products(self._design, s) for s in by_class]
        # BLAS would leave its threads spinning through the core's next pass.
        return np.einsum("ij,j", self.root, np.concatenate(parts))  # type: ignore[no-any-return]

    def explained_squares(self, coef: Floats) -> float:
        """Return the weighted squares of the terms' fit, net of the absorbed columns."""
        fit = combine(self._design, np.concatenate([np.zeros(self.absorbed), coef, [0]]))
        weighted = fit if self._row_weights is None else fit * self._row_weights
        if not self.absorbed:
            return float(np.einsum("i,i", fit, weighted))
        weights = np.ones(len(fit)) if self._row_weights is None else self._row_weights
        centred = weighted - weights * np.average(fit, weights=weights)
        return float(np.square(self.root @ products(self._design, centred)).sum())

    def newton_change(self) -> Floats:
        """Return the most that a Newton step would change each row's scores by."""
        step = (self.gradient @ self.root).reshape(-1, self._row_root.shape[1])
        return np.abs(combine(self._design, step)).max(axis=1)  # type: ignore[no-any-return]

    def dependencies(self) -> list[Dependency]:
        """Return the dependency of each feature that the root leaves out on the others."""
        root, found = self._row_root, []
        weights = np.ones(len(self._scores)) if self._row_weights is None else self._row_weights
        for j in np.flatnonzero(~root[:, :-1].any(axis=0)).tolist():
            combination = np.eye(1, root.shape[1], j)[0]
            left = column = combine(self._design, combination)
            for _ in range(2):  # The second wins back the digits that a column far from zero loses.
                combination -= root @ products(self._design, left * weights) @ root
                left = combine(self._design, combination)
            # A new row may lie farther out than these, and so round by more.
            tolerance = 100 * (abs(left) + 1e-14 * abs(column))[weights > 0].max()
            found.append(Dependency(combination, tolerance))
        return found

    def most_leveraged_row(self, directions: Floats) -> int | None:
        """Return a row that some whitened combinations rest on, with several classes none."""
        if self._mixing is not None:
            return None
        squares = combine(self._design, directions[:, 0] @ self._row_root) ** 2
        return int((squares if self._row_weights is None else squares * self._row_weights).argmax())

    def meat(self, clusters: Clustering | None = None, lags: int = 0) -> Floats:
        if not len(self._row_root):
            return np.empty((0, 0))
        meat = self._whitened_products([self._scores], clusters, lags)
        return meat if self._mixing is None else self._mixing @ meat @ self._mixing.T

    def leverages(self) -> Floats:
        weights = 1.0 if self._row_weights is None else self._row_weights
        return weights * core.whitened_squares(self._design, self._shift, self._shifted_root)

    def corrected_meat(self, power: int) -> Floats:
        """Return the meat with each row's squared score divided by (1 − leverage)^power."""
        if not len(self._row_root):
            return np.empty((0, 0))
        room = 1 - self.leverages()
        # A row of leverage one has the correction 0 / 0. Terms that do not rest on it need none.
        room[~(room > max(_LEAST_ROOM, self._rounding))] = np.inf
        return self._whitened_products([self._scores / room ** (power / 2)])

    @functools.cached_property
    def _score_variance(self) -> float:
        """The size of a meat's diagonal, if the rows were alike and independent."""
        scores, weights = self._scores.ravel("K"), self._row_weights
        total = len(self._scores) if weights is None else float(weights.sum(dtype=float))
        return float(np.einsum("i,i", scores, scores)) / total

    def noise(self, meat: Floats, decrement: float) -> float:
        """Return the most that rounding and the solver's tolerance leave in place of a zero.

        A fit that is short of the optimum by the Newton decrement d adds at most d to a meat.
        """
        size = max(self._score_variance, float(meat.diagonal().max(initial=0)))
        return self._rounding * size + min(2 * decrement, _MOST_NOISE * size)

    def unmeasured(self, meat: Floats, way: Clustering | None) -> Floats:
        """Return the whitened combinations that rest on one cluster or, unclustered, one row.

        A sandwich learns the noise from how the scores differ between clusters, or between rows.
        Where a combination of the columns is zero outside one cluster, the fit makes that cluster's
        score zero whatever the noise. An estimate that rests on it then lacks part of its variance,
        or all of it. These are the estimates that would be aliased without that one cluster.
        """
        # In such a direction the meat holds only that cluster's score, which is the gradient.
        most = 2 * float(self.gradient @ self.gradient) + 1e3 * self.noise(meat, 0.0)
        if not len(meat) or _exceeds(meat, most):
            return np.empty((len(meat), 0))
        basis = self._lacking_in_every_meat(way)
        if self._mixing is None:
            return basis
        by_class = np.kron(np.eye(len(self._mixing) // len(basis)), basis)
        return np.linalg.solve(self._mixing.T, by_class)

    def _lacking_in_every_meat(self, way: Clustering | None) -> Floats:
        """Return an orthonormal basis of those combinations, from the residuals of random noise.

        Few clusters leave other directions out of any one meat, but each draw finds more of those.
        """
        from scipy import linalg

        design, root = self._design, self._row_root
        rng, basis = np.random.default_rng(0), None
        weights = 1.0 if self._row_weights is None else self._row_weights

        def draw() -> Floats:
            scores = np.sqrt(weights) * rng.standard_normal(len(self._scores))
            return scores - weights * combine(design, root @ products(design, scores) @ root)

        while True:
            size = len(root) if basis is None else basis.shape[1]
            # Enough for a full rank, as a draw costs less than a decomposition.
            count = 1 if way is None else 1 + 5 * size // (4 * way.size)
            meat = self._whitened_products((draw() for _ in range(count)), way, basis=basis)
            least = count * max(_NO_VARIANCE, self._rounding)
            if _exceeds(meat, least):
                return np.empty((len(root), 0))
            vectors = linalg.eigh(meat, subset_by_value=(-np.inf, least))[1]
            basis = vectors if basis is None else basis @ vectors
            if basis.shape[1] in (0, size):
                return basis


def _exceeds(matrix: Floats, least: float) -> bool:
    """Tell whether all the eigenvalues of a symmetric matrix are above `least`."""
    lowered = matrix.copy()
    lowered.flat[:: len(matrix) + 1] -= least
    try:  # SciPy's BLAS has other threads, which would compete with NumPy's as those spin.
        np.linalg.cholesky(lowered.T)
    except np.linalg.LinAlgError:
        return False
    return True
