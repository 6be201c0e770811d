"""Printing to the terminal, without reading markup or control characters in a user's names."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from harness.reports.formatting import printable

_WIDTH_OF_A_LOG = 120


def plain(content: str, style: str = "") -> Text:
    return Text(printable(content), style=style)


class Screen:
    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(quiet=quiet, highlight=False, markup=False, emoji=False)
        if not (self.console.is_terminal or self.console.is_jupyter):
            self.console.width = _WIDTH_OF_A_LOG

    def say(self, content: str = "", style: str = "") -> None:
        self.console.print(plain(content, style), soft_wrap=not self.console.is_terminal)

    def warn(self, problems: Iterable[str]) -> None:
        for problem in problems:
            Console(stderr=True).print(plain(f"Warning: {problem}", "yellow"), soft_wrap=True)
