"""Having the trials of a plan done, here or on a cluster, and saving each as it ends."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Protocol

from . import environment
from .attempts import Bench, Brief, Outcome
from .calls import Call
from .cluster.connections import LOCAL, connect
from .cluster.local import local_cluster
from .contenders import Contender
from .environment import Environment
from .plan import Plan, Trial
from .records import Settings, TrialRecord
from .store import Save
from .workers.client import Attendant

Attempts = Generator[tuple[Trial, Outcome]]


class Observer(Protocol):
    def loading_slowly(self, estimator: str) -> None: ...
    def started(self, trial: Trial) -> None: ...
    def ended(self, trial: Trial, record: TrialRecord) -> None: ...


class Site:
    """Where trials run. This one is the machine that the command was given on."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def environment(self) -> Environment:
        return environment.current(self._call.device)

    def suited(self, settings: Settings) -> Settings:
        """With this site's defaults for what the call left open."""
        return settings

    def description(self) -> str | None:
        """For the user, if the trials run elsewhere."""
        return None

    def check(self, plan: Plan) -> None:
        """Raises UsageError if the plan would not run here as it was made."""

    def attempts(self, brief: Brief, trials: list[Trial], observer: Observer) -> Attempts:
        with Bench(brief, Attendant(on_slow_load=observer.loading_slowly)) as bench:
            for threads in sorted({trial.stage.threads for trial in trials}):
                bench.worker(threads)  # loading should not count in a trial's pace
            for trial in trials:
                observer.started(trial)
                yield trial, bench.attempt(trial)


@contextmanager
def site_of(call: Call) -> Iterator[Site]:
    if call.scheduler is None:
        yield Site(call)
        return
    # A local cluster gets as many workers as there are cores for trials of that many threads.
    workers = max(environment.usable_cores() // (call.threads or environment.usable_cores()), 1)
    with local_cluster(workers, restarts=True) if call.scheduler == LOCAL else connect(call.scheduler) as client:
        from .cluster.dispatch import Cluster

        yield Cluster(client, call)


def run_trials(site: Site, plan: Plan, trials: list[Trial], save: Save, observer: Observer) -> None:
    invocation = datetime.now(UTC).isoformat(timespec="milliseconds")
    with closing(site.attempts(Brief.of(plan, trials), trials, observer)) as attempts:
        for trial, outcome in attempts:
            if isinstance(trial.contender, Contender) and (edited := trial.contender.code.edited_file()):
                outcome = Outcome.failed(f"{edited} was edited during the run. Run the command again.")
            record = TrialRecord.model_validate({"key": trial.key, "invocation": invocation, **outcome.fields})
            save(record, outcome.answers)
            observer.ended(trial, record)
