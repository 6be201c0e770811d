"""The jobs that the command line and Python callers share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import default_folders, merging, requests, sweeps
from .analysis.changes import Changes
from .analysis.results import Results
from .analysis.tolerances import Tolerances
from .calls import Call, read_suite_file
from .contenders import make_contender
from .data.options import listed
from .data.sources import Entry, is_file, load_all
from .errors import UsageError
from .fingerprints import Fingerprinter
from .fitting import Model, fit_model
from .own_files import OwnFiles
from .plan import Plan, Selection, make_plan, ranking_metric
from .records import Origin
from .registry import Registry
from .reports import csv_files, exports, html, terminal
from .reports.changes import Format, print_changes
from .reports.descriptions import headline
from .reports.outline import outline
from .reports.progress import Progress
from .reports.screen import Screen
from .reports.styles import styles_in
from .reproduction import command_of
from .runner import Site, reusable, run_trials, site_of
from .specs import EstimatorSpec, Mode, Suite
from .store import Store, safe_name
from .virtual_envs.preparing import Environments
from .workers.cpu_load import sample_load
from .workers.messages import Failure

__all__ = ["Changes", "Model", "Results", "compare", "fit", "report", "run"]

DEFAULT_SUITE, SUITE_FOR_OWN_DATA = "quick", "shortlist"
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


def run(suite: str | Path | None = None, *, quiet: bool = False, **options: Any) -> Results:
    """Run a benchmark, write its folder, and return its tables.

    `suite` is a name or a TOML file. The options are the command line's, with underscores: `data`, `estimators`,
    `target`, `max_rows` and so on. Raises UsageError for a mistake in the call or the input. A failed trial is a row
    of the results instead.
    """
    given = Call.checked({name: value for name, value in options.items() if value is not None})
    file = Path(suite) if suite and (is_file(suite) or str(suite).lower().endswith(".toml")) else None
    from_file = read_suite_file(file) if file else Call(suite=str(suite) if suite else None)
    call = Call.checked(from_file.stated() | given.stated() | {"plugins": [*from_file.plugins, *given.plugins]})
    screen, registry = Screen(quiet), Registry(call.plugins)
    screen.warn(registry.problems)
    chosen = registry.suites[call.suite or (SUITE_FOR_OWN_DATA if call.data else DEFAULT_SUITE)]
    settings, axes = call.settings(chosen.mode), [sweeps.parse(text) for text in call.sweep]
    if call.bias_variance and (call.folds or call.sweep):
        raise UsageError("--bias-variance makes its own splits, so it takes neither --folds nor --sweep.")
    requested = choose_estimators(call.estimators, chosen, settings.mode, registry)
    with site_of(call) as site:
        entries = call.entries() or [Entry(source, {}) for source in chosen.datasets]
        defaults = {"folds": chosen.folds, "repeats": chosen.repeats} | from_file.about_data()
        if not (datasets := load_all(entries, defaults, given.about_data(), registry, call.seed)):
            raise UsageError(f"The suite {chosen.name} has no datasets of its own. Name some with -d.")
        settings = site.suited(settings)
        origin = Origin(
            name=file.stem if file else " + ".join(one.table.name for one in datasets) if call.data else chosen.name,
            command=command_of(suite, given, settings),
            plugin_files=[str(path) for path in call.plugins],
            settings=settings,
            environment=site.environment(),
        )
        selection = Selection(datasets, requested, None if call.estimators else chosen, axes)
        environments = None
        if not (call.scheduler or call.in_process):
            environments = Environments(registry, lambda name: screen.say(f"Building the environment {name}."))
        results = _carry_out(make_plan(selection, origin, registry, environments), site, call, screen)
    terminal.conclude(screen, results)
    screen.warn(registry.problems)  # again, since the first has scrolled away
    return results


def _carry_out(plan: Plan, site: Site, call: Call, screen: Screen) -> Results:
    site.check(plan)
    usual = Path("results", safe_name(plan.record.name))
    store = Store(call.out or default_folders.for_run(usual, plan.record))
    keys = [trial.key for trial in plan.trials]
    with store.recording(plan.record, discard=keys if call.fresh else ()) as save:
        if not call.out:
            default_folders.copy_finished_trials(usual, store, keys, save)
        saved = reusable(site, plan, store.finished(keys))
        pending = [trial for trial in plan.trials if trial.key not in saved]
        terminal.introduce(screen, plan.record, reused=len(plan.trials) - len(pending))
        if not call.out and store.folder != usual:
            screen.say(f"Writing to {store.folder}, so that {usual} stays as it is.")
        if where := site.description():
            screen.say(where)
        try:
            with Progress(screen, pending, may_draw=not call.in_process) as progress:
                run_trials(site, plan, saved, save, progress)
        except KeyboardInterrupt, UsageError:
            _publish(store.folder)
            raise
        return _publish(store.folder)


def report(
    *runs: str | Path, out: str | Path | None = None, export: str | Sequence[str] = (), quiet: bool = False
) -> Results:
    """Rebuild a run's CSV files and report from its stored trials. Several runs are first merged, into `out`."""
    folders, formats = list({Path(run).resolve(): Path(run) for run in runs}.values()), exports.checked(listed(export))
    if not folders or (out and len(folders) == 1):
        raise UsageError("Name one run to rebuild in its own folder, or several to merge into --out.")
    folder = folders[0]
    if len(folders) > 1:
        folder = merging.merge([Results.read(one) for one in folders], Path(out) if out else None)
    results, screen = _publish(folder, formats), Screen(quiet)
    terminal.conclude(screen, results)
    if formats:
        screen.say(f"Exports: {folder / exports.FOLDER}")
    return results


def compare(
    old: str | Path,
    new: str | Path | None = None,
    *,
    only: str | Sequence[str] = (),
    tolerance: str | float | None = None,
    format: Format = "text",
    quiet: bool = False,
) -> Changes:
    """The significant changes from one run to another. Its `ok` is false if any is for the worse.

    Without `new`, they are the changes from each estimator's first environment to its others, within one run.
    """
    tolerances = Tolerances.parse(listed(only), tolerance)
    before = Results.read(old)
    changes = Changes(before, before if new is None else Results.read(new), tolerances)
    print_changes(Screen(quiet), changes, format)
    return changes


def fit(estimator: str | EstimatorSpec, data: Any, **options: Any) -> Model:
    """Fit an estimator on all the rows, in this process. The options are those of `run`."""
    call = Call.checked({name: value for name, value in options.items() if value is not None} | {"data": [data]})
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
    contender = make_contender(requested[0], table.task, settings, registry, Fingerprinter(), metric)
    if isinstance(contender, Failure):
        raise UsageError(f"{requested[0].name} can't be fitted on {table.name}: {contender.message}.")
    contender.check_positions(requested[0].name, table)

    def warn(warnings: list[str]) -> None:
        Screen().warn([f"{requested[0].label} {warning}." for warning in warnings])

    return fit_model(datasets[0], contender, metric, settings, warn)


def _publish(folder: Path, formats: Sequence[str] = ()) -> Results:
    results = Results.read(folder)
    files = OwnFiles(folder)
    csv_files.write(files, results)
    contents = outline(results)
    html.write(files, contents, headline(results), styles_in(results.plan))
    exports.write(files, results, contents, formats)
    return results


def choose_estimators(given: list[Any], suite: Suite, mode: Mode, registry: Registry) -> list[requests.Request]:
    """Those given replace the suite's. Otherwise the estimators of plugin files join the suite's."""
    registry.estimators.add([item for item in given if not isinstance(item, str)], origin=None)
    from_files = [name for name, plugin in registry.estimators.origins.items() if plugin and plugin.file]
    texts = [item if isinstance(item, str) else item.name for item in given] or [*suite.estimators, *from_files]
    chosen = [request for text in texts for request in requests.parse_as_search(text).in_each_env()]
    if mode != "tuned":
        chosen = [point for request in chosen for point in request.grid_points()]
    if not chosen:
        raise UsageError(f"The suite {suite.name} has no estimators of its own. Name some with -e.")
    for request in chosen:
        registry.estimator(request.name)  # a wrong name should not have to wait for the data to load
    return chosen
