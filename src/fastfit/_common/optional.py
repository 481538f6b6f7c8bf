"""Imports of the packages that only some features need."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {str(error.name).partition('.')[0]}: "
            f"run pip install '.[{extra}]' in a clone of fastfit.",
            name=error.name,
        ) from None
