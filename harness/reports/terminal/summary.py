"""What the terminal says before and after the trials."""

import math
from collections.abc import Iterator

from harness.analysis import learning_curves
from harness.analysis.dataset_results import DatasetResults
from harness.analysis.results import Results
from harness.analysis.scaling import scalings_of
from harness.core.wording import count
from harness.reports import cells, descriptions
from harness.reports.costs import FIT_TIME, MEMORY, PREDICT_TIME
from harness.reports.document import CodeBlock
from harness.reports.sections import bias_variance, leaderboard, scaling, verdicts
from harness.storage.records import RunRecord
from harness.storage.store import REPORT

from .screen import Screen, plain
from .tables import print_table

_ROOMY_WIDTH = 110
_COLUMNS_NAMED = 20
_MOST_DATASETS = 10  # With more, only the report has a leaderboard for each.
_STYLES = {"lead": "bold", "quiet": "dim", "notice": "yellow", "bad": "red"}


def introduce(screen: Screen, plan: RunRecord, reused: int) -> None:
    for dataset in plan.datasets:
        if dataset.sweep:
            continue
        screen.say(f"{dataset.name}: {descriptions.describe_dataset(dataset)}")
        for line in [*descriptions.describe_columns(dataset, _COLUMNS_NAMED), *dataset.notes]:
            screen.say(f"  {line}", "dim")
        for warning in dataset.warnings:
            screen.say(f"  {warning}", "yellow")
    saved = f", {reused:,} of them saved from before" if reused else ""
    screen.say(f"{count(len(plan.estimators), 'estimator')}, {count(len(plan.trials), 'trial')}{saved}.")


def conclude(screen: Screen, run: Results) -> None:
    if screen.console.quiet:
        return
    if len(run.without_sweeps) <= _MOST_DATASETS or not run.rankings:
        for results in run.without_sweeps:
            _print_dataset(screen, run, results)
    screen.say()
    screen.say(descriptions.READING_SCORES, "dim")
    if run.rankings:
        shown = ["#", "Estimator", "Mean rank", "Win rate", "Elo", FIT_TIME.column]
        table = leaderboard.overall(run.rankings).only(shown)
        print_table(screen, "Over all the datasets", table, detailed=["Estimator", "Elo"])
    _print_scalings(screen, run)
    _print_notes(screen, run)
    _print_verdict(screen, run)
    screen.say()
    screen.console.print(plain(f"Report: {run.folder / REPORT}"), soft_wrap=True)


def _print_dataset(screen: Screen, run: Results, results: DatasetResults) -> None:
    _print_leaderboard(screen, results)
    for note in [*_times_beside_the_fit(results), *descriptions.trial_notes(results)]:
        screen.say(note, "dim")
    if len(run.without_sweeps) > 1:  # The verdict has the warnings of a single dataset.
        for warning in results.dataset.warnings:
            screen.say(warning, "yellow")
    if decompositions := run.decompositions(results):
        table = bias_variance.table(decompositions, results.dataset.posed_task)
        print_table(screen, table.title, table, detailed=table.columns)
        screen.say(table.note, "dim")


def _print_leaderboard(screen: Screen, results: DatasetResults) -> None:
    metric = results.dataset.metric
    shown = ["#", "Estimator", metric, FIT_TIME.column, "vs fastest", MEMORY.column]
    detailed = ["Estimator", metric]
    if screen.console.width >= _ROOMY_WIDTH:
        shown.append(PREDICT_TIME.column)
        detailed.append("vs fastest")
    title = f"{results.dataset.name}, ranked by {descriptions.metric_and_direction(results)}"
    print_table(screen, title, leaderboard.of_dataset(results).only(shown), detailed)


def _times_beside_the_fit(results: DatasetResults) -> Iterator[str]:
    curves = learning_curves.learning_curves_of(results)
    if len(curves) > 1:
        rows = leaderboard.time_to_quality(curves, results.dataset.posed_task.loss).rows
        reached = ", ".join(f"{name.text} {time.text}" for name, time, *_ in rows if math.isfinite(time.value))
        yield f"Time to get within {learning_curves.TOLERANCE:.0%} of the boosters' lowest loss: {reached}."
    tuning_times = {estimator.name: cells.cost(estimator, "tuning_seconds") for estimator in results.estimators}
    if tuned := [f"{name} {time.text}" for name, time in tuning_times.items() if time.value > 0]:
        yield f"Tuning time for a split: {', '.join(tuned)}."


def _print_scalings(screen: Screen, run: Results) -> None:
    for sweep in scalings_of(run.by_dataset):
        table = scaling.fit_times(sweep)
        if table.rows:
            print_table(screen, f"Fit time of {scaling.title_of(sweep)}", table)
            screen.say(table.note, "dim")


def _print_notes(screen: Screen, run: Results) -> None:
    for estimator in run.plan.estimators:
        if estimator.unhonoured:
            screen.say(f"{estimator.name} could not honour {', '.join(estimator.unhonoured)}.", "dim")
    for note in descriptions.footnotes(run):
        screen.say(note, "yellow")
    for group in descriptions.unsuccessful_trials(run):
        screen.say(str(group), "yellow" if group.were_skipped else "red")


def _print_verdict(screen: Screen, run: Results) -> None:
    screen.say()
    screen.say(descriptions.headline(run), "bold")
    for block in verdicts.of_run(run):
        if isinstance(block, CodeBlock):
            for line in block.text.split("\n"):
                screen.console.print(plain(line, "cyan"), soft_wrap=True)
        else:
            screen.say(block.text, _STYLES.get(block.tone, ""))
