import json

import chart
import pytest
from harness import accurate_peers

NOTES = []  # Findings that are not ratios.
RESULTS = {}  # Workload → contestant → its Trial, or None where it did not run.


def pytest_configure(config):
    # As an error, this would lose the results of a run that is interrupted.
    config.addinivalue_line("filterwarnings", "ignore:Benchmark fixture was not used")


@pytest.fixture
def results():
    return RESULTS


@pytest.fixture(scope="session")
def note():
    return NOTES.append


def describe(workload, row, name):
    if row[name] is None:
        return "absent"
    seconds, error, tol, _ = row[name]
    ratio = f"{seconds / row['fastfit'].seconds:8.2f}x" if row.get("fastfit") else ""
    verdict = "" if error <= workload.tolerance else "  not accurate"
    rate = f"  {workload.rows / seconds / 1e6:.1f} million rows/s" if workload.rows else ""
    setting = f" at tol {tol:.0e}" if tol else ""
    return f"{1e3 * seconds:10.3f} ms {ratio}  error {error:.0e}{setting}{verdict}{rate}"


def best_peer(workload, row):
    """The fastest accurate peer, and its time over fastfit's."""
    accurate, ours = accurate_peers(workload, row), row.get("fastfit")
    best = min(accurate, key=accurate.get, default=None)
    return (best, accurate[best] / ours.seconds) if ours and best else None


def conclude(workload, row):
    if not (found := best_peer(workload, row)):
        return "nothing accurate to compare"
    best, ratio = found
    verdict = "met" if ratio >= workload.target else "MISSED"
    return f"{ratio:.2f}x {best}; target {workload.target:.3g}x {verdict}"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("best times, and their ratios to fastfit's")
    for workload, row in RESULTS.items():
        terminalreporter.line(f"{workload.name}: {conclude(workload, row)}", bold=True)
        for name in row:
            terminalreporter.line(f"    {name:30}{describe(workload, row, name)}")
    for line in NOTES:
        terminalreporter.line(line)
    ratios = {
        w.name: chart.Row(*found, row["fastfit"].seconds, w.target, w.real)
        for w, row in RESULTS.items()
        if (found := best_peer(w, row))
    }
    if ratios:
        earlier = json.loads(chart.RATIOS.read_text()) if chart.RATIOS.exists() else {}
        chart.RATIOS.parent.mkdir(exist_ok=True)
        chart.RATIOS.write_text(json.dumps(earlier | ratios))
