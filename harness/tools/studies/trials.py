"""What a study works with: runs, and the intervals that it can draw from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.dataset_results import DatasetResults, EstimatorResults
from harness.analysis.results import Results
from harness.core import spec_strings
from harness.core.arrays import Array
from harness.core.errors import UsageError, unknown
from harness.statistics.means import Interval, Mean
from harness.storage.records import TrialRecord


class TrialsFailed(Exception):
    """A study can't be judged without them."""


@dataclass(frozen=True)
class Trials:
    """A run on one dataset. An estimator is named by the SPEC that was given, or by its EstimatorSpec's name."""

    results: Results

    def score(self, estimator: str, metric: str | None = None) -> Interval:
        if metric is not None and metric not in self._contest.metrics:
            raise unknown("metric", metric, self._contest.metrics)
        return self._contest.score_of(self._place(estimator), metric)

    def score_ratio(self, estimator: str, other: str) -> Interval:
        """In the ranking metric. The interval is that of their paired difference."""
        gap = self._contest.differences.interval(self._place(estimator), self._place(other))
        share = gap.scaled(1 / self.score(other).value)
        return Interval(1 + share.value, 1 + share.low, 1 + share.high)

    def cost_ratio(self, cost: str, estimator: str, other: str) -> Interval:
        """Of `fit_seconds`, `predict_seconds` or `peak_memory_mib`."""
        return Mean.of(self._entrant(estimator).log_costs(cost) - self._entrant(other).log_costs(cost)).interval().exp()

    def values(self, estimator: str, name: str) -> Array:
        """For each split: a metric, a cost, or one of the `measures` that its `inspect` returned."""
        entrant = self._entrant(estimator)
        if name not in (known := _values(entrant.succeeded[0])):
            raise unknown(f"value of {estimator}:", name, known)
        return entrant.values(lambda trial: _values(trial).get(name))

    def mean(self, values: Sequence[float] | Array, independent: bool = False) -> Interval:
        """Of a number for each split, allowing for the training rows that the splits share unless `independent`."""
        return Mean.of(np.asarray(values, float), 0 if independent else self._contest.dataset.test_share).interval()

    def predictions(self, estimator: str) -> pd.DataFrame:
        return self.results.predictions(self._entrant(estimator).name)

    def change_in(self, part: str, estimator: str, other: str) -> Interval:
        """After a run with `bias_variance=True`: its `bias` or `variance` less the other's, in the other's errors."""
        own, base = (self.results.decomposition(self._contest, self._place(name)) for name in (estimator, other))
        if own is None or base is None:
            raise UsageError("change_in needs a run with bias_variance=True.")
        return (own - base).interval(part).scaled(1 / base.interval("error").value)

    @property
    def _contest(self) -> DatasetResults:
        return self.results.contests[0]

    def _entrant(self, estimator: str) -> EstimatorResults:
        return self._contest.entrants[self._place(estimator)]

    def _place(self, estimator: str) -> int:
        if (place := self._contest.place_of(spec_strings.parse_as_search(estimator).label)) is None:
            raise unknown("estimator of this run:", estimator, [entrant.name for entrant in self._contest.entrants])
        return place


def _values(trial: TrialRecord) -> dict[str, Any]:
    return {**vars(trial), **trial.scores, **trial.measures}


@dataclass(frozen=True)
class Lab:
    """Each run of a study gets a folder of its own, and so resumes like any other."""

    _run: Callable[..., Results]
    _folder: Path
    runs: list[Results] = field(default_factory=list)

    def run(self, data: Any, estimators: Sequence[Any], **options: Any) -> Trials:
        """With the options of `harness.run`, on one dataset. The mode is `matched` unless it is given."""
        out = self._folder / str(len(self.runs) + 1)
        results = self._run(data=[data], estimators=list(estimators), **{"mode": "matched", **options}, out=out)
        self.runs.append(results)
        if len(results.own_contests) > 1:
            raise UsageError("A study runs on one dataset at a time.")
        for entrant in results.contests[0].entrants:
            for trial in filter(None, entrant.trials):
                if trial.status != "ok":
                    raise TrialsFailed(f"{entrant.name} has a trial with the status {trial.status}: {trial.message}")
        return Trials(results)
