"""Keeping trials off each other's cores, whichever worker of a machine runs them, and for whichever client."""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.workers import processes
from harness.workers.measuring.cpu_load import PROCESSORS, physical_cores

_RETRY_SECONDS = 0.05


@contextlib.contextmanager
def reserved(count: int, usable: int, on_wait: Callable[[], None]) -> Iterator[None]:
    """Wait until that many cores are free, and keep this thread on them. The system frees those of a dead process.

    Under a quota, `usable` is less than the cores in reach. Other containers would pick the same first few, so there
    the locks only count, and the system places the threads.
    """
    affinity_before = processes.allowed_processors()
    cores = _physical_cores()
    needed = min(count, usable, len(cores))
    with contextlib.ExitStack() as locks:
        while len(held := _lock(list(cores)[:usable], count, locks)) < needed:
            locks.close()
            on_wait()
            time.sleep(_RETRY_SECONDS)
        if usable >= len(cores):
            processes.confine(0, [processor for core in held for processor in cores[core]])
            locks.callback(processes.confine, 0, affinity_before)
        yield


def _physical_cores() -> dict[Path, list[int]]:
    """Returns each core's logical processors, under a file that can be locked for the core."""
    return {PROCESSORS / f"cpu{first}": processors for first, processors in physical_cores().items()}


def _lock(cores: list[Path], count: int, locks: contextlib.ExitStack) -> list[Path]:
    held: list[Path] = []
    for core in cores:
        if len(held) < count:
            descriptor = os.open(core, os.O_RDONLY)
            locks.callback(os.close, descriptor)
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held.append(core)
    return held
