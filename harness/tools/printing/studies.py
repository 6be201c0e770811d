"""Printing each study as it is conducted."""

from pathlib import Path

from harness.plugin_api.specs import Study
from harness.reports.terminal.screen import Screen, plain
from harness.storage.store import REPORT
from harness.tools.studies import report
from harness.tools.studies.conclusions import Conclusion, Conclusions


class StudyPrinter:
    def __init__(self, screen: Screen, total: int) -> None:
        self._screen = screen
        self._total = total
        self._started = 0

    def print_start(self, study: Study) -> None:
        self._started += 1
        self._screen.say(f"{self._started}/{self._total} {study.name}: {study.claim}", "bold")

    def print_conclusion(self, conclusion: Conclusion) -> None:
        report.print_conclusion(self._screen, conclusion)

    def print_summary(self, conclusions: Conclusions, folder: Path) -> None:
        self._screen.say(report.tally(conclusions), "bold")
        self._screen.console.print(plain(f"Report: {folder / REPORT}"), soft_wrap=True)
