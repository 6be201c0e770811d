"""`harness.run`: from the options to the report."""

from pathlib import Path
from typing import Any

from harness.analysis.results import Results
from harness.core.errors import UsageError
from harness.data.loading.sources import Entry, is_file, load_all
from harness.execution.backend import Backend
from harness.execution.runner import backend_for, reusable, run_trials
from harness.planning import sweeps
from harness.planning.plan import Plan, Selection, make_plan
from harness.planning.virtual_envs.preparing import Environments
from harness.plugin_api.registry import Registry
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

DEFAULT_SUITE, SUITE_FOR_OWN_DATA = "quick", "shortlist"


def run(suite: str | Path | None = None, *, quiet: bool = False, **options: Any) -> Results:
    """Run a benchmark, write its folder, and return its tables.

    `suite` is a name or a TOML file. The options are the command line's, with underscores: `data`, `estimators`,
    `target`, `max_rows` and so on. Raises UsageError for a mistake in the call or the input. A failed trial is a row
    of the results instead.
    """
    given = RunOptions.checked({name: value for name, value in options.items() if value is not None})
    file = Path(suite) if suite and (is_file(suite) or str(suite).lower().endswith(".toml")) else None
    from_file = read_suite_file(file) if file else RunOptions(suite=str(suite) if suite else None)
    call = RunOptions.checked(from_file.stated() | given.stated() | {"plugins": [*from_file.plugins, *given.plugins]})
    screen, registry = Screen(quiet), Registry(call.plugins)
    screen.warn(registry.problems)
    chosen = registry.suites[call.suite or (SUITE_FOR_OWN_DATA if call.data else DEFAULT_SUITE)]
    settings, axes = call.settings(chosen.mode), [sweeps.parse(text) for text in call.sweep]
    if call.bias_variance and (call.folds or call.sweep):
        raise UsageError("--bias-variance makes its own splits, so it takes neither --folds nor --sweep.")
    requested = choose_estimators(call.estimators, chosen, settings.mode, registry)
    with backend_for(call.backend_options()) as site:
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
    summary.conclude(screen, results)
    screen.warn(registry.problems)  # again, since the first has scrolled away
    return results


def _carry_out(plan: Plan, site: Backend, call: RunOptions, screen: Screen) -> Results:
    site.check(plan)
    usual = Path("results", safe_name(plan.record.name))
    store = Store(call.out or default_folders.for_run(usual, plan.record))
    keys = [trial.key for trial in plan.trials]
    with store.recording(plan.record, discard=keys if call.fresh else ()) as save:
        if not call.out:
            default_folders.copy_finished_trials(usual, store, keys, save)
        saved = reusable(site, plan, store.finished(keys))
        pending = [trial for trial in plan.trials if trial.key not in saved]
        summary.introduce(screen, plan.record, reused=len(plan.trials) - len(pending))
        if not call.out and store.folder != usual:
            screen.say(f"Writing to {store.folder}, so that {usual} stays as it is.")
        if where := site.description():
            screen.say(where)
        try:
            with Progress(screen, pending, may_draw=not call.in_process) as progress:
                run_trials(site, plan, saved, save, progress)
        except KeyboardInterrupt, UsageError:
            publish(store.folder)
            raise
        return publish(store.folder)
