"""One line on standard error that says how far some work is, and is erased when it ends."""

import contextlib
import contextvars
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator

_DELAY = 1.0  # Seconds. A stage that ends sooner shows nothing.
_INTERVAL = 0.1
_BAR_WIDTH = 20
_INNERMOST: contextvars.ContextVar["Stage | None"] = contextvars.ContextVar("stage", default=None)


class _Line:
    """Unless it was `asked_for`, it is drawn only on a terminal, and only for the main worker."""

    def __init__(self, delay: float, asked_for: bool = False) -> None:
        self._asked_for = asked_for
        self._thread = threading.get_ident()
        self._start = time.monotonic()
        self._next_draw = self._start + delay
        self._drawn_width = 0

    def update(self, describe: Callable[[], str]) -> None:
        if (now := time.monotonic()) >= self._next_draw:
            self._next_draw = now + _INTERVAL
            self._draw(f"{describe()} ({now - self._start:.0f} s)")

    def erase(self) -> None:
        if self._drawn_width:
            self._draw("")

    def _draw(self, line: str) -> None:
        # Standard error may be None, closed, or a terminal that has gone. None of that ends a fit.
        with contextlib.suppress(AttributeError, ValueError, OSError):
            is_terminal = sys.stderr.isatty()
            if not (self._asked_for or (is_terminal and _is_main_worker(self._thread))):
                return
            if is_terminal:
                columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                line = line[: columns - 1]  # A line that wraps cannot be drawn over.
            # The cursor goes back to the start, so that a warning takes the line's place.
            print(f"\r{line:{self._drawn_width}}\r", end="", file=sys.stderr, flush=True)
            self._drawn_width = len(line)


class Stage:
    """A context for some work. Stages inside it, such as a fold's fit, add to its line.

    Of stages that run side by side, the line shows the one that began first.
    """

    _text = ""

    def __init__(self, title: str = "Fitting") -> None:
        self._title = title

    def __enter__(self) -> "Stage":
        self._outer = _INNERMOST.get()
        self._token = _INNERMOST.set(self)
        self._inner: list[Stage] = []
        self._line = _Line(_DELAY)
        if self._outer:
            self._outer._inner.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _INNERMOST.reset(self._token)
        if self._outer:
            self._outer._inner.remove(self)
        self.erase()

    def update(self, text: str) -> None:
        """Say what the stage is doing now."""
        self._text = text
        outermost = self
        while outermost._outer:
            outermost = outermost._outer
        outermost._line.update(outermost._describe)

    def erase(self) -> None:
        self._line.erase()

    def _describe(self) -> str:
        stages = [self]
        while inner := stages[-1]._inner[:1]:
            stages += inner
        return f"{self._title}: " + ", ".join(stage._text for stage in stages if stage._text)


def report_iteration(iterations: int, alphas_done: int, alphas: int) -> None:
    """Take the core's counts, ten times a second at most. `iterations` start anew at each alpha."""
    if stage := _INNERMOST.get():
        path = f"alpha {alphas_done + 1} of {alphas}, " if alphas > 1 else ""
        stage.update(f"{path}iteration {iterations + 1:,}")


@contextlib.contextmanager
def progress_bar(shown: bool, total: int | None) -> Iterator[Callable[[int], None]]:
    """Give a function that takes each further number of rows, from one thread at a time.

    This is no `Stage`, because a generator of batches holds it open while its consumer works.
    """
    line, done = _Line(0.0, asked_for=True), 0

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        if shown:
            line.update(lambda: _describe_rows(done, total))

    try:
        advance(0)
        yield advance
    finally:
        line.erase()


def _describe_rows(done: int, total: int | None) -> str:
    if not total:
        return f"{done:,} rows"
    filled = "#" * (_BAR_WIDTH * min(done, total) // total)
    return f"[{filled:{_BAR_WIDTH}}] {done:,} of {total:,} rows"


def _is_main_worker(thread: int) -> bool:
    """Tell this fit from those of a parallel search, which would draw over each other."""
    import multiprocessing

    return thread == threading.main_thread().ident and multiprocessing.parent_process() is None
