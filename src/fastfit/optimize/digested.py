"""Data that the solvers know by its moments, in place of its rows."""

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, NamedTuple, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Digest, Floats
from fastfit._validation.features import Features
from fastfit.optimize.data import Arguments, Data, Result

_SCALE, _SQUARES = 1, 3  # Rows of a digest's "columns".
_OVERFLOW = "The values of X and y make the result overflow float64; rescale them."


class Digested(NamedTuple):
    """It has `Data`'s methods."""

    digest: Digest
    labels: Sequence[Any] | None
    target_ndim: int
    # For a loss that needs passes over the parts, which may weight them otherwise than the digest.
    parts: core.Source | None = None
    weight: float | None = None
    # The squared loss by passes, which fit one target at a time.
    by_target: tuple["Digested", ...] = ()
    spec: Any = None

    @classmethod
    def of(cls, data: Data) -> "Digested":
        features = data.features
        return cls(digest_of(data), features.labels, data.target_ndim, spec=features.spec)

    @property
    def features(self) -> Features:
        """The shape and labels of X, with no columns of data."""
        rows, cols = self.digest["rows"], len(self.digest["epsilons"])
        return Features([], rows, cols, self.labels, self.spec)

    @property
    def fit_intercept(self) -> bool:
        return bool(self.digest["centre"])

    @property
    def target_count(self) -> int:
        return int(self.digest["columns"].shape[1]) - self.features.cols - 1

    def total_weight(self) -> float:
        return self.weight or float(self.digest["columns"][_SQUARES, self.features.cols])

    def weighted_rows(self) -> int:
        return self.features.rows

    def target(self, k: int) -> "Digested":
        if self.by_target:
            return self.by_target[k]
        if self.target_ndim == 1:
            return self
        ones = self.features.cols
        kept = np.append(np.arange(ones + 1), ones + 1 + k)
        columns, cross = self.digest["columns"][:, kept], self.digest["cross"]
        if cross.size:
            cross = cross[np.ix_(kept, kept)]
        digest = self.digest | {"columns": columns, "cross": cross}
        return self._replace(digest=digest, target_ndim=1)

    def means_and_deviations(self) -> tuple[Floats, Floats]:
        """Return those of [X | 1 | targets], taking the means as zero without an intercept."""
        shifts, scales, offsets, squares = self.digest["columns"]
        return shifts + offsets / scales, np.sqrt(squares.clip(0) / self.total_weight()) / scales

    def null_objective(self) -> float:
        scale, squares = self.digest["columns"][[_SCALE, _SQUARES], -1]
        return float(squares / self.total_weight() / scale / scale / 2)

    def without_offset(self) -> "Digested":
        return self

    def run(
        self,
        function: Callable[Concatenate[core.Source, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        try:
            return function(self.parts or core.Source.of_digest(self.digest), *arguments, **options)
        except core.NonFiniteError:
            raise ValueError(_OVERFLOW) from None


AnyData: TypeAlias = Data | Digested


def digest_of(data: Data, with_cross: bool = True) -> Digest:
    return data.run(core.digest_rows, with_cross)


def merged(first: Digest, second: Digest) -> Digest:
    try:
        return core.merge_digests(first, second)
    except core.NonFiniteError:
        raise ValueError(_OVERFLOW) from None
