"""Times a call in a process of its own, which has its own peak of memory and can be ended."""

import contextlib
import functools
import math
import multiprocessing.forkserver
import re
import time
import traceback
import warnings
from pathlib import Path
from typing import NamedTuple

import psutil

from growth import FEATURES
from growth.table import Table

PREPARING_SECONDS = 60
REPEATING_SECONDS = 0.03  # A short call is repeated for this long, and one under a second once.
PRELOADED = ["growth.timing", "pytest"]


class Measure(NamedTuple):
    seconds: float  # Infinite if it was stopped.
    megabytes: float = math.nan  # That the first call adds at its peak, or a command takes in all.
    error: str = ""


def _kilobytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _measure(connection, name, role, *table):
    warnings.simplefilter("ignore")
    try:
        feature = next(each for each in FEATURES if each.name == name)
        call = getattr(feature, role)(Table(*table))
        Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
        before = _kilobytes("VmRSS")
        connection.send(None)
        best = _seconds(call)
        megabytes = (_kilobytes("VmHWM") - before) / 1024
        connection.send(None)
        if best < 1:
            end = time.perf_counter() + REPEATING_SECONDS
            best = min(best, _seconds(call))
            while time.perf_counter() < end:
                best = min(best, _seconds(call))
        connection.send(Measure(best, megabytes))
    except Exception:
        connection.send(Measure(math.nan, error=traceback.format_exc()))


def _commands(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def _megabytes_of_commands(process):
    """In private memory: without the pages of mapped files."""
    with contextlib.suppress(psutil.NoSuchProcess):
        used = [command.memory_info() for command in _commands(process)]
        return sum(memory.rss - memory.shared for memory in used) / 2**20
    return 0


@functools.cache
def _context():
    context = multiprocessing.get_context("forkserver")  # Polars and OpenMP hang after a fork.
    context.set_forkserver_preload(PRELOADED)
    # Python 3.11's server looks for these only in its own folder, and skips what it cannot find.
    with contextlib.chdir(Path(__file__).parents[1]):
        multiprocessing.forkserver.ensure_running()
    return context


def measure(name, role, table, limit):
    """`role` is "call" or "script", and `table` has the arguments of a `Table`."""
    context = _context()
    ours, theirs = context.Pipe()
    process = context.Process(target=_measure, args=(theirs, name, role, *table))
    process.start()
    commands = 0
    try:
        for seconds in (PREPARING_SECONDS, limit, PREPARING_SECONDS):
            end = time.perf_counter() + seconds
            while not ours.poll(0.02):
                if time.perf_counter() > end:
                    return Measure(math.inf)
                commands = max(commands, _megabytes_of_commands(process))
            if found := ours.recv():
                return found._replace(megabytes=max(found.megabytes, commands))
    finally:
        for command in _commands(process):
            command.kill()
        process.kill()
        process.join()
