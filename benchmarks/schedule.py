"""Replays the pool's log of one thread's work on any number of cores, by the pool's own rules.

A task takes as long as it did alone, so memory bandwidth and shared caches are left out. Python
code runs on one thread at a time.
"""

import heapq
import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

SPIN_TIME = 200e-6  # As in csrc/runtime/thread_pool.cpp.
JOIN_SPINNING, JOIN_SLEEPING = 5e-6, 50e-6  # Until an idle thread starts on a new job.


class Stretch(NamedTuple):
    seconds: float
    holds_gil: bool


@dataclass(eq=False)
class Job:
    outer: "Job | None"
    tasks: list = field(default_factory=list)  # Each is a list of steps: stretches and jobs.
    merges: dict = field(default_factory=dict)  # Steps too, by the first chunk that is merged in.

    def is_inside(self, other):
        return self.outer is not None and (self.outer is other or self.outer.is_inside(other))


def read_log(entries):
    """Return the steps of the calling thread."""
    whole, start = [], 0.0
    scopes = [(whole, None, True)]
    for mark, number, seconds in entries:
        steps, job, holds_gil = scopes[-1]
        steps.append(Stretch(seconds - start, holds_gil))
        start = seconds
        if mark == "end":
            scopes.pop()
        elif mark == "job":
            steps.append(Job(job))
            scopes.append((steps, steps[-1], False))
        elif mark == "task":
            job.tasks.append([steps.pop()])  # With the time that it took to take it.
            scopes.append((job.tasks[-1], job, False))
        elif mark == "merge":
            scopes.append((job.merges.setdefault(number, []), job, False))
        else:
            scopes.append((steps, job, mark == "with_gil"))
    return whole


def longest_chain(steps):
    """Return the seconds that the steps would take on unlimited cores."""
    total = 0.0
    for step in steps:
        total += step.seconds if isinstance(step, Stretch) else _chain_of_job(step)
    return total


def _chain_of_job(job):
    ends, size = [longest_chain(task) for task in job.tasks], 1
    while size < len(ends):
        for later in range(size, len(ends), 2 * size):
            merge = longest_chain(job.merges.get(later, []))
            ends[later - size] = max(ends[later - size], ends[later]) + merge
        size *= 2
    return ends[0] if ends else 0.0


class Replay:
    """Each thread is a generator, which yields how long it is busy, or None to wait."""

    def __init__(self, steps, cores):
        self.seconds = self._gil_free = 0.0
        self._open, self._begun, self._ended, self._half_ready, self._owners = [], {}, {}, set(), {}
        self._queue, self._order = [], itertools.count()
        self._idle = {self._worker(): -1.0 for _ in range(cores - 1)}  # With the time since when.
        caller = self._run(steps)
        self._resume(caller, 0.0)
        while True:
            self.seconds, _, self._thread = heapq.heappop(self._queue)
            busy = next(self._thread, "done")
            if busy == "done":
                return
            if busy is None:
                self._idle[self._thread] = self.seconds
            else:
                self._resume(self._thread, busy)

    def _resume(self, thread, delay):
        heapq.heappush(self._queue, (self.seconds + delay, next(self._order), thread))

    def _run(self, steps):
        for step in steps:
            if isinstance(step, Job):
                yield from self._own(step)
            elif step.holds_gil:
                self._gil_free = max(self._gil_free, self.seconds) + step.seconds
                yield self._gil_free - self.seconds
            else:
                yield step.seconds

    def _has_tasks(self, job):
        return self._begun[job] < len(job.tasks)

    def _own(self, job):
        self._begun[job], self._ended[job], self._owners[job] = 0, 0, self._thread
        self._open.append(job)
        while len(job.tasks) > 1 and self._idle:
            thread, since = self._idle.popitem()
            self._resume(
                thread, JOIN_SPINNING if self.seconds - since < SPIN_TIME else JOIN_SLEEPING
            )
        while self._has_tasks(job):
            yield from self._next_task(job)
        self._open.remove(job)
        while self._ended[job] < len(job.tasks):
            inner = [
                other for other in self._open if self._has_tasks(other) and other.is_inside(job)
            ]
            yield from self._next_task(inner[0]) if inner else [None]

    def _worker(self):
        while True:
            job = next(filter(self._has_tasks, self._open), None)
            if job is None:
                yield None
            while job is not None and self._has_tasks(job):
                yield from self._next_task(job)

    def _next_task(self, job):
        chunk, size = self._begun[job], 1
        self._begun[job] += 1
        yield from self._run(job.tasks[chunk])
        while job.merges and size < len(job.tasks):
            later = chunk - chunk % (2 * size) + size
            size *= 2
            if later < len(job.tasks) and (job, later) not in self._half_ready:
                self._half_ready.add((job, later))
                break
            yield from self._run(job.merges.get(later, []) if later < len(job.tasks) else [])
        self._ended[job] += 1
        if self._ended[job] == len(job.tasks) and self._owners[job] in self._idle:
            del self._idle[self._owners[job]]
            self._resume(self._owners[job], 0.0)
