"""Handing trials to Dask, which places them and redoes those of a worker that dies."""

import contextlib
import dataclasses
import time
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cloudpickle
import distributed

from harness.core.digests import digest_of
from harness.core.errors import UsageError, describe
from harness.core.wording import count, listing
from harness.execution.backend import Attempts, Backend, BackendOptions
from harness.execution.scheduling import Observer
from harness.execution.trial_executor import Outcome, RunContext
from harness.planning.plan import Plan, Trial
from harness.storage.machine import Machine
from harness.storage.records import Settings, TrialRecord

from . import remote
from .remote import LacksStage, Order, Survey
from .versions import Needs

_POLL_SECONDS = 1
_SECONDS_FOR_FIRST_WORKER, _SECONDS_FOR_A_REPLACEMENT = 10, 60
_GO_ON = "The finished trials are saved; repeat the command to go on."


class DaskBackend(Backend):
    def __init__(self, client: Any, options: BackendOptions) -> None:
        super().__init__(options)
        self._client, self._run = client, uuid.uuid4().hex
        self._surveys: dict[str, Survey] = {}
        self._needs: Needs | None = None
        self._stages: dict[str, dict[str, Any]] = defaultdict(dict)  # futures, by dataset and by worker
        with self._connection():
            self._workers(_SECONDS_FOR_FIRST_WORKER)

    def environment(self) -> Machine:
        """A cluster's machines come and go, so it is known by their processors alone."""
        machines = [survey.machine for survey in self._surveys.values()]
        least = min(machines, key=lambda one: (one.cores, one.memory_gib, one.processor, one.system, one.python))
        return least.model_copy(update={"machine_id": digest_of(sorted({one.processor for one in machines}))})

    def suited(self, settings: Settings) -> Settings:
        """By default, a trial has the cores of the smallest machine, and the share of memory that goes with them."""
        threads = self._options.threads or self.environment().cores
        share = min(one.free_bytes * min(threads / one.machine.cores, 1) for one in self._surveys.values())
        memory = settings.memory_limit_bytes if self._options.memory_limit else int(share)
        return settings.model_copy(update={"threads": threads, "memory_limit_bytes": memory})

    def description(self) -> str:
        machines = count(len({survey.machine.machine_id for survey in self._surveys.values()}), "machine")
        return f"On {self._options.scheduler}: {count(len(self._surveys), 'Dask worker')} on {machines}."

    def check(self, plan: Plan) -> None:
        self._needs = Needs.of(plan)
        with self._connection():
            self._check(list(self._surveys))

    def may_use_fewer_threads(self, plan: Plan) -> bool:
        return False

    def attempts(self, plan: Plan, saved: Mapping[str, TrialRecord], observer: Observer) -> Attempts:
        trials = [trial for trial in plan.trials if trial.key not in saved or saved[trial.key].contended]
        brief = RunContext.of(plan, trials)
        waiting, running, pickled_brief = deque(trials), dict[Any, Trial](), _pickled(brief)
        left = Counter(trial.table.name for trial in trials)
        try:
            with self._connection():
                while waiting or running:
                    workers = self._workers(_SECONDS_FOR_A_REPLACEMENT)
                    # No more than can start: one that waited for a machine's cores could have run on another's.
                    while waiting and len(running) < self._seats(workers, waiting[0].stage.threads):
                        observer.started(trial := waiting.popleft())
                        running[self._submit(trial, pickled_brief)] = trial
                    for future in _finished(self._client, running):
                        trial, outcome = running.pop(future), _outcome(future)
                        if isinstance(outcome, LacksStage):
                            self._send_stage(trial, outcome.worker)
                            running[self._submit(trial, pickled_brief, outcome.worker)] = trial
                            continue
                        yield trial, outcome
                        left[trial.table.name] -= 1
                        if not left[trial.table.name]:
                            self._stages.pop(trial.table.name, None)
        finally:
            if self._client.status == "running":
                with contextlib.suppress(OSError, distributed.CancelledError):
                    self._client.cancel(list(running))
                    self._client.run(remote.close_benches, self._run, on_error="ignore")

    def _submit(self, trial: Trial, pickled_brief: bytes, preferably: str | None = None) -> Any:
        assert self._needs is not None
        bare = dataclasses.replace(trial, stage=None, split=None)  # type: ignore[arg-type]
        keys = {worker: future.key for worker, future in self._stages[trial.table.name].items()}
        order = Order(self._run, self._needs.plugin_files, pickled_brief, _pickled(bare), keys)
        place = {"workers": [preferably], "allow_other_workers": True} if preferably else {}
        return self._client.submit(remote.attempt, order, key=f"trial-{uuid.uuid4().hex}", **place)

    def _send_stage(self, trial: Trial, worker: str) -> None:
        """Only a worker that has been checked is sent data, so no other can run a trial."""
        sent = self._stages[trial.table.name]
        if worker in sent and sent[worker].status == "finished":
            return
        self._surveys.pop(worker, None)  # it may have been restarted under the same address
        if worker in self._workers(_SECONDS_FOR_A_REPLACEMENT):
            with contextlib.suppress(OSError, TimeoutError):  # it has died since; another will ask
                [sent[worker]] = self._client.scatter([trial.stage], [worker], direct=False, hash=False)

    def _seats(self, workers: dict[str, int], threads: int) -> int:
        slots = Counter[tuple[str, int]]()
        for worker, own in workers.items():
            machine = self._surveys[worker].machine
            slots[machine.machine_id, machine.cores] += own
        return sum(min(own, max(cores // threads, 1)) for (_, cores), own in slots.items())

    def _workers(self, patience: float) -> dict[str, int]:
        """The threads of each. Those that have just joined are looked at first."""
        deadline = time.monotonic() + patience
        while True:
            workers = self._client.nthreads()
            if new := [worker for worker in workers if worker not in self._surveys]:
                self._surveys |= self._ask(remote.survey, new)
                self._check(new)
            if known := {worker: own for worker, own in workers.items() if worker in self._surveys}:
                return known
            if time.monotonic() > deadline:
                raise UsageError(
                    f"The scheduler has had no worker for {patience} s. Start one with "
                    f"`dask worker {self._client.scheduler.address}`. {_GO_ON if self._needs else ''}".strip()
                )
            time.sleep(_POLL_SECONDS / 5)

    def _check(self, workers: list[str]) -> None:
        for worker, unmet in self._ask(self._needs.unmet, workers).items() if self._needs else ():
            if unmet:
                raise UsageError(
                    f"On the worker {worker}, {listing(unmet, 5)}. Install the same as here, and restart the worker."
                )

    def _ask(self, question: Callable[[], Any], workers: list[str]) -> dict[str, Any]:
        """The answers of those that are still there."""
        answers = self._client.run(question, workers=workers, on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError | KeyError):
                raise UsageError(
                    f"The worker {worker} can't run trials. It needs the same Python and gbdt-harness[cluster] as "
                    f"this machine. {describe(answer)}"
                )
        return {worker: answer for worker, answer in answers.items() if not isinstance(answer, Exception)}

    @contextlib.contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            is_lost = self._client.status != "running" or isinstance(error, OSError | distributed.CancelledError)
            if isinstance(error, UsageError) or not is_lost:
                raise
            raise UsageError(f"Lost the scheduler at {self._options.scheduler}. {_GO_ON}") from error


def _pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise UsageError(f"An estimator or a metric can't be sent to the cluster. {describe(error)}") from error


def _finished(client: Any, futures: dict[Any, Trial]) -> list[Any]:
    with contextlib.suppress(TimeoutError), client.as_current():
        distributed.wait(list(futures), _POLL_SECONDS, "FIRST_COMPLETED")
    return [future for future in futures if future.done()]


def _outcome(future: Any) -> Outcome | LacksStage:
    if isinstance(error := future.exception(), distributed.KilledWorker):
        return Outcome.failed("One Dask worker after another died while running it.")
    if error is not None:
        return Outcome.failed(f"The cluster could not run it. {describe(error)}")
    outcome: Outcome | LacksStage = future.result()
    return outcome
