"""Having the trials of a plan done, here or on a cluster, and saving each as it ends."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from harness.planning.configured_estimator import ConfiguredEstimator
from harness.planning.plan import Plan
from harness.storage.records import TrialRecord
from harness.storage.store import Save
from harness.workers.measuring.cpu_load import usable_cores

from .backend import Backend, BackendOptions
from .dask.connections import LOCAL, connect
from .dask.local import local_cluster
from .scheduling import Observer
from .trial_executor import Outcome


@contextmanager
def backend_for(options: BackendOptions) -> Iterator[Backend]:
    if options.scheduler is None:
        yield Backend(options)
        return
    # A local cluster gets as many workers as there are cores for trials of that many threads.
    workers = max(usable_cores() // (options.threads or usable_cores()), 1)
    with local_cluster(workers, restarts=True) if options.scheduler == LOCAL else connect(options.scheduler) as client:
        from .dask.dispatch import DaskBackend

        yield DaskBackend(client, options)


def reusable(site: Backend, plan: Plan, finished: Mapping[str, TrialRecord]) -> dict[str, TrialRecord]:
    """A trial that ran on fewer threads does not serve a command that names their number."""
    if site.may_use_fewer_threads(plan):
        return dict(finished)
    planned = {trial.key: trial.stage.threads for trial in plan.trials}
    return {key: record for key, record in finished.items() if record.threads == planned[key]}


def run_trials(site: Backend, plan: Plan, saved: Mapping[str, TrialRecord], save: Save, observer: Observer) -> None:
    invocation = datetime.now(UTC).isoformat(timespec="milliseconds")
    with closing(site.attempts(plan, saved, observer)) as attempts:
        for trial, outcome in attempts:
            if isinstance(trial.contender, ConfiguredEstimator) and (edited := trial.contender.code.edited_file()):
                outcome = Outcome.failed(f"{edited} was edited during the run. Run the command again.")
            record = TrialRecord.model_validate({"key": trial.key, "invocation": invocation, **outcome.fields})
            save(record, outcome.answers)
            observer.ended(trial, record)
