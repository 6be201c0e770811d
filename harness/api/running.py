"""`harness.run`: from the options to the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.analysis.results import Results
from harness.core.errors import UsageError
from harness.data.loading.sources import DatasetEntry, LoadedDataset, is_file, load_all
from harness.execution.backend import Backend
from harness.execution.runner import backend_for, reusable, run_trials
from harness.planning import sweeps
from harness.planning.plan import Plan, RunSelection, make_plan
from harness.planning.virtual_envs.preparing import Environments
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import Suite
from harness.reports.terminal import summary
from harness.reports.terminal.progress import Progress
from harness.reports.terminal.screen import Screen
from harness.run_options import RunOptions, read_suite_file
from harness.storage import default_folders
from harness.storage.records import Origin
from harness.storage.store import Store, safe_name

from .command_line import command_of
from .estimator_choice import choose_estimators
from .reporting import publish

DEFAULT_SUITE = "quick"
SUITE_FOR_USER_DATA = "shortlist"


def run(suite: str | Path | None = None, *, quiet: bool = False, **options: Any) -> Results:
    """Run a benchmark, write its folder, and return its tables.

    `suite` is a name or a TOML file. The options are the command line's, with underscores: `data`, `estimators`,
    `target`, `max_rows` and so on. Raises UsageError for a mistake in the call or the input. A failed trial is a row
    of the results instead.
    """
    given = RunOptions.checked({name: value for name, value in options.items() if value is not None})
    return _run(suite, given, Screen(quiet))


def _run(suite: str | Path | None, given: RunOptions, screen: Screen) -> Results:
    suite_file = _suite_file(suite)
    suite_name = str(suite) if suite else None
    from_file = read_suite_file(suite_file) if suite_file else RunOptions(suite=suite_name)
    plugins = [*from_file.plugins, *given.plugins]
    options = RunOptions.checked(from_file.stated() | given.stated() | {"plugins": plugins})
    registry = Registry(options.plugins)
    screen.warn(registry.problems)

    default_suite = SUITE_FOR_USER_DATA if options.data else DEFAULT_SUITE
    chosen_suite = registry.suites[options.suite or default_suite]
    settings = options.settings(chosen_suite.mode)
    chosen_sweeps = [sweeps.parse(text) for text in options.sweep]
    if options.bias_variance and (options.folds or options.sweep):
        raise UsageError("--bias-variance makes its own splits, so it takes neither --folds nor --sweep.")
    requests = choose_estimators(options.estimators, chosen_suite, settings.mode, registry)

    with backend_for(options.backend_options()) as backend:
        entries = options.entries() or [DatasetEntry(source, {}) for source in chosen_suite.datasets]
        defaults = {"folds": chosen_suite.folds, "repeats": chosen_suite.repeats} | from_file.data_options()
        datasets = load_all(entries, defaults, given.data_options(), registry, options.seed)
        if not datasets:
            raise UsageError(f"The suite {chosen_suite.name} has no datasets of its own. Name some with -d.")
        settings = backend.with_defaults(settings)
        origin = Origin(
            name=_run_name(suite_file, options, datasets, chosen_suite),
            command=command_of(suite, given, settings),
            plugin_files=[str(path) for path in options.plugins],
            settings=settings,
            environment=backend.describe_machine(),
        )
        limiting_suite = None if options.estimators else chosen_suite  # An estimator that is named runs everywhere.
        selection = RunSelection(datasets, requests, limiting_suite, chosen_sweeps)
        plan = make_plan(selection, origin, registry, _environments(options, registry, screen))
        results = _run_plan(plan, backend, options, screen)
    summary.conclude(screen, results)
    screen.warn(registry.problems)  # The first warning has scrolled away by now.
    return results


def _suite_file(suite: str | Path | None) -> Path | None:
    if suite and (is_file(suite) or str(suite).lower().endswith(".toml")):
        return Path(suite)
    return None


def _run_name(suite_file: Path | None, options: RunOptions, datasets: Sequence[LoadedDataset], suite: Suite) -> str:
    if suite_file:
        return suite_file.stem
    if options.data:
        return " + ".join(dataset.table.name for dataset in datasets)
    return suite.name


def _environments(options: RunOptions, registry: Registry, screen: Screen) -> Environments | None:
    """Only a worker on this machine can run in another environment."""
    if options.scheduler or options.in_process:
        return None
    return Environments(registry, lambda name: screen.say(f"Building the environment {name}."))


def _run_plan(plan: Plan, backend: Backend, options: RunOptions, screen: Screen) -> Results:
    backend.check(plan)
    default_folder = Path("results", safe_name(plan.record.name))
    store = Store(options.out or default_folders.for_run(default_folder, plan.record))
    keys = [trial.key for trial in plan.trials]
    with store.recording(plan.record, discard=keys if options.fresh else ()) as save:
        if not options.out:
            default_folders.copy_finished_trials(default_folder, store, keys, save)
        saved = reusable(backend, plan, store.finished(keys))
        pending = [trial for trial in plan.trials if trial.key not in saved]
        summary.introduce(screen, plan.record, reused=len(plan.trials) - len(pending))
        if not options.out and store.folder != default_folder:
            screen.say(f"Writing to {store.folder}, so that {default_folder} stays as it is.")
        if description := backend.description():
            screen.say(description)
        try:
            with Progress(screen, pending, may_draw=not options.in_process) as progress:
                run_trials(backend, plan, saved, save, progress)
        except KeyboardInterrupt, UsageError:
            publish(store.folder)
            raise
        return publish(store.folder)
