"""Each reimplementation beside its official counterpart, and each variant beside its base."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.analysis.dataset_results import DatasetResults
from harness.analysis.rankings import Rankings
from harness.analysis.results import Results
from harness.analysis.verdicts import Ranking, estimators_of
from harness.reports import cells, formatting
from harness.reports.costs import COSTS, Cost
from harness.reports.document import Block, Cell, ChartAxis, Figure, ReportTable, Section, Series, side_by_side
from harness.statistics.means import Interval

from .versions import version_of

_NOTE = "A variant is paired with its base. A ratio above 1× favours the first of a pair; its interval is at 95%."
_GAIN_COLUMNS = [cost.gain for cost in COSTS]
_PAIR_COLUMNS = ["Estimator", "Against", "Accuracy", "Score less the other's", "p", *_GAIN_COLUMNS]


@dataclass(frozen=True)
class _Gains:
    """The costs of an estimator's counterpart over the estimator's, so that a ratio above 1 favours the estimator."""

    estimator: str
    ratios: dict[Cost, Interval | None]
    were_timed_apart: bool

    def as_cells(self) -> list[Cell]:
        return [cells.ratio(ratio, self.were_timed_apart) for ratio in self.ratios.values()]


def of_run(run: Results) -> list[Block]:
    """Compares the pairs over all the datasets, and on each."""
    rows = [_row(results, *pair) for results in run.without_sweeps for pair in _pairs(results)]
    if not rows:
        return []
    table = ReportTable("Pairs on each dataset", ["Dataset", *_PAIR_COLUMNS], rows, _NOTE)
    if len(run.without_sweeps) == 1:
        [results] = run.without_sweeps
        gains = [_gains(results, *pair) for pair in _pairs(results)]
        return [table.only(_PAIR_COLUMNS), *_figures(gains)]
    blocks = _overall(run.rankings) if run.rankings else []
    return [*blocks, Section("On each dataset", [table], is_folded=True)]


def _overall(rankings: Rankings) -> list[Block]:
    names = [estimator.name for estimator in rankings.estimators]
    all_gains = []
    rows = []
    for index, estimator in enumerate(rankings.estimators):
        if estimator.paired_with not in names:
            continue
        counterpart = names.index(estimator.paired_with)
        matchups = rankings.matchups(index, counterpart)
        outcomes = Counter(_accuracy(matchup.results, matchup.first, matchup.second) for matchup in matchups)
        tally = ", ".join(f"{outcome} on {datasets}" for outcome, datasets in sorted(outcomes.items()))
        gains = _gains(rankings, index, counterpart)
        all_gains.append(gains)
        rows.append([cells.name(estimator.name), cells.name(names[counterpart]), Cell(tally), *gains.as_cells()])
    if not rows:
        return []
    columns = ["Estimator", "Against", "Accuracy", *_GAIN_COLUMNS]
    return [ReportTable("Pairs", columns, rows, _NOTE), *_figures(all_gains)]


def _pairs(results: DatasetResults) -> Iterator[tuple[int, int]]:
    """Yields the indices of each estimator and its counterpart, if both have a trial that succeeded."""
    for index, estimator in enumerate(results.estimators):
        counterpart = results.index_of(estimator.record.paired_with)
        if counterpart is not None and estimator.succeeded and results.estimators[counterpart].succeeded:
            yield index, counterpart


def _gains(ranking: Ranking, index: int, counterpart: int) -> _Gains:
    ratios = {cost: ranking.ratio(cost.field, counterpart, index) for cost in COSTS}
    return _Gains(estimators_of(ranking)[index].name, ratios, ranking.were_timed_apart(index, counterpart))


def _accuracy(
    results: DatasetResults, index: int, counterpart: int
) -> Literal["better", "worse", "alike", "not compared"]:
    if not results.are_ranked(index, counterpart):
        return "not compared"
    if not results.differ(index, counterpart):
        return "alike"
    return "better" if results.ranks[index] < results.ranks[counterpart] else "worse"


def _row(results: DatasetResults, index: int, counterpart: int) -> list[Cell]:
    return [
        Cell(results.dataset.name),
        _name(results, index),
        _name(results, counterpart),
        Cell(_accuracy(results, index, counterpart)),
        cells.score(results.differences.interval(index, counterpart), like=results.losses[counterpart, 0]),
        cells.number(results.p_values[index, counterpart], formatting.p_value),
        *_gains(results, index, counterpart).as_cells(),
    ]


def _name(results: DatasetResults, index: int) -> Cell:
    estimator = results.estimators[index]
    return cells.name(estimator.name, version_of(estimator, results))


def _figures(all_gains: Sequence[_Gains]) -> list[Block]:
    return side_by_side([_figure(all_gains, cost) for cost in COSTS], has_legend=False)


def _figure(all_gains: Sequence[_Gains], cost: Cost) -> Figure:
    series = [Series.vertical_guide(1, rows=len(all_gains))]
    for row, gains in enumerate(all_gains):
        if ratio := gains.ratios[cost]:
            series.append(Series.of_interval(ratio, row, gains.estimator))
    x = ChartAxis("times its counterpart's", log=True)
    y = ChartAxis(labels=[gains.estimator for gains in all_gains])
    return Figure(cost.gain, x, y, series)
