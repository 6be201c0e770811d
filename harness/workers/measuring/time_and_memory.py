"""Measuring the time and memory that a stretch of code takes."""

import contextlib
import ctypes
import gc
import os
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path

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


def release_free_memory() -> None:
    """Returns freed memory to the system. A fit could otherwise reuse it without raising the peak."""
    gc.collect()
    if _TRIM:
        _TRIM(0)


def _high_water_mark(process: int | str) -> int:
    """Returns a process's peak resident memory in bytes, or 0 for a zombie. Raises OSError once it is reaped."""
    status = Path(f"/proc/{process}/status").read_bytes()
    _, has_mark, rest = status.partition(b"VmHWM:")
    return 1024 * int(rest.split()[0]) if has_mark else 0


def _reset_high_water_mark(process: int | str) -> None:
    Path(f"/proc/{process}/clear_refs").write_bytes(b"5")  # See proc(5).


def peak_resident_bytes() -> int:
    if _EXACT_MEMORY:
        return _high_water_mark("self")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_growth_bytes: int
    contended: bool


class _ChildMeter:
    """Measures a child that was running already, such as a worker of the estimator's own cluster."""

    def __init__(self, process: psutil.Process) -> None:
        _reset_high_water_mark(process.pid)
        self._process = process
        self._resident = _high_water_mark(process.pid)
        self._cpu_start = self._cpu_seconds()

    def read(self) -> tuple[float, int]:
        """Returns the child's CPU time, and the growth of its peak memory."""
        with contextlib.suppress(OSError, psutil.Error):
            growth = max(_high_water_mark(self._process.pid) - self._resident, 0)
            return self._cpu_seconds() - self._cpu_start, growth
        return 0.0, 0

    def _cpu_seconds(self) -> float:
        times = self._process.cpu_times()
        return float(times.user + times.system)


class Meter:
    """Measures from its creation until `read`. The processes that this one has started count with it."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._children = []
        if _EXACT_MEMORY:
            for process in processes.children():
                with contextlib.suppress(OSError, psutil.Error):
                    self._children.append(_ChildMeter(process))
        release_free_memory()
        self._load = LoadMeter()
        if _EXACT_MEMORY:
            _reset_high_water_mark("self")
        self._resident = peak_resident_bytes()
        self._cpu_start = _cpu_seconds()
        self._start = time.perf_counter()

    def read(self) -> Measurement:
        seconds = time.perf_counter() - self._start
        cpu_seconds = _cpu_seconds() - self._cpu_start
        growth = max(peak_resident_bytes() - self._resident, 0)
        for child in self._children:
            child_seconds, child_growth = child.read()
            cpu_seconds += child_seconds
            growth += child_growth
        contended = self._load.read(cpu_seconds).contended_with(self._threads)
        return Measurement(seconds, cpu_seconds, growth, contended)
