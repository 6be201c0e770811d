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
from harness.execution.trial_executor import Outcome, TrialExecutor
from harness.planning.plan import Trial
from harness.plugin_api.plugin_files import PluginFile, load_all
from harness.storage import machine
from harness.storage.machine import Machine
from harness.workers.isolation.client import WorkerCallbacks
from harness.workers.measuring.memory_limit import memory_bytes

from . import cores

_IDLE_SECONDS = 20  # a bench that no trial has come for is closed, since a killed client can't say so

_idle: dict[TrialExecutor, tuple[str, threading.Timer]] = {}
_idle_lock = threading.Lock()


@dataclass(frozen=True)
class Survey:
    machine: Machine
    free_bytes: int


@dataclass(frozen=True)
class Order:
    """Users' code is inside as bytes, which the scheduler need not read, and which need the plugin files loaded."""

    run: str
    plugin_files: Sequence[PluginFile]
    pickled_brief: bytes
    pickled_trial: bytes  # less its stage and its split
    stage_keys: Mapping[str, str]  # under which each worker that has been sent the stage holds it


@dataclass(frozen=True)
class LacksStage:
    worker: str


def survey() -> Survey:
    if sys.platform != "linux":
        raise UsageError("its system is not Linux, which keeping trials off each other's cores needs")
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask sets it for its workers, and it would slow the fits
    return Survey(_machine(), memory_bytes(None))


@cache
def _machine() -> Machine:
    """First called on the worker's main thread, which is never confined to a trial's cores."""
    return machine.current()


def attempt(order: Order) -> Outcome | LacksStage:
    worker = distributed.get_worker()
    if (stage := worker.data.get(order.stage_keys.get(worker.address))) is None:
        return LacksStage(worker.address)
    with cores.reserved(stage.threads, _machine().cores, _give_up_if_unwanted), _bench_for(order) as bench:
        trial: Trial = pickle.loads(order.pickled_trial)
        outcome = bench.attempt(dataclasses.replace(trial, stage=stage, split=stage.splits[trial.index]), stage.threads)
    return Outcome(outcome.fields | {"machine": _machine()}, outcome.answers)


def _give_up_if_unwanted() -> None:
    """Its client has gone, or this worker is going."""
    worker = distributed.get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled" or worker.status.name.startswith("clos"):
        raise distributed.Reschedule


@contextlib.contextmanager
def _bench_for(order: Order) -> Iterator[TrialExecutor]:
    """Each of the trials that run at once has its own."""
    with _idle_lock:
        if bench := next((bench for bench, (run, _) in _idle.items() if run == order.run), None):
            _idle.pop(bench)[1].cancel()
    load_all(order.plugin_files)
    bench = bench or TrialExecutor(pickle.loads(order.pickled_brief), WorkerCallbacks(on_wait=_give_up_if_unwanted))
    try:
        yield bench
    except BaseException:
        bench.close()
        raise
    timer = threading.Timer(_IDLE_SECONDS, close_benches, [order.run, bench])
    timer.daemon = True
    with _idle_lock:
        _idle[bench] = order.run, timer
    timer.start()


def close_benches(run: str, only: TrialExecutor | None = None) -> None:
    with _idle_lock:
        closing = [bench for bench, (own, _) in _idle.items() if own == run and only in (None, bench)]
        for bench in closing:
            _idle.pop(bench)[1].cancel()
    for bench in closing:
        bench.close()
