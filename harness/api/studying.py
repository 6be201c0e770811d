"""`harness.study`: testing claims by experiment."""

from functools import partial
from pathlib import Path
from typing import Any

from harness.data.options import listed
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import Study
from harness.reports.terminal.screen import Screen
from harness.run_options import RunOptions
from harness.storage import default_folders
from harness.storage.store import safe_name
from harness.tools.printing.studies import StudyPrinter
from harness.tools.studies import report as study_reports
from harness.tools.studies.conclusions import Conclusion, Conclusions, conclude
from harness.tools.studies.trials import Lab

from .running import run

_DEFAULT_FOLDER = Path("results/studies")


def study(
    *studies: str | Study,
    out: str | Path | None = None,
    plugins: Any = (),
    threads: int | None = None,
    fresh: bool = False,
    quiet: bool = False,
) -> Conclusions:
    """Put claims to the test; without names, all that are registered. Saved trials are reused as in `run`."""
    screen = Screen(quiet)
    registry = Registry(listed(plugins))
    screen.warn(registry.problems)
    RunOptions.checked({"threads": threads})  # A wrong value is a mistake in the call, not a study that failed.
    chosen = _choose_studies(studies, registry)
    folder = Path(out) if out else default_folders.for_studies(_DEFAULT_FOLDER, chosen)
    default_folders.check_room_for_studies(folder)

    run_trials = partial(run, plugins=plugins, threads=threads, fresh=fresh, quiet=True)
    printer = StudyPrinter(screen, total=len(chosen))
    concluded: list[Conclusion] = []
    for name, spec in chosen.items():
        printer.print_start(spec)
        conclusion = conclude(spec, Lab(run_trials, folder / safe_name(name)))
        concluded.append(conclusion)
        printer.print_conclusion(conclusion)
        study_reports.write(Conclusions(folder, concluded))  # An interruption then leaves a report of those so far.
    conclusions = Conclusions(folder, concluded)
    printer.print_summary(conclusions, folder)
    return conclusions


def _choose_studies(given: tuple[str | Study, ...], registry: Registry) -> dict[str, Study]:
    if not given:
        return dict(registry.studies.values)
    studies = [registry.studies[item] if isinstance(item, str) else item for item in given]
    return {spec.name: spec for spec in studies}
