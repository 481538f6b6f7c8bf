"""How a message names an argument: by Python's keyword or, in the command, by its flag."""

import contextlib
from collections.abc import Iterator, Mapping

_NO_VALUE = object()
_flags: dict[str, str] = {}  # It is no context variable, since Polars' threads raise errors too.


@contextlib.contextmanager
def named_by_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Have the messages of the block use these flags, which are given by their keywords."""
    _flags.update(flags)
    try:
        yield
    finally:
        _flags.clear()


def argument(keyword: str, value: object = _NO_VALUE) -> str:
    """Name it inside a sentence, as "`skip_rows=2`" or "--skip-rows 2"."""
    name = subject(keyword, value)
    return name if keyword in _flags else f"`{name}`"


def subject(keyword: str, value: object = _NO_VALUE) -> str:
    """Name it at the start of a message, where a keyword has no quotes."""
    if (flag := _flags.get(keyword)) is None:
        return keyword if value is _NO_VALUE else f"{keyword}={value}"
    if value is None:
        return f"Omitting {flag}"
    return flag if value is _NO_VALUE or value is True else f"{flag} {value}"


def with_flag(keyword: str) -> str:
    """Return " with --flag" in the command, and nothing in Python, which has no such keyword."""
    return f" with {_flags[keyword]}" if keyword in _flags else ""
