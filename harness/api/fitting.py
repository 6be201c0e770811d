"""`harness.fit`: one model, of all the rows."""

from typing import Any

from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.data.loading.sources import load_all
from harness.execution.contention import wait_for_idle_cores
from harness.planning.configured_estimator import configure_estimator
from harness.planning.fingerprints.fingerprinter import Fingerprinter
from harness.planning.plan import ranking_metric
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import EstimatorSpec
from harness.refit import Model, fit_model
from harness.reports.terminal.screen import Screen
from harness.run_options import RunOptions
from harness.workers.messages import LearningWarning

from .estimator_choice import NO_SUITE, choose_estimators

_ONLY_FOR_RUNS = {
    "estimators",
    "suite",
    "sweep",
    "test",
    "folds",
    "repeats",
    "out",
    "fresh",
    "in_process",
    "bias_variance",
    "scheduler",
}


def fit(estimator: str | EstimatorSpec, data: Any, **options: Any) -> Model:
    """Fit an estimator on all the rows, in this process. The options are those of `run`."""
    given = RunOptions.checked({name: value for name, value in options.items() if value is not None} | {"data": [data]})
    if misplaced := _ONLY_FOR_RUNS & given.model_fields_set:
        raise UsageError(f"{min(misplaced)} is an option of harness.run. harness.fit makes one model, of all the rows.")
    screen = Screen()
    registry = Registry(given.plugins)
    settings = given.settings("converged")
    screen.warn(registry.problems)
    if given.threads is None:
        settings = settings.model_copy(update={"threads": wait_for_idle_cores(settings.threads)})

    requests = choose_estimators([estimator], NO_SUITE, settings.mode, registry)
    datasets = load_all(given.entries(), {}, given.data_options(), registry, given.seed, is_scored=False)
    if len(requests) > 1 or len(datasets) > 1:
        raise UsageError("harness.fit takes one estimator and one dataset. To search a grid, pass mode='tuned'.")
    request = requests[0]
    dataset = datasets[0]
    metric = ranking_metric(dataset.table, dataset.options, registry)
    configured = configure_estimator(request, dataset.table.task, settings, registry, Fingerprinter(), metric)
    if isinstance(configured, Failure):
        raise UsageError(f"{request.name} can't be fitted on {dataset.table.name}: {configured.message}.")
    configured.check_positions(request.name, dataset.table)

    def warn(warnings: list[LearningWarning]) -> None:
        screen.warn([f"{request.label} {warning}." for warning in warnings])

    return fit_model(dataset, configured, metric, settings, warn)
