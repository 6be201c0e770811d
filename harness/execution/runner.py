"""Having the trials of a plan done, here or on a cluster, and saving each as it ends."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

from harness.core.failures import Failure
from harness.planning.configured_estimator import ConfiguredEstimator
from harness.planning.plan import Plan, Trial
from harness.storage.records import TrialRecord
from harness.storage.store import Save
from harness.workers.measuring.cpu_load import usable_cores

from .backend import Backend, BackendOptions
from .dask.connections import LOCAL, connect
from .dask.local import local_cluster
from .scheduling import Observer
from .trial_runner import TrialResult


@contextmanager
def backend_for(options: BackendOptions) -> Iterator[Backend]:
    if options.scheduler is None:
        yield Backend(options)
        return
    with _client_for(options.scheduler, options.threads) as client:
        from .dask.dispatch import DaskBackend

        yield DaskBackend(client, options)


def _client_for(scheduler: str, threads: int | None) -> AbstractContextManager[Any]:
    if scheduler != LOCAL:
        return connect(scheduler)
    # A local cluster gets as many workers as there are cores for trials of that many threads.
    cores = usable_cores()
    workers = max(cores // (threads or cores), 1)
    return local_cluster(workers, restarts=True)


def reusable(backend: Backend, plan: Plan, finished: Mapping[str, TrialRecord]) -> dict[str, TrialRecord]:
    """A trial that ran on fewer threads does not serve a command that names their number."""
    if backend.may_use_fewer_threads(plan):
        return dict(finished)
    planned = {trial.key: trial.variant.threads for trial in plan.trials}
    return {key: record for key, record in finished.items() if record.threads == planned[key]}


def run_trials(backend: Backend, plan: Plan, saved: Mapping[str, TrialRecord], save: Save, observer: Observer) -> None:
    succeeded = dict(saved)
    with closing(backend.results(plan, saved, observer)) as results:
        for trial, result in results:
            result = _checked_for_edits(trial, result)
            if result.record.status == "timeout" and trial.key in succeeded:
                # The trial ran again only to be timed, perhaps on fewer or busier cores. Its scores still stand.
                observer.ended(trial, succeeded[trial.key])
                continue
            if result.record.status == "ok":
                succeeded[trial.key] = result.record
            save(result.record, result.predictions)
            observer.ended(trial, result.record)


def _checked_for_edits(trial: Trial, result: TrialResult) -> TrialResult:
    """A trial fails if its estimator's code is no longer what its key stands for."""
    if isinstance(trial.configured, ConfiguredEstimator) and (edited := trial.configured.fingerprint.edited_file()):
        failure = Failure("failed", f"{edited} was edited during the run. Run the command again.")
        return TrialResult.failed(trial, result.record.invocation, failure)
    return result
