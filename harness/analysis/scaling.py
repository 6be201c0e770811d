"""The datasets of a run that are one dataset at several sizes."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.core import spec_strings
from harness.core.errors import UsageError
from harness.storage.records import Axis

from .dataset_results import DatasetResults, EstimatorResults

_GRID_AXES: tuple[Axis, ...] = ("rows", "features")


@dataclass(frozen=True)
class Scaling:
    """The results on one dataset at several numbers of rows, features or threads."""

    name: str
    axis: Axis
    points: dict[int, DatasetResults]  # The keys are the sizes, in rising order.

    def series(self) -> dict[str, dict[int, EstimatorResults]]:
        """Returns each estimator's results at the sizes that it completed. Baselines are left out."""
        series: dict[str, dict[int, EstimatorResults]] = defaultdict(dict)
        for size in self._comparable_sizes():
            for estimator in self.points[size].estimators:
                if estimator.is_complete and not estimator.is_baseline:
                    series[estimator.name][size] = estimator
        return series

    def _comparable_sizes(self) -> list[int]:
        """Other programs may have left fewer threads for some points, whose times would bend the line."""
        estimators = [estimator for results in self.points.values() for estimator in results.estimators]
        has_several_machines = any(estimator.machine for estimator in estimators)
        if self.axis == "threads" or has_several_machines:
            return list(self.points)
        threads = {size: results.estimators[0].threads for size, results in self.points.items()}
        usual = statistics.mode(reversed(threads.values()))  # A tie goes to the largest size.
        return [size for size in self.points if threads[size] == usual]


def scalings_of(by_dataset: Sequence[DatasetResults]) -> list[Scaling]:
    """Finds the scalings that come from `--sweep`, and from grids such as `dense[rows=[1000,10000]]`."""
    by_name = {results.dataset.name: results for results in by_dataset}
    groups: dict[tuple[str, Axis], dict[int, DatasetResults]] = defaultdict(dict)
    for results in by_dataset:
        if sweep := results.dataset.sweep:
            whole = by_name[sweep.dataset]
            points = groups[sweep.dataset, sweep.axis]
            points[sweep.value] = results
            points[_full_size(whole, sweep.axis)] = whole
        else:
            for name, axis in _grids_of(results):
                groups[name, axis][_full_size(results, axis)] = results
    return [
        Scaling(name, axis, dict(sorted(points.items()))) for (name, axis), points in groups.items() if len(points) > 1
    ]


def exponent(by_size: Mapping[int, EstimatorResults]) -> float:
    """Returns the power of the size that fit time follows between the two largest, where overheads matter least."""
    if len(by_size) < 2:
        return np.nan
    smaller, larger = sorted(by_size)[-2:]
    time_ratio = by_size[larger].median("fit_seconds") / by_size[smaller].median("fit_seconds")
    return float(np.log(time_ratio) / np.log(larger / smaller))


def _full_size(results: DatasetResults, axis: Axis) -> int:
    if axis == "features":
        return results.dataset.features
    if axis == "threads":
        return results.estimators[0].threads
    trials = [trial for estimator in results.estimators for trial in estimator.succeeded]
    if not trials:
        return results.dataset.rows
    return round(np.mean([(trial.n_train or 0) + (trial.n_validation or 0) for trial in trials]))


def _grids_of(results: DatasetResults) -> Iterator[tuple[str, Axis]]:
    """Yields each axis that the dataset's SPEC sets, with the label of the SPEC without that parameter."""
    try:
        spec = spec_strings.parse_as_search(results.dataset.source or "")
    except UsageError:  # The source is a file's name.
        return
    for axis in _GRID_AXES:
        if axis in spec.params:
            others = {name: value for name, value in spec.params.items() if name != axis}
            yield spec_strings.ParsedSpec(spec.name, others).label, axis
