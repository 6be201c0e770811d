"""Doing trials on this machine, one at a time, in workers that stay from one trial to the next."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Self

from harness.core.failures import Failure
from harness.data.encoding import Encodings
from harness.planning.configured_estimator import ConfiguredEstimator
from harness.planning.plan import Plan, Trial
from harness.plugin_api.specs import MetricSpec
from harness.storage.records import Settings, TrialRecord
from harness.workers.in_process import InProcess
from harness.workers.isolation.client import Worker, WorkerCallbacks, WorkerKind
from harness.workers.messages import CodeLoaded, EstimatorCode, Job, JobLimits, RunJob

from .contention import ContentionGuard
from .split_fitting import SplitFitter
from .trial_runner import TrialResult, TrialRunner


@dataclass(frozen=True)
class RunContext:
    """What all the trials of a run have in common."""

    settings: Settings
    metrics: Sequence[MetricSpec]
    codes: Mapping[EstimatorCode, str]  # Each has the label of an estimator that uses it.
    invocation: str  # It is the time at which the trials began.

    @classmethod
    def of(cls, plan: Plan, trials: Sequence[Trial]) -> Self:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return cls(plan.record.origins[0].settings, plan.metrics, _codes_of(trials), now)


class TrialExecutor(ExitStack):
    """Keeps the processes, and the encodings of the latest split, from one trial to the next."""

    def __init__(self, context: RunContext, callbacks: WorkerCallbacks) -> None:
        super().__init__()
        self._context = context
        self._callbacks = callbacks
        self._codes = dict(context.codes)
        self._workers: dict[WorkerKind, Worker] = {}
        self._in_process = InProcess() if context.settings.in_process else None
        self._guard = ContentionGuard(self._worker_for_job)
        self._encodings: Encodings | None = None

    @property
    def is_in_process(self) -> bool:
        return self._in_process is not None

    def expect(self, trials: Iterable[Trial], threads: int | None = None) -> None:
        """A worker loads code only as it starts, so it must know of the trials. With `threads`, workers start now."""
        codes = _codes_of(trials)
        if not codes.keys() <= self._codes.keys():
            self._codes |= codes
            self._workers.clear()
            self.close()
        if threads is not None:
            for code in codes:
                self._load(code, threads)

    def run(self, trial: Trial, threads: int, may_use_fewer_threads: bool = False) -> TrialResult:
        """Raises CoresTaken if other programs hold cores, and fewer threads are allowed."""
        context = self._context
        configured = trial.configured
        if isinstance(configured, Failure):
            return TrialResult.failed(trial, context.invocation, configured)
        load = self._load(configured.code, threads)
        record = TrialRecord(
            key=trial.key,
            invocation=context.invocation,
            status="ok",
            threads=threads,
            load_seconds=load.seconds if isinstance(load, CodeLoaded) else None,
        )
        fitter = SplitFitter(configured.code, self._job_runner(may_use_fewer_threads), threads, context.settings.device)
        runner = TrialRunner(trial, record, fitter, self._encodings_for(trial), context.metrics)
        return runner.run(configured.on_threads(threads), context.settings.budget)

    def _encodings_for(self, trial: Trial) -> Encodings:
        latest = self._encodings
        if latest is not None and latest.table is trial.table and latest.split is trial.split:
            return latest
        self._encodings = Encodings(trial.table, trial.split)
        return self._encodings

    def _job_runner(self, may_use_fewer_threads: bool) -> RunJob:
        if self._in_process:
            return self._in_process.run
        return partial(self._guard.run, may_use_fewer_threads=may_use_fewer_threads)

    def _load(self, code: EstimatorCode, threads: int) -> CodeLoaded | Failure:
        if self._in_process:
            return self._in_process.load(code)
        worker = self._worker(code, threads, shares_cores=False)
        worker.start()
        return worker.loads[code]

    def _worker_for_job(self, job: Job, shares_cores: bool) -> Worker:
        return self._worker(job.code, job.threads, shares_cores)

    def _worker(self, needed: EstimatorCode, threads: int, shares_cores: bool) -> Worker:
        settings = self._context.settings
        kind = WorkerKind(threads, settings.device, shares_cores, needed.interpreter)
        if kind not in self._workers:
            codes = {code: label for code, label in self._codes.items() if code.interpreter == kind.interpreter}
            limits = JobLimits(settings.timeout_seconds, settings.memory_limit_bytes)
            self._workers[kind] = self.enter_context(Worker(codes, kind, limits, self._callbacks))
        return self._workers[kind]


def _codes_of(trials: Iterable[Trial]) -> dict[EstimatorCode, str]:
    return {
        trial.configured.code: trial.estimator for trial in trials if isinstance(trial.configured, ConfiguredEstimator)
    }
