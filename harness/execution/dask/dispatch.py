"""Handing trials to Dask, which places them and redoes those of a worker that dies."""

import contextlib
import dataclasses
import operator
import time
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cloudpickle
import distributed

from harness.core.digests import digest_of
from harness.core.errors import UsageError, describe
from harness.core.failures import Failure
from harness.core.wording import count, listing
from harness.execution.backend import Backend, BackendOptions, TrialResults
from harness.execution.scheduling import Observer
from harness.execution.trial_executor import RunContext
from harness.execution.trial_runner import TrialResult
from harness.planning.plan import Plan, Trial
from harness.storage.machine import Machine
from harness.storage.records import Settings, TrialRecord

from . import remote
from .remote import MissingVariant, RemoteTrial, WorkerInfo
from .versions import RequiredCode

_POLL_SECONDS = 1
_SECONDS_FOR_FIRST_WORKER = 10
_SECONDS_FOR_A_REPLACEMENT = 60
_HOW_TO_RESUME = "The finished trials are saved; repeat the command to go on."


class DaskBackend(Backend):
    def __init__(self, client: Any, options: BackendOptions) -> None:
        super().__init__(options)
        self._client = client
        self._run = uuid.uuid4().hex
        self._worker_infos: dict[str, WorkerInfo] = {}
        self._required_code: RequiredCode | None = None
        self._variants: dict[str, dict[str, Any]] = defaultdict(dict)  # It holds futures, by dataset and worker.
        with self._connection():
            self._workers(_SECONDS_FOR_FIRST_WORKER)

    def describe_machine(self) -> Machine:
        """A cluster's machines come and go, so it is known by their processors alone."""
        machines = [info.machine for info in self._worker_infos.values()]
        smallest = min(machines, key=operator.attrgetter("cores", "memory_gib", "processor", "system", "python"))
        processors = sorted({machine.processor for machine in machines})
        return smallest.model_copy(update={"machine_id": digest_of(processors)})

    def with_defaults(self, settings: Settings) -> Settings:
        """By default, a trial has the cores of the smallest machine, and the share of memory that goes with them."""
        threads = self._options.threads or self.describe_machine().cores
        share = min(info.free_bytes * min(threads / info.machine.cores, 1) for info in self._worker_infos.values())
        memory = settings.memory_limit_bytes if self._options.memory_limit else int(share)
        return settings.model_copy(update={"threads": threads, "memory_limit_bytes": memory})

    def description(self) -> str:
        machines = count(
            len({worker_info.machine.machine_id for worker_info in self._worker_infos.values()}), "machine"
        )
        return f"On {self._options.scheduler}: {count(len(self._worker_infos), 'Dask worker')} on {machines}."

    def check(self, plan: Plan) -> None:
        self._required_code = RequiredCode.of(plan)
        with self._connection():
            self._check(list(self._worker_infos))

    def may_use_fewer_threads(self, plan: Plan) -> bool:
        return False

    def results(self, plan: Plan, saved: Mapping[str, TrialRecord], observer: Observer) -> TrialResults:
        trials = [trial for trial in plan.trials if trial.key not in saved or saved[trial.key].contended]
        context = RunContext.of(plan, trials)
        pickled_context = _pickled(context)
        waiting = deque(trials)
        running: dict[Any, Trial] = {}  # Its keys are Dask's futures.
        unfinished = Counter(trial.table.name for trial in trials)
        try:
            with self._connection():
                while waiting or running:
                    workers = self._workers(_SECONDS_FOR_A_REPLACEMENT)
                    # Only trials that can start are submitted, or one would wait for cores while others are idle.
                    while waiting and len(running) < self._slots(workers, waiting[0].variant.threads):
                        trial = waiting.popleft()
                        observer.started(trial)
                        running[self._submit(trial, pickled_context)] = trial
                    for future in _finished(self._client, running):
                        trial = running.pop(future)
                        result = _result_of(future)
                        if isinstance(result, MissingVariant):
                            self._send_variant(trial, result.worker)
                            running[self._submit(trial, pickled_context, result.worker)] = trial
                            continue
                        if isinstance(result, Failure):
                            result = TrialResult.failed(trial, context.invocation, result)
                        yield trial, result
                        unfinished[trial.table.name] -= 1
                        if unfinished[trial.table.name] == 0:
                            self._variants.pop(trial.table.name, None)
        finally:
            self._cancel(list(running))

    def _cancel(self, futures: list[Any]) -> None:
        if self._client.status == "running":
            with contextlib.suppress(OSError, distributed.CancelledError):
                self._client.cancel(futures)
                self._client.run(remote.close_executors, self._run, on_error="ignore")

    def _submit(self, trial: Trial, pickled_context: bytes, preferred_worker: str | None = None) -> Any:
        assert self._required_code is not None
        without_data = dataclasses.replace(trial, variant=None, split=None)  # type: ignore[arg-type]
        keys = {worker: future.key for worker, future in self._variants[trial.table.name].items()}
        plugin_files = self._required_code.plugin_files
        remote_trial = RemoteTrial(self._run, plugin_files, pickled_context, _pickled(without_data), keys)
        placement = {"workers": [preferred_worker], "allow_other_workers": True} if preferred_worker else {}
        return self._client.submit(remote.run_trial, remote_trial, key=f"trial-{uuid.uuid4().hex}", **placement)

    def _send_variant(self, trial: Trial, worker: str) -> None:
        """Only a worker that has been checked is sent data, so no other can run a trial."""
        sent = self._variants[trial.table.name]
        if worker in sent and sent[worker].status == "finished":
            return
        self._worker_infos.pop(worker, None)  # It may have been restarted under the same address.
        if worker in self._workers(_SECONDS_FOR_A_REPLACEMENT):
            with contextlib.suppress(OSError, TimeoutError):  # The worker has died since, and another will ask.
                [sent[worker]] = self._client.scatter([trial.variant], [worker], direct=False, hash=False)

    def _slots(self, workers: dict[str, int], trial_threads: int) -> int:
        """Returns how many trials can run at once, given the workers' threads and their machines' cores."""
        worker_threads = Counter[tuple[str, int]]()
        for worker, threads in workers.items():
            machine = self._worker_infos[worker].machine
            worker_threads[machine.machine_id, machine.cores] += threads
        return sum(min(threads, max(cores // trial_threads, 1)) for (_, cores), threads in worker_threads.items())

    def _workers(self, seconds: float) -> dict[str, int]:
        """Returns each worker's threads, and waits so long for a first worker. New workers are checked first."""
        deadline = time.monotonic() + seconds
        while True:
            workers = self._client.nthreads()
            if new := [worker for worker in workers if worker not in self._worker_infos]:
                self._worker_infos |= self._ask(remote.worker_info, new)
                self._check(new)
            if known := {worker: threads for worker, threads in workers.items() if worker in self._worker_infos}:
                return known
            if time.monotonic() > deadline:
                command = f"dask worker {self._client.scheduler.address}"
                message = f"The scheduler has had no worker for {seconds} s. Start one with `{command}`."
                has_begun = self._required_code is not None
                raise UsageError(f"{message} {_HOW_TO_RESUME}" if has_begun else message)
            time.sleep(_POLL_SECONDS / 5)

    def _check(self, workers: list[str]) -> None:
        if self._required_code is None:
            return
        for worker, differences in self._ask(self._required_code.differences, workers).items():
            if differences:
                raise UsageError(
                    f"On the worker {worker}, {listing(differences, 5)}. "
                    "Install the same as here, and restart the worker."
                )

    def _ask(self, function: Callable[[], Any], workers: list[str]) -> dict[str, Any]:
        """Calls a function on the workers, and returns the replies of those that are still there."""
        replies = self._client.run(function, workers=workers, on_error="return")
        for worker, reply in replies.items():
            if isinstance(reply, Exception) and not isinstance(reply, OSError | KeyError):
                raise UsageError(
                    f"The worker {worker} can't run trials. It needs the same Python and gbdt-harness[cluster] as "
                    f"this machine. {describe(reply)}"
                )
        return {worker: reply for worker, reply in replies.items() if not isinstance(reply, Exception)}

    @contextlib.contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            is_lost = self._client.status != "running" or isinstance(error, OSError | distributed.CancelledError)
            if isinstance(error, UsageError) or not is_lost:
                raise
            raise UsageError(f"Lost the scheduler at {self._options.scheduler}. {_HOW_TO_RESUME}") from error


def _pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise UsageError(f"An estimator or a metric can't be sent to the cluster. {describe(error)}") from error


def _finished(client: Any, futures: dict[Any, Trial]) -> list[Any]:
    with contextlib.suppress(TimeoutError), client.as_current():
        distributed.wait(list(futures), _POLL_SECONDS, "FIRST_COMPLETED")
    return [future for future in futures if future.done()]


def _result_of(future: Any) -> TrialResult | MissingVariant | Failure:
    error = future.exception()
    if isinstance(error, distributed.KilledWorker):
        return Failure("failed", "One Dask worker after another died while running it.")
    if error is not None:
        return Failure("failed", f"The cluster could not run it. {describe(error)}")
    result: TrialResult | MissingVariant = future.result()
    return result
