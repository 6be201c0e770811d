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
    """Some trials of a study did not succeed, so its claim can't be judged."""


@dataclass(frozen=True)
class Trials:
    """A run on one dataset. An estimator is named by the SPEC that was given, or by its EstimatorSpec's name."""

    results: Results

    def score(self, estimator: str, metric: str | None = None) -> Interval:
        if metric is not None and metric not in self._on_dataset.metrics:
            raise unknown("metric", metric, self._on_dataset.metrics)
        return self._on_dataset.score_of(self._index(estimator), metric)

    def score_ratio(self, estimator: str, other: str) -> Interval:
        """Returns the ratio in the ranking metric. Its interval is that of their paired difference."""
        difference = self._on_dataset.differences.interval(self._index(estimator), self._index(other))
        relative = difference.scaled(1 / self.score(other).value)
        return Interval(1 + relative.value, 1 + relative.low, 1 + relative.high)

    def cost_ratio(self, cost: str, estimator: str, other: str) -> Interval:
        """Returns the ratio of `fit_seconds`, `predict_seconds` or `peak_memory_mib`."""
        log_ratios = self._results_of(estimator).log_costs(cost) - self._results_of(other).log_costs(cost)
        return Mean.of(log_ratios).interval().exp()

    def values(self, estimator: str, name: str) -> Array:
        """Returns for each split a metric, a cost, or one of the `measures` that the estimator's `inspect` gave."""
        results = self._results_of(estimator)
        known = _values(results.succeeded[0])
        if name not in known:
            raise unknown(f"value of {estimator}:", name, known)
        return results.values(lambda trial: _values(trial).get(name))

    def mean(self, values: Sequence[float] | Array, independent: bool = False) -> Interval:
        """Averages a number over the splits. Unless `independent`, the interval allows for shared training rows."""
        test_train_ratio = 0 if independent else self._on_dataset.dataset.test_share
        return Mean.of(np.asarray(values, float), test_train_ratio).interval()

    def predictions(self, estimator: str) -> pd.DataFrame:
        return self.results.predictions(self._results_of(estimator).name)

    def change_in(self, part: str, estimator: str, other: str) -> Interval:
        """Returns the estimator's `bias` or `variance` less the other's, as a share of the other's error.

        It needs a run with `bias_variance=True`.
        """
        changed = self.results.decomposition(self._results_of(estimator))
        base = self.results.decomposition(self._results_of(other))
        if changed is None or base is None:
            raise UsageError("change_in needs a run with bias_variance=True.")
        return (changed - base).interval(part).scaled(1 / base.interval("error").value)

    @property
    def _on_dataset(self) -> DatasetResults:
        return self.results.by_dataset[0]

    def _results_of(self, estimator: str) -> EstimatorResults:
        return self._on_dataset.estimators[self._index(estimator)]

    def _index(self, estimator: str) -> int:
        index = self._on_dataset.index_of(spec_strings.parse_as_search(estimator).label)
        if index is None:
            raise unknown("estimator of this run:", estimator, [known.name for known in self._on_dataset.estimators])
        return index


def _values(trial: TrialRecord) -> dict[str, Any]:
    return {**vars(trial), **trial.scores, **trial.measures}


@dataclass(frozen=True)
class Lab:
    """Runs the trials of one study. Each run gets a numbered folder, and so resumes like any other."""

    _run: Callable[..., Results]
    _folder: Path
    runs: list[Results] = field(default_factory=list)

    def run(self, data: Any, estimators: Sequence[Any], **options: Any) -> Trials:
        """Runs on one dataset, with the options of `harness.run`. The default mode is `matched`."""
        out = self._folder / str(len(self.runs) + 1)
        options.setdefault("mode", "matched")
        results = self._run(data=[data], estimators=list(estimators), out=out, **options)
        self.runs.append(results)
        if len(results.without_sweeps) > 1:
            raise UsageError("A study runs on one dataset at a time.")
        for estimator in results.by_dataset[0].estimators:
            for trial in estimator.trials:
                if trial and trial.status != "ok":
                    raise TrialsFailed(f"{estimator.name} has a trial with the status {trial.status}: {trial.message}")
        return Trials(results)
