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
from harness.workers.messages import Contended, EstimatorCode, Finished, Job, Limits, Loaded, Success

from .mailbox import Mailbox

_MIN_LOAD_SECONDS = 600  # compiling may rightly take longer than a short timeout for trials
_SLOW_LOAD_SECONDS = 4
_GRACE_SECONDS = 5
_WAIT_SECONDS = 0.5


@dataclasses.dataclass(frozen=True)
class WorkerCallbacks:
    on_slow_load: Callable[[str], None] = lambda _: None
    on_wait: Callable[[], None] = lambda: None  # called now and then during a job; it may raise to give that up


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
        self, bundles: Mapping[EstimatorCode, str], kind: WorkerKind, limits: Limits, attendant: WorkerCallbacks
    ) -> None:
        """`bundles` maps the code that jobs will need to the name of an estimator that uses it."""
        self._bundles = bundles
        self._limits = limits
        self._attendant = attendant
        self._variables = kind.interpreter.variables(kind.threads)
        self._interpreter = kind.interpreter
        if kind.shares_cores:
            self._variables |= FOR_SHARED_CORES
        if kind.device == "cuda":
            # Left to themselves, some libraries would take every GPU, and count them in another order than NVML.
            self._variables["CUDA_VISIBLE_DEVICES"] = gpu.find().uuid
        self._jobs, self._outcomes, self._output = Mailbox.create(), Mailbox.create(), Mailbox.create()
        self._server: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._is_serving = False
        self.loads: dict[EstimatorCode, Loaded | Failure] = {}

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
        if isinstance(load := self.loads[job.bundle], Failure):
            return load
        self._output.clear()
        self._jobs.put(job)
        limits = Limits(
            seconds=min(seconds, self._limits.seconds),
            memory_bytes=self._limits.memory_bytes,
            cores=processes.allowed_processors(),
            threads=job.threads,
            stops_if_contended=stops_if_contended,
        )
        try:
            connection.send(limits)
            while not connection.poll(_WAIT_SECONDS):
                self._attendant.on_wait()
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
        """Leaves no server if a bundle spoiled this one. The next launch does without that bundle."""
        ours, theirs = Pipe()
        descriptors = [theirs.fileno(), self._jobs.descriptor, self._outcomes.descriptor]
        program = "from harness.workers.isolation.fork_server import main; main()"
        process = subprocess.Popen(
            [*self._interpreter.command(program), *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=self._output.descriptor,
            stderr=self._output.descriptor,
            pass_fds=descriptors,
            env=self._variables,
            start_new_session=True,  # Ctrl-C is the main process's to handle
        )
        theirs.close()
        self._server, self._is_serving = (process, ours), False
        for bundle, name in self._bundles.items():
            if bundle not in self.loads or _is_sound(self.loads[bundle]):
                self.loads[bundle] = self._load(ours, bundle, name)
                if not _is_sound(self.loads[bundle]):
                    self._stop()
                    return
        with contextlib.suppress(ConnectionError):  # the first job will report it
            ours.send(None)
        self._is_serving = True

    def _load(self, connection: Connection, bundle: EstimatorCode, name: str) -> Loaded | Failure:
        patience = max(self._limits.seconds, _MIN_LOAD_SECONDS)
        self._output.clear()
        try:
            connection.send(bundle)
            if not connection.poll(_SLOW_LOAD_SECONDS):
                self._attendant.on_slow_load(name)
            if not connection.poll(patience):
                return Failure("timeout", f"Stopped after {patience:g} s while loading")
            load: Loaded | Failure = connection.recv()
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
        (process, connection), self._server = self._server, None
        connection.close()  # on which the server kills what it started, and leaves
        try:
            process.wait(_GRACE_SECONDS if self._is_serving else 0.1)
        except subprocess.TimeoutExpired:
            pass
        finally:
            processes.kill_group(process.pid)
        return process.wait()


def _is_sound(load: Loaded | Failure) -> bool:
    return isinstance(load, Loaded) and load.can_fork
