"""What `study` writes: `report.html`, `claims.csv` and `findings.csv`."""

import math
from collections.abc import Sequence

from harness.core.wording import count
from harness.plugin_api.specs import Finding
from harness.reports import cells, descriptions
from harness.reports.document import (
    Axis,
    Block,
    Cell,
    Code,
    Figure,
    Link,
    ReportTable,
    Section,
    Series,
    Text,
    section,
    side_by_side,
)
from harness.reports.render import csv_files, html
from harness.reports.render.styles import styles_of
from harness.reports.sections import setups
from harness.reports.terminal.screen import Screen
from harness.storage.store import CLAIMS, FINDINGS, REPORT
from harness.storage.written_files import WrittenFiles

from .conclusions import Conclusion, Conclusions, expectation, verdict_on

_RULE = (
    "A finding holds if its whole 95% interval is in the expected range, and does not hold if it is all outside. "
    "A claim holds if all its findings do, and does not hold if any does not."
)
_STYLES = {"holds": "green", "does not hold": "red", "inconclusive": "yellow"}


def print_conclusion(screen: Screen, conclusion: Conclusion) -> None:
    screen.say(f"  {conclusion.verdict.capitalize()}.", _STYLES[conclusion.verdict])
    screen.say(f"  {conclusion.measured}", "red" if conclusion.problem else "dim")


def tally(conclusions: Conclusions) -> str:
    verdicts: list[str] = [one.verdict for one in conclusions.each]
    return f"{count(len(verdicts), 'claim')}. " + " ".join(
        f"{verdict.capitalize()}: {verdicts.count(verdict)}." for verdict in _STYLES
    )


def write(conclusions: Conclusions) -> None:
    rows = [[Cell(one.study.name), Cell(one.verdict), Cell(one.study.claim)] for one in conclusions.each]
    overview: list[Block] = [
        Text(tally(conclusions), "lead"),
        Text(_RULE, "quiet"),
        ReportTable("Claims", ["Study", "Verdict", "Claim"], rows),
    ]
    blocks: list[Block] = [Section("Verdicts", overview, "verdict")]
    blocks += [_section(one, f"study-{number}", conclusions) for number, one in enumerate(conclusions.each, 1)]
    runs = [run.plan for one in conclusions.each for run in one.runs]
    libraries = {name: version for plan in runs for one in plan.estimators for name, version in one.libraries.items()}
    facts = setups.machine_facts(runs[0].origins[0].environment, libraries) if runs else {}
    machine = ReportTable(
        "Environment", ["Environment", ""], [[Cell(name), Cell(fact)] for name, fact in facts.items()], kind="prose"
    )
    blocks += section("Environment", [machine] * bool(facts), anchor="environment")
    subjects = dict.fromkeys(finding.subject for one in conclusions.each for finding in one.findings)
    files = WrittenFiles(conclusions.folder)
    csv_files.write_frame(files, CLAIMS, conclusions.claims)
    csv_files.write_frame(files, FINDINGS, conclusions.findings)
    html.write(files, Section("Studies", blocks), "Which claims hold?", styles_of(list(subjects)))


def _section(conclusion: Conclusion, anchor: str, conclusions: Conclusions) -> Section:
    study, groups = conclusion.study, dict[tuple[str, str], list[Finding]]()
    for finding in conclusion.findings:
        groups.setdefault((finding.quantity, expectation(finding)), []).append(finding)
    blocks: list[Block] = [Text(study.claim, "lead"), Text(f"Verdict: {conclusion.verdict}.", "lead")]
    blocks += [Text(study.description, "quiet")] * bool(study.description)
    blocks += [Text(f"Not finished: {conclusion.problem}", "bad")] * bool(conclusion.problem)
    blocks += [Code(conclusion.details)] * bool(conclusion.details)
    rows = [
        [
            Cell(own.quantity),
            cells.name(own.subject),
            cells.ranged(own.interval, "{:.4g}".format),
            Cell(expectation(own)),
            Cell(verdict_on(own)),
        ]
        for findings in groups.values()
        for own in findings
    ]
    blocks += [ReportTable("Findings", ["Quantity", "Of", "Measured", "Expected", "Verdict"], rows)] * bool(rows)
    blocks += side_by_side([_figure(findings) for findings in groups.values()], has_legend=False)
    for run in conclusion.runs:
        dataset, address = run.plan.datasets[0], (run.folder / REPORT).relative_to(conclusions.folder)
        blocks.append(
            Link(f"The trials on {dataset.name}: {descriptions.describe_dataset(dataset)}", address.as_posix())
        )
        blocks += [Text(note, "notice") for note in descriptions.footnotes(run) if note[0] in "*†"]
    return Section(study.name, blocks, anchor)


def _figure(findings: Sequence[Finding]) -> Figure:
    bounds = [bound for bound in (findings[0].at_least, findings[0].at_most) if math.isfinite(bound)]
    series = [Series([bound] * 2, [-0.5, len(findings) - 0.5], mode="dashes") for bound in bounds]
    for row, one in enumerate(findings):
        series.append(Series([one.interval.value], [row], one.subject, x_ends=[(one.interval.low, one.interval.high)]))
    x = Axis(f"expected: {expectation(findings[0])}")
    return Figure(findings[0].quantity, x, Axis(labels=[one.subject for one in findings]), series)
