"""What a Dask worker does for a run. Estimators run in processes of their own, as they do without a cluster."""

import contextlib
import dataclasses
import os
import pickle
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import distributed

from harness.core.errors import UsageError
from harness.execution.trial_executor import TrialExecutor
from harness.execution.trial_runner import TrialResult
from harness.planning.plan import Trial
from harness.plugin_api.plugin_files import PluginFile, load_all
from harness.storage import machine
from harness.storage.machine import Machine
from harness.workers.isolation.client import WorkerCallbacks
from harness.workers.measuring.memory_limit import memory_bytes

from . import cores

_IDLE_SECONDS = 20  # An executor is closed after so long without a trial, since a killed client can't ask for that.


@dataclass(frozen=True)
class _IdleExecutor:
    run: str
    closing_timer: threading.Timer


_idle: dict[TrialExecutor, _IdleExecutor] = {}
_idle_lock = threading.Lock()


@dataclass(frozen=True)
class WorkerInfo:
    machine: Machine
    free_bytes: int


@dataclass(frozen=True)
class RemoteTrial:
    """Users' code is inside as bytes, which the scheduler need not read, and which need the plugin files loaded."""

    run: str
    plugin_files: Sequence[PluginFile]
    pickled_context: bytes
    pickled_trial: bytes  # It lacks the dataset variant and the split, which are sent once for all trials.
    variant_keys: Mapping[str, str]  # Each worker that has been sent the variant holds it under its key here.


@dataclass(frozen=True)
class MissingVariant:
    worker: str


def worker_info() -> WorkerInfo:
    if sys.platform != "linux":
        raise UsageError("its system is not Linux, which keeping trials off each other's cores needs")
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask sets it for its workers, and it would slow the fits.
    return WorkerInfo(_machine(), memory_bytes(None))


@cache
def _machine() -> Machine:
    """It is first called on the worker's main thread, which is never confined to a trial's cores."""
    return machine.current()


def run_trial(remote_trial: RemoteTrial) -> TrialResult | MissingVariant:
    worker = distributed.get_worker()
    variant = worker.data.get(remote_trial.variant_keys.get(worker.address))
    if variant is None:
        return MissingVariant(worker.address)
    with (
        cores.reserved(variant.threads, _machine().cores, _give_up_if_unwanted),
        _executor_for(remote_trial) as executor,
    ):
        trial: Trial = pickle.loads(remote_trial.pickled_trial)
        trial = dataclasses.replace(trial, variant=variant, split=variant.splits[trial.index])
        result = executor.run(trial, variant.threads)
    return TrialResult(result.record.updated(machine=_machine()), result.predictions)


def _give_up_if_unwanted() -> None:
    """Raises if the task's client has gone, or this worker is closing."""
    worker = distributed.get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled" or worker.status.name.startswith("clos"):
        raise distributed.Reschedule


@contextlib.contextmanager
def _executor_for(remote_trial: RemoteTrial) -> Iterator[TrialExecutor]:
    """Lends an idle executor of the same run, or a new one. Trials that run at once never share one."""
    load_all(remote_trial.plugin_files)
    executor = _take_idle_executor(remote_trial.run)
    if executor is None:
        context = pickle.loads(remote_trial.pickled_context)
        executor = TrialExecutor(context, WorkerCallbacks(on_wait=_give_up_if_unwanted))
    try:
        yield executor
    except BaseException:
        executor.close()
        raise
    timer = threading.Timer(_IDLE_SECONDS, close_executors, [remote_trial.run, executor])
    timer.daemon = True
    with _idle_lock:
        _idle[executor] = _IdleExecutor(remote_trial.run, timer)
    timer.start()


def _take_idle_executor(run: str, only: TrialExecutor | None = None) -> TrialExecutor | None:
    with _idle_lock:
        for executor, idle in _idle.items():
            if idle.run == run and only in (None, executor):
                idle.closing_timer.cancel()
                del _idle[executor]
                return executor
    return None


def close_executors(run: str, only: TrialExecutor | None = None) -> None:
    """Closes the run's idle executors, or only the given one if it is still idle."""
    while (executor := _take_idle_executor(run, only)) is not None:
        executor.close()
