"""Looks for cliffs: a feature that grows faster than its work, or loses to the obvious script.

Times are reported, and never asserted. A feature that raises an error fails.
"""

import dataclasses
import math
import sys

import pytest
from growth import FEATURES
from growth.table import Size
from growth.timing import measure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the peak memory of /proc")

LIMIT_SECONDS = 10
ALLOWANCE = 1.5  # Over the growth of the work, for a table that has left the cache.
LEAST_SECONDS, LEAST_MEGABYTES = 0.002, 20  # Smaller figures are mostly noise.
FAR_BEHIND = 3  # A script is stopped at this many times fastfit's time,
WARMING_SECONDS = 0.2  # and this much more for its first call.
LONG_SECONDS = 1  # Beside a longer call no script is run, or the scripts would take an hour.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


def sizes(feature, interface):
    yield "usual", Size()
    for grown in feature.work:
        if (grown, interface) != ("levels", "array"):
            yield grown, dataclasses.replace(Size(), **{grown: 10 * getattr(Size(), grown)})


def faults(found, usual, script, work):
    allowed = ALLOWANCE * work
    if found.seconds > allowed * max(usual.seconds, LEAST_SECONDS):
        yield "TIME"
    if found.megabytes > allowed * max(usual.megabytes, LEAST_MEGABYTES):
        yield "MEMORY"
    if script and script.seconds < found.seconds:
        yield "LOSS"


def describe(found, script):
    if math.isinf(found.seconds):
        return f"over {LIMIT_SECONDS} s"
    text = f"{1e3 * found.seconds:,.2f} ms, {found.megabytes:.0f} MB"
    if script and not script.error:
        ratio = script.seconds / found.seconds
        text += f", {ratio:.1f}x" if math.isfinite(ratio) else f", over {FAR_BEHIND}x"
    return text


@pytest.mark.parametrize(
    ("feature", "interface"),
    [pytest.param(f, each, id=f"{f.name}: {each}") for f in FEATURES for each in f.interfaces],
)
def test_growth(feature, interface, folder, note):
    cells, usual = [], None
    for grown, size in sizes(feature, interface):
        table = (folder, size, interface)
        found = measure(feature.name, "call", table, LIMIT_SECONDS)
        assert not found.error, f"{grown}: {found.error}"
        usual = usual or found
        limit = FAR_BEHIND * found.seconds + WARMING_SECONDS
        has_script = feature.script and found.seconds < LONG_SECONDS
        script = measure(feature.name, "script", table, limit) if has_script else None
        flags = faults(found, usual, script, feature.work.get(grown, 1))
        cells.append(" ".join([f"{grown} {describe(found, script)}", *flags]))
    note(f"{feature.name}: {interface} | " + " | ".join(cells))
