"""`harness.fit`: one model, of all the rows."""

from typing import Any

from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.data.loading.sources import load_all
from harness.planning.configured_estimator import configure_estimator
from harness.planning.fingerprints import Fingerprinter
from harness.planning.plan import ranking_metric
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import EstimatorSpec, Suite
from harness.refit import Model, fit_model
from harness.reports.terminal.screen import Screen
from harness.run_options import RunOptions
from harness.workers.measuring.cpu_load import sample_load

from .estimator_choice import choose_estimators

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
    call = RunOptions.checked({name: value for name, value in options.items() if value is not None} | {"data": [data]})
    if idle := _ONLY_FOR_RUNS & call.model_fields_set:
        raise UsageError(f"{min(idle)} is an option of harness.run. harness.fit makes one model, of all the rows.")
    registry, settings = Registry(call.plugins), call.settings("converged")
    Screen().warn(registry.problems)
    if call.threads is None:
        settings = settings.model_copy(update={"threads": sample_load().idle_cores()})
    requested = choose_estimators([estimator], Suite("", (), ()), settings.mode, registry)
    datasets = load_all(call.entries(), {}, call.about_data(), registry, call.seed, is_scored=False)
    if len(requested) > 1 or len(datasets) > 1:
        raise UsageError("harness.fit takes one estimator and one dataset. To search a grid, pass mode='tuned'.")
    table = datasets[0].table
    metric = ranking_metric(table, datasets[0].options, registry)
    contender = configure_estimator(requested[0], table.task, settings, registry, Fingerprinter(), metric)
    if isinstance(contender, Failure):
        raise UsageError(f"{requested[0].name} can't be fitted on {table.name}: {contender.message}.")
    contender.check_positions(requested[0].name, table)

    def warn(warnings: list[str]) -> None:
        Screen().warn([f"{requested[0].label} {warning}." for warning in warnings])

    return fit_model(datasets[0], contender, metric, settings, warn)
