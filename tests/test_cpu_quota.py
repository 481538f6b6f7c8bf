"""The default thread count under a cgroup's CPU quota, on mock files."""

import os
import sys

import pytest

import fastfit
from fastfit._common import runtime as _runtime
from fastfit._common.cpu_quota import cpu_quota

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups are Linux's")


def quota_of(folder, cgroup, mounts, files):
    """Mounts are (root, folder, type, options)."""
    lines = ["20 1 8:1 / / rw - ext4 /dev/sda1 rw"]
    for root, name, kind, options in mounts:
        mount = str(folder / name).replace(" ", r"\040")
        lines.append(f"30 20 0:26 {root} {mount} rw,nosuid shared:4 - {kind} {kind} {options}")
    for name, text in (files | {"cgroup": cgroup, "mountinfo": "\n".join(lines)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return cpu_quota(str(folder))


@pytest.mark.parametrize(
    ("top", "parent", "own", "expected"),
    [
        (None, None, None, None),
        (None, None, 200_000, 2),
        (None, None, 200_001, 3),
        (None, None, 1000, 1),
        (None, 150_000, None, 2),
        (300_000, 800_000, 500_000, 3),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_the_least_quota_is_rounded_up(version, top, parent, own, expected, tmp_path):
    files = {}
    for path, quota in (("c g", top), ("c g/a", parent), ("c g/a/b:c", own), ("c g/other", 1000)):
        if version == 2:
            files[f"{path}/cpu.max"] = f"{quota or 'max'} 100000"
        else:
            files |= {f"{path}/cpu.cfs_quota_us": quota or -1, f"{path}/cpu.cfs_period_us": 100_000}
    if version == 2:
        cgroup, mounts = "0::/a/b:c", [("/", "c g", "cgroup2", "rw")]
    else:
        cgroup = "3:cpuset:/other\n2:cpu,cpuacct:/a/b:c\n0::/other"
        mounts = [("/", "c g", "cgroup", "rw,cpu,cpuacct"), ("/", "unified", "cgroup2", "rw")]
    assert quota_of(tmp_path, cgroup, mounts, files) == expected


@pytest.mark.parametrize(
    ("path", "root", "expected"),
    [
        ("/", "/", 4),
        ("/docker/1", "/docker/1", 4),
        ("/docker/1/job", "/docker/1", 2),
        ("/docker/12", "/docker/1", None),
        ("/../job", "/", None),
    ],
)
def test_a_container_sees_part_of_the_tree(path, root, expected, tmp_path):
    files = {"cg/cpu.max": "200000 50000", "cg/job/cpu.max": "100000 50000"}
    assert quota_of(tmp_path, f"0::{path}", [(root, "cg", "cgroup2", "rw")], files) == expected


@pytest.mark.parametrize(
    ("cgroup", "limit"), [("0::/", ""), ("0::/", "5 0"), ("0::/", "a b c"), ("?", "1 1")]
)
def test_what_cannot_be_read_is_no_limit(cgroup, limit, tmp_path):
    assert cpu_quota(str(tmp_path)) is None
    assert quota_of(tmp_path, cgroup, [("/", "cg", "cgroup2", "rw")], {"cg/cpu.max": limit}) is None


def test_the_quota_caps_only_the_default(monkeypatch):
    def default(quota):
        monkeypatch.setattr(_runtime, "cpu_quota", lambda: quota)
        fastfit.set_num_threads(None)
        return fastfit.get_num_threads()

    for name in ("FASTFIT_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    cpus = len(os.sched_getaffinity(0))
    assert [default(1), default(cpus + 1), default(None)] == [1, cpus, cpus]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert default(1) == 3
