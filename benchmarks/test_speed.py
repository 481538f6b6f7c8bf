"""Checks each contestant's answer, then times it. Times are reported, and never asserted."""

import math
import time

import additive
import batches
import counts
import curves
import families
import fixed_costs
import fixed_effects
import formulas
import hard_shapes
import iterative
import least_squares
import many
import many_levels
import metrics
import paths
import penalties
import prediction
import pytest
import scoring
import tables
import text
from harness import Tunable, accurate_peers, data_of, loosest_accurate, try_once

WORKLOADS = (
    least_squares.WORKLOADS
    + iterative.WORKLOADS
    + tables.WORKLOADS
    + text.WORKLOADS
    + hard_shapes.WORKLOADS
    + counts.WORKLOADS
    + families.WORKLOADS
    + additive.WORKLOADS
    + curves.WORKLOADS
    + prediction.WORKLOADS
    + paths.WORKLOADS
    + penalties.WORKLOADS
    + metrics.WORKLOADS
    + batches.WORKLOADS
    + scoring.WORKLOADS
    + fixed_costs.WORKLOADS
    + fixed_effects.WORKLOADS
    + formulas.WORKLOADS
    + many.WORKLOADS
    + many_levels.WORKLOADS
)

SECONDS_EACH = 1.5
SECONDS_FOR_ONE_RUN = 8  # Beyond it, warming up is a small share of the first run.
HOPELESS_SECONDS = 20
FAR_BEHIND = 3  # A peer this much slower than the best so far sets no bar, and gets fewer runs.
PAUSE = 0.5  # The previous library's idle workers spin for a while.


@pytest.mark.parametrize(
    ("workload", "contestant"),
    [pytest.param(w, name, id=f"{w.name}: {name}") for w in WORKLOADS for name in w.contestants],
)
@pytest.mark.filterwarnings("ignore")
def test_speed(benchmark, results, workload, contestant):
    data, run = data_of(workload), workload.contestants[contestant]
    row = results.setdefault(workload, {})
    row[contestant] = None
    far_behind = FAR_BEHIND * min(accurate_peers(workload, row).values(), default=math.inf)
    if isinstance(run, Tunable):
        first = loosest_accurate(workload, data, run, min(far_behind, HOPELESS_SECONDS))
        run, arguments = run.run, (data, first.tol)
    else:
        first, arguments = try_once(workload, data, run), (data,)
    assert not contestant.startswith("fastfit") or first.error <= workload.tolerance
    row[contestant] = first
    if first.self_timed or first.seconds > SECONDS_FOR_ONE_RUN:
        return
    time.sleep(PAUSE)
    benchmark.group = workload.name
    rounds = min(max(int(SECONDS_EACH / first.seconds), 3), 2000)
    if first.seconds > min(2 * SECONDS_EACH, max(far_behind, SECONDS_EACH)):
        rounds = 1
    benchmark.pedantic(run, arguments, rounds=rounds)
    row[contestant] = first._replace(seconds=min(first.seconds, benchmark.stats.stats.min))
