"""What the terminal says before and after the trials."""

import math
from collections.abc import Iterator

from rich import box
from rich.table import Table

from harness.analysis import learning_curves
from harness.analysis.dataset_results import DatasetResults
from harness.analysis.results import Results
from harness.analysis.scaling import scalings_of
from harness.core.wording import count
from harness.reports import cells, descriptions
from harness.reports.document import Code, ReportTable
from harness.reports.sections import bias_variance, leaderboard, scaling, verdicts
from harness.storage.records import RunRecord
from harness.storage.store import REPORT

from .screen import Screen, plain

_ROOMY_WIDTH = 110
_COLUMNS_NAMED = 20
_MOST_DATASETS = 10  # beyond, their own leaderboards are left to the report
_STYLES = {"lead": "bold", "quiet": "dim", "notice": "yellow", "bad": "red"}


def introduce(screen: Screen, plan: RunRecord, reused: int) -> None:
    for dataset in (dataset for dataset in plan.datasets if not dataset.sweep):
        screen.say(f"{dataset.name}: {descriptions.describe_dataset(dataset)}")
        for line in [*descriptions.describe_columns(dataset, _COLUMNS_NAMED), *dataset.notes]:
            screen.say(f"  {line}", "dim")
        for warning in dataset.warnings:
            screen.say(f"  {warning}", "yellow")
    saved = f", {reused:,} of them saved from before" if reused else ""
    screen.say(f"{count(len(plan.estimators), 'estimator')}, {count(len(plan.trials), 'trial')}{saved}.")


def conclude(screen: Screen, results: Results) -> None:
    if screen.console.quiet:
        return
    are_too_many = results.standings and len(results.own_contests) > _MOST_DATASETS
    for contest in [] if are_too_many else results.own_contests:
        _print_contest(screen, contest, with_warnings=len(results.own_contests) > 1)
        if found := bias_variance.of_dataset(results, contest):
            print_grid(screen, found[0].title, found[0], list(found[0].columns))
            screen.say(found[0].note, "dim")
    screen.say()
    screen.say(descriptions.READING_SCORES, "dim")
    if results.standings:
        board = leaderboard.overall(results.standings)
        print_grid(screen, "Over all the datasets", board.only(board.columns[:6]), ["Estimator", "Elo"])
    for one in scalings_of(results.contests):
        if (grid := scaling.grid(one)).rows:
            print_grid(screen, f"Fit time of {scaling.title_of(one)}", grid, [])
            screen.say(grid.note, "dim")
    for estimator in results.plan.estimators:
        if estimator.unhonoured:
            screen.say(f"{estimator.name} could not honour {', '.join(estimator.unhonoured)}.", "dim")
    for note in descriptions.footnotes(results):
        screen.say(note, "yellow")
    for setback in descriptions.setbacks(results):
        screen.say(str(setback), "yellow" if setback.status == "skipped" else "red")

    screen.say()
    screen.say(descriptions.headline(results), "bold")
    for block in verdicts.of_run(results):
        if isinstance(block, Code):
            for line in block.text.split("\n"):
                screen.console.print(plain(line, "cyan"), soft_wrap=True)
        else:
            screen.say(block.text, _STYLES.get(block.tone, ""))
    screen.say()
    screen.console.print(plain(f"Report: {results.folder / REPORT}"), soft_wrap=True)


def _print_contest(screen: Screen, contest: DatasetResults, with_warnings: bool) -> None:
    board, metric = leaderboard.of_dataset(contest), contest.dataset.metric
    is_roomy = screen.console.width >= _ROOMY_WIDTH
    shown = ["#", "Estimator", metric, "Fit", "vs fastest", "Memory", *["Predict"] * is_roomy]
    title = f"{contest.dataset.name}, ranked by {descriptions.direction(contest)}"
    print_grid(screen, title, board.only(shown), ["Estimator", metric, *["vs fastest"] * is_roomy])
    for note in [*_times_beside_the_fit(contest), *descriptions.trial_notes(contest)]:
        screen.say(note, "dim")
    for warning in contest.dataset.warnings if with_warnings else ():
        screen.say(warning, "yellow")


def _times_beside_the_fit(contest: DatasetResults) -> Iterator[str]:
    if len(courses := learning_curves.learning_curves_of(contest)) > 1:
        rows = leaderboard.time_to_quality(courses, contest.dataset.posed_task.loss).rows
        reached = ", ".join(f"{name.text} {time.text}" for name, time, *_ in rows if math.isfinite(time.value))
        yield f"Time to get within {learning_curves.TOLERANCE:.0%} of the boosters' lowest loss: {reached}."
    searches = {entrant.name: cells.cost(entrant, "tuning_seconds") for entrant in contest.entrants}
    if shown := [f"{name} {time.text}" for name, time in searches.items() if time.value > 0]:
        yield f"Tuning time for a split: {', '.join(shown)}."


def print_grid(screen: Screen, title: str, grid: ReportTable, detailed: list[str]) -> None:
    """Only the `detailed` columns show what the page has in small type."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, is_numeric in zip(grid.columns, grid.holds_numbers, strict=True):
        table.add_column(plain(name), justify="right" if is_numeric else "left", no_wrap=is_numeric, overflow="fold")
    for at, row in enumerate(grid.rows):
        words = [
            cell.in_one_line if name in detailed else cell.text for name, cell in zip(grid.columns, row, strict=True)
        ]
        table.add_row(*map(plain, words), style="bold" if at < grid.highlighted else None)
    screen.say()
    screen.say(title, "bold")
    screen.console.print(table)
