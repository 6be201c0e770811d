"""Having the trials of a plan done, here or on a cluster, and saving each as it ends."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from . import environment
from .attempts import Bench, Brief, Outcome
from .calls import Call
from .cluster.connections import LOCAL, connect
from .cluster.local import local_cluster
from .contenders import Contender
from .environment import Environment
from .plan import Plan, Trial
from .records import Settings, TrialRecord
from .scheduling import LocalScheduler, Observer
from .store import Save
from .workers.client import Attendant
from .workers.cpu_load import usable_cores

Attempts = Generator[tuple[Trial, Outcome]]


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

    def may_use_fewer_threads(self, plan: Plan) -> bool:
        """Whether the number of threads is left to follow the machine's load."""
        sweeps_threads = any(trial.stage.point and trial.stage.point.axis == "threads" for trial in plan.trials)
        return self._call.threads is None and not sweeps_threads and not self._call.in_process

    def attempts(self, plan: Plan, saved: Mapping[str, TrialRecord], observer: Observer) -> Attempts:
        """Does the trials that are not among the saved ones, and those whose saved times can't be used."""
        with Bench(Brief.of(plan, []), Attendant(on_slow_load=observer.loading_slowly)) as bench:
            yield from LocalScheduler(bench, plan.trials, saved, observer, self.may_use_fewer_threads(plan)).attempts()


@contextmanager
def site_of(call: Call) -> Iterator[Site]:
    if call.scheduler is None:
        yield Site(call)
        return
    # A local cluster gets as many workers as there are cores for trials of that many threads.
    workers = max(usable_cores() // (call.threads or usable_cores()), 1)
    with local_cluster(workers, restarts=True) if call.scheduler == LOCAL else connect(call.scheduler) as client:
        from .cluster.dispatch import Cluster

        yield Cluster(client, call)


def reusable(site: Site, plan: Plan, finished: Mapping[str, TrialRecord]) -> dict[str, TrialRecord]:
    """A trial that ran on fewer threads does not serve a command that names their number."""
    if site.may_use_fewer_threads(plan):
        return dict(finished)
    planned = {trial.key: trial.stage.threads for trial in plan.trials}
    return {key: record for key, record in finished.items() if record.threads == planned[key]}


def run_trials(site: Site, plan: Plan, saved: Mapping[str, TrialRecord], save: Save, observer: Observer) -> None:
    invocation = datetime.now(UTC).isoformat(timespec="milliseconds")
    with closing(site.attempts(plan, saved, observer)) as attempts:
        for trial, outcome in attempts:
            if isinstance(trial.contender, Contender) and (edited := trial.contender.code.edited_file()):
                outcome = Outcome.failed(f"{edited} was edited during the run. Run the command again.")
            record = TrialRecord.model_validate({"key": trial.key, "invocation": invocation, **outcome.fields})
            save(record, outcome.answers)
            observer.ended(trial, record)
