"""Each reimplementation beside its official counterpart, and each variant beside its base."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from harness.analysis.dataset_results import COSTS, DatasetResults
from harness.analysis.rankings import Rankings
from harness.analysis.results import Results
from harness.reports import cells, formatting
from harness.reports.document import Axis, Block, Cell, Figure, ReportTable, Section, Series, side_by_side
from harness.statistics.means import Interval

from .versions import version_of

_TITLES = {"fit_seconds": "Fit speed", "predict_seconds": "Predict speed", "peak_memory_mib": "Memory saving"}
_NOTE = "A variant is paired with its base. A ratio above 1× favours the first of a pair; its interval is at 95%."
_Ratios = dict[tuple[str, str], list[Interval | None]]  # for each pair of names, one for each cost
_COLUMNS = ["Dataset", "Estimator", "Against", "Accuracy", "Score less the other's", "p", *_TITLES.values()]


def of_run(results: Results) -> list[Block]:
    """Over all the datasets, and on each."""
    contests = results.own_contests
    if not (rows := [row for contest in contests for row in _rows(contest)]):
        return []
    each = ReportTable("Pairs on each dataset", _COLUMNS, rows, _NOTE)
    if len(contests) == 1:
        [contest] = contests
        names = [entrant.name for entrant in contest.entrants]
        ratios = {(names[own], names[other]): _ratios(contest, own, other) for own, other in _pairs(contest)}
        return [each.only(_COLUMNS[1:]), *_figures(ratios)]
    return [
        *(_overall(results.standings) if results.standings else []),
        Section("On each dataset", [each], is_folded=True),
    ]


def _overall(standings: Rankings) -> list[Block]:
    names, ratios, rows = [one.name for one in standings.estimators], _Ratios(), []
    for own, estimator in enumerate(standings.estimators):
        if estimator.paired_with in names:
            other = names.index(estimator.paired_with)
            ratios[names[own], names[other]] = savings = _ratios(standings, own, other)
            meetings = standings.meetings(own, other)
            outcomes = Counter(_outcome(contest, *pair) for contest, pair in meetings)
            tally = ", ".join(f"{outcome} on {datasets}" for outcome, datasets in sorted(outcomes.items()))
            mark = "†" * any(contest.were_timed_apart(*pair) for contest, pair in meetings)
            shown = (cells.ranged(ratio, formatting.times, mark) for ratio in savings)
            rows.append([cells.name(names[own]), cells.name(names[other]), Cell(tally), *shown])
    return [ReportTable("Pairs", [*_COLUMNS[1:4], *_TITLES.values()], rows, _NOTE), *_figures(ratios)] if rows else []


def _ratios(field: DatasetResults | Rankings, own: int, other: int) -> list[Interval | None]:
    return [field.ratio(cost, other, own) for cost in COSTS]


def _figures(ratios: _Ratios) -> list[Block]:
    return side_by_side([_figure(title, ratios, at) for at, title in enumerate(_TITLES.values())], has_legend=False)


def _pairs(contest: DatasetResults) -> Iterator[tuple[int, int]]:
    for place, entrant in enumerate(contest.entrants):
        other = contest.place_of(entrant.estimator.paired_with)
        if other is not None and entrant.succeeded and contest.entrants[other].succeeded:
            yield place, other


def _outcome(contest: DatasetResults, own: int, other: int) -> str:
    if np.isnan(contest.ranks[[own, other]]).any():
        return "not compared"
    if not contest.differ(own, other):
        return "alike"
    return "better" if contest.ranks[own] < contest.ranks[other] else "worse"


def _rows(contest: DatasetResults) -> Iterator[list[Cell]]:
    for own, other in _pairs(contest):
        like, mark = contest.losses[other, 0], "†" * contest.were_timed_apart(own, other)
        yield [
            Cell(contest.dataset.name),
            *(_name(contest, place) for place in (own, other)),
            Cell(_outcome(contest, own, other)),
            cells.score(contest.differences.interval(own, other), like),
            cells.number(contest.p_values[own, other], formatting.p_value),
            *(cells.ranged(ratio, formatting.times, mark) for ratio in _ratios(contest, own, other)),
        ]


def _name(contest: DatasetResults, place: int) -> Cell:
    entrant = contest.entrants[place]
    return cells.name(entrant.name, version_of(entrant, contest))


def _figure(title: str, ratios: _Ratios, at: int) -> Figure:
    series = [
        Series([ratio.value], [row], name, x_ends=[(ratio.low, ratio.high)])
        for row, ((name, _), own) in enumerate(ratios.items())
        if (ratio := own[at])
    ]
    even = Series([1, 1], [-0.5, len(ratios) - 0.5], mode="dashes")
    return Figure(
        title, Axis("times its counterpart's", log=True), Axis(labels=[name for name, _ in ratios]), [even, *series]
    )
