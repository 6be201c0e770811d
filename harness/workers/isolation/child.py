"""The process of one trial, and the watch that the server keeps over it."""

import contextlib
import faulthandler
import os
import select
import sys
import time
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NoReturn

import psutil

from harness.core.failures import Failure
from harness.workers import processes, trial
from harness.workers.measuring.cpu_load import LoadMeter
from harness.workers.measuring.time_and_memory import peak_resident_bytes
from harness.workers.messages import Contended, EstimatorCode, Finished, Job, Limits, ModelFactory, Success

from .mailbox import Mailbox

_POLL_SECONDS = 0.02
_SCAN_SECONDS = 0.5  # finding a trial's own children takes milliseconds, so it is done less often
_FINISHED = 255


@dataclass(frozen=True)
class Channels:
    main: Connection
    jobs: Mailbox
    outcomes: Mailbox


class Child:
    """Forked ahead of need, while the main process scores the trial before."""

    def __init__(self, channels: Channels, loaded: dict[EstimatorCode, ModelFactory]) -> None:
        self._main = channels.main
        start_reader, self._start = os.pipe()
        self._phases, phase_writer = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            os.close(self._start)
            _live(channels, loaded, start_reader, phase_writer)
        os.close(start_reader)
        os.close(phase_writer)
        self._reaped = False

    def run(self, limits: Limits) -> Finished | Contended | Failure:
        """Raises EOFError if the main process goes away."""
        process = psutil.Process(self._pid)
        processes.confine(self._pid, limits.cores)
        allowed = process.memory_info().rss + limits.memory_bytes
        load = LoadMeter(limits.cores)
        with contextlib.suppress(BrokenPipeError):
            os.write(self._start, allowed.to_bytes(8) + limits.memory_bytes.to_bytes(8))
        phase, others = trial.LOADING, 0
        deadline, next_scan = time.monotonic() + limits.seconds, time.monotonic() + _SCAN_SECONDS
        while True:
            ready, _, _ = select.select([self._phases, self._main.fileno()], [], [], _POLL_SECONDS)
            if self._main.fileno() in ready:
                raise EOFError
            news = os.read(self._phases, 64) if ready else b""
            if _FINISHED in news:
                return Finished(_is_contended(load, process, limits.threads))
            now = time.monotonic()
            if news:
                if news[-1] != trial.PREDICTING or phase != trial.FITTING:  # only these two share an allowance
                    deadline = now + limits.seconds
                phase = news[-1]
            doing = f"while {trial.PHASES[phase]}"
            if not news and (code := self._exit_code()) is not None:
                return Failure("failed", f"The worker {processes.describe_exit(code)} {doing}")
            if now > next_scan:
                next_scan = now + _SCAN_SECONDS
                others = self._memory_of_others()
                if limits.stops_if_contended and _is_contended(load, process, limits.threads):
                    return Contended()
            if now > deadline:
                return Failure("timeout", f"Stopped after {limits.seconds:g} s {doing}")
            with contextlib.suppress(psutil.Error):
                if process.memory_info().rss + others > allowed:
                    return over_the_limit(limits.memory_bytes, doing)

    def end(self) -> None:
        """Kill it, and whatever it started."""
        processes.kill_group(self._pid)
        os.close(self._start)
        os.close(self._phases)
        if not self._reaped:
            os.waitpid(self._pid, 0)
        processes.kill_descendants()

    def _exit_code(self) -> int | None:
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        self._reaped = pid != 0
        return os.waitstatus_to_exitcode(status) if self._reaped else None

    def _memory_of_others(self) -> int:
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                # Only their private pages: a forked helper shares most of its memory with the trial.
                total += process.memory_full_info().uss if process.pid != self._pid else 0
        return total


def _is_contended(load: LoadMeter, child: psutil.Process, threads: int) -> bool:
    """Over the whole job, since a fit alone may be too brief for the system's clock."""
    if not load.read(_cpu_seconds_of([child])).contended_with(threads):
        return False
    # The load may come from processes that the trial started. The search for them is slow, so it comes last.
    return load.read(_cpu_seconds_of(processes.children())).contended_with(threads)


def _cpu_seconds_of(running: list[psutil.Process]) -> float:
    """With that of their children that have ended."""
    total = 0.0
    for process in running:
        with contextlib.suppress(psutil.Error):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def over_the_limit(limit_bytes: int, doing: str) -> Failure:
    return Failure("out_of_memory", f"Went over the memory limit of {limit_bytes / 2**20:,.0f} MiB {doing}")


def _live(channels: Channels, loaded: dict[EstimatorCode, ModelFactory], start: int, phases: int) -> NoReturn:
    try:
        os.setpgid(0, 0)
        processes.die_with_parent()
        processes.volunteer_for_oom_killer()
        channels.main.close()
        faulthandler.enable(c_stack=False)  # which would push the Python lines out of the trial's details
        me, order = os.getpid(), os.read(start, 16)
        if order:
            outcome = _attempt(channels.jobs, loaded, phases, int.from_bytes(order[:8]), int.from_bytes(order[8:]))
            if os.getpid() == me:  # not a stray fork of the estimator's
                channels.outcomes.put(outcome)
                sys.stdout.flush()
                os.write(phases, bytes([_FINISHED]))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _attempt(
    jobs: Mailbox, loaded: dict[EstimatorCode, ModelFactory], phases: int, allowed: int, limit: int
) -> Success | Failure:
    current = trial.LOADING

    def enter(phase: int) -> None:
        nonlocal current
        # The server's polling can miss a brief peak, but the high-water mark cannot.
        if peak_resident_bytes() > allowed:
            raise _OverTheLimit
        current = phase
        os.write(phases, bytes([phase]))

    try:
        job: Job = jobs.take()
        return trial.perform(job, loaded[job.bundle] if job.bundle in loaded else job.bundle.load(), enter)
    except _OverTheLimit:
        return over_the_limit(limit, f"while {trial.PHASES[current]}")
    except BaseException as error:
        return trial.failure_of(error, current)


class _OverTheLimit(Exception):
    pass
