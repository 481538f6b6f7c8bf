"""One line on a terminal that says how far a long fit is, and is erased when it ends."""

import contextlib
import contextvars
import os
import sys
import threading
import time

_DELAY = 1.0  # Seconds. Work that ends sooner shows nothing.
_INTERVAL = 0.1
_INNERMOST: contextvars.ContextVar["Stage | None"] = contextvars.ContextVar("stage", default=None)


class Stage:
    """A context for some work. Stages inside it, such as a fold's fit, add to its line.

    Of stages that run side by side, the line shows the one that began first.
    """

    _text = ""
    _drawn_width = 0

    def __init__(self, title: str = "Fitting") -> None:
        self._title = title

    def __enter__(self) -> "Stage":
        self._outer = _INNERMOST.get()
        self._token = _INNERMOST.set(self)
        self._inner: list[Stage] = []
        if self._outer:
            self._outer._inner.append(self)
        self._thread = threading.get_ident()
        self._start = time.monotonic()
        self._next_draw = self._start + _DELAY
        return self

    def __exit__(self, *_: object) -> None:
        _INNERMOST.reset(self._token)
        if self._outer:
            self._outer._inner.remove(self)
        self.erase()

    def update(self, text: str) -> None:
        """Say what the stage is doing now."""
        self._text = text
        first, now = self, time.monotonic()
        while first._outer:
            first = first._outer
        if now >= first._next_draw:
            first._next_draw = now + _INTERVAL
            stages = [first]
            while inner := stages[-1]._inner[:1]:
                stages += inner
            doing = ", ".join(stage._text for stage in stages if stage._text)
            first._draw(f"{first._title}: {doing} ({now - first._start:.0f} s)")

    def erase(self) -> None:
        if self._drawn_width:
            self._draw("")

    def _draw(self, line: str) -> None:
        # Standard error may be None, closed, or a terminal that has gone. None of that ends a fit.
        with contextlib.suppress(AttributeError, ValueError, OSError):
            if not (sys.stderr.isatty() and _is_main_worker(self._thread)):
                return
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            line = line[: columns - 1]  # A line that wraps cannot be drawn over.
            # The cursor goes back to the start, so that a warning takes the line's place.
            print(f"\r{line:{self._drawn_width}}\r", end="", file=sys.stderr, flush=True)
            self._drawn_width = len(line)


def report_iteration(iterations: int, alphas_done: int, alphas: int) -> None:
    """Take the core's counts, ten times a second at most. `iterations` start anew at each alpha."""
    if stage := _INNERMOST.get():
        path = f"alpha {alphas_done + 1} of {alphas}, " if alphas > 1 else ""
        stage.update(f"{path}iteration {iterations + 1:,}")


def _is_main_worker(thread: int) -> bool:
    """Tell this fit from those of a parallel search, which would draw over each other."""
    import multiprocessing

    return thread == threading.main_thread().ident and multiprocessing.parent_process() is None
