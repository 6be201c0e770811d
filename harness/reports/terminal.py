"""What the terminal says before and after the trials."""

from rich import box
from rich.table import Table

from ..analysis import Results
from ..records import RunRecord
from ..store import REPORT
from ..wording import count
from . import leaderboard
from .screen import Screen, plain

_ROOMY_WIDTH = 110
_COLUMNS_NAMED = 20


def introduce(screen: Screen, plan: RunRecord, reused: int) -> None:
    for dataset in plan.datasets:
        screen.say(f"{dataset.name}: {leaderboard.describe_dataset(dataset)}")
        for line in [*leaderboard.describe_columns(dataset, _COLUMNS_NAMED), *dataset.notes]:
            screen.say(f"  {line}", "dim")
        for warning in dataset.warnings:
            screen.say(f"  {warning}", "yellow")
    saved = f", {reused:,} of them saved from before" if reused else ""
    screen.say(f"{count(len(plan.estimators), 'estimator')}, {count(len(plan.trials), 'trial')}{saved}.")


def conclude(screen: Screen, results: Results) -> None:
    screen.say()
    screen.say(leaderboard.headline(results.plan), "bold")
    for board in leaderboard.boards(results):
        screen.say()
        screen.say(f"{board.dataset.name}, ranked by {board.dataset.metric} ({board.direction})", "bold")
        screen.console.print(_table(board, roomy=screen.console.width >= _ROOMY_WIDTH))
        for note in board.notes:
            screen.say(note, "dim")
        for warning in board.dataset.warnings:
            screen.say(warning, "yellow")
    screen.say()
    screen.say("Scores: mean ± standard deviation over the splits. Times, memory and size: medians.", "dim")
    for estimator in results.plan.estimators:
        if estimator.unhonoured:
            screen.say(f"{estimator.name} could not honour {', '.join(estimator.unhonoured)}.", "dim")
    for note in leaderboard.footnotes(results):
        screen.say(note, "yellow")
    for group in leaderboard.setbacks(results):
        line = f"{group.estimator} on {group.dataset}, {group.trials} × {group.status}: {group.message}"
        screen.say(line, "yellow" if group.status == "skipped" else "red")
    screen.console.print(plain(f"Report: {results.folder / REPORT}"), soft_wrap=True)


def _table(board: leaderboard.Board, roomy: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    second = board.other_metrics[:1] if roomy else []
    table.add_column("#", justify="right")
    table.add_column("estimator", overflow="fold")
    for title in (board.dataset.metric, *second, "fit", "vs best", "predict", "memory", *["model"] * roomy):
        table.add_column(plain(title), justify="right", no_wrap=True)
    for row in board.rows:
        name = plain(row.estimator.replace(",", ", ").replace("[", " [")) + plain(
            f" ({row.remark})" if row.remark else "", "yellow"
        )
        scores = [f"{row.score} {row.spread}".strip(), *(row.other_scores[metric] for metric in second)]
        costs = [row.fit, row.ratio, row.predict, row.memory, *[row.model] * roomy]
        table.add_row(row.rank, name, *scores, *costs, style="bold" if row.rank == "1" else None)
    return table
