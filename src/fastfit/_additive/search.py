"""Fits an additive model: first the columns' own terms, and then pairs for what those leave.

The constants were chosen by held-out loss and time on the development tables of
benchmarks/held_out_tables.py, and on their first 50 and 150 rows. The loss is flat near them.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._additive.rows import parts_of
from fastfit._additive.units import Units
from fastfit._additive.variables import Axis, Grid, PlacedRows, split_heights
from fastfit._common.progress import Stage
from fastfit._common.types import Floats
from fastfit.optimize.data import Data
from fastfit.optimize.families import SQUARED

_FIRST_STEPS, _STEPS_A_ROUND, _STEPS_TO_JUDGE, _LAST_STEPS = 8, 2, 4, 8
_ROUNDS, _PAIRS_A_ROUND, _MOST_USES_A_ROUND, _MOST_PAIRS = 3, 20, 8, 40
_MOST_COLUMNS_TO_PAIR = 64
_FEW_ROWS = 2000


class _Candidate(NamedTuple):
    columns: tuple[int, int]
    gain: float  # In the log-likelihood, by a coarse grid.
    chance: float  # About what a pair of its rank would gain if none were real.


class Request(NamedTuple):
    pairs: int | Sequence[tuple[int, int]] | None  # A count, the columns' grids, or the best.
    can_pair: Sequence[int]


class Fit(NamedTuple):
    """The core's vectors have the intercept and then each grid."""

    grids: list[Grid]
    outputs: int
    heights: Floats
    error_roots: Floats  # Rows whose outer products add up to the heights' covariance.
    draws: int  # How many of those were drawn at random, or 0 if they are exact.
    freedom: Floats  # Each grid's effective degrees of freedom.
    variances: list[list[float]]  # Of each grid's penalties.
    dispersion: float
    steps: int


def curve_knots(rows: float) -> int:
    return int(np.clip(rows**0.5, 4, 64))


class Search:
    def __init__(
        self,
        data: Data,
        family: core.Family,
        has_dispersion: bool,
        units: Units,
        columns: list[Grid],
    ) -> None:
        self._columns, self._units, self._outputs = columns, units, family.outputs
        self._count, self._rows = data.features.rows, data.total_weight() * units.weight
        self._weights = data.weights
        self._placed = PlacedRows(parts_of(data))
        self._coarse = functools.cache(Axis.with_knots)
        self._fit = core.AdditiveFit(
            units.rows(data, family), _intercepts(data, family), has_dispersion
        )
        self._pairs: list[Grid] = []
        self._steps, self._has_converged = 0, False

    def choose(self, request: Request) -> None:
        """Find the terms and their strengths."""
        with Stage("Additive model") as stage:
            stage.update("the columns' own terms")
            self._set_pairs([], _FIRST_STEPS)
            if isinstance(request.pairs, Sequence):
                listed = [_Candidate(own, math.inf, 0) for own in request.pairs]
                self._add_pairs(listed, _FIRST_STEPS)
            elif len(request.can_pair) > 1:
                self._search_pairs(request.can_pair, request.pairs, stage)
            if not self._has_converged:
                self._choose_strengths(_LAST_STEPS)
            if self._is_mixed_model():
                self._steps += self._fit.choose_strengths(0.005, 50, self._pooling(), True)

    def finish(self, full_pass: Callable[..., Any] | None, scale: float) -> Fit:
        """`full_pass` takes the grids and their heights, where the fit's own rows are a sample."""
        grids, fit = self._columns + self._pairs, self._fit
        fit.settle(full_pass and functools.partial(full_pass, grids), scale)
        draws = 0 if self._is_cheap(4) else 32 if self._count * len(grids) < 30_000 else 16
        variances = [[fit.dispersion / value for value in own] for own in fit.strengths()]
        return Fit(
            grids,
            self._outputs,
            fit.heights(),
            fit.error_roots(draws),
            draws,
            fit.degrees_of_freedom()[1:],
            variances,
            fit.dispersion,
            self._steps,
        )

    def cell_shares(self) -> list[Floats]:
        """Return the share of the rows at each height of each grid."""
        grids = self._columns + self._pairs
        # At a score of zero, the squared loss of y = −1 has the gradient 1.
        rows = core.TermRows(SQUARED, np.broadcast_to(-1.0, self._count), self._weights, None)
        zeros = np.zeros(self._fit.size // self._outputs)
        total, *sums = split_heights(rows.sum_terms(self._placed.terms(grids), zeros)[1], grids, 1)
        pairs = zip(grids, sums, strict=True)
        return [own[0, : math.prod(grid.shape)] / total[0, 0] for grid, own in pairs]

    def _set_pairs(self, pairs: list[Grid], steps: int = 0) -> None:
        self._pairs, self._has_converged = pairs, False
        self._fit.set_terms(self._placed.terms(self._columns + pairs))
        if steps:
            self._choose_strengths(steps)

    def _choose_strengths(self, most_steps: int) -> None:
        is_exact = self._is_cheap(1)  # Simulations could not reach the lesser tolerance.
        steps = self._fit.choose_strengths(
            0.03 if is_exact else 0.1, most_steps, self._pooling(), is_exact
        )
        self._steps += steps
        self._has_converged = steps < most_steps

    def _pooling(self) -> float:
        """With about as many columns as rows, a strength for each would overfit."""
        return 0.5 + 30 * min(len(self._columns) / self._rows, 10)

    def _is_cheap(self, milliseconds: float) -> bool:
        """Tell whether a dense factorization takes less than roughly this many milliseconds."""
        size = self._fit.dense_size
        work = size**3 + 10 * self._fit.size**2 + 20 * size * self._count * len(self._columns)
        return work < milliseconds * 1e7 or (self._count <= 64 and self._fit.size <= 640)

    def _is_mixed_model(self) -> bool:
        """Tell whether the variances are the result, and are few enough to find exactly."""
        if self._pairs or any(grid.axes[0].knots is not None for grid in self._columns):
            return False
        size = self._fit.dense_size
        return size <= 2000 and self._fit.size <= 20_000 and size * self._count <= 3e8

    def _search_pairs(self, can_pair: Sequence[int], count: int | None, stage: Stage) -> None:
        tried: set[tuple[int, int]] = set()
        most = _MOST_PAIRS if count is None else count
        for number in range(_ROUNDS if count is None else count):
            stage.update(f"pairs, round {number + 1}")
            if len(self._pairs) == most:
                return
            ranked = self._ranked_pairs(can_pair, tried)
            found = list(itertools.islice(ranked, min(_PAIRS_A_ROUND, most - len(self._pairs))))
            found = self._add_pairs(found) if count else self._add_useful_pairs(found)
            if not found:
                return
            tried.update(own.columns for own in found)

    def _ranked_pairs(
        self, can_pair: Sequence[int], tried: set[tuple[int, int]]
    ) -> Iterator[_Candidate]:
        freedom = self._fit.degrees_of_freedom()[1:]
        columns = sorted(sorted(can_pair, key=lambda j: -freedom[j])[:_MOST_COLUMNS_TO_PAIR])
        axes = [self._columns[j].axes[0] for j in columns]
        gains = self._fit.pair_gains(list(map(self._placed.axis, axes)), self._units.are_counts)
        later, earlier = np.tril_indices(len(columns), -1)
        gains = gains[later, earlier]
        uses: Counter[int] = Counter()
        for k in np.argsort(-gains, kind="stable").tolist():
            pair, both = (
                (columns[earlier[k]], columns[later[k]]),
                (axes[earlier[k]], axes[later[k]]),
            )
            least_cells = math.prod(own.size if own.knots is None else 2 for own in both)
            # Pairs that share a column often show one effect, and the next round tells.
            is_crowded = max(uses[pair[0]], uses[pair[1]]) >= _MOST_USES_A_ROUND
            if not (pair in tried or is_crowded or least_cells > self._most_cells()):
                # As in the false discovery rate, each pair that was found lowers the bar.
                odds = len(gains) / (1 + 2 * len(self._pairs) + uses.total())
                yield _Candidate(pair, gains[k], math.log(max(odds, 1)))
                uses.update(pair)

    def _add_pairs(self, found: list[_Candidate], steps: int = _STEPS_A_ROUND) -> list[_Candidate]:
        if found:
            self._set_pairs(
                self._pairs + [self._pair(*own.columns, own.gain) for own in found], steps
            )
        return found

    def _add_useful_pairs(self, found: list[_Candidate]) -> list[_Candidate]:
        # A false pair adds about the same to the total loss, so many rows can afford a low bar.
        bar = math.log(1000 / self._rows)
        safe = list(
            itertools.takewhile(
                lambda own: own.gain > max(own.chance + bar, 0.4 * own.chance, 1.5), found
            )
        )
        if safe or self._rows > _FEW_ROWS:
            self._add_pairs(safe)
            self._drop_unused_pairs()
            return safe
        # With few rows, the screen misses pairs that a fit shows, and a fit is cheap.
        doubtful = [own for own in found if self._pairs or own.gain > 0.4 * own.chance]
        doubtful = doubtful[: int(self._rows // 50)]
        if not doubtful or 3 * self._fit.degrees_of_freedom().sum() > self._rows:
            return []
        self._choose_strengths(_STEPS_TO_JUDGE)
        earlier, loss = self._pairs, self._fit.expected_loss()
        self._add_pairs(doubtful, _STEPS_TO_JUDGE)
        self._drop_unused_pairs()
        added = sum(own not in earlier for own in self._pairs)
        price = sum(1.5 * own.chance + 2 for own in doubtful[:added])
        if added and self._fit.expected_loss() < loss - price:
            return doubtful
        if added:
            self._set_pairs([own for own in self._pairs if own in earlier])
        return []

    def _drop_unused_pairs(self) -> None:
        are_used = self._fit.degrees_of_freedom()[1 + len(self._columns) :] >= 1
        if not are_used.all():
            self._set_pairs(list(itertools.compress(self._pairs, are_used)))

    def _most_cells(self) -> float:
        return max(1024, self._rows / 20)

    def _pair(self, first: int, second: int, gain: float) -> Grid:
        grids = [self._columns[first], self._columns[second]]
        grids.sort(key=lambda own: (own.axes[0].knots is not None, -own.axes[0].size))
        outer, inner = (own.axes[0] for own in grids)
        knots = int(np.clip(1.5 * self._rows**0.25 * (min(gain, 1e4) + 1) ** 0.3, 4, 40))
        while outer.knots is None and knots > 2 and knots * outer.size > self._most_cells():
            knots = max(2, knots // 2)
        axes = tuple(
            self._coarse(own, knots) if own.size > knots else own for own in (outer, inner)
        )
        return Grid(axes, (*grids[0].signs, *grids[1].signs))


def _intercepts(data: Data, family: core.Family) -> Floats:
    """Return about the best constant scores."""
    if family.is_quadratic:
        return np.zeros(1)
    if family.outputs > 1:
        logs = np.log(
            np.bincount(data.targets, data.weights, family.outputs) / data.total_weight() + 1e-9
        )
        return np.asarray(logs - logs.mean())
    with np.errstate(all="ignore"):  # The core reports what is not finite.
        mean = float(np.average(data.targets, weights=data.weights))
        score = family.score_of(min(max(mean, 1e-300), family.most_target - 1e-9))
        if data.offset is None:
            return np.array([score])
        offset = data.counted(data.offset).astype(np.float64)
        weights = None if data.weights is None else data.counted(data.weights)
        if family.most_target < math.inf:
            return np.array([score - np.average(offset, weights=weights)])
        top = offset.max()
        return np.array([score - top - np.log(np.average(np.exp(offset - top), weights=weights))])
