"""The progress bar, or in a log a line now and then."""

import statistics
import time
from collections import Counter, defaultdict
from datetime import timedelta
from typing import Self

import rich.progress
from rich.table import Column

from harness.analysis.dataset_results import FAILURES
from harness.core.wording import count
from harness.data.table import Table
from harness.planning.configured_estimator import ConfiguredEstimator
from harness.planning.plan import Trial
from harness.reports.formatting import printable
from harness.storage.records import TrialRecord

from .screen import Screen

_SECONDS_BETWEEN_LOG_LINES = 5
_OVERHEAD_IN_CELLS = 200_000  # A fit on a small table is mostly overhead, which takes as long as this many cells.


class _TimeEstimate:
    """Estimates how long the remaining trials will take, from those that have ended."""

    def __init__(self, trials: list[Trial]) -> None:
        to_fit = [trial for trial in trials if isinstance(trial.configured, ConfiguredEstimator)]
        self._remaining = Counter((trial.table, trial.estimator) for trial in to_fit)
        self._latest_seconds: dict[tuple[Table, str], float] = {}

    def add(self, trial: Trial) -> None:
        self._remaining[trial.table, trial.estimator] += 1

    def remove(self, trial: Trial) -> None:
        if self._remaining[trial.table, trial.estimator] > 0:
            self._remaining[trial.table, trial.estimator] -= 1

    def observe(self, trial: Trial, seconds: float) -> None:
        self._latest_seconds[trial.table, trial.estimator] = seconds

    def seconds_left(self) -> float:
        """An estimator's time on a new table is guessed from its times on other tables, or else from everyone's."""
        observed_rates = defaultdict(list)
        for (table, estimator), seconds in self._latest_seconds.items():
            observed_rates[estimator].append(seconds / _workload(table))
        rate_of = {estimator: statistics.median(rates) for estimator, rates in observed_rates.items()}
        usual_rate = statistics.fmean(rate_of.values()) if rate_of else 0.0

        total = 0.0
        for (table, estimator), trials in self._remaining.items():
            guess = rate_of.get(estimator, usual_rate) * _workload(table)
            total += trials * self._latest_seconds.get((table, estimator), guess)
        return total


def _workload(table: Table) -> float:
    return (table.rows * len(table.columns) + _OVERHEAD_IN_CELLS) * table.task.trees_per_round


class Progress:
    def __init__(self, screen: Screen, trials: list[Trial], may_draw: bool) -> None:
        self._screen = screen
        self._total = len(trials)
        self._done = 0
        self._estimate = _TimeEstimate(trials)
        self._unfinished = {trial.key for trial in trials}
        self._start_times: dict[str, float] = {}
        self._most_at_once = 1
        self._failures_shown: set[str] = set()
        self._last_logged = time.monotonic()
        self._live = may_draw and (screen.console.is_terminal or screen.console.is_jupyter)
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(bar_width=20),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.fields[left]}"),
            rich.progress.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True)),
            expand=True,
            console=screen.console,
            transient=True,
            refresh_per_second=1,  # Drawing takes CPU time from the trial.
            disable=not self._live,
        )
        self._task = self._bar.add_task("loading the estimators", total=len(trials), left="")

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._live:
            self._bar.stop()
        if kind is KeyboardInterrupt:
            self._screen.say("Interrupted. The finished trials are saved; repeat the command to go on.", "yellow")

    def loading_slowly(self, estimator: str) -> None:
        self._screen.say(f"Loading and compiling {estimator}. Compiling is needed only the first time.")

    def threads_changed(self, threads: int, most: int) -> None:
        self._start_times.clear()  # The trial in progress was given up.
        if threads < most:
            now = f"every estimator now gets {count(threads, 'thread')}, not {most}"
            self._screen.say(f"Other programs are using this machine, so {now}.", "yellow")
        else:
            self._screen.say(f"The machine is idle again, so every estimator now gets {count(threads, 'thread')}.")

    def started(self, trial: Trial) -> None:
        if trial.key not in self._unfinished:  # It is being timed again.
            self._unfinished.add(trial.key)
            self._estimate.add(trial)
            self._total += 1
            self._bar.update(self._task, total=self._total)
        self._start_times[trial.key] = time.monotonic()
        self._most_at_once = max(self._most_at_once, len(self._start_times))
        self._bar.update(self._task, description=printable(f"{trial.estimator} on {trial.table.name}"))

    def ended(self, trial: Trial, record: TrialRecord) -> None:
        now = time.monotonic()
        start_time = self._start_times.pop(trial.key)
        self._unfinished.remove(trial.key)
        self._done += 1
        self._estimate.remove(trial)
        if record.status != "skipped":
            self._estimate.observe(trial, now - start_time)
        seconds_left = round(self._estimate.seconds_left() / self._most_at_once)
        left = f"about {timedelta(seconds=seconds_left)} left"
        self._bar.update(self._task, completed=self._done, left=left)

        failure = f"{trial.estimator} on {trial.table.name}: {record.message}"
        if record.status in FAILURES and failure not in self._failures_shown:
            self._failures_shown.add(failure)
            self._screen.say(failure, "red")
        if not self._live and now - self._last_logged > _SECONDS_BETWEEN_LOG_LINES:
            self._last_logged = now
            self._screen.say(f"{self._done}/{self._total} trials, {left}")
