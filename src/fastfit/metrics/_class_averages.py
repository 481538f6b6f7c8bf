"""How many classes a metric averaged over. A mean over fewer classes is another metric."""

import contextlib
import contextvars
from collections.abc import Iterator

import numpy as np

from fastfit._common.types import Array

_NOTED: contextvars.ContextVar[list[tuple[int, int]]] = contextvars.ContextVar("class_averages")


def note_class_average(support: Array) -> None:
    """Record a macro average over classes with this support, inside `noting_class_averages`."""
    if (noted := _NOTED.get(None)) is not None:
        noted.append((len(support), int(np.count_nonzero(support))))


@contextlib.contextmanager
def noting_class_averages() -> Iterator[list[tuple[int, int]]]:
    """Collect, for each macro average in the block, its number of classes and of true classes."""
    noted: list[tuple[int, int]] = []
    token = _NOTED.set(noted)
    try:
        yield noted
    finally:
        _NOTED.reset(token)
