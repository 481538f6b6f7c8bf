"""A workload is one task, the contestants that do it, and a measure of each answer's error."""

import functools
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

LOOSEST_POWER, TIGHTEST_POWER = 3, -16  # Some peers' tolerances are on a sum over the rows.


@dataclass(frozen=True)
class Tunable:
    """A contestant that is timed at the loosest power of ten for `tol` that is accurate."""

    run: Callable[[Any, float], Any]  # Of (data, tol).
    guess: float  # The search starts here. A wrong guess costs only the benchmark's time.


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    make: Callable[[], Any]  # Returns the data.
    contestants: dict[str, Callable[[Any], Any] | Tunable]  # Each maps the data to an answer.
    error: Callable[[Any, Any], float]  # Of (data, answer).
    tolerance: float  # A contestant beyond it is not accurate, and sets no bar.
    target: float  # For the fastest accurate peer's time over fastfit's.
    rows: int = 0  # If given, the report has rows a second too.
    real: bool = False  # The data was observed, and not generated. The chart shows it first.


@dataclass(frozen=True)
class SelfTimed:
    """The answer of a contestant in another process, whose start-up must not count."""

    answer: Any
    seconds: float


class Trial(NamedTuple):
    seconds: float
    error: float
    tol: float | None = None
    self_timed: bool = False


def try_once(workload, data, run, tol=None):
    start = time.perf_counter()
    answer = run(data) if tol is None else run(data, tol)
    seconds = time.perf_counter() - start
    if isinstance(answer, SelfTimed):
        return Trial(answer.seconds, workload.error(data, answer.answer), tol, self_timed=True)
    return Trial(seconds, workload.error(data, answer), tol)


def loosest_accurate(workload, data, contestant, hopeless_seconds):
    """Loosens `tol` while it is accurate, or tightens it until it is.

    A contestant that is not yet accurate is given up once it takes `hopeless_seconds`.
    """

    def at(power):
        return try_once(workload, data, contestant.run, float(f"1e{power}"))

    first = round(np.log10(contestant.guess))
    trial = at(first)
    if trial.error <= workload.tolerance:
        for power in range(first + 1, LOOSEST_POWER + 1):
            looser = at(power)
            if not looser.error <= workload.tolerance:
                break
            trial = looser
        return trial
    for power in range(first - 1, TIGHTEST_POWER - 1, -1):
        trial = at(power)
        if trial.error <= workload.tolerance or trial.seconds > hopeless_seconds:
            break
    return trial


def accurate_peers(workload, row):
    """Their times by name, from each contestant's trial."""
    return {
        name: trial.seconds
        for name, trial in row.items()
        if trial and trial.error <= workload.tolerance and "fastfit" not in name
    }


@functools.lru_cache(maxsize=1)
def data_of(workload):
    return workload.make()


def peer(module):
    return pytest.importorskip(module, exc_type=ImportError)


def run_r(package, call, setup="", result="out", **arrays):
    """Times R's `call`, which sees the arrays by name; `result` makes numbers of its `out`."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    with tempfile.TemporaryDirectory() as folder:
        script = [f"if (!require({package}, quietly=TRUE)) quit(status=3)"]
        for name, array in arrays.items():
            np.asarray(array, float).ravel("F").tofile(Path(folder, name))
            script.append(f"{name} <- readBin('{name}', 'double', {array.size})")
            script += [f"dim({name}) <- c{array.shape}"] * (array.ndim > 1)
        script += [
            setup,
            "seconds <- c()",
            "while (length(seconds) < 3 && sum(seconds) < 2)",
            f"  seconds <- c(seconds, system.time(out <- {call})[3])",
            f"writeBin(c(min(seconds), as.numeric({result})), 'out')",
        ]
        process = subprocess.run(["Rscript", "-e", "\n".join(script)], cwd=folder, check=False)
        if process.returncode == 3:
            pytest.skip(f"R's {package} is not installed")
        process.check_returncode()
        out = np.fromfile(Path(folder, "out"))
    return SelfTimed(out[1:], out[0])
