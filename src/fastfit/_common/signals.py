"""Raises and warns with classes that scikit-learn's handlers and filters also match."""

import contextlib
import contextvars
import functools
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type[Exception])
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_ABOUT = contextvars.ContextVar("about", default="")
_PART = contextvars.ContextVar("part", default="")  # Its rows are counted from its start.
_HELD: contextvars.ContextVar["HeldWarnings | None"] = contextvars.ContextVar("held", default=None)


def compatible(ours: _Class) -> _Class:
    """Return `ours`, joined with scikit-learn's class of that name if it is already loaded."""
    loaded = sys.modules.get("sklearn.exceptions")
    for base in ours.__mro__:
        if theirs := getattr(loaded, base.__name__, None):
            return _joined(ours, theirs)  # type: ignore[return-value, arg-type]
    return ours


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the nearest caller outside this package."""
    _issue(message + _ABOUT.get(), category)


class HeldWarnings:
    """A context that keeps what `warn` is given, for another thread to issue in a fixed order."""

    def __init__(self) -> None:
        self.warnings: list[tuple[str, type[Warning]]] = []

    def __enter__(self) -> None:
        self._token = _HELD.set(self)

    def __exit__(self, *_: object) -> None:
        _HELD.reset(self._token)

    def release(self) -> None:
        for message, category in self.warnings:
            _issue(message, category)


def _issue(message: str, category: type[Warning]) -> None:
    if held := _HELD.get():
        held.warnings.append((message, category))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, compatible(category), stacklevel=level)


@contextlib.contextmanager
def warning_about(part: str) -> Iterator[None]:
    """End each warning of the block with the part of the work that it is about."""
    token = _ABOUT.set(f" This is in {part}.")
    try:
        yield
    finally:
        _ABOUT.reset(token)


@contextlib.contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where the input was that the block refuses."""
    try:
        yield
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In {place}: {error}") from None


@contextlib.contextmanager
def in_part(name: str) -> Iterator[None]:
    """Name a batch or partition in the block's errors, and to `of_part`."""
    earlier = _PART.set(f" of {name}")
    try:
        with naming(name):
            yield
    finally:
        _PART.reset(earlier)


def of_part() -> str:
    """Return what follows a row's number in a warning, such as " of partition 3"."""
    return _PART.get()


@functools.cache
def _joined(ours: type[Exception], theirs: type[Exception]) -> type:
    def reduce(self: Exception) -> tuple[Any, ...]:
        return _rebuild, (ours, self.args)

    attributes = {"__module__": ours.__module__, "__reduce__": reduce}
    return type(ours.__name__, (ours, theirs), attributes)


def _rebuild(ours: type[Exception], args: tuple[Any, ...]) -> Exception:
    return compatible(ours)(*args)
