"""Data that the solvers know by its moments, in place of its rows."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Digest
from fastfit._validation.features import Features
from fastfit.optimize._problem import Data

_SCALE, _SQUARES = 1, 3  # Rows of a digest's "columns".
_OVERFLOW = "The values of X and y make the result overflow float64; rescale them."


class Digested(Data):
    """Its `features.data` is what the core takes for X, and `targets` has a shape but no rows."""

    @classmethod
    def of(
        cls, digest: Digest, labels: list[Any] | None, target_ndim: int, **passes: Any
    ) -> "Digested":
        """Wrap a digest. `passes` are the further keys that other losses than the squared need."""
        cols = len(digest["epsilons"])
        source: Any = {"digest": digest, **passes}
        targets = np.empty((0, digest["columns"].shape[1] - cols - 1)[:target_ndim])
        return cls(Features(source, digest["rows"], cols, labels), targets, None, digest["centre"])

    @property
    def digest(self) -> Digest:
        return self._for_core["digest"]  # type: ignore[no-any-return]

    @property
    def _for_core(self) -> Any:
        return self.features.data

    def total_weight(self) -> float:
        return float(
            self._for_core.get("weight", self.digest["columns"][_SQUARES, self.features.cols])
        )

    def target(self, k: int) -> "Digested":
        if self.targets.ndim == 1:
            return self
        digest, kept = self.digest, [*range(self.features.cols + 1), self.features.cols + 1 + k]
        part = {"columns": digest["columns"][:, kept], "cross": digest["cross"][np.ix_(kept, kept)]}
        return self.of(digest | part, self.features.labels, 1)

    def null_objective(self) -> float:
        scale, squares = self.digest["columns"][[_SCALE, _SQUARES], -1]
        return float(squares / self.total_weight() / scale / scale / 2)

    def run(self, solver: Any, *arguments: Any) -> Any:
        try:
            return solver(self._for_core, self.targets, None, self.fit_intercept, *arguments)
        except core.NonFiniteError:
            raise ValueError(_OVERFLOW) from None


def digest_of(data: Data, with_cross: bool = True) -> Digest:
    digest: Digest = data.run(core.digest_rows, with_cross)
    return digest


def merged(first: Digest, second: Digest) -> Digest:
    try:
        return core.merge_digests(first, second)
    except core.NonFiniteError:
        raise ValueError(_OVERFLOW) from None
