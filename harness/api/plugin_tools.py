"""The jobs of those who write plugins: checking an estimator, and conducting studies."""

from functools import partial
from pathlib import Path
from typing import Any

from harness.core.errors import UsageError
from harness.core.wording import count
from harness.data.options import listed
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import EstimatorSpec, Study, Suite
from harness.reports.terminal.screen import Screen, plain
from harness.run_options import RunOptions
from harness.storage import default_folders
from harness.storage.store import REPORT, safe_name
from harness.tools.conformance.suite import Conformance, Outcome, run_checks
from harness.tools.studies import report as study_reports
from harness.tools.studies.conclusions import Conclusion, Conclusions, conclude
from harness.tools.studies.trials import Lab

from .estimator_choice import choose_estimators
from .running import run as run_benchmark

_SECONDS_FOR_A_CHECK = 300
_STYLES = {"ok": "green", "failed": "red", "skipped": "dim"}


def check(*estimators: str | EstimatorSpec, plugins: Any = (), quiet: bool = False) -> Conformance:
    """Try whether estimators keep the protocol and do what they declare. In a test: `assert harness.check(...).ok`."""
    call = RunOptions.checked({"plugins": plugins, "threads": 1, "timeout": _SECONDS_FOR_A_CHECK, "mode": "matched"})
    screen, registry, settings = Screen(quiet), Registry(call.plugins), call.settings("matched")
    screen.warn(registry.problems)
    if not estimators:
        raise UsageError("Name an estimator to check.")
    for spec in (one for one in estimators if isinstance(one, EstimatorSpec)):
        registry.estimators.forget(spec.name)  # a plugin's test checks it whether the plugin is installed or not
    outcomes: list[Outcome] = []
    requested = choose_estimators(list(estimators), Suite("", (), ()), settings.mode, registry)
    for outcome in run_checks(requested, settings, registry):
        if outcome.estimator not in (earlier.estimator for earlier in outcomes[-1:]):
            screen.say(outcome.estimator, "bold")
        words = f"  {outcome.check}" + f": {outcome.message}" * bool(outcome.message)
        screen.console.print(plain(f"  {outcome.status:7}", _STYLES[outcome.status]) + plain(words), soft_wrap=True)
        for line in outcome.details.splitlines():
            screen.say(f"             {line}", "dim")
        outcomes.append(outcome)
    conformance = Conformance(outcomes)
    screen.say(f"{count(len(conformance.failures), 'check')} failed." if conformance.failures else str(conformance))
    return conformance


def study(
    *studies: str | Study,
    out: str | Path | None = None,
    plugins: Any = (),
    threads: int | None = None,
    fresh: bool = False,
    quiet: bool = False,
) -> Conclusions:
    """Put claims to the test; without names, all that are registered. Saved trials are reused as in `run`."""
    screen, registry = Screen(quiet), Registry(listed(plugins))
    screen.warn(registry.problems)
    RunOptions.checked({"threads": threads})
    chosen = [registry.studies[one] if isinstance(one, str) else one for one in studies or registry.studies.values]
    folder = Path(out) if out else default_folders.for_studies(Path("results/studies"), [one.name for one in chosen])
    default_folders.check_room_for_studies(folder)
    run = partial(run_benchmark, plugins=plugins, threads=threads, fresh=fresh, quiet=True)
    each: list[Conclusion] = []
    for number, one in enumerate({one.name: one for one in chosen}.values(), 1):
        screen.say(f"{number}/{len(chosen)} {one.name}: {one.claim}", "bold")
        each.append(conclude(one, Lab(run, folder / safe_name(one.name))))
        study_reports.print_conclusion(screen, each[-1])
        study_reports.write(Conclusions(folder, each))
    conclusions = Conclusions(folder, each)
    screen.say(study_reports.tally(conclusions), "bold")
    screen.console.print(plain(f"Report: {folder / REPORT}"), soft_wrap=True)
    return conclusions
