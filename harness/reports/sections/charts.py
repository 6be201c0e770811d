"""The figures that compare the estimators."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.analysis import learning_curves
from harness.analysis.dataset_results import DatasetResults
from harness.analysis.learning_curves import LearningCurve
from harness.analysis.rankings import Rankings
from harness.reports.costs import COSTS, FIT_TIME
from harness.reports.descriptions import metric_and_direction
from harness.reports.document import ChartAxis, Figure, Series
from harness.reports.formatting import with_machine
from harness.statistics import ratings

from .leaderboard import relative_costs

_MOST_MEDIAN_GAPS = 10  # An estimator is off the scale if it trails the best by this many times the median gap.


@dataclass(frozen=True)
class _ParetoPoint:
    estimator: str
    cost: float
    score: float
    higher_is_better: bool

    @property
    def loss(self) -> float:
        return -self.score if self.higher_is_better else self.score


def pareto(results: DatasetResults) -> list[Figure]:
    """A baseline is far off both scales, so it is drawn only when alone. Each machine has its figures apart."""
    scores = results.score(results.dataset.metric).value
    drawn = {index: results.estimators[index] for index in results.ranked_without_baselines}
    figures = []
    for machine in sorted({estimator.machine for estimator in drawn.values()}):
        for cost in COSTS:
            points = []
            for index, estimator in drawn.items():
                if estimator.machine == machine:
                    median = max(estimator.median(cost.field), cost.least_drawn)
                    points.append(_ParetoPoint(estimator.name, median, scores[index], results.higher_is_better))
            title = with_machine(f"Accuracy against {cost.name}", machine)
            x = ChartAxis(cost.axis_title, log=True)
            figures.append(_pareto_figure(title, x, ChartAxis(metric_and_direction(results)), points))
    return figures


def overall_pareto(rankings: Rankings) -> list[Figure]:
    figures = []
    for cost in COSTS:
        points = [
            _ParetoPoint(rankings.estimators[index].name, ratio.value, rankings.elo.value[index], higher_is_better=True)
            for index, ratio in relative_costs(rankings, cost).items()
        ]
        x = ChartAxis(f"{cost.name}, times the least", log=True)
        figures.append(_pareto_figure(f"Accuracy against {cost.name}", x, ChartAxis("Elo (higher is better)"), points))
    return figures


def _pareto_figure(title: str, x: ChartAxis, y: ChartAxis, points: Sequence[_ParetoPoint]) -> Figure:
    """Estimators that are far worse would flatten the rest, so the note only names them."""
    points = [point for point in points if np.isfinite([point.cost, point.score]).all()]
    if not points:
        return Figure(title, x, y, [])
    front = _pareto_front(points)
    worst_drawn = _worst_loss_drawn(points, front)
    marks = [Series([point.cost], [point.score], point.estimator) for point in points if point.loss <= worst_drawn]
    note = f"On the front: {', '.join(point.estimator for point in front)}."
    if off_scale := [point.estimator for point in points if point.loss > worst_drawn]:
        note += f" Off the scale: {', '.join(off_scale)}."
    # The front is a staircase, which keeps each score until the next point's cost.
    corners = np.array([(point.cost, point.score) for point in front]).repeat(2, axis=0)
    staircase = Series(corners[1:, 0].tolist(), corners[:-1, 1].tolist(), mode="dashes")
    return Figure(title, x, y, [staircase, *marks], note)


def _pareto_front(points: Sequence[_ParetoPoint]) -> list[_ParetoPoint]:
    """Returns the points that nothing cheaper matches, from the cheapest to the most accurate."""
    front: list[_ParetoPoint] = []
    for point in sorted(points, key=lambda point: (point.cost, point.loss)):
        if not front or point.loss < front[-1].loss:
            front.append(point)
    return front


def _worst_loss_drawn(points: Sequence[_ParetoPoint], front: Sequence[_ParetoPoint]) -> float:
    """The whole front is always drawn."""
    best = front[-1].loss
    median_gap = float(np.median([point.loss for point in points])) - best
    if median_gap <= 0:
        return np.inf
    return max(best + _MOST_MEDIAN_GAPS * median_gap, front[0].loss)


def critical_difference(rankings: Rankings) -> Figure:
    """Returns Demšar's diagram, with a row for each estimator, and above those a bar for each clique."""
    ranks = rankings.mean_rank.value[rankings.ranked]
    names = [rankings.estimators[index].name for index in rankings.ranked]
    difference = rankings.critical_difference
    cliques = ratings.cliques(ranks, difference)
    top = -1 - len(cliques) / 2
    series = []
    for row, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        series.append(Series([rank, rank], [top + 0.25, row], name, "dashes"))
        series.append(Series([rank], [row], name))
    for number, (first, last) in enumerate(cliques, 1):
        height = top + number / 2
        series.append(Series([ranks[first] - 0.03, ranks[last] + 0.03], [height, height], mode="rule"))
    note = (
        f"A bar joins estimators whose mean ranks lie within the critical difference, {difference:.2f} (Nemenyi, 5%)."
    )
    y = ChartAxis(labels=names, limits=(top, len(names) - 0.5))
    return Figure("Critical difference", ChartAxis("mean rank (lower is better)"), y, series, note)


def loss_against_time(curves: Sequence[LearningCurve], loss: str) -> list[Figure]:
    target = learning_curves.target_of(curves)
    x = ChartAxis(FIT_TIME.axis_title, log=True)
    y = ChartAxis(f"held-out {loss}", limits=_loss_limits(curves, target))
    note = f"The dashed line lies {learning_curves.TOLERANCE:.0%} above the lowest loss."
    figures = []
    for machine in sorted({curve.estimator.machine for curve in curves}):
        on_machine = [curve for curve in curves if curve.estimator.machine == machine]
        start = min(curve.seconds[0] for curve in on_machine)
        end = max(curve.seconds[-1] for curve in on_machine)
        series = [Series([start, end], [target, target], mode="dashes")]
        for curve in on_machine:
            series.append(Series(curve.seconds.tolist(), curve.losses.tolist(), curve.estimator.name, "marked line"))
        figures.append(Figure(with_machine("Loss against fit time", machine), x, y, series, note))
    return figures


def _loss_limits(curves: Sequence[LearningCurve], target: float) -> tuple[float, float] | None:
    """The first rounds lie far above the rest, so the axis cuts them off. It shows the target and each curve's end."""
    lowest = min(curve.losses.min() for curve in curves)
    highest_start = max(curve.losses[0] for curve in curves)
    highest_end = max(curve.losses[-1] for curve in curves)
    span = max(1.3 * (highest_end - lowest), 0.3 * (highest_start - lowest), 2 * (target - lowest))
    if not span:
        return None
    return lowest - span / 20, lowest + span


def spread(results: DatasetResults) -> Figure:
    names = []
    series = []
    for row, index in enumerate(results.ranked_without_baselines):
        estimator = results.estimators[index]
        scores = estimator.scores(results.dataset.metric).tolist()
        names.append(estimator.name)
        series.append(Series(scores, [row + 0.28] * len(scores), estimator.name, "dots"))
        series.append(Series.of_interval(results.score_of(index), row, estimator.name))
    note = "A dot for each split. Intervals may overlap where a lead is steady, since all meet the same splits."
    x = ChartAxis(metric_and_direction(results))
    return Figure("Spread over the splits", x, ChartAxis(labels=names), series, note)
