"""The CPU quota that Linux's control groups set, as containers and systemd units have."""

import os
import re
from collections.abc import Iterator


def cpu_quota(process: str = "/proc/self") -> int | None:
    """Return the least quota of the process's cgroups and those above, in CPUs rounded up."""
    try:
        folders = list(_cgroup_folders(process))
    except (OSError, ValueError):
        return None
    return min(filter(None, (_quota_in(*folder) for folder in folders)), default=None)


def _cgroup_folders(process: str) -> Iterator[tuple[str, str]]:
    """Yield each visible folder whose limit binds the process, with its type of file system."""
    cgroups = {}
    for line in _read(f"{process}/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            cgroups["cgroup2"] = path
        elif "cpu" in controllers.split(","):
            cgroups["cgroup"] = path
    for line in _read(f"{process}/mountinfo").splitlines():
        if " - cgroup" not in line:
            continue
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if kind not in cgroups or (kind == "cgroup" and "cpu" not in options):
            continue
        # A container mounts only its own part of the tree, from `root` down.
        root, mount = map(_unescape, fields[3:5])
        above, names = (list(filter(None, path.split("/"))) for path in (root, cgroups[kind]))
        below = names[len(above) :]
        if names[: len(above)] == above and ".." not in below:
            for depth in range(len(below) + 1):
                yield os.path.join(mount, *below[:depth]), kind


def _quota_in(folder: str, kind: str) -> int | None:
    try:
        if kind == "cgroup2":
            quota, period = map(int, _read(f"{folder}/cpu.max").split())
        else:
            quota, period = (int(_read(f"{folder}/cpu.cfs_{n}_us")) for n in ("quota", "period"))
    except (OSError, ValueError):  # The controller is off, or the quota is "max".
        return None
    return -(-quota // period) if quota > 0 and period > 0 else None


def _unescape(path: str) -> str:
    """Undo mountinfo's octal escapes of blanks and backslashes."""
    if "\\" not in path:  # Spares most imports the compiling of a pattern.
        return path
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read())
