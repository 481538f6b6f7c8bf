"""Fits to data that comes in parts, whether from a stream or from a cluster.

The first pass digests each part, and for a quadratic loss that is all. For the others, and where
levels are too many for their cross products, the core then asks for one pass at each point.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike, Digest, Floats
from fastfit._validation.finite import non_finite_error
from fastfit.optimize.data import Data
from fastfit.optimize.digested import Digested, digest_of, merged
from fastfit.optimize.penalty import Penalty
from fastfit.terms.messages import count_levels, describe_size
from fastfit.terms.spec import ModelSpec

_Result = TypeVar("_Result")
_ReadPart = Callable[..., Data | None]
_CHANGED = "The data changed between passes. Each pass must give the same rows, from the start."
_MOST_SUMMED_L1 = 2500  # Each part sends a Hessian, of 50 MB at this size.
MOST_CROSSED_LEVELS = 1500  # Their cross products take 18 MB, which each part makes and sends.


class Reduce(Protocol):
    """Makes one pass: merges function(features, y, weights) over the parts that count.

    The features carry any offsets. A function returns None for a part that adds nothing.
    """

    def __call__(
        self, function: Callable[..., _Result | None], merge: Callable[[_Result, _Result], _Result]
    ) -> _Result | None: ...


class _Reader(Protocol):
    spec: ModelSpec | None
    has_given_offsets: bool


class FirstPass(NamedTuple):
    digested: Digested
    targets: Any = None  # What else the estimator needs of y. It has a method `merged`.

    @classmethod
    def of(cls, data: Data, with_cross: bool = False) -> "FirstPass":
        """Digest a part. A spec's names are left out, or each worker would send all the levels."""
        labels = data.features.labels if data.features.spec is None else None
        digest = digest_of(data._replace(offset=None), with_cross)
        return cls(Digested(digest, labels, data.target_ndim))

    def merged(self, other: "FirstPass") -> "FirstPass":
        digest = merged(self.digested.digest, other.digested.digest)
        targets = None if self.targets is None else self.targets.merged(other.targets)
        return FirstPass(self.digested._replace(digest=digest), targets)


class Parts:
    """Passes over the data. The functions given to its methods must be picklable, for workers."""

    def __init__(self, reduce: Reduce, reader: _Reader) -> None:
        self._reduce, self._reader, self._spec = reduce, reader, reader.spec
        self.has_many_levels = count_levels(reader.spec) > MOST_CROSSED_LEVELS

    @property
    def has_given_offsets(self) -> bool:
        """Whether offsets were passed apart from X. A stream knows only after its first pass."""
        return self._reader.has_given_offsets

    @property
    def spec(self) -> ModelSpec:
        """The spec, which exists only if the parts are encoded."""
        assert self._spec is not None
        return self._spec

    def total(
        self, function: Callable[..., _Result | None], merge: Callable[[_Result, _Result], _Result]
    ) -> _Result:
        """Make a pass, and refuse data in which no part counts."""
        if (total := self._reduce(function, merge)) is None:
            raise ValueError("The data has no rows, or none with positive weight.")
        return total

    def sum_rows(
        self,
        read: _ReadPart,
        rows: int,
        function: Callable[[Data], _Result],
        merge: Callable[[_Result, _Result], _Result],
    ) -> _Result:
        """Merge function(data) over the parts, which must have so many rows, as they did before."""
        counted = functools.partial(_counted, read, function)
        total = self._reduce(counted, functools.partial(_merge_counted, merge))
        if total is None or total[0] != rows:
            raise ValueError(_CHANGED)
        return total[1]  # type: ignore[no-any-return]

    def first_pass(self, summarize: Callable[..., FirstPass | None]) -> FirstPass:
        first = self.total(summarize, FirstPass.merged)
        if self._spec is None:
            return first
        named = first.digested._replace(labels=self._spec.labels, spec=self._spec)
        return first._replace(digested=named)

    def with_passes(
        self,
        digested: Digested,
        read: _ReadPart,
        constants: ArrayLike,
        y_shift: float = 0.0,
        z_scale: float = 1.0,
        curvature: float | None = None,
    ) -> Digested:
        """Return data whose objective is summed over the parts. The fit starts at `constants`.

        `curvature` is the loss's typical second derivative there, if the data decides that.
        """
        run_pass = functools.partial(self._run_pass, read, digested.digest)
        factors = [] if self._spec is None else self._spec.factor_columns()
        source = core.Source.of_parts(
            digested.digest, factors, run_pass, constants, y_shift, z_scale, curvature
        )
        return digested._replace(parts=source)

    def with_target_passes(self, digested: Digested, read: _ReadPart) -> Digested:
        """Return data that has passes for the squared loss of each of its targets."""
        means, deviations = digested.means_and_deviations()
        by_target = []
        for k in range(digested.target_count):
            at = digested.features.cols + 1 + k
            read_target = functools.partial(_read_target, read, k)
            mean, scale = means[at], deviations[at] or 1.0
            by_target.append(self.with_passes(digested.target(k), read_target, [mean], mean, scale))
        return digested._replace(by_target=tuple(by_target))

    def _run_pass(
        self, read: _ReadPart, digest: Digest, request: core.PassRequest
    ) -> core.PassSums:
        of_part = functools.partial(_sum_part, request)
        return self.sum_rows(read, digest["rows"], of_part, _merge_sums)


def checked_offsets(data: Data) -> tuple[Floats, Array | None]:
    """Return the offsets and weights of a part's rows that have weight."""
    offsets = np.asarray(data.offset, np.float64)
    if not np.isfinite(offsets).all():
        raise non_finite_error(offset=offsets)
    if data.weights is None:
        return offsets, None
    return offsets[data.weights > 0], data.weights[data.weights > 0]


def check_few_levels(spec: ModelSpec | None, task: str, remedy: str) -> None:
    """Refuse a task that needs the cross products of too many levels."""
    if spec is not None and count_levels(spec) > MOST_CROSSED_LEVELS:
        raise ValueError(
            f"{task} takes up to {MOST_CROSSED_LEVELS:,} levels, but X has "
            f"{describe_size(spec)}. Pool rare levels with "
            f"encoder=TableEncoder(min_frequency=...), or {remedy}."
        )


def check_descent_size(data: Digested, penalty: Penalty, outputs: int) -> None:
    """Refuse a fit by coordinate descent whose Hessian is too large for each part to send."""
    features, needs = data.features.cols, penalty.needs(data.spec)
    # A Hessian that is mostly of levels is sent as a sparse one, unless groups tie its classes.
    is_sparse = 2 * count_levels(data.spec) > features and not ("groups" in needs and outputs > 1)
    if is_sparse or outputs * features <= _MOST_SUMMED_L1 or not (penalty.l1 or "bounds" in needs):
        return
    fit = "An L1 fit" if penalty.l1 else f"A fit with {needs['bounds']}"
    raise ValueError(
        f"{fit} in parts (from a stream or Dask) takes up to {_MOST_SUMMED_L1:,} coefficients, and "
        f"this has {outputs * features:,}. {'Use l1_ratio=0, or fit' if penalty.l1 else 'Fit'} in "
        "memory."
    )


def check_known_classes(found: Array, of_first_pass: list[Any]) -> None:
    if not set(found.tolist()) <= set(of_first_pass):
        raise ValueError(_CHANGED)


def _read_target(read: _ReadPart, k: int, *part: Any) -> Data | None:
    data = read(*part)
    return data and data.target(k)


def _counted(
    read: _ReadPart, function: Callable[[Data], Any], *part: Any
) -> tuple[int, Any] | None:
    return None if (data := read(*part)) is None else (data.features.rows, function(data))


def _merge_counted(
    merge: Callable[[Any, Any], Any], first: tuple[int, Any], second: tuple[int, Any]
) -> tuple[int, Any]:
    return first[0] + second[0], merge(first[1], second[1])


def _sum_part(request: core.PassRequest, data: Data) -> core.PassSums:
    weight = data.total_weight()
    return data.run(core.sum_part, weight, request) if weight else core.PassSums()


def _merge_sums(sums: core.PassSums, others: core.PassSums) -> core.PassSums:
    return sums.merged(others)  # The core's own methods do not pickle.
