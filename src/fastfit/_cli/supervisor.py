"""Runs a command in a child process, so that it can be stopped at once and cleared up after.

Python's signal handlers wait while Polars works, and Rust aborts when memory runs out. The child's
descriptor 2 is a pipe to the parent. It carries what native code prints and, between zero bytes,
the name of each temporary file and at last the exit status.
"""

import contextlib
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

from fastfit._cli.report import print_diagnostic
from fastfit._common.output_files import temporary_file_watchers

# What native code prints when it gets no memory. It may then hang, or try again for ever.
_ALLOCATION_FAILURE = re.compile(rb"memory allocation of|thread creation failed|panicked at")


def supervised(command: Callable[[], int]) -> int:
    """Return the exit status of `command`."""
    if not hasattr(os, "fork") or "polars" in sys.modules:  # Its threads do not survive a fork.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return command()
    stopping = {signal.SIGINT, signal.SIGTERM}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        stopping.add(signal.SIGHUP)
    # They stay blocked in the child, so a signal to the whole group is handled once.
    signal.pthread_sigmask(signal.SIG_BLOCK, stopping)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, there would be no status.
    reports, child_reports = os.pipe()
    parent_exit, held_by_parent = os.pipe()  # Never written: a read ends when the parent does.
    if (child := os.fork()) == 0:
        os.close(reports)
        os.close(held_by_parent)
        _run_child(command, child_reports, parent_exit)
    os.close(child_reports)
    os.close(parent_exit)
    return _supervise(child, reports, stopping)


def out_of_memory() -> str:
    limit = _memory_limit()
    within = f" under the limit of {limit >> 20:,} MiB (ulimit)" if limit else ""
    return f"ran out of memory{within}."


def _run_child(command: Callable[[], int], reports: int, parent_exit: int) -> None:
    """Run the command, and end the process."""
    temporary: list[Path] = []

    def end_with_parent() -> None:
        os.read(parent_exit, 1)
        _remove(temporary)
        os._exit(1)

    try:
        if sys.stderr is not None:
            sys.stderr = open(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")  # noqa: SIM115
        os.dup2(reports, 2)
        temporary_file_watchers.extend([temporary.append, _report])
        threading.Thread(target=end_with_parent, daemon=True).start()
        _report(str(command()))
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="backslashreplace"))
    finally:
        os._exit(0)


def _report(message: str | Path) -> None:
    os.write(2, b"\0" + os.fsencode(message) + b"\0")


def _supervise(child: int, reports: int, stopping: set[signal.Signals]) -> int:
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        os.kill(child, signal.SIGKILL)

    for number in stopping:
        signal.signal(number, stop)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stopping)
    sent = b""
    while more := os.read(reports, 1 << 16):
        sent += more
        if _memory_limit() and _ALLOCATION_FAILURE.search(sent):
            os.kill(child, signal.SIGKILL)
    pieces = sent.split(b"\0")
    for number in stopping:  # Once it is waited for, the child's id may be another's.
        signal.signal(number, signal.SIG_IGN)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    messages = [os.fsdecode(piece) for piece in pieces[1::2]]
    status = int(messages.pop()) if messages and messages[-1].isdecimal() else None
    _remove(list(map(Path, messages)))
    printed = b"".join(pieces[::2]).decode(errors="replace")
    with contextlib.suppress(OSError):  # After SIGHUP there may be no terminal to write to.
        if status == 0 or not (status or received or _memory_limit()):
            print(printed, end="", file=sys.stderr)
        if status is None:
            if sys.stderr.isatty():
                print("\r\033[K", end="", file=sys.stderr)  # Erases the progress bar.
            print_diagnostic("error", "interrupted" if received else _cause(exit_code, printed))
    if status is not None:
        return status
    return 128 + received[0] if received else 1


def _cause(exit_code: int, printed: str) -> str:
    if _memory_limit():
        # The limit can cause any kind of failure. A Python exception's message is worth showing.
        last = printed.strip().rpartition("\n")[2] if printed.startswith("Traceback") else ""
        return f"{out_of_memory()} {last:.200}".strip()
    if exit_code == -signal.SIGKILL:
        return "killed, perhaps by the system because memory ran out."
    return (
        f"stopped by {signal.Signals(-exit_code).name}." if exit_code < 0 else "stopped by a fault."
    )


def _memory_limit() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            path.unlink()
