"""A workload is one task, the contestants that do it, and a measure of each answer's error."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    make: Callable[[], Any]  # Returns the data.
    contestants: dict[str, Callable[[Any], Any]]  # Each maps the data to an answer.
    error: Callable[[Any, Any], float]  # Of (data, answer).
    tolerance: float  # A contestant beyond it is not accurate, and sets no bar.
    target: float  # For the fastest accurate peer's time over fastfit's.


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
