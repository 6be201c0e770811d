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
from .trial_executor import RunContext, TrialExecutor
from .trial_runner import TrialResult

type TrialResults = Generator[tuple[Trial, TrialResult]]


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

    def describe_machine(self) -> Machine:
        return machine.current(self._options.device)

    def with_defaults(self, settings: Settings) -> Settings:
        """Returns the settings with this backend's defaults for the options that were left out."""
        return settings

    def description(self) -> str | None:
        """Returns a line for the user, if the trials run elsewhere."""
        return None

    def check(self, plan: Plan) -> None:
        """Raises UsageError if the plan would not run here as it was made."""

    def may_use_fewer_threads(self, plan: Plan) -> bool:
        """Whether the number of threads is left to follow the machine's load."""
        sweeps_threads = any(trial.variant.point and trial.variant.point.axis == "threads" for trial in plan.trials)
        return self._options.threads is None and not sweeps_threads and not self._options.in_process

    def results(self, plan: Plan, saved: Mapping[str, TrialRecord], observer: Observer) -> TrialResults:
        """Does the trials that are not among the saved ones, and those whose saved times can't be used."""
        callbacks = WorkerCallbacks(on_slow_load=observer.loading_slowly)
        with TrialExecutor(RunContext.of(plan, []), callbacks) as executor:
            scheduler = LocalScheduler(executor, plan.trials, saved, observer, self.may_use_fewer_threads(plan))
            yield from scheduler.results()
