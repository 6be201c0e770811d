"""The order of the trials on this machine, and their number of threads while other programs come and go.

Times are compared split by split. So all the estimators meet one split with the same number of threads, and when
that number has to fall, the split is begun again.
"""

import itertools
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.planning.plan import Trial
from harness.storage.records import TrialRecord
from harness.workers.measuring.cpu_load import sample_load

from .contention import CoresTaken, wait_for_idle_cores
from .trial_executor import TrialExecutor
from .trial_runner import TrialResult

_PASSES = 2  # The second pass times again what was contended, if the machine has become quiet since.


class Observer(Protocol):
    def loading_slowly(self, estimator: str) -> None: ...
    def threads_changed(self, threads: int, most: int) -> None: ...
    def started(self, trial: Trial) -> None: ...
    def ended(self, trial: Trial, record: TrialRecord) -> None: ...


@dataclass(frozen=True)
class _Timing:
    """How a trial that succeeded was timed."""

    threads: int | None
    contended: bool


class LocalScheduler:
    def __init__(
        self,
        executor: TrialExecutor,
        trials: Sequence[Trial],
        saved: Mapping[str, TrialRecord],
        observer: Observer,
        may_use_fewer_threads: bool,
    ) -> None:
        self._executor = executor
        self._trials = trials
        self._observer = observer
        self._may_use_fewer_threads = may_use_fewer_threads
        self._timings = {key: _Timing(record.threads, record.contended) for key, record in saved.items()}
        self._not_run = {trial.key for trial in trials} - saved.keys()
        self._announced_threads: int | None = None

    def results(self) -> Iterator[tuple[Trial, TrialResult]]:
        self._executor.expect([trial for trial in self._trials if trial.key in self._not_run])
        for _ in range(_PASSES):
            for _, trials in itertools.groupby(self._trials, lambda trial: trial.table.name):
                yield from self._run_dataset(list(trials))

    def _run_dataset(self, trials: list[Trial]) -> Iterator[tuple[Trial, TrialResult]]:
        splits = [list(split) for _, split in itertools.groupby(trials, lambda trial: trial.index)]
        unfinished = deque(split for split in splits if self._needs_work(split))
        if not unfinished:
            return
        threads = self._wanted_threads(trials)
        if self._may_use_fewer_threads:
            threads = wait_for_idle_cores(threads)
        has_contended = any(timing.contended for timing in self._timings_of(trials))
        may_time_again = not self._executor.is_in_process
        if has_contended and may_time_again:
            may_time_again = sample_load().leaves_room_for(threads)
        while unfinished:
            try:
                yield from self._run(self._trials_to_run(unfinished[0], threads, may_time_again), threads)
            except CoresTaken as taken:
                threads = taken.threads
            else:
                unfinished.popleft()

    def _run(self, trials: list[Trial], threads: int) -> Iterator[tuple[Trial, TrialResult]]:
        if trials:
            self._announce(threads, most=trials[0].variant.threads)
        self._executor.expect(trials, threads)
        for trial in trials:
            self._observer.started(trial)
            result = self._executor.run(trial, threads, self._may_use_fewer_threads)
            self._remember(trial, result)
            yield trial, result

    def _needs_work(self, split: Sequence[Trial]) -> bool:
        timings = self._timings_of(split)
        return (
            any(trial.key in self._not_run for trial in split)
            or any(timing.contended for timing in timings)
            or len({timing.threads for timing in timings}) > 1
        )

    def _wanted_threads(self, dataset: Sequence[Trial]) -> int:
        """Returns the number that most of the dataset's saved times were taken with, or else the planned one."""
        planned = dataset[0].variant.threads
        saved = Counter(timing.threads for timing in self._timings_of(dataset) if not timing.contended)
        if not saved or not self._may_use_fewer_threads:
            return planned
        return saved.most_common(1)[0][0] or planned

    def _trials_to_run(self, split: Sequence[Trial], threads: int, may_time_again: bool) -> list[Trial]:
        queue: list[Trial] = []
        if not may_time_again and self._not_run.isdisjoint(trial.key for trial in split):
            return queue
        for trial in split:
            timing = self._timings.get(trial.key)
            is_unequal = timing is not None and timing.threads != threads
            is_contended = timing is not None and timing.contended and may_time_again
            if trial.key in self._not_run or is_unequal or is_contended:
                queue.append(trial)
        return queue

    def _timings_of(self, trials: Sequence[Trial]) -> list[_Timing]:
        return [self._timings[trial.key] for trial in trials if trial.key in self._timings]

    def _remember(self, trial: Trial, result: TrialResult) -> None:
        self._not_run.discard(trial.key)
        self._timings.pop(trial.key, None)
        record = result.record
        if record.status == "ok":
            self._timings[trial.key] = _Timing(record.threads, record.contended)

    def _announce(self, threads: int, most: int) -> None:
        if self._may_use_fewer_threads and threads != (self._announced_threads or most):
            self._announced_threads = threads
            self._observer.threads_changed(threads, most)
