"""The main process's handle on the fork server."""

import contextlib
import dataclasses
import math
import os
import subprocess
from collections.abc import Callable, Mapping
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Self

from harness.core.failures import Failure
from harness.plugin_api.specs import Device
from harness.workers import processes
from harness.workers.launching import FOR_SHARED_CORES, Interpreter
from harness.workers.measuring import gpu
from harness.workers.messages import CodeLoaded, Contended, EstimatorCode, Finished, Job, JobLimits, Success

from .mailbox import Mailbox

_MIN_LOAD_SECONDS = 600  # Compiling may rightly take longer than a short timeout for trials.
_SLOW_LOAD_SECONDS = 4
_GRACE_SECONDS = 5
_WAIT_SECONDS = 0.5


@dataclasses.dataclass(frozen=True)
class WorkerCallbacks:
    on_slow_load: Callable[[str], None] = lambda _: None
    on_wait: Callable[[], None] = lambda: None  # It is called now and then during a job, and may raise to cancel it.


@dataclasses.dataclass(frozen=True)
class WorkerKind:
    """What is settled when a process starts, so that each kind needs a worker of its own."""

    threads: int
    device: Device = "cpu"
    shares_cores: bool = False
    interpreter: Interpreter = dataclasses.field(default_factory=Interpreter)


class Worker:
    """Runs jobs one at a time, each in a process of its own. Whatever a job does, it returns an outcome."""

    def __init__(
        self, codes: Mapping[EstimatorCode, str], kind: WorkerKind, limits: JobLimits, callbacks: WorkerCallbacks
    ) -> None:
        """`codes` maps the code that jobs will need to the name of an estimator that uses it."""
        self._codes = codes
        self._limits = limits
        self._callbacks = callbacks
        self._variables = kind.interpreter.variables(kind.threads)
        self._interpreter = kind.interpreter
        if kind.shares_cores:
            self._variables |= FOR_SHARED_CORES
        if kind.device == "cuda":
            # Left to themselves, some libraries would take every GPU, and count them in another order than NVML.
            self._variables["CUDA_VISIBLE_DEVICES"] = gpu.find().uuid
        self._jobs = Mailbox.create()
        self._outcomes = Mailbox.create()
        self._output = Mailbox.create()
        self._server: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._is_serving = False
        self.loads: dict[EstimatorCode, CodeLoaded | Failure] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        for mailbox in (self._jobs, self._outcomes, self._output):
            os.close(mailbox.descriptor)

    def start(self) -> Connection:
        while self._server is None:
            self._launch()
        return self._server[1]

    def run(self, job: Job, seconds: float = math.inf) -> Success | Failure:
        """`seconds` may shorten the timeout."""
        outcome = self._run(job, seconds, stops_if_contended=False)
        assert not isinstance(outcome, Contended)
        return outcome

    def run_unless_contended(self, job: Job, seconds: float) -> Success | Failure | Contended:
        return self._run(job, seconds, stops_if_contended=True)

    def _run(self, job: Job, seconds: float, stops_if_contended: bool) -> Success | Failure | Contended:
        connection = self.start()
        if isinstance(load := self.loads[job.code], Failure):
            return load
        self._output.clear()
        self._jobs.put(job)
        limits = JobLimits(
            seconds=min(seconds, self._limits.seconds),
            memory_bytes=self._limits.memory_bytes,
            cores=processes.allowed_processors(),
            threads=job.threads,
            stops_if_contended=stops_if_contended,
        )
        try:
            connection.send(limits)
            while not connection.poll(_WAIT_SECONDS):
                self._callbacks.on_wait()
            ending: Finished | Contended | Failure = connection.recv()
        except EOFError, ConnectionError:
            ending = Failure("failed", f"The worker's parent process {processes.describe_exit(self._stop())}")
        if isinstance(ending, Contended):
            return ending
        if isinstance(ending, Failure):
            return self._with_output(ending)
        outcome: Success | Failure = self._outcomes.take()
        if isinstance(outcome, Failure):
            return self._with_output(outcome)
        return outcome.marked_as_contended() if ending.contended else outcome

    def _launch(self) -> None:
        """Stops the new server again if some code fails to load or starts threads. The next launch skips that code."""
        connection, server_end = Pipe()
        descriptors = [server_end.fileno(), self._jobs.descriptor, self._outcomes.descriptor]
        program = "from harness.workers.isolation.fork_server import main; main()"
        process = subprocess.Popen(
            [*self._interpreter.command(program), *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=self._output.descriptor,
            stderr=self._output.descriptor,
            pass_fds=descriptors,
            env=self._variables,
            start_new_session=True,  # The main process alone handles Ctrl-C.
        )
        server_end.close()
        self._server = (process, connection)
        self._is_serving = False
        for code, name in self._codes.items():
            if code not in self.loads or _can_stay_loaded(self.loads[code]):
                self.loads[code] = self._load(connection, code, name)
                if not _can_stay_loaded(self.loads[code]):
                    self._stop()
                    return
        with contextlib.suppress(ConnectionError):  # The first job will report a dead server.
            connection.send(None)
        self._is_serving = True

    def _load(self, connection: Connection, code: EstimatorCode, name: str) -> CodeLoaded | Failure:
        timeout = max(self._limits.seconds, _MIN_LOAD_SECONDS)
        self._output.clear()
        try:
            connection.send(code)
            if not connection.poll(_SLOW_LOAD_SECONDS):
                self._callbacks.on_slow_load(name)
            if not connection.poll(timeout):
                return Failure("timeout", f"Stopped after {timeout:g} s while loading")
            load: CodeLoaded | Failure = connection.recv()
        except EOFError, ConnectionError:
            load = Failure("failed", f"The worker {processes.describe_exit(self._stop())} while loading")
        return self._with_output(load) if isinstance(load, Failure) else load

    def _with_output(self, failure: Failure) -> Failure:
        if output := self._output.last_text().strip():
            return dataclasses.replace(failure, details=f"{failure.details}\nLast output:\n{output}".strip())
        return failure

    def _stop(self) -> int:
        if self._server is None:
            return 0
        process, connection = self._server
        self._server = None
        connection.close()  # The server then kills what it started, and exits.
        try:
            process.wait(_GRACE_SECONDS if self._is_serving else 0.1)
        except subprocess.TimeoutExpired:
            pass
        finally:
            processes.kill_group(process.pid)
        return process.wait()


def _can_stay_loaded(load: CodeLoaded | Failure) -> bool:
    return isinstance(load, CodeLoaded) and load.can_fork
