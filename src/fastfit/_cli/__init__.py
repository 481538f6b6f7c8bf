"""The ``fastfit`` command."""

import argparse
import errno
import functools
import gc
import importlib
import json
import math
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from fastfit._cli.arguments import flags_by_keyword, parse
from fastfit._cli.report import print_diagnostic
from fastfit._cli.supervisor import out_of_memory, supervised
from fastfit._common.arguments import named_by_flags
from fastfit._common.messages import list_some
from fastfit._common.runtime import set_num_threads


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = parse(argv)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with named_by_flags(flags_by_keyword(arguments)):
        if argv is not None:  # The calling program keeps its own process, signals and collector.
            return _run(arguments, importlib.import_module)
        gc.freeze()  # The collection at exit need not look through the modules.
        return supervised(functools.partial(_run, arguments, _import_uncollected))


def _import_uncollected(name: str) -> ModuleType:
    """Modules leave little garbage, and looking for it takes a tenth of a small command's time."""
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _run(arguments: argparse.Namespace, import_module: Callable[[str], ModuleType]) -> int:
    @functools.cache
    def warn_once(message: str) -> None:
        print_diagnostic("warning", message)

    warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
    # PyArrow's own allocator reserves a gigabyte of addresses, which ulimit -v counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        if arguments.threads is not None:
            set_num_threads(arguments.threads)
            os.environ["POLARS_MAX_THREADS"] = str(arguments.threads)
        facts, lines = import_module(f"{__name__}.{arguments.command}").run(arguments)
        text = json.dumps(_for_json(facts), indent=1) if arguments.json else "\n".join(lines)
        print(text, flush=True)
        if drifted := facts.get("drifted"):
            print_diagnostic("error", f"the PSI of {list_some(drifted)} is above --max-psi.")
            return 3
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Exit would flush again.
        return 1
    except KeyboardInterrupt:
        print_diagnostic("error", "interrupted")
        return 130
    except MemoryError as error:
        print_diagnostic("error", f"{out_of_memory()} {error}".strip())
        return 1
    except (ValueError, TypeError, OSError, ModuleNotFoundError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        if isinstance(error, OSError) and os.strerror(errno.ENOMEM) in message:
            message = out_of_memory()
        print_diagnostic("error", message)
        return 1
    return 0


def _for_json(value: Any) -> Any:
    """Return plain data, with None for the numbers that JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
