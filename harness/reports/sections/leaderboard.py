"""The tables that rank the estimators: on one dataset, and over all of them."""

import math

import numpy as np

from harness.analysis import learning_curves
from harness.analysis.dataset_results import FAILURES, DatasetResults, EstimatorResults
from harness.analysis.rankings import Rankings
from harness.analysis.verdicts import Verdict, verdict_of
from harness.reports import cells, formatting
from harness.reports.descriptions import READING_SCORES
from harness.reports.document import Cell, ReportTable
from harness.statistics.means import Interval

from .versions import version_of

COSTS = {"fit_seconds": "Fit", "predict_seconds": "Predict", "peak_memory_mib": "Memory"}


def of_dataset(contest: DatasetResults) -> ReportTable:
    metric, verdict = contest.dataset.metric, verdict_of(contest)
    measured = (name for one in contest.entrants for own in one.succeeded[:1] for name in own.scores)
    likes = {name: contest.score(name).value[contest.order[0]] for name in dict.fromkeys([metric, *measured])}
    is_on_gpu = any(one.origin.environment.gpu for one in contest.entrants)
    rows, memories = [], {"peak_memory_mib": "Memory"} | ({"peak_gpu_memory_mib": "GPU memory"} if is_on_gpu else {})
    for place in contest.order:
        entrant, fastest = contest.entrants[place], contest.fastest_beside(place)
        first, *others = (cells.score(contest.score_of(place, name), like) for name, like in likes.items())
        ratio = None if fastest is None else contest.ratio("fit_seconds", place, fastest)
        mark = "†" * (fastest is not None and contest.were_timed_apart(place, fastest))
        mark += f" [{entrant.machine}]" * bool(entrant.machine)
        fit, predict, *memory = (cells.cost(entrant, cost) for cost in COSTS | memories)
        p_value = cells.number(contest.p_values[verdict.best, place], formatting.p_value) if verdict else cells.EMPTY
        remarks = [version_of(entrant, contest), _remark(entrant, int(np.sum(~np.isnan(contest.losses[place]))))]
        name = cells.name(entrant.name, ", ".join(filter(None, remarks)))
        rank = _rank(contest.ranks[place], place, verdict)
        rows.append(
            [rank, name, first, p_value, *others, fit, cells.ranged(ratio, formatting.times, mark), predict, *memory]
        )
    columns = ["#", "Estimator", metric, "p vs best", *list(likes)[1:], "Fit", "vs fastest", "Predict"]
    columns += memories.values()
    return ReportTable("Leaderboard", columns, rows, READING_SCORES, "leaderboard", int(np.sum(contest.ranks == 1)))


def _rank(rank: float, place: int, verdict: Verdict | None) -> Cell:
    return (
        cells.EMPTY if math.isnan(rank) else Cell(f"{'≈ ' * bool(verdict and place in verdict.alike)}{rank:.0f}", rank)
    )


def _remark(entrant: EstimatorResults, scored: int) -> str:
    counts = {"failed": entrant.count(*FAILURES), "skipped": entrant.count("skipped")}
    counts |= {
        "not run": sum(trial is None for trial in entrant.trials),
        "without a score": entrant.count("ok") - scored,
    }
    flags = ["unmatched"] * entrant.estimator.unmatched + ["untuned"] * entrant.estimator.untuned
    return ", ".join(flags + [f"{number} of {len(entrant.trials)} {what}" for what, number in counts.items() if number])


def overall(standings: Rankings) -> ReportTable:
    verdict, rows, ranks = verdict_of(standings), [], standings.mean_rank
    relative = {cost: relative_costs(standings, cost) for cost in COSTS}
    for place in standings.order:
        name, datasets = standings.estimators[place].name, int(standings.datasets[place])
        failed = sum(
            one.count(*FAILURES) for contest in standings.contests for one in contest.entrants if one.name == name
        )
        remarks = [f"{datasets} of {len(standings.contests)} datasets"] * (datasets < len(standings.contests))
        position = math.nan if math.isnan(ranks.value[place]) else 1 + np.sum(ranks.value < ranks.value[place])
        rows.append(
            [
                _rank(position, place, verdict),
                cells.name(name, ", ".join(remarks + [f"{failed} failed"] * (failed > 0))),
                cells.ranged(ranks.interval(place).within(1, len(standings.ranked)), "{:.1f}".format),
                cells.ranged(standings.win_rate.interval(place).within(0, 1), "{:.0%}".format),
                cells.ranged(Interval(*(part[place] for part in standings.elo)), "{:.0f}".format),
                *(
                    cells.ranged(own.get(place), formatting.times, _mark(standings, own, place))
                    for own in relative.values()
                ),
            ]
        )
    note = "With 95% intervals over the datasets. Costs: geometric means of the ratios to the cheapest estimator."
    columns = ["#", "Estimator", "Mean rank", "Win rate", "Elo", *COSTS.values()]
    return ReportTable("Leaderboard", columns, rows, note, "leaderboard", int(verdict is not None))


def relative_costs(standings: Rankings, cost: str) -> dict[int, Interval]:
    racers = [place for place in standings.order if not standings.estimators[place].is_baseline]
    steady = [place for place in racers if place in standings.ranked] or racers
    if not racers or (cheapest := standings.cheapest(cost, steady, like=steady[0])) is None:
        return {}
    return {place: ratio for place in racers if (ratio := standings.ratio(cost, place, cheapest))}


def _mark(standings: Rankings, ratios: dict[int, Interval], place: int) -> str:
    unit = next((other for other, ratio in ratios.items() if ratio.value == 1), place)
    return "†" * any(contest.were_timed_apart(*pair) for contest, pair in standings.meetings(place, unit))


def win_rates(standings: Rankings) -> ReportTable:
    rows = [
        [
            cells.name(standings.estimators[place].name, f"#{number}"),
            *(
                cells.EMPTY if math.isnan(rate) else Cell(f"{rate:.0%}", rate, shade=rate)
                for rate in standings.win_rates[place, standings.order]
            ),
        ]
        for number, place in enumerate(standings.order, 1)
    ]
    columns = ["Estimator", *(f"#{number}" for number in range(1, len(rows) + 1))]
    return ReportTable("Win rates", columns, rows, "The share of splits on which the row beats the column.", "matrix")


def models(contest: DatasetResults) -> ReportTable:
    rows = []
    for entrant in (contest.entrants[place] for place in contest.order if contest.entrants[place].succeeded):
        rows.append(
            [
                cells.name(entrant.name),
                *(cells.number(entrant.median(name)) for name in ("rounds", "trees", "leaves")),
                cells.number(entrant.median("model_bytes"), formatting.size),
                cells.cost(entrant, "predict_one_seconds"),
                cells.number(entrant.median("batch_rows")),
                cells.cost(entrant, "predict_batch_seconds"),
            ]
        )
    columns = ["Estimator", "Rounds", "Trees", "Leaves", "Model", "One row", "Batch rows", "Batch"]
    return ReportTable(
        "Models and prediction",
        columns,
        rows,
        "What was grown, as medians; and the time of a prediction, on the first split.",
    )


def time_to_quality(courses: list[learning_curves.LearningCurve], loss: str) -> ReportTable:
    target, rows = learning_curves.target_of(courses), []
    for course in sorted(
        courses, key=lambda own: (np.nan_to_num(own.reaches(target)[0], nan=np.inf), own.losses.min())
    ):
        seconds, rounds = course.reaches(target)
        rows.append(
            [
                cells.name(course.entrant.name, "" if course.is_clocked else "times estimated"),
                Cell("never", math.inf) if math.isnan(seconds) else cells.cost(course.entrant, "fit_seconds", seconds),
                cells.number(rounds),
                Cell(formatting.score(course.losses.min(), target), course.losses.min()),
            ]
        )
    shown = formatting.score(target, target)
    note = f"To reach {loss} {shown}, which is {learning_curves.TOLERANCE:.0%} above the lowest of any."
    return ReportTable("Time to quality", ["Estimator", "Time", "Rounds", f"Lowest {loss}"], rows, note)
