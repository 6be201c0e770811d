"""The limits that Linux's control groups put on this process, as a container or a batch scheduler sets them.

A group is bound by its ancestors' limits too, so each function looks at all of them. Both versions of the file
system are read.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MOUNT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


@dataclass(frozen=True)
class CpuQuota:
    cores: float
    group: Path

    def used_seconds(self) -> float:
        """The CPU time that all the processes of the group have used so far. It is 0 where that is not counted."""
        with contextlib.suppress(OSError, KeyError):
            return _statistics(self.group / "cpu.stat")["usage_usec"] / 1e6
        with contextlib.suppress(OSError):
            return int((self.group / "cpuacct.usage").read_text()) / 1e9
        return 0.0


def cpu_quota() -> CpuQuota | None:
    """Returns the tightest quota, or None if there is none."""
    quotas = []
    for group in _groups("cpu"):
        words = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if words and words[0].isdigit():  # Without a quota, version 2 says "max" and version 1 says -1.
            quotas.append(CpuQuota(int(words[0]) / int(words[1]), group))
    return min(quotas, key=lambda quota: quota.cores, default=None)


def available_memory_bytes() -> int | None:
    """What can still be allocated before a limit is reached, or None if there is no limit."""
    headrooms = []
    for group in _groups("memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        used = _words(group / "memory.current") or _words(group / "memory.usage_in_bytes")
        if used and limit and limit[0].isdigit():
            headrooms.append(max(int(limit[0]) - int(used[0]) + _cached_file_bytes(group), 0))
    return min(headrooms, default=None)


def _cached_file_bytes(group: Path) -> int:
    """Cached files count as used, but the kernel drops them before it kills a process."""
    statistics = _statistics(group / "memory.stat")
    prefix = "total_" if "total_inactive_file" in statistics else ""
    return statistics.get(f"{prefix}active_file", 0) + statistics.get(f"{prefix}inactive_file", 0)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its ancestors. A container may see only the topmost."""
    for line in _lines(MEMBERSHIP):
        _, controllers, name = line.split(":", 2)
        if not controllers:
            root = MOUNT
        elif controller in controllers.split(","):
            root = MOUNT / controller
        else:
            continue
        group = Path(name.lstrip("/"))
        for ancestor in (group, *group.parents):
            yield root / ancestor


def _statistics(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, _lines(path))}


def _words(path: Path) -> list[str]:
    return " ".join(_lines(path)).split()


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text().splitlines()
    except OSError:
        return []
