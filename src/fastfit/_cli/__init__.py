"""The ``fastfit`` command."""

import importlib
import json
import math
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from fastfit._cli.arguments import parse
from fastfit._runtime import set_num_threads
from fastfit._text_table import printable


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = parse(argv)
    warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no partial file is left.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        if arguments.threads is not None:
            set_num_threads(arguments.threads)
            os.environ["POLARS_MAX_THREADS"] = str(arguments.threads)
        facts, lines = importlib.import_module(f"{__name__}.{arguments.command}").run(arguments)
        print(
            json.dumps(_strict(facts), indent=1) if arguments.json else "\n".join(lines), flush=True
        )
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Exit would flush again.
        return 1
    except KeyboardInterrupt:
        _complain("error", "interrupted")
        return 130
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        named = isinstance(error, OSError) and error.filename
        _complain("error", f"{error.filename}: {error.strerror}." if named else error)  # type: ignore[union-attr]
        return 1
    return 0


def _complain(kind: str, message: object) -> None:
    print(f"fastfit: {kind}: {printable(message)}", file=sys.stderr)


def _strict(value: Any) -> Any:
    """Return plain data, with None for the numbers that JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
