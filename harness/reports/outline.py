"""What the report says, and in which order."""

from harness.analysis import learning_curves
from harness.analysis.dataset_results import DatasetResults
from harness.analysis.results import Results
from harness.analysis.scaling import scalings_of
from harness.core.wording import count

from . import descriptions
from .document import Block, CodeBlock, Figure, Paragraph, Section, section, side_by_side
from .sections import bias_variance, charts, diagnostics, leaderboard, pairings, scaling, setups, verdicts

_MOST_DATASETS_UNFOLDED = 6
_COLUMNS_NAMED = 20
_PARETO_NOTE = "The dashed front joins the estimators that nothing cheaper matches."


def outline(run: Results) -> Section:
    blocks: list[Block] = [Section("Verdict", [*verdicts.of_run(run), *_notices(run)], "verdict")]
    if len(run.without_sweeps) == 1:
        blocks += _body_for_one_dataset(run, run.without_sweeps[0])
    else:
        blocks += _body_for_several_datasets(run)
    blocks += [
        Section("Estimators", setups.estimators(run), "estimators"),
        Section("Failures and skips", _failures(run), "failures"),
        Section("Environment", setups.environment(run), "environment"),
    ]
    return Section(run.plan.name, blocks)


def _notices(run: Results) -> list[Paragraph]:
    notices = [Paragraph(note, "notice") for note in descriptions.footnotes(run)]
    if failed := int(run.summary["failed"].sum()):
        notices.append(Paragraph(f"{count(failed, 'trial')} did not succeed: see Failures.", "bad"))
    return notices


def _body_for_one_dataset(run: Results, results: DatasetResults) -> list[Block]:
    return [
        _leaderboard(results, anchor="leaderboard"),
        *_pareto(charts.pareto(results), anchor="pareto"),
        *_bias_variance(run, results, anchor="bias"),
        *_pairs(run),
        *section("Curves", _curves(results) + _scalings(run), anchor="curves"),
        Section(results.dataset.name, _details(run, results), "dataset-1"),
    ]


def _body_for_several_datasets(run: Results) -> list[Block]:
    blocks = [*_overall(run), *_pairs(run), *section("Scaling", _scalings(run), anchor="curves")]
    is_folded = len(run.without_sweeps) > _MOST_DATASETS_UNFOLDED
    for number, results in enumerate(run.without_sweeps, 1):
        name = results.dataset.name
        contents = [
            *verdicts.of_dataset(results),
            _leaderboard(results),
            *_pareto(charts.pareto(results)),
            *_bias_variance(run, results),
            *section("Curves", _curves(results)),
            Section("The data, and the errors", _details(run, results)),
        ]
        blocks.append(Section(name, contents, f"dataset-{number}", is_folded, subject=name))
    return blocks


def _overall(run: Results) -> list[Block]:
    rankings = run.rankings
    if rankings is None:
        return []
    blocks: list[Block] = [leaderboard.overall(rankings)]
    if len(rankings.ranked) > 1:
        blocks += side_by_side([charts.critical_difference(rankings)], has_legend=False)
    blocks.append(Section("Win rates", [leaderboard.win_rates(rankings)]))
    return [
        Section("Leaderboard", blocks, "leaderboard", subject="overall"),
        *_pareto(charts.overall_pareto(rankings), anchor="pareto", subject="overall"),
    ]


def _leaderboard(results: DatasetResults, anchor: str = "") -> Section:
    dataset = descriptions.describe_dataset(results.dataset)
    metric = descriptions.metric_and_direction(results)
    blocks: list[Block] = [Paragraph(f"{dataset}. Ranked by {metric}.", "quiet"), leaderboard.of_dataset(results)]
    models = leaderboard.models(results)
    if models.rows:
        blocks.append(Section("Models and prediction", [models]))
    blocks += section("Tuning", setups.tuning(results), is_folded=True)
    return Section("Leaderboard", blocks, anchor)


def _pareto(figures: list[Figure], anchor: str = "", subject: str = "") -> list[Block]:
    drawn = side_by_side(figures)
    if not drawn:
        return []
    return [Section("Accuracy against cost", [*drawn, Paragraph(_PARETO_NOTE, "quiet")], anchor, subject=subject)]


def _pairs(run: Results) -> list[Block]:
    return section("In-house against official", pairings.of_run(run), anchor="pairs")


def _bias_variance(run: Results, results: DatasetResults, anchor: str = "") -> list[Block]:
    decompositions = run.decompositions(results)
    if not decompositions:
        return []
    table = bias_variance.table(decompositions, results.dataset.posed_task)
    figure = bias_variance.figure(decompositions)
    return [Section("Bias and variance", [table, *side_by_side([figure])], anchor)]


def _curves(results: DatasetResults) -> list[Block]:
    curves = learning_curves.learning_curves_of(results)
    if not curves:
        return []
    loss = results.dataset.posed_task.loss
    return [
        *side_by_side(charts.loss_against_time(curves, loss)),
        Section("Time to quality", [leaderboard.time_to_quality(curves, loss)]),
    ]


def _scalings(run: Results) -> list[Block]:
    blocks: list[Block] = []
    for sweep in scalings_of(run.by_dataset):
        if sweep.series():
            title = scaling.title_of(sweep)
            contents = [*side_by_side(scaling.figures(sweep)), scaling.fit_times(sweep)]
            blocks.append(Section(title, contents, subject=title))
    return blocks


def _details(run: Results, results: DatasetResults) -> list[Block]:
    dataset = results.dataset
    lines = [
        *descriptions.describe_columns(dataset, _COLUMNS_NAMED),
        *dataset.notes,
        *descriptions.trial_notes(results),
    ]
    return [
        *(Paragraph(line, "quiet") for line in lines),
        diagnostics.column_profiles(dataset),
        *diagnostics.of_dataset(run, results),
    ]


def _failures(run: Results) -> list[Block]:
    blocks: list[Block] = []
    for group in descriptions.unsuccessful_trials(run):
        blocks.append(Paragraph(str(group), "quiet" if group.were_skipped else "bad"))
        if group.details:
            blocks.append(Section("Traceback and output", [CodeBlock(group.details)], is_folded=True))
    if not blocks:
        return [Paragraph("None.", "quiet")]
    return blocks
