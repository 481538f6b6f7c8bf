"""The batch or partition in hand. Messages need it, as they count rows from its start."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from fastfit._common.signals import naming

_PART = ContextVar("part", default="")


@contextlib.contextmanager
def in_part(name: str) -> Iterator[None]:
    """Name the part in the block's errors, and to `of_part`."""
    earlier = _PART.set(f" of {name}")
    try:
        with naming(name):
            yield
    finally:
        _PART.reset(earlier)


def of_part() -> str:
    """Return what follows a row's number in a warning, such as " of partition 3"."""
    return _PART.get()
