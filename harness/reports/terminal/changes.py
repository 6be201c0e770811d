"""What `compare` prints: text, Markdown or JSON."""

import json
import math
from functools import partial
from typing import Literal, get_args

from harness.analysis.comparing.changes import Change, Changes
from harness.core.errors import unknown
from harness.core.wording import count
from harness.reports import cells, formatting
from harness.reports.costs import COST_OF_FIELD
from harness.reports.document import Cell, ReportTable
from harness.reports.render import markdown

from .screen import Screen
from .tables import print_table

Format = Literal["text", "markdown", "json"]

_COLUMNS = ["Estimator", "Dataset", "What", "Old", "New", "Change", "p"]
_SAME = "The versions, the code and the settings are the same."


def print_changes(screen: Screen, changes: Changes, form: str) -> None:
    if form == "text":
        _print_text(screen, changes)
    elif form == "markdown":
        screen.console.out(_as_markdown(changes))
    elif form == "json":
        screen.console.out(_as_json(changes))
    else:
        raise unknown("value of --format:", form, get_args(Format))


def _print_text(screen: Screen, changes: Changes) -> None:
    screen.say(_subject(changes))
    for table in _tables(changes):
        print_table(screen, table.title, table, detailed=["Change"])
    screen.say()
    screen.say("What differs:" if changes.versions else _SAME, "bold")
    for line in changes.versions:
        screen.say(f"  {line}")
    if changes.not_judged:
        screen.say("Not judged:", "bold")
    for line in changes.not_judged:
        screen.say(f"  {line}", "yellow")
    if sensitivity := _sensitivity(changes):
        screen.say(sensitivity, "dim")
    screen.say(_conclusion(changes), "green" if changes.ok else "red")


def _as_markdown(changes: Changes) -> str:
    parts = [f"**{_conclusion(changes)}** {markdown.escaped(_subject(changes))}"]
    for table in _tables(changes):
        parts += [f"### {table.title}", markdown.as_markdown(table).strip()]
    for title, lines in (("Not judged", changes.not_judged), ("What differs", changes.versions)):
        if lines:
            parts += [f"### {title}", "\n".join(f"- {markdown.escaped(line)}" for line in lines)]
    if sensitivity := _sensitivity(changes):
        parts.append(sensitivity)
    return "\n\n".join(parts)


def _as_json(changes: Changes) -> str:
    content = {
        "ok": changes.ok,
        "old": str(changes.old.folder),
        "new": str(changes.new.folder),
        "judged": changes.tolerances.aspects,
        "changes": json.loads(changes.table.to_json(orient="records", double_precision=15)),
        "not_judged": changes.not_judged,
        "differences": changes.versions,
        "least_detectable_ratio": changes.sensitivity,
    }
    return json.dumps(content, indent=2)


def _subject(changes: Changes) -> str:
    aspects = formatting.joined(changes.tolerances.aspects)
    if changes.is_one_run:
        return f"Comparing the {aspects} of {count(changes.compared, 'pair')} of environments in {changes.new.folder}."
    results = count(changes.compared, "result")
    return f"Comparing the {aspects} of {results} of {changes.new.folder} with {changes.old.folder}."


def _conclusion(changes: Changes) -> str:
    if regressions := sum(change.is_worse for change in changes.significant):
        return f"{count(regressions, 'regression')}."
    return "No regression in what could be judged." if changes.not_judged else "No regression."


def _sensitivity(changes: Changes) -> str | None:
    if changes.sensitivity is None:
        return None
    sentence = f"A change in fit time under about {changes.sensitivity - 1:.0%} would not show."
    if changes.sensitivity > 1 + changes.tolerances.cost:
        sentence += " More --repeats would show smaller ones."
    return sentence


def _tables(changes: Changes) -> list[ReportTable]:
    worse = [_row(change) for change in changes.significant if change.is_worse]
    better = [_row(change) for change in changes.significant if not change.is_worse]
    tables = [ReportTable("Regressions", _COLUMNS, worse), ReportTable("Improvements", _COLUMNS, better)]
    return [table for table in tables if table.rows]


def _row(change: Change) -> list[Cell]:
    cost = COST_OF_FIELD.get(change.what)
    if cost:
        show = cells.show_cost(change.what)
        size = cells.ratio(change.size)
    elif math.isnan(change.p_value):  # A count of failures has no test.
        show = formatting.whole
        size = cells.number(change.size.value, "{:+.0f}".format)
    else:
        show = partial(formatting.score, like=change.old)
        size = cells.score(change.size, change.old)
    return [
        Cell(change.estimator),
        Cell(change.dataset),
        Cell(cost.short_name if cost else change.what),
        cells.number(change.old, show),
        cells.number(change.new, show),
        size,
        cells.number(change.p_value, formatting.p_value),
    ]
