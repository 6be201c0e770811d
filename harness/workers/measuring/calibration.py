"""Fixed pieces of work, whose times tell how fast the machine is just now.

A virtual machine's speed changes with what its host does, which no load on its own cores shows.
"""

import os
import statistics
import time
from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.workers import processes

from .cpu_load import ASSUME_IDLE

_BINS = np.random.default_rng(0).integers(256, size=50_000)
_WEIGHTS = np.ones(50_000)
_CACHED_VALUES = 2**15  # These fit the cache of one core.
_PASSES = 9


@dataclass(frozen=True)
class Calibration:
    pace_seconds: float
    core_transfer_seconds: float | None  # One thread has none.

    @classmethod
    def take(cls, threads: int) -> Self:
        return cls(_pace_seconds(), _core_transfer_seconds(processes.allowed_processors()[:threads]))

    def averaged_with(self, other: Calibration) -> Calibration:
        transfer_seconds = None
        if self.core_transfer_seconds and other.core_transfer_seconds:
            transfer_seconds = (self.core_transfer_seconds + other.core_transfer_seconds) / 2
        return Calibration((self.pace_seconds + other.pace_seconds) / 2, transfer_seconds)


def _pace_seconds() -> float:
    """Times a bincount, which tracked the times of fits on one thread best of the probes that we tried."""
    timings = []
    for _ in range(_PASSES):
        start = time.perf_counter()
        np.bincount(_BINS, _WEIGHTS)
        timings.append(time.perf_counter() - start)
    return statistics.median(timings)


def _core_transfer_seconds(processors: list[int]) -> float | None:
    """Times an update of an array that another core updated last.

    When the host moves two cores apart, this takes twice as long, and a small fit on both a third longer.
    """
    # Moving to a core means waiting for it, which is slow where the load goes unwatched.
    if len(processors) < 2 or os.environ.get(ASSUME_IDLE):
        return None
    allowed = processes.allowed_processors()
    values = np.ones(_CACHED_VALUES)
    timings = []
    for step in range(_PASSES):
        processes.confine(0, [processors[step % len(processors)]])
        start = time.perf_counter()
        values += 1
        timings.append(time.perf_counter() - start)
    processes.confine(0, allowed)
    return statistics.median(timings[1:])
