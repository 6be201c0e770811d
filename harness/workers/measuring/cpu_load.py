"""The cores that this process may use, and how much of them other programs take."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.workers import processes

from . import cgroups

ASSUME_IDLE = "HARNESS_ASSUME_IDLE"

PROCESSORS = Path("/sys/devices/system/cpu")
# The system counts CPU time in hundredths of a second, so less than this is no evidence of another program.
_MIN_STOLEN_SECONDS = 0.05
# Threads wait for each other, so one that loses this share of its core slows the whole fit by as much.
_MAX_STOLEN_SHARE = 0.15
_SAMPLE_SECONDS = 0.2


def physical_cores() -> dict[int, list[int]]:
    """Groups the logical processors of this thread's affinity by their core's first one. It needs Linux."""
    cores: dict[int, list[int]] = {}
    for processor in processes.allowed_processors():
        topology = PROCESSORS / f"cpu{processor}/topology/thread_siblings_list"
        siblings = topology.read_text() if topology.exists() else str(processor)
        first = int(siblings.replace("-", ",").split(",")[0])
        cores.setdefault(first, []).append(processor)
    return cores


def usable_cores() -> int:
    """The physical cores within this thread's affinity and its control group's quota, busy or not."""
    cores = len(physical_cores()) or psutil.cpu_count(logical=False) or 1
    if quota := cgroups.cpu_quota():
        return max(min(cores, math.floor(quota.cores)), 1)
    return int(cores)


@dataclass(frozen=True)
class CpuLoad:
    """What other programs did for some seconds."""

    seconds: float
    capacity: float  # This process may use so many logical processors, by its affinity and its quota.
    free: float  # Other programs left so many of them free, on average.
    busy: float  # Other programs kept so many logical processors of the affinity busy, on average.

    def leaves_room_for(self, threads: int) -> bool:
        """Other programs may use the processors that these threads don't need."""
        return self._shortfall(threads) <= _MAX_STOLEN_SHARE

    def contended_with(self, threads: int) -> bool:
        """Whether that many threads were measurably short of processors."""
        return not self.leaves_room_for(threads) and self._shortfall(threads) * self.seconds > _MIN_STOLEN_SECONDS

    def idle_cores(self) -> int:
        """The number of threads that would each have a physical core. It is never less than 1."""
        usable = usable_cores()
        unshared = round(max(len(physical_cores()), usable) - self.busy)
        return max(min(usable, unshared, math.floor(self.free + _MAX_STOLEN_SHARE)), 1)

    def _shortfall(self, threads: int) -> float:
        return min(threads, self.capacity) - self.free


class LoadMeter:
    """Measures other programs' load from its creation until `read`."""

    def __init__(self, processors: Sequence[int] = ()) -> None:
        """By default it watches the processors of this thread's affinity."""
        self._processors = processors or processes.allowed_processors()
        if not self._processors:  # Only Linux has an affinity.
            self._processors = range(psutil.cpu_count())
        self._quota = cgroups.cpu_quota()
        self._start = time.perf_counter()
        self._busy_start = self._busy_seconds()
        self._quota_start = self._quota.used_seconds() if self._quota else 0.0

    def read(self, our_cpu_seconds: float) -> CpuLoad:
        """The system counts everyone's CPU time, so the caller says how much of it was the measured work's."""
        seconds = time.perf_counter() - self._start
        capacity = float(len(self._processors))
        if os.environ.get(ASSUME_IDLE):
            return CpuLoad(seconds, capacity, free=capacity, busy=0)
        busy = max(self._busy_seconds() - self._busy_start - our_cpu_seconds, 0) / seconds
        free = capacity - busy
        if self._quota:
            busy_in_group = max(self._quota.used_seconds() - self._quota_start - our_cpu_seconds, 0) / seconds
            capacity = min(capacity, self._quota.cores)
            free = min(free, self._quota.cores - busy_in_group)
        return CpuLoad(seconds, capacity, free, busy)

    def _busy_seconds(self) -> float:
        """Time that a hypervisor gave to another machine counts too."""
        times = psutil.cpu_times(percpu=True)
        watched = [times[processor] for processor in self._processors if processor < len(times)]
        return float(sum(used.user + used.nice + used.system + getattr(used, "steal", 0) for used in watched))


def sample_load() -> CpuLoad:
    """Measures the load for a moment. No trial may run meanwhile."""
    meter = LoadMeter()
    if not os.environ.get(ASSUME_IDLE):
        time.sleep(_SAMPLE_SECONDS)
    return meter.read(our_cpu_seconds=0)
