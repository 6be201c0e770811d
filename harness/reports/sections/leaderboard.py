"""The tables that rank the estimators: on one dataset, and over all of them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from harness.analysis import learning_curves
from harness.analysis.dataset_results import FAILURES, DatasetResults
from harness.analysis.learning_curves import LearningCurve
from harness.analysis.rankings import Rankings
from harness.analysis.verdicts import Verdict, verdict_of
from harness.reports import cells, formatting
from harness.reports.costs import COSTS, FIT_TIME, MEMORY, PREDICT_TIME, Cost
from harness.reports.descriptions import READING_SCORES
from harness.reports.document import Cell, ReportTable
from harness.statistics.means import Interval

from .versions import version_of


def of_dataset(results: DatasetResults) -> ReportTable:
    verdict = verdict_of(results)
    metric = results.dataset.metric
    other_metrics = _other_metrics(results)
    is_on_gpu = any(estimator.origin.environment.gpu for estimator in results.estimators)

    rows = []
    for index in results.order:
        estimator = results.estimators[index]
        p_value = results.p_values[verdict.best, index] if verdict else math.nan
        row = [
            _rank(results.ranks[index], index, verdict),
            cells.name(estimator.name, _remark(results, index)),
            _score(results, index, metric),
            cells.number(p_value, formatting.p_value),
            *(_score(results, index, other_metric) for other_metric in other_metrics),
            cells.cost(estimator, FIT_TIME.field),
            _against_the_fastest(results, index),
            cells.cost(estimator, PREDICT_TIME.field),
            cells.cost(estimator, MEMORY.field),
        ]
        if is_on_gpu:
            row.append(cells.cost(estimator, "peak_gpu_memory_mib"))
        rows.append(row)

    columns = ["#", "Estimator", metric, "p vs best", *other_metrics]
    columns += [FIT_TIME.column, "vs fastest", PREDICT_TIME.column, MEMORY.column]
    if is_on_gpu:
        columns.append("GPU memory")
    winners = int(np.sum(results.ranks == 1))
    return ReportTable("Leaderboard", columns, rows, READING_SCORES, "leaderboard", highlighted=winners)


def _other_metrics(results: DatasetResults) -> list[str]:
    """Returns the metrics that were scored, without the one that ranks."""
    first_trials = [estimator.succeeded[0] for estimator in results.estimators if estimator.succeeded]
    scored = dict.fromkeys(metric for trial in first_trials for metric in trial.scores)
    return [metric for metric in scored if metric != results.dataset.metric]


def _rank(rank: float, index: int, verdict: Verdict | None) -> Cell:
    if math.isnan(rank):
        return cells.EMPTY
    if verdict and index in verdict.alike:
        return Cell(f"≈ {rank:.0f}", rank)
    return Cell(f"{rank:.0f}", rank)


def _score(results: DatasetResults, index: int, metric: str) -> Cell:
    """The first row's score sets the number of decimals for its whole column."""
    top_score = results.score(metric).value[results.order[0]]
    return cells.score(results.score_of(index, metric), like=top_score)


def _against_the_fastest(results: DatasetResults, index: int) -> Cell:
    fastest = results.fastest_beside(index)
    if fastest is None:
        return cells.EMPTY
    ratio = results.ratio(FIT_TIME.field, index, fastest)
    return cells.ratio(ratio, results.were_timed_apart(index, fastest), results.estimators[index].machine)


def _remark(results: DatasetResults, index: int) -> str:
    estimator = results.estimators[index]
    remarks = []
    if version := version_of(estimator, results):
        remarks.append(version)
    if estimator.record.unmatched:
        remarks.append("unmatched")
    if estimator.record.untuned:
        remarks.append("untuned")
    lacking = {
        "failed": estimator.count(*FAILURES),
        "skipped": estimator.count("skipped"),
        "not run": sum(trial is None for trial in estimator.trials),
        "without a score": estimator.count("ok") - int(results.scored_splits[index]),
    }
    remarks += [f"{trials} of {len(estimator.trials)} {reason}" for reason, trials in lacking.items() if trials]
    return ", ".join(remarks)


def overall(rankings: Rankings) -> ReportTable:
    verdict = verdict_of(rankings)
    mean_ranks = rankings.mean_rank.value
    ratios_by_cost = [relative_costs(rankings, cost) for cost in COSTS]
    rows = []
    for index in rankings.order:
        position = math.nan
        if index in rankings.ranked:
            position = 1 + np.sum(mean_ranks < mean_ranks[index])
        row = [
            _rank(position, index, verdict),
            cells.name(rankings.estimators[index].name, _overall_remark(rankings, index)),
            cells.ranged(rankings.mean_rank_of(index), "{:.1f}".format),
            cells.ranged(rankings.win_rate_of(index), "{:.0%}".format),
            cells.ranged(rankings.elo.interval(index), "{:.0f}".format),
            *(_against_the_cheapest(rankings, ratios, index) for ratios in ratios_by_cost),
        ]
        rows.append(row)
    note = "With 95% intervals over the datasets. Costs: geometric means of the ratios to the cheapest estimator."
    columns = ["#", "Estimator", "Mean rank", "Win rate", "Elo", *(cost.column for cost in COSTS)]
    return ReportTable("Leaderboard", columns, rows, note, "leaderboard", highlighted=1 if verdict else 0)


def _overall_remark(rankings: Rankings, index: int) -> str:
    remarks = []
    datasets = int(rankings.dataset_counts[index])
    if datasets < len(rankings.by_dataset):
        remarks.append(f"{datasets} of {len(rankings.by_dataset)} datasets")
    name = rankings.estimators[index].name
    estimators = [estimator for results in rankings.by_dataset for estimator in results.estimators]
    if failed := sum(estimator.count(*FAILURES) for estimator in estimators if estimator.name == name):
        remarks.append(f"{failed} failed")
    return ", ".join(remarks)


def relative_costs(rankings: Rankings, cost: Cost) -> dict[int, Interval]:
    """Returns each estimator's cost over the cheapest one's. Baselines are left out."""
    compared = [index for index in rankings.order if not rankings.estimators[index].is_baseline]
    if not compared:
        return {}
    # If possible, the unit is an estimator that ran on every dataset.
    candidates = [index for index in compared if index in rankings.ranked] or compared
    cheapest = rankings.cheapest(cost.field, candidates, like=candidates[0])
    if cheapest is None:
        return {}
    return {index: ratio for index in compared if (ratio := rankings.ratio(cost.field, index, cheapest))}


def _against_the_cheapest(rankings: Rankings, ratios: Mapping[int, Interval], index: int) -> Cell:
    cheapest = next((other for other, ratio in ratios.items() if ratio.value == 1), index)
    return cells.ratio(ratios.get(index), rankings.were_timed_apart(index, cheapest))


def win_rates(rankings: Rankings) -> ReportTable:
    columns = ["Estimator"]
    rows = []
    for number, index in enumerate(rankings.order, 1):
        columns.append(f"#{number}")
        row = [cells.name(rankings.estimators[index].name, f"#{number}")]
        for rate in rankings.win_rates[index, rankings.order]:
            row.append(cells.EMPTY if math.isnan(rate) else Cell(f"{rate:.0%}", rate, shade=rate))
        rows.append(row)
    return ReportTable("Win rates", columns, rows, "The share of splits on which the row beats the column.", "matrix")


def models(results: DatasetResults) -> ReportTable:
    estimators = [results.estimators[index] for index in results.order]
    rows = [
        [
            cells.name(estimator.name),
            cells.number(estimator.median("rounds")),
            cells.number(estimator.median("trees")),
            cells.number(estimator.median("leaves")),
            cells.number(estimator.median("model_bytes"), formatting.size),
            cells.cost(estimator, "predict_one_seconds"),
            cells.number(estimator.median("batch_rows")),
            cells.cost(estimator, "predict_batch_seconds"),
        ]
        for estimator in estimators
        if estimator.succeeded
    ]
    columns = ["Estimator", "Rounds", "Trees", "Leaves", "Model", "One row", "Batch rows", "Batch"]
    note = "What was grown, as medians; and the time of a prediction, on the first split."
    return ReportTable("Models and prediction", columns, rows, note)


def time_to_quality(curves: Sequence[LearningCurve], loss: str) -> ReportTable:
    target = learning_curves.target_of(curves)

    def soonest_then_lowest(curve: LearningCurve) -> tuple[float, float]:
        seconds = curve.seconds_to(target)
        return math.inf if math.isnan(seconds) else seconds, curve.losses.min()

    rows = []
    for curve in sorted(curves, key=soonest_then_lowest):
        seconds = curve.seconds_to(target)
        lowest = curve.losses.min()
        row = [
            cells.name(curve.estimator.name, "" if curve.is_clocked else "times estimated"),
            Cell("never", math.inf) if math.isnan(seconds) else cells.cost(curve.estimator, FIT_TIME.field, seconds),
            cells.number(curve.rounds_to(target)),
            Cell(formatting.score(lowest, like=target), lowest),
        ]
        rows.append(row)
    shown_target = formatting.score(target, like=target)
    note = f"To reach {loss} {shown_target}, which is {learning_curves.TOLERANCE:.0%} above the lowest of any."
    return ReportTable("Time to quality", ["Estimator", "Time", "Rounds", f"Lowest {loss}"], rows, note)
