"""Packages that import each of their names when it is first used."""

import dis
import importlib
import sys
from collections.abc import Callable
from typing import Any


def lazy_imports() -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return ``__getattr__`` and ``__dir__`` for the package whose ``__init__`` calls this.

    They give the names that it imports under ``if TYPE_CHECKING``, so that one list serves both
    type checkers and programs. That list is read from the bytecode, as a frozen program has no
    source. A subpackage that is not in ``__all__`` is left out of `dir`, which tools explore.
    """
    caller = sys._getframe(1)
    namespace, package = caller.f_globals, caller.f_globals["__name__"]
    homes, home = {}, ""
    for instruction in dis.get_instructions(caller.f_code):
        if instruction.opname == "IMPORT_NAME":
            home = instruction.argval
        elif instruction.opname == "IMPORT_FROM":
            homes[instruction.argval] = home

    def attribute(name: str) -> Any:
        if homes.get(name) == package:
            return importlib.import_module(f"{package}.{name}")
        if name not in namespace["__all__"]:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return namespace.setdefault(name, getattr(importlib.import_module(homes[name]), name))

    return attribute, lambda: sorted({*namespace, *namespace["__all__"]})
