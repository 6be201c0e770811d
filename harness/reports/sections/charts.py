"""The figures that compare the estimators."""

from collections.abc import Sequence

import numpy as np

from harness.analysis import learning_curves
from harness.analysis.dataset_results import PAGE_MIB, DatasetResults
from harness.analysis.rankings import Rankings
from harness.reports.descriptions import direction
from harness.reports.document import Axis, Figure, Series
from harness.statistics import ratings

from .leaderboard import COSTS, relative_costs

_AXES = {"fit_seconds": "fit time", "predict_seconds": "predict time", "peak_memory_mib": "peak memory"}
_MOST_USUAL_GAPS = 10


def pareto(contest: DatasetResults) -> list[Figure]:
    """A baseline is far off both scales, so it is drawn only when alone. Each machine has figures of its own."""
    scores, figures = contest.score(contest.dataset.metric).value, []
    for machine in sorted({contest.entrants[place].machine for place in contest.rivals}):
        own = {contest.entrants[at].name: at for at in contest.rivals if contest.entrants[at].machine == machine}
        for cost, title in _AXES.items():
            is_time = cost.endswith("seconds")
            points = {
                name: (max(contest.entrants[at].median(cost), 0 if is_time else PAGE_MIB), scores[at])
                for name, at in own.items()
            }
            x = Axis(f"{title}, {'seconds' if is_time else 'MiB'}", log=True)
            heading = f"Accuracy against {title}" + f" [{machine}]" * bool(machine)
            figures.append(_with_front(heading, x, direction(contest), points, contest.higher_is_better))
    return figures


def overall_pareto(standings: Rankings) -> list[Figure]:
    figures = []
    for cost in COSTS:
        ratios = relative_costs(standings, cost)
        points = {standings.estimators[at].name: (ratio.value, standings.elo[0][at]) for at, ratio in ratios.items()}
        x = Axis(f"{_AXES[cost]}, times the least", log=True)
        figures.append(_with_front(f"Accuracy against {_AXES[cost]}", x, "Elo (higher is better)", points, True))
    return figures


def _with_front(title: str, x: Axis, y_title: str, points: dict[str, tuple[float, float]], higher: bool) -> Figure:
    """The front joins those that nothing cheaper matches. The far worse would flatten the rest, and are only named."""
    sign, front = -1 if higher else 1, list[str]()
    losses = {name: sign * score for name, (cost, score) in points.items() if np.isfinite([cost, score]).all()}
    for name in sorted(losses, key=lambda name: (points[name][0], losses[name])):
        if not front or losses[name] < losses[front[-1]]:
            front.append(name)
    if not front:
        return Figure(title, x, Axis(y_title), [])
    best, usual = losses[front[-1]], np.median(list(losses.values()))
    bound = max(best + _MOST_USUAL_GAPS * (usual - best), losses[front[0]]) if usual > best else np.inf
    beyond = [name for name, loss in losses.items() if loss > bound]
    steps = np.array([points[name] for name in front]).repeat(2, axis=0)
    marks = [Series(points[name][:1], points[name][1:], name) for name in losses if name not in beyond]
    note = f"On the front: {', '.join(front)}." + f" Off the scale: {', '.join(beyond)}." * bool(beyond)
    line = Series(steps[1:, 0].tolist(), steps[:-1, 1].tolist(), mode="dashes")
    return Figure(title, x, Axis(y_title), [line, *marks], note)


def critical_difference(standings: Rankings) -> Figure:
    ranks, names = (
        standings.mean_rank.value[standings.ranked],
        [standings.estimators[at].name for at in standings.ranked],
    )
    difference = standings.critical_difference
    groups = ratings.cliques(ranks, difference)
    top = -1 - len(groups) / 2
    series = []
    for row, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        series += [Series([rank, rank], [top + 0.25, row], name, "dashes"), Series([rank], [row], name)]
    for number, (first, last) in enumerate(groups, 1):
        series.append(Series([ranks[first] - 0.03, ranks[last] + 0.03], [top + number / 2] * 2, mode="rule"))
    note = (
        f"A bar joins estimators whose mean ranks lie within the critical difference, {difference:.2f} (Nemenyi, 5%)."
    )
    y = Axis(labels=names, limits=(top, len(names) - 0.5))
    return Figure("Critical difference", Axis("mean rank (lower is better)"), y, series, note)


def loss_against_time(courses: Sequence[learning_curves.LearningCurve], loss: str) -> list[Figure]:
    """The first rounds lie far above the rest, and are cut off."""
    figures, target = [], learning_curves.target_of(list(courses))
    lowest, start = min(own.losses.min() for own in courses), max(own.losses[0] for own in courses)
    span = max(1.3 * (max(own.losses[-1] for own in courses) - lowest), 0.3 * (start - lowest), 2 * (target - lowest))
    y = Axis(f"held-out {loss}", limits=(lowest - span / 20, lowest + span) if span else None)
    for machine in sorted({course.entrant.machine for course in courses}):
        own = [course for course in courses if course.entrant.machine == machine]
        lines = [
            Series(course.seconds.tolist(), course.losses.tolist(), course.entrant.name, "marked line")
            for course in own
        ]
        ends = [min(course.seconds[0] for course in own), max(course.seconds[-1] for course in own)]
        title = "Loss against fit time" + f" [{machine}]" * bool(machine)
        note = f"The dashed line lies {learning_curves.TOLERANCE:.0%} above the lowest loss."
        series = [Series(ends, [target] * 2, mode="dashes"), *lines]
        figures.append(Figure(title, Axis("fit time, seconds", log=True), y, series, note))
    return figures


def spread(contest: DatasetResults) -> Figure:
    metric, series = contest.dataset.metric, []
    for row, place in enumerate(contest.rivals):
        entrant, mean = contest.entrants[place], contest.score_of(place)
        each = entrant.scores(metric)
        series.append(Series(each.tolist(), [row + 0.28] * len(each), entrant.name, "dots"))
        series.append(Series([mean.value], [row], entrant.name, x_ends=[(mean.low, mean.high)]))
    note = "A dot for each split. Intervals may overlap where a lead is steady, since all meet the same splits."
    labels = [contest.entrants[place].name for place in contest.rivals]
    return Figure("Spread over the splits", Axis(direction(contest)), Axis(labels=labels), series, note)
