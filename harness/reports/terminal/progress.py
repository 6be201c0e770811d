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

_LOG_SECONDS = 5


class Progress:
    def __init__(self, screen: Screen, trials: list[Trial], may_draw: bool) -> None:
        self._screen, self._total, self._done = screen, len(trials), 0
        self._left = Counter(
            (trial.table, trial.estimator) for trial in trials if isinstance(trial.configured, ConfiguredEstimator)
        )
        self._waiting = {trial.key for trial in trials}
        self._took: dict[tuple[Table, str], float] = {}
        self._failures: set[str] = set()
        self._running: dict[str, float] = {}
        self._logged, self._most_at_once = time.monotonic(), 1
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
            refresh_per_second=1,  # drawing takes CPU time from the trial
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
        self._running.clear()  # The trial in progress was given up.
        if threads < most:
            now = f"every estimator now gets {count(threads, 'thread')}, not {most}"
            self._screen.say(f"Other programs are using this machine, so {now}.", "yellow")
        else:
            self._screen.say(f"The machine is idle again, so every estimator now gets {count(threads, 'thread')}.")

    def started(self, trial: Trial) -> None:
        if trial.key not in self._waiting:  # It is being timed again.
            self._waiting.add(trial.key)
            self._left[trial.table, trial.estimator] += 1
            self._total += 1
            self._bar.update(self._task, total=self._total)
        self._running[trial.key] = time.monotonic()
        self._most_at_once = max(self._most_at_once, len(self._running))
        self._bar.update(self._task, description=printable(f"{trial.estimator} on {trial.table.name}"))

    def ended(self, trial: Trial, record: TrialRecord) -> None:
        now, pair = time.monotonic(), (trial.table, trial.estimator)
        started = self._running.pop(trial.key)
        self._waiting.remove(trial.key)
        self._done += 1
        self._left[pair] = max(self._left[pair] - 1, 0)
        if record.status != "skipped":
            self._took[pair] = now - started
        left = f"about {timedelta(seconds=round(self._seconds_left() / self._most_at_once))} left"
        self._bar.update(self._task, completed=self._done, left=left)
        failure = f"{trial.estimator} on {trial.table.name}: {record.message}"
        if record.status in FAILURES and failure not in self._failures:
            self._failures.add(failure)
            self._screen.say(failure, "red")
        if not self._live and now - self._logged > _LOG_SECONDS:
            self._logged = now
            self._screen.say(f"{self._done}/{self._total} trials, {left}")

    def _seconds_left(self) -> float:
        """A pair not yet seen is guessed from the estimator's pace on other tables, or from everyone's."""
        paces = defaultdict(list)
        for (table, estimator), took in self._took.items():
            paces[estimator].append(took / _effort(table))
        pace = {estimator: statistics.median(own) for estimator, own in paces.items()}
        usual = statistics.fmean(pace.values() or [0])
        return sum(
            trials * self._took.get((table, estimator), pace.get(estimator, usual) * _effort(table))
            for (table, estimator), trials in self._left.items()
        )


def _effort(table: Table) -> float:
    """Fits on small tables are mostly overhead, hence the constant."""
    return (table.rows * len(table.columns) + 200_000) * table.task.trees_per_round
