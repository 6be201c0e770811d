"""The datasets of a run that are one dataset at several sizes."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harness.core import spec_strings
from harness.core.errors import UsageError
from harness.storage.records import Axis

from .dataset_results import DatasetResults, EstimatorResults


@dataclass(frozen=True)
class Scaling:
    name: str
    axis: Axis
    points: list[tuple[int, DatasetResults]]  # rising

    def series(self) -> dict[str, list[tuple[int, DatasetResults, int]]]:
        """For each estimator, the points that it completed, with its place in each."""
        series = defaultdict(list)
        for value, contest in self._points_on_like_threads():
            for place in np.flatnonzero(contest.is_complete).tolist():
                if not (entrant := contest.entrants[place]).estimator.is_baseline:
                    series[entrant.name].append((value, contest, place))
        return series

    def _points_on_like_threads(self) -> list[tuple[int, DatasetResults]]:
        """Other programs may have left fewer threads for some points, whose times would bend the line."""
        threads = [contest.entrants[0].threads for _, contest in self.points]
        is_one_machine = not any(entrant.machine for _, contest in self.points for entrant in contest.entrants)
        if self.axis == "threads" or not is_one_machine:
            return self.points
        usual = statistics.mode(reversed(threads))
        return [point for point, count in zip(self.points, threads, strict=True) if count == usual]


def scalings_of(contests: Sequence[DatasetResults]) -> list[Scaling]:
    """From `--sweep`, and from grids such as `dense[rows=[1000,10000]]`."""
    by_name = {contest.dataset.name: contest for contest in contests}
    groups: dict[tuple[str, Axis], dict[int, DatasetResults]] = defaultdict(dict)
    for contest in contests:
        if point := contest.dataset.sweep:
            whole = by_name[point.dataset]
            groups[point.dataset, point.axis] |= {point.value: contest, _full_size(whole, point.axis): whole}
        else:
            for name, axis, value in _grid_memberships(contest):
                groups[name, axis][value] = contest
    return [Scaling(name, axis, sorted(own.items())) for (name, axis), own in groups.items() if len(own) > 1]


def exponent(points: Sequence[tuple[int, EstimatorResults]]) -> float:
    """The power of the size that the fit time follows between the two largest points, where overheads matter least."""
    if len(points) < 2:
        return np.nan
    (small, before), (large, after) = points[-2:]
    return float(np.log(after.median("fit_seconds") / before.median("fit_seconds")) / np.log(large / small))


def _full_size(whole: DatasetResults, axis: Axis) -> int:
    if axis != "rows":
        return whole.dataset.features if axis == "features" else whole.entrants[0].threads
    sizes = [(own.n_train or 0) + (own.n_validation or 0) for one in whole.entrants for own in one.succeeded]
    return round(np.mean(sizes)) if sizes else whole.dataset.rows


def _grid_memberships(contest: DatasetResults) -> Iterator[tuple[str, Axis, int]]:
    try:
        request = spec_strings.parse_as_search(contest.dataset.source or "")
    except UsageError:  # a file's name
        return
    axes: tuple[Axis, ...] = ("rows", "features")
    for axis in axes:
        if axis in request.params:
            others = {name: value for name, value in request.params.items() if name != axis}
            yield spec_strings.ParsedSpec(request.name, others).label, axis, _full_size(contest, axis)
