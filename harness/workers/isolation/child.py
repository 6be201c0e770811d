"""The process of one trial, and the watch that the server keeps over it."""

import contextlib
import faulthandler
import os
import select
import struct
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
from harness.workers.messages import Contended, EstimatorCode, Finished, Job, JobLimits, ModelFactory, Success
from harness.workers.trial import Phase

from .mailbox import Mailbox

_POLL_SECONDS = 0.02
_SCAN_SECONDS = 0.5  # Finding a trial's descendants takes milliseconds, so it is done less often.
_FINISHED = 255  # The child sends each phase as one byte, and this byte after the last.
_START_MESSAGE = struct.Struct("QQ")  # It holds the resident bytes that are allowed, and the user's memory limit.


@dataclass(frozen=True)
class Channels:
    main: Connection
    jobs: Mailbox
    outcomes: Mailbox


class JobProcess:
    """The process of one job. It is forked ahead of need, while the main process scores the trial before."""

    def __init__(self, channels: Channels, loaded: dict[EstimatorCode, ModelFactory]) -> None:
        self._main = channels.main
        start_reader, self._start = os.pipe()
        self._phases, phase_writer = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            os.close(self._start)
            _run_child(channels, loaded, start_reader, phase_writer)
        os.close(start_reader)
        os.close(phase_writer)
        self._reaped = False

    def run(self, limits: JobLimits) -> Finished | Contended | Failure:
        """Starts the job and enforces its limits. Raises EOFError if the main process goes away."""
        process = psutil.Process(self._pid)
        processes.confine(self._pid, limits.cores)
        allowed_bytes = process.memory_info().rss + limits.memory_bytes
        load = LoadMeter(limits.cores)
        with contextlib.suppress(BrokenPipeError):
            os.write(self._start, _START_MESSAGE.pack(allowed_bytes, limits.memory_bytes))
        phase = Phase.LOADING
        descendants_bytes = 0
        deadline = time.monotonic() + limits.seconds
        next_scan = time.monotonic() + _SCAN_SECONDS
        while True:
            new_phases = self._poll_phases()
            if _FINISHED in new_phases:
                return Finished(_is_contended(load, process, limits.threads))
            now = time.monotonic()
            if new_phases:
                previous = phase
                phase = Phase(new_phases[-1])
                if (previous, phase) != (Phase.FITTING, Phase.PREDICTING):  # Only these two share one timeout.
                    deadline = now + limits.seconds
            elif (exit_code := self._exit_code()) is not None:
                return Failure("failed", f"The worker {processes.describe_exit(exit_code)} {phase.activity}")
            if now > next_scan:
                next_scan = now + _SCAN_SECONDS
                descendants_bytes = self._memory_of_descendants()
                if limits.stops_if_contended and _is_contended(load, process, limits.threads):
                    return Contended()
            if now > deadline:
                return Failure("timeout", f"Stopped after {limits.seconds:g} s {phase.activity}")
            with contextlib.suppress(psutil.Error):
                if process.memory_info().rss + descendants_bytes > allowed_bytes:
                    return _out_of_memory(limits.memory_bytes, phase)

    def _poll_phases(self) -> bytes:
        """Waits for a moment, and returns the bytes that the child has sent since the last call."""
        ready, _, _ = select.select([self._phases, self._main.fileno()], [], [], _POLL_SECONDS)
        if self._main.fileno() in ready:
            raise EOFError
        return os.read(self._phases, 64) if ready else b""

    def end(self) -> None:
        """Kills the child, and whatever it started."""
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

    def _memory_of_descendants(self) -> int:
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                # Only private pages count, since a forked process shares most of its memory with the trial.
                if process.pid != self._pid:
                    total += process.memory_full_info().uss
        return total


def _is_contended(load: LoadMeter, child: psutil.Process, threads: int) -> bool:
    """It judges the whole job, since a fit alone may be too brief for the system's clock."""
    if not load.read(_cpu_seconds_of([child])).contended_with(threads):
        return False
    # The load may come from processes that the trial started. The search for them is slow, so it comes last.
    return load.read(_cpu_seconds_of(processes.children())).contended_with(threads)


def _cpu_seconds_of(running: list[psutil.Process]) -> float:
    """Returns the CPU time of these processes, and of their children that have ended."""
    total = 0.0
    for process in running:
        with contextlib.suppress(psutil.Error):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def _out_of_memory(limit_bytes: int, phase: Phase) -> Failure:
    return Failure("out_of_memory", f"Went over the memory limit of {limit_bytes / 2**20:,.0f} MiB {phase.activity}")


def _run_child(
    channels: Channels, loaded: dict[EstimatorCode, ModelFactory], start_reader: int, phase_writer: int
) -> NoReturn:
    try:
        os.setpgid(0, 0)
        processes.die_with_parent()
        processes.volunteer_for_oom_killer()
        channels.main.close()
        faulthandler.enable(c_stack=False)  # A C stack would push the Python lines out of the trial's details.
        pid = os.getpid()
        if message := os.read(start_reader, _START_MESSAGE.size):
            allowed_bytes, limit_bytes = _START_MESSAGE.unpack(message)
            outcome = _run_job(channels.jobs, loaded, phase_writer, allowed_bytes, limit_bytes)
            if os.getpid() == pid:  # A stray fork that the estimator made must not report.
                channels.outcomes.put(outcome)
                sys.stdout.flush()
                os.write(phase_writer, bytes([_FINISHED]))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _run_job(
    jobs: Mailbox, loaded: dict[EstimatorCode, ModelFactory], phase_writer: int, allowed_bytes: int, limit_bytes: int
) -> Success | Failure:
    current_phase = Phase.LOADING

    def enter(phase: Phase) -> None:
        nonlocal current_phase
        # The server's polling can miss a brief peak, but the high-water mark cannot.
        if peak_resident_bytes() > allowed_bytes:
            raise _OverMemoryLimit
        current_phase = phase
        os.write(phase_writer, bytes([phase]))

    try:
        job: Job = jobs.take()
        factory = loaded[job.code] if job.code in loaded else job.code.load()
        return trial.perform(job, factory, enter)
    except _OverMemoryLimit:
        return _out_of_memory(limit_bytes, current_phase)
    except BaseException as error:
        return trial.failure_of(error, current_phase)


class _OverMemoryLimit(Exception):
    pass
