"""A pytest plugin that puts fastfit in scikit-learn's place, and counts the tests that call it.

The wording of errors and warnings is ignored. The run passes if enough tests do, and if each
failure has a reason in `reasons.toml`.
"""

import collections
import fnmatch
import functools
import sys
import tomllib
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest
import sklearn.linear_model
import sklearn.metrics
from sklearn.utils import all_estimators

import fastfit

LEAST_SHARE = 0.88
REASONS: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("reasons.toml").read_text())

_calls: list[None] = []
_own_definitions: list[tuple[Any, str, Any]] = []
_outcomes: dict[str, bool] = {}


def _counted(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        _calls.append(None)
        return function(*arguments, **keywords)

    return call


def _ignoring_wording(check: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(check)
    def call(*arguments: Any, match: Any = None, **keywords: Any) -> Any:
        return check(*arguments, **keywords)

    return call


def pytest_configure() -> None:
    """Swap the names, once scikit-learn's other modules have imported its own."""
    all_estimators()
    for theirs, ours in (
        (sklearn.linear_model, fastfit.linear_model),
        (sklearn.metrics, fastfit.metrics),
    ):
        for name in set(theirs.__all__) & set(ours.__all__):
            old, new = getattr(theirs, name), getattr(ours, name)
            if isinstance(new, type):
                new.fit = _counted(new.fit)
            else:
                new = _counted(new)
            # Tests also import a name from the module that defines it.
            _own_definitions.append((sys.modules[old.__module__], name, old))
            setattr(sys.modules[old.__module__], name, new)
            setattr(theirs, name, new)
    pytest.raises, pytest.warns = map(_ignoring_wording, (pytest.raises, pytest.warns))


def pytest_collection_finish() -> None:
    """Let the rest of scikit-learn go on using its own code."""
    for module, name, definition in _own_definitions:
        setattr(module, name, definition)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Note whether the test calls fastfit."""
    _calls.clear()
    try:
        return (yield)
    finally:
        item.user_properties.append(("calls_fastfit", bool(_calls)))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Keep the outcome of a test that fails, or calls fastfit."""
    counts = report.when == "call" and dict(report.user_properties).get("calls_fastfit")
    if report.failed or (counts and report.passed):
        _outcomes[report.nodeid] = report.passed


def pytest_sessionfinish(session: pytest.Session) -> None:
    """Print the share that passed and the reasons of the others, and decide the exit status."""
    if hasattr(session.config, "workerinput") or not _outcomes:
        return
    failed = sorted(name for name, passed in _outcomes.items() if not passed)
    reasons = {name: _reason(name) for name in failed}
    unexplained = [name for name in failed if reasons[name] is None]
    passed = len(_outcomes) - len(failed)
    share = passed / len(_outcomes)
    print(f"\n{passed:,} of the {len(_outcomes):,} tests that call fastfit pass: {share:.1%}")
    for reason, count in collections.Counter(filter(None, reasons.values())).most_common():
        print(f"{count:6}  {reason}")
    for name in unexplained:
        print(f"No reason is given for {name}")
    session.exitstatus = int(share < LEAST_SHARE or bool(unexplained))


def _reason(test: str) -> str | None:
    name = test.partition("::")[2]
    for reason, patterns in REASONS.items():
        # A name stands for all its parameters. Brackets in a pattern are meant literally.
        literal = (pattern.replace("[", "[[]") for pattern in patterns)
        if name.partition("[")[0] in patterns or any(fnmatch.fnmatchcase(name, p) for p in literal):
            return reason
    return None
