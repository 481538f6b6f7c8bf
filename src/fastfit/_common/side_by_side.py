"""Runs Python functions as tasks of the core's pool, with the effects of running them in turn."""

import contextvars
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from fastfit import _fastfit_core as core
from fastfit._common.signals import HeldWarnings

_Result = TypeVar("_Result")


def side_by_side(calls: Sequence[Callable[[], _Result]], at_once: int) -> Iterator[_Result]:
    """Yield the calls' results in order, each after its warnings, up to the first that raises.

    They run in rounds of at most `at_once`, and none runs while the caller has a result in hand.
    """
    rounds = -(-len(calls) // at_once)
    for k in range(rounds):
        together = calls[k * len(calls) // rounds : (k + 1) * len(calls) // rounds]
        if len(together) == 1:
            yield together[0]()
        else:
            yield from _run_round(together)


def _run_round(calls: Sequence[Callable[[], _Result]]) -> Iterator[_Result]:
    contexts = [contextvars.copy_context() for _ in calls]
    held = [HeldWarnings() for _ in calls]
    results: dict[int, _Result] = {}
    errors: dict[int, Exception] = {}

    def run(k: int) -> None:
        try:
            with held[k]:
                results[k] = calls[k]()
        except Exception as error:
            if k == 0:  # No other's error can come before it, so the rest are stopped.
                raise
            errors[k] = error

    try:
        core.run_tasks(len(calls), lambda k: contexts[k].run(run, k))
    except Exception:
        held[0].release()
        raise
    for k in range(len(calls)):
        held[k].release()
        if k in errors:
            raise errors.pop(k)
        yield results.pop(k)
