"""The jobs of those who write plugins: checking an estimator, and conducting studies."""

from functools import partial
from pathlib import Path
from typing import Any

from . import api, default_folders
from .calls import Call
from .conformance.suite import Conformance, Outcome, run_checks
from .data.options import listed
from .errors import UsageError
from .registry import Registry
from .reports import studies as study_reports
from .reports.screen import Screen, plain
from .specs import EstimatorSpec, Study, Suite
from .statistics.means import Interval
from .store import REPORT, safe_name
from .studies.trials import Lab, Trials
from .studies.verdicts import Conclusion, Conclusions, conclude
from .wording import count

__all__ = ["Conclusions", "Conformance", "Interval", "Lab", "Trials", "check", "study"]

_SECONDS_FOR_A_CHECK = 300
_STYLES = {"ok": "green", "failed": "red", "skipped": "dim"}


def check(*estimators: str | EstimatorSpec, plugins: Any = (), quiet: bool = False) -> Conformance:
    """Try whether estimators keep the protocol and do what they declare. In a test: `assert harness.check(...).ok`."""
    call = Call.checked({"plugins": plugins, "threads": 1, "timeout": _SECONDS_FOR_A_CHECK, "mode": "matched"})
    screen, registry, settings = Screen(quiet), Registry(call.plugins), call.settings("matched")
    screen.warn(registry.problems)
    if not estimators:
        raise UsageError("Name an estimator to check.")
    for spec in (one for one in estimators if isinstance(one, EstimatorSpec)):
        registry.estimators.forget(spec.name)  # a plugin's test checks it whether the plugin is installed or not
    outcomes: list[Outcome] = []
    requested = api.choose_estimators(list(estimators), Suite("", (), ()), settings.mode, registry)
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
    Call.checked({"threads": threads})
    chosen = [registry.studies[one] if isinstance(one, str) else one for one in studies or registry.studies.values]
    folder = Path(out) if out else default_folders.for_studies(Path("results/studies"), [one.name for one in chosen])
    default_folders.check_room_for_studies(folder)
    run = partial(api.run, plugins=plugins, threads=threads, fresh=fresh, quiet=True)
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
