"""Measuring the time and memory that a stretch of code takes."""

import contextlib
import ctypes
import gc
import os
import resource
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from harness.workers import processes

from .cpu_load import LoadMeter

_EXACT_MEMORY = sys.platform == "linux" and os.access("/proc/self/clear_refs", os.W_OK)
MEMORY_METHOD = (
    "exact: the kernel's high-water mark of resident memory, reset before the fit"
    if _EXACT_MEMORY
    else "approximate: the growth of the process's lifetime peak, which can't be reset on this system"
)

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)

_YARDSTICK = np.random.default_rng(0).integers(256, size=50_000), np.ones(50_000)


def pace_seconds() -> float:
    """How long the machine takes just now for a fixed piece of work. Of those tried, a histogram followed fits best."""
    taken = []
    for _ in range(7):
        start = time.perf_counter()
        np.bincount(*_YARDSTICK)
        taken.append(time.perf_counter() - start)
    return statistics.median(taken)


def release_free_memory() -> None:
    """Memory that the allocator kept from earlier work would be reused unseen."""
    gc.collect()
    if _TRIM:
        _TRIM(0)


def _high_water_mark(process: int | str) -> int:
    """A process that has ended has none."""
    return 1024 * int([*Path(f"/proc/{process}/status").read_bytes().partition(b"VmHWM:")[2].split(), b"0"][0])


def peak_resident_bytes() -> int:
    if _EXACT_MEMORY:
        return _high_water_mark("self")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _own_cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@dataclass(frozen=True)
class Reading:
    seconds: float
    cpu_seconds: float
    peak_growth_bytes: int
    contended: bool


class _Helper:
    """A process that was running when the measurement began, such as a worker of the estimator's own cluster."""

    def __init__(self, process: psutil.Process) -> None:
        Path(f"/proc/{process.pid}/clear_refs").write_bytes(b"5")
        self._process, self._resident = process, _high_water_mark(process.pid)
        self._cpu_start = sum(process.cpu_times()[:2])

    def read(self) -> tuple[float, int]:
        """Its CPU time, and the growth of its peak."""
        with contextlib.suppress(OSError, psutil.Error):
            growth = max(_high_water_mark(self._process.pid) - self._resident, 0)
            return sum(self._process.cpu_times()[:2]) - self._cpu_start, growth
        return 0.0, 0


class Meter:
    """Measures from its creation until `read`. The processes that this one has started count with it."""

    def __init__(self, threads: int) -> None:
        self._threads, self._helpers = threads, []
        for process in processes.children() if _EXACT_MEMORY else ():
            with contextlib.suppress(OSError, psutil.Error):
                self._helpers.append(_Helper(process))
        release_free_memory()
        self._load = LoadMeter()
        if _EXACT_MEMORY:
            Path("/proc/self/clear_refs").write_bytes(b"5")
        self._resident = peak_resident_bytes()
        self._cpu_start = _own_cpu_seconds()
        self._start = time.perf_counter()

    def read(self) -> Reading:
        seconds = time.perf_counter() - self._start
        cpu_seconds = _own_cpu_seconds() - self._cpu_start
        growth = max(peak_resident_bytes() - self._resident, 0)
        for helper_seconds, helper_growth in map(_Helper.read, self._helpers):
            cpu_seconds, growth = cpu_seconds + helper_seconds, growth + helper_growth
        contended = self._load.read(cpu_seconds).contended_with(self._threads)
        return Reading(seconds, cpu_seconds, growth, contended)
