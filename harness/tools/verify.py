"""`verify`: do the in-house models agree with their official counterparts?"""

from rich.table import Table

from harness.core.errors import describe
from harness.plugin_api.registry import Registry
from harness.reports.terminal.screen import Screen, plain


def verify(registry: Registry, screen: Screen) -> bool:
    screen.warn(registry.problems)
    screen.say("Largest difference from the counterpart, in raw score unless stated. The first fit may compile.")
    table = Table("comparison", "training", "fresh", "limit", "", box=None, pad_edge=False)
    notes: dict[str, None] = {}
    mismatches = skips = 0
    for name, comparison in registry.comparisons.values.items():
        if comparison.unavailable:
            table.add_row(plain(name), "", "", "", plain("skipped", "yellow"))
            notes[f"Skipped: {comparison.unavailable}."] = None
            skips += 1
            continue
        try:
            agreement = comparison.compare()
        except Exception as error:
            cells, agrees, note = ["", "", ""], False, f"{name}: {describe(error)}"
        else:
            differences, note = [agreement.training, agreement.fresh], agreement.note
            cells = ["" if number is None else f"{number:.1e}" for number in [*differences, agreement.tolerance]]
            taken = [number for number in differences if number is not None]
            agrees = bool(taken) and all(number <= agreement.tolerance for number in taken)
        table.add_row(plain(name), *cells, plain("ok", "green") if agrees else plain("MISMATCH", "red"))
        notes[note] = None
        mismatches += not agrees
    screen.console.print(table)
    for note in filter(None, notes):
        screen.say(note, "dim")
    compared = table.row_count - skips
    skipped = f"; {skips} more skipped" if skips else ""
    screen.say(f"{compared - mismatches} of {compared} agree{skipped}.")
    return mismatches == 0
