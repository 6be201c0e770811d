"""Where trials run."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass

from harness.planning.plan import Plan, Trial
from harness.plugin_api.specs import Device
from harness.storage import machine
from harness.storage.machine import Machine
from harness.storage.records import Settings, TrialRecord
from harness.workers.isolation.client import WorkerCallbacks

from .scheduling import LocalScheduler, Observer
from .trial_executor import Outcome, RunContext, TrialExecutor

Attempts = Generator[tuple[Trial, Outcome]]


@dataclass(frozen=True)
class BackendOptions:
    """Those options of a run that say where its trials go. None stands for an option that was left out."""

    scheduler: str | None
    threads: int | None
    memory_limit: str | None
    device: Device
    in_process: bool


class Backend:
    """Where trials run. This one is the machine that the command was given on."""

    def __init__(self, options: BackendOptions) -> None:
        self._options = options

    def environment(self) -> Machine:
        return machine.current(self._options.device)

    def suited(self, settings: Settings) -> Settings:
        """With this site's defaults for what the call left open."""
        return settings

    def description(self) -> str | None:
        """For the user, if the trials run elsewhere."""
        return None

    def check(self, plan: Plan) -> None:
        """Raises UsageError if the plan would not run here as it was made."""

    def may_use_fewer_threads(self, plan: Plan) -> bool:
        """Whether the number of threads is left to follow the machine's load."""
        sweeps_threads = any(trial.stage.point and trial.stage.point.axis == "threads" for trial in plan.trials)
        return self._options.threads is None and not sweeps_threads and not self._options.in_process

    def attempts(self, plan: Plan, saved: Mapping[str, TrialRecord], observer: Observer) -> Attempts:
        """Does the trials that are not among the saved ones, and those whose saved times can't be used."""
        with TrialExecutor(RunContext.of(plan, []), WorkerCallbacks(on_slow_load=observer.loading_slowly)) as bench:
            yield from LocalScheduler(bench, plan.trials, saved, observer, self.may_use_fewer_threads(plan)).attempts()
