"""Printing the comparisons of `verify`."""

from collections.abc import Sequence

from rich.table import Table

from harness.reports.terminal.screen import Screen, plain
from harness.tools.verify import ComparisonResult

_LABELS = {"ok": ("ok", "green"), "mismatch": ("MISMATCH", "red"), "skipped": ("skipped", "yellow")}


def print_introduction(screen: Screen) -> None:
    screen.say("Largest difference from the counterpart, in raw score unless stated. The first fit may compile.")


def print_results(screen: Screen, results: Sequence[ComparisonResult]) -> None:
    table = Table("comparison", "training", "fresh", "limit", "", box=None, pad_edge=False)
    for result in results:
        table.add_row(plain(result.name), *_number_cells(result), plain(*_LABELS[result.status]))
    screen.console.print(table)
    for note in dict.fromkeys(result.note for result in results if result.note):
        screen.say(note, "dim")

    statuses = [result.status for result in results]
    skipped = statuses.count("skipped")
    summary = f"{statuses.count('ok')} of {len(results) - skipped} agree"
    if skipped:
        summary += f"; {skipped} more skipped"
    screen.say(f"{summary}.")


def _number_cells(result: ComparisonResult) -> list[str]:
    agreement = result.agreement
    if agreement is None:
        return ["", "", ""]
    numbers = (agreement.training, agreement.fresh, agreement.tolerance)
    return ["" if number is None else f"{number:.1e}" for number in numbers]
