"""Checks each contestant's answer, then times it. Times are reported, and never asserted."""

import time

import batches
import counts
import fixed_effects
import iterative
import least_squares
import metrics
import paths
import prediction
import pytest
import scoring
import tables
from harness import SelfTimed, data_of

WORKLOADS = (
    least_squares.WORKLOADS
    + iterative.WORKLOADS
    + tables.WORKLOADS
    + counts.WORKLOADS
    + prediction.WORKLOADS
    + paths.WORKLOADS
    + metrics.WORKLOADS
    + batches.WORKLOADS
    + scoring.WORKLOADS
    + fixed_effects.WORKLOADS
)

SECONDS_EACH = 2
SECONDS_FOR_ONE_RUN = 8  # Beyond it, warming up is a small share of the first run.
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
    start = time.perf_counter()
    answer = run(data)
    first = time.perf_counter() - start
    timed = isinstance(answer, SelfTimed)
    error = workload.error(data, answer.answer if timed else answer)
    assert not contestant.startswith("fastfit") or error <= workload.tolerance
    if timed or first > SECONDS_FOR_ONE_RUN:
        row[contestant] = (answer.seconds if timed else first, error)
        return
    time.sleep(PAUSE)
    benchmark.group = workload.name
    rounds = 1 if first > 2 * SECONDS_EACH else min(max(int(SECONDS_EACH / first), 3), 2000)
    benchmark.pedantic(run, (data,), rounds=rounds)
    row[contestant] = (min(first, benchmark.stats.stats.min), error)
