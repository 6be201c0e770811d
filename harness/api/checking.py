"""`harness.check`: whether estimators keep the protocol."""

from typing import Any

from harness.core.errors import UsageError
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import EstimatorSpec
from harness.reports.terminal.screen import Screen
from harness.run_options import RunOptions
from harness.tools.conformance.suite import Conformance, run_checks
from harness.tools.printing.checks import CheckPrinter

from .estimator_choice import NO_SUITE, choose_estimators

_SECONDS_FOR_A_CHECK = 300


def check(*estimators: str | EstimatorSpec, plugins: Any = (), quiet: bool = False) -> Conformance:
    """Try whether estimators keep the protocol and do what they declare. In a test: `assert harness.check(...).ok`."""
    options = RunOptions.checked({"plugins": plugins, "threads": 1, "timeout": _SECONDS_FOR_A_CHECK, "mode": "matched"})
    screen = Screen(quiet)
    registry = Registry(options.plugins)
    settings = options.settings("matched")
    screen.warn(registry.problems)
    if not estimators:
        raise UsageError("Name an estimator to check.")
    for estimator in estimators:
        if isinstance(estimator, EstimatorSpec):  # A plugin's test checks it whether the plugin is installed or not.
            registry.estimators.forget(estimator.name)
    requests = choose_estimators(list(estimators), NO_SUITE, settings.mode, registry)

    printer = CheckPrinter(screen)
    results = []
    for result in run_checks(requests, settings, registry):
        printer.print_result(result)
        results.append(result)
    conformance = Conformance(results)
    printer.print_summary(conformance)
    return conformance
