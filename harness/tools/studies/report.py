"""What `study` writes: `report.html`, `claims.csv` and `findings.csv`."""

import math
from collections.abc import Sequence
from pathlib import Path

from harness.analysis.results import Results
from harness.core.wording import count
from harness.plugin_api.specs import Finding
from harness.reports import cells, descriptions
from harness.reports.document import (
    Block,
    Cell,
    ChartAxis,
    CodeBlock,
    Figure,
    FileLink,
    Paragraph,
    ReportTable,
    Section,
    Series,
    side_by_side,
)
from harness.reports.render import csv_files, html
from harness.reports.render.styles import styles_of
from harness.reports.sections import setups
from harness.reports.terminal.screen import Screen
from harness.storage.store import CLAIMS, FINDINGS, REPORT
from harness.storage.written_files import WrittenFiles

from .conclusions import Conclusion, Conclusions, expectation, grouped_by_quantity, verdict_on

_RULE = (
    "A finding holds if its whole 95% interval is in the expected range, and does not hold if it is all outside. "
    "A claim holds if all its findings do, and does not hold if any does not."
)
_STYLES = {"holds": "green", "does not hold": "red", "inconclusive": "yellow"}


def print_conclusion(screen: Screen, conclusion: Conclusion) -> None:
    screen.say(f"  {conclusion.verdict.capitalize()}.", _STYLES[conclusion.verdict])
    screen.say(f"  {conclusion.measured}", "red" if conclusion.problem else "dim")


def tally(conclusions: Conclusions) -> str:
    verdicts: list[str] = [conclusion.verdict for conclusion in conclusions.each]
    counts = [f"{verdict.capitalize()}: {verdicts.count(verdict)}." for verdict in _STYLES]
    return " ".join([f"{count(len(verdicts), 'claim')}.", *counts])


def write(conclusions: Conclusions) -> None:
    blocks: list[Block] = [_overview(conclusions)]
    for number, conclusion in enumerate(conclusions.each, 1):
        blocks.append(_study_section(conclusion, f"study-{number}", conclusions.folder))
    if runs := [run for conclusion in conclusions.each for run in conclusion.runs]:
        blocks.append(_environment(runs))
    subjects = dict.fromkeys(finding.subject for conclusion in conclusions.each for finding in conclusion.findings)

    files = WrittenFiles(conclusions.folder)
    csv_files.write_frame(files, CLAIMS, conclusions.claims)
    csv_files.write_frame(files, FINDINGS, conclusions.findings)
    html.write(files, Section("Studies", blocks), "Which claims hold?", styles_of(list(subjects)))


def _overview(conclusions: Conclusions) -> Section:
    rows = [
        [Cell(conclusion.study.name), Cell(conclusion.verdict), Cell(conclusion.study.claim)]
        for conclusion in conclusions.each
    ]
    blocks: list[Block] = [
        Paragraph(tally(conclusions), "lead"),
        Paragraph(_RULE, "quiet"),
        ReportTable("Claims", ["Study", "Verdict", "Claim"], rows),
    ]
    return Section("Verdicts", blocks, "verdict")


def _environment(runs: Sequence[Results]) -> Section:
    machine = runs[0].plan.origins[0].environment
    estimators = [estimator for run in runs for estimator in run.plan.estimators]
    table = setups.facts_table("Environment", setups.machine_facts(machine, estimators))
    return Section("Environment", [table], "environment")


def _study_section(conclusion: Conclusion, anchor: str, folder: Path) -> Section:
    study = conclusion.study
    blocks: list[Block] = [Paragraph(study.claim, "lead"), Paragraph(f"Verdict: {conclusion.verdict}.", "lead")]
    if study.description:
        blocks.append(Paragraph(study.description, "quiet"))
    if conclusion.problem:
        blocks.append(Paragraph(f"Not finished: {conclusion.problem}", "bad"))
    if conclusion.details:
        blocks.append(CodeBlock(conclusion.details))
    if groups := grouped_by_quantity(conclusion.findings):
        rows = [_row(finding) for findings in groups for finding in findings]
        blocks.append(ReportTable("Findings", ["Quantity", "Of", "Measured", "Expected", "Verdict"], rows))
        blocks += side_by_side([_figure(findings) for findings in groups], has_legend=False)
    for run in conclusion.runs:
        dataset = run.plan.datasets[0]
        path = (run.folder / REPORT).relative_to(folder).as_posix()
        blocks.append(FileLink(f"The trials on {dataset.name}: {descriptions.describe_dataset(dataset)}", path))
        blocks += [Paragraph(note, "notice") for note in descriptions.timing_notes(run)]
    return Section(study.name, blocks, anchor)


def _row(finding: Finding) -> list[Cell]:
    return [
        Cell(finding.quantity),
        cells.name(finding.subject),
        cells.ranged(finding.interval, "{:.4g}".format),
        Cell(expectation(finding)),
        Cell(verdict_on(finding)),
    ]


def _figure(findings: Sequence[Finding]) -> Figure:
    """Draws the findings of one quantity, between dashed lines at the ends of the expected range."""
    first = findings[0]
    bounds = [bound for bound in (first.at_least, first.at_most) if math.isfinite(bound)]
    series = [Series.vertical_guide(bound, rows=len(findings)) for bound in bounds]
    for row, finding in enumerate(findings):
        series.append(Series.of_interval(finding.interval, row, finding.subject))
    x = ChartAxis(f"expected: {expectation(first)}")
    y = ChartAxis(labels=[finding.subject for finding in findings])
    return Figure(first.quantity, x, y, series)
