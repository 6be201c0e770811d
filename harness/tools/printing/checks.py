"""Printing each conformance check as it ends."""

from harness.core.wording import count
from harness.reports.terminal.screen import Screen, plain
from harness.tools.conformance.suite import CheckResult, Conformance

_STYLES = {"ok": "green", "failed": "red", "skipped": "dim"}


class CheckPrinter:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._estimator: str | None = None

    def print_result(self, result: CheckResult) -> None:
        if result.estimator != self._estimator:
            self._estimator = result.estimator
            self._screen.say(result.estimator, "bold")
        text = f"  {result.check}"
        if result.message:
            text += f": {result.message}"
        status = plain(f"  {result.status:7}", _STYLES[result.status])
        self._screen.console.print(status + plain(text), soft_wrap=True)
        for line in result.details.splitlines():
            self._screen.say(f"             {line}", "dim")

    def print_summary(self, conformance: Conformance) -> None:
        if conformance.ok:
            self._screen.say(str(conformance))
        else:
            self._screen.say(f"{count(len(conformance.failures), 'check')} failed.")
