"""The jobs that the command line and Python callers share."""

import re
from pathlib import Path
from typing import Any

from . import requests
from .analysis import Results, analyse
from .calls import Call, read_suite_file
from .data.sources import Entry, is_file, load_all
from .environment import usable_cores
from .errors import UsageError
from .memory_limits import memory_bytes
from .plan import Selection, make_plan
from .records import Settings
from .registry import Registry
from .reports import csv_files, html, terminal
from .reports.progress import Progress
from .reports.screen import Screen
from .runner import run_trials
from .specs import Suite
from .store import Store

__all__ = ["Results", "report", "run"]

DEFAULT_SUITE, SUITE_FOR_OWN_DATA = "quick", "shortlist"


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
    settings = Settings(
        mode=call.mode or chosen.mode,
        seed=call.seed,
        threads=call.threads or usable_cores(),
        timeout_seconds=call.timeout,
        memory_limit_bytes=memory_bytes(call.memory_limit),
    )
    requested = _choose_estimators(call.estimators, chosen, registry)
    entries = call.entries() or [Entry(source, {}) for source in chosen.datasets]
    defaults = {"folds": chosen.folds, "repeats": chosen.repeats} | from_file.about_data()
    if not (datasets := load_all(entries, defaults, given.about_data(), registry, call.seed)):
        raise UsageError(f"The suite {chosen.name} has no datasets of its own. Name some with -d.")
    name = file.stem if file else " + ".join(one.table.name for one in datasets) if call.data else chosen.name
    plan = make_plan(
        Selection(name, datasets, requested, {} if call.estimators else chosen.max_rows), settings, registry
    )

    store = Store(call.out or Path("results", _folder_name(name)))
    with store.recording(plan.record) as save:
        done = set() if call.fresh else {key for key, trial in store.read_trials().items() if trial.status == "ok"}
        pending = [trial for trial in plan.trials if trial.key not in done]
        terminal.introduce(screen, plan.record, reused=len(plan.trials) - len(pending))
        try:
            with Progress(screen, pending) as progress:
                run_trials(plan, pending, save, progress)
        except KeyboardInterrupt:
            _publish(store)
            raise
        results = _publish(store)
    terminal.conclude(screen, results)
    screen.warn(registry.problems)  # again, since the first has scrolled away
    return results


def report(folder: str | Path, *, quiet: bool = False) -> Results:
    """Rebuild a run's CSV files and report from its stored trials."""
    results = _publish(Store(Path(folder)))
    terminal.conclude(Screen(quiet), results)
    return results


def _publish(store: Store) -> Results:
    results = analyse(store.folder, store.read_plan(), store.read_trials())
    try:
        csv_files.write(results)
        html.write(results)
    except OSError as error:
        raise UsageError(f"Can't write the reports to {store.folder}: {error.strerror}.") from error
    return results


def _choose_estimators(given: list[Any], suite: Suite, registry: Registry) -> list[requests.Request]:
    """Those given replace the suite's. Otherwise the estimators of plugin files join the suite's."""
    registry.estimators.add([item for item in given if not isinstance(item, str)], origin=None)
    from_files = [name for name, plugin in registry.estimators.origins.items() if plugin and plugin.file]
    texts = [item if isinstance(item, str) else item.name for item in given] or [
        *suite.estimators,
        *from_files,
    ]
    chosen = [request for text in texts for request in requests.parse(text)]
    if not chosen:
        raise UsageError(f"The suite {suite.name} has no estimators of its own. Name some with -e.")
    for request in chosen:
        registry.estimator(request.name)  # a wrong name should not have to wait for the data to load
    return chosen


def _folder_name(name: str) -> str:
    return re.sub(r"[^\w.=-]+", "_", name)[:80].strip("._") or "data"
