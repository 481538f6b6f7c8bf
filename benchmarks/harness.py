"""A workload is one task, the contestants that do it, and a measure of each answer's error."""

import functools
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    make: Callable[[], Any]  # Returns the data.
    contestants: dict[str, Callable[[Any], Any]]  # Each maps the data to an answer.
    error: Callable[[Any, Any], float]  # Of (data, answer).
    tolerance: float  # A contestant beyond it is not accurate, and sets no bar.
    target: float  # For the fastest accurate peer's time over fastfit's.
    rows: int = 0  # If given, the report has rows a second too.


@dataclass(frozen=True)
class SelfTimed:
    """The answer of a contestant in another process, whose start-up must not count."""

    answer: Any
    seconds: float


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
            "seconds <- Inf",
            f"for (k in 1:3) seconds <- min(seconds, system.time(out <- {call})[3])",
            f"writeBin(c(seconds, as.numeric({result})), 'out')",
        ]
        process = subprocess.run(["Rscript", "-e", "\n".join(script)], cwd=folder, check=False)
        if process.returncode == 3:
            pytest.skip(f"R's {package} is not installed")
        process.check_returncode()
        out = np.fromfile(Path(folder, "out"))
    return SelfTimed(out[1:], out[0])
