"""Running jobs so that their times hold, although other programs may want the same cores.

A job that other programs slow down is tried again. If the load persists, the caller may choose fewer threads. Where
it can't, the job runs for its scores alone, and is marked as contended.
"""

import math
import time
from collections.abc import Callable

from harness.core.failures import Failure
from harness.workers.isolation.client import Worker
from harness.workers.measuring.cpu_load import CpuLoad, sample_load
from harness.workers.messages import Contended, Detail, Job, Success

_TRIES = 2
_PATIENCE_SECONDS = 2  # This outlasts a brief burst of load.


class CoresTaken(Exception):
    """Other programs leave room for no more than `threads`."""

    def __init__(self, threads: int) -> None:
        self.threads = threads


class ContentionGuard:
    def __init__(self, worker_for: Callable[[Job, bool], Worker]) -> None:
        """`worker_for` also gets whether the job will have to share its cores."""
        self._worker_for = worker_for
        self._has_run = False
        self._is_busy = False

    def run(self, job: Job, seconds: float = math.inf, *, may_use_fewer_threads: bool) -> Success | Failure:
        """`seconds` may shorten the timeout. Raises CoresTaken if fewer threads are allowed, and would help."""
        disturbed: Success | None = None
        load = self._load_before(job)
        for _ in range(_TRIES):
            if load and not load.leaves_room_for(job.threads):
                break
            self._is_busy = False
            outcome = self._worker_for(job, False).run_unless_contended(job, seconds)
            if isinstance(outcome, Success):
                if not outcome.costs.contended or job.detail == Detail.SCORE:
                    return outcome
                disturbed = outcome
            elif not isinstance(outcome, Contended):
                return outcome
            load = _wait_for_room(job)
        assert load is not None
        if may_use_fewer_threads and job.threads > 1:
            raise CoresTaken(min(load.idle_cores(), job.threads - 1))
        self._is_busy = True
        if disturbed is not None:
            return disturbed
        return self._run_on_shared_cores(job, seconds)

    def _load_before(self, job: Job) -> CpuLoad | None:
        """A brief job can't detect contention itself. So the load is sampled before the first, and while it is high."""
        if not self._has_run:
            self._has_run = True
            return _wait_for_room(job)
        return sample_load() if self._is_busy else None

    def _run_on_shared_cores(self, job: Job, seconds: float) -> Success | Failure:
        outcome = self._worker_for(job, job.threads > 1).run(job, seconds)
        return outcome if isinstance(outcome, Failure) else outcome.marked_as_contended()


def wait_for_idle_cores(wanted: int) -> int:
    """Returns how many cores are idle, up to the number wanted."""
    return min(_wait_for_load(lambda load: load.idle_cores() >= wanted).idle_cores(), wanted)


def _wait_for_room(job: Job) -> CpuLoad:
    return _wait_for_load(lambda load: load.leaves_room_for(job.threads))


def _wait_for_load(is_low_enough: Callable[[CpuLoad], bool]) -> CpuLoad:
    """Returns the first load that is low enough, or else the last one. One high sample may be a passing burst."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        load = sample_load()
        if is_low_enough(load) or time.monotonic() > deadline:
            return load
