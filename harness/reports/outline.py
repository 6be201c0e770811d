"""What the report says, and in which order."""

from harness.analysis import learning_curves
from harness.analysis.dataset_results import DatasetResults
from harness.analysis.results import Results
from harness.analysis.scaling import scalings_of
from harness.core.wording import count

from . import descriptions
from .document import Block, Code, Figure, Section, Text, section, side_by_side
from .sections import bias_variance, charts, diagnostics, leaderboard, pairings, scaling, setups, verdicts

_MOST_DATASETS_UNFOLDED = 6
_PARETO_NOTE = "The dashed front joins the estimators that nothing cheaper matches."


def outline(results: Results) -> Section:
    contests = results.own_contests
    notices = [Text(note, "notice") for note in descriptions.footnotes(results)]
    if failed := int(results.summary["failed"].sum()):
        notices.append(Text(f"{count(failed, 'trial')} did not succeed: see Failures.", "bad"))
    pairs = section("In-house against official", pairings.of_run(results), anchor="pairs")
    blocks: list[Block] = [Section("Verdict", [*verdicts.of_run(results), *notices], "verdict")]
    if len(contests) == 1:
        [contest] = contests
        blocks += [*_ranking(contest, "leaderboard", "pareto"), *_bias_variance(results, contest, "bias"), *pairs]
        blocks += section("Curves", _curves(contest) + _scaling(results), anchor="curves")
        blocks.append(Section(contest.dataset.name, _details(results, contest), "dataset-1"))
    else:
        blocks += _overall(results) + pairs + section("Scaling", _scaling(results), anchor="curves")
        for number, contest in enumerate(contests, 1):
            name, is_folded = contest.dataset.name, len(contests) > _MOST_DATASETS_UNFOLDED
            own = [
                *verdicts.of_dataset(contest),
                *_ranking(contest),
                *_bias_variance(results, contest),
                *section("Curves", _curves(contest)),
            ]
            own.append(Section("The data, and the errors", _details(results, contest)))
            blocks.append(Section(name, own, f"dataset-{number}", is_folded, subject=name))
    blocks += [
        Section("Estimators", setups.estimators(results), "estimators"),
        Section("Failures and skips", _failures(results), "failures"),
        Section("Environment", setups.environment(results), "environment"),
    ]
    return Section(results.plan.name, blocks)


def _overall(results: Results) -> list[Block]:
    if (standings := results.standings) is None:
        return []
    blocks: list[Block] = [leaderboard.overall(standings)]
    if len(standings.ranked) > 1:
        blocks += side_by_side([charts.critical_difference(standings)], has_legend=False)
    blocks.append(Section("Win rates", [leaderboard.win_rates(standings)]))
    return [
        Section("Leaderboard", blocks, "leaderboard", subject="overall"),
        *_pareto(charts.overall_pareto(standings), "pareto", "overall"),
    ]


def _ranking(contest: DatasetResults, board_anchor: str = "", pareto_anchor: str = "") -> list[Block]:
    about = Text(
        f"{descriptions.describe_dataset(contest.dataset)}. Ranked by {descriptions.direction(contest)}.", "quiet"
    )
    blocks: list[Block] = [about, leaderboard.of_dataset(contest)]
    if (models := leaderboard.models(contest)).rows:
        blocks.append(Section("Models and prediction", [models]))
    blocks += section("Tuning", setups.tuning(contest), is_folded=True)
    return [
        Section("Leaderboard", blocks, board_anchor),
        *_pareto(charts.pareto(contest), pareto_anchor),
    ]


def _pareto(figures: list[Figure], anchor: str, subject: str = "") -> list[Block]:
    drawn = side_by_side(figures)
    return [Section("Accuracy against cost", [*drawn, Text(_PARETO_NOTE, "quiet")], anchor, subject=subject)] * bool(
        drawn
    )


def _bias_variance(results: Results, contest: DatasetResults, anchor: str = "") -> list[Block]:
    if (found := bias_variance.of_dataset(results, contest)) is None:
        return []
    return [Section("Bias and variance", [found[0], *side_by_side([found[1]])], anchor)]


def _curves(contest: DatasetResults) -> list[Block]:
    if not (courses := learning_curves.learning_curves_of(contest)):
        return []
    loss = contest.dataset.posed_task.loss
    times = Section("Time to quality", [leaderboard.time_to_quality(courses, loss)])
    return [*side_by_side(charts.loss_against_time(courses, loss)), times]


def _scaling(results: Results) -> list[Block]:
    return [
        Section(title := scaling.title_of(one), [*side_by_side(scaling.figures(one)), scaling.grid(one)], subject=title)
        for one in scalings_of(results.contests)
        if one.series()
    ]


def _details(results: Results, contest: DatasetResults) -> list[Block]:
    dataset = contest.dataset
    lines = [*descriptions.describe_columns(dataset, 20), *dataset.notes, *descriptions.trial_notes(contest)]
    return [
        *(Text(line, "quiet") for line in lines),
        *diagnostics.profile(dataset),
        *diagnostics.of_dataset(results, contest),
    ]


def _failures(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for setback in descriptions.setbacks(results):
        blocks.append(Text(str(setback), "quiet" if setback.status == "skipped" else "bad"))
        blocks += section("Traceback and output", [Code(setback.details)] * bool(setback.details), is_folded=True)
    return blocks or [Text("None.", "quiet")]
