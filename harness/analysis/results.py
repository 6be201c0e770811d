"""A run, as its folder holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from harness.core.errors import UsageError, unknown
from harness.scoring import Predictions
from harness.storage import predictions
from harness.storage.records import RunRecord, TrialRecord
from harness.storage.store import Store

from . import frames
from .bias_variance import Decomposition
from .dataset_results import FAILURES, DatasetResults, EstimatorResults, results_by_dataset
from .rankings import Rankings, rankings_of


@dataclass(frozen=True)
class Results:
    folder: Path
    plan: RunRecord = field(repr=False)
    trials: Mapping[str, TrialRecord] = field(repr=False)

    @classmethod
    def read(cls, folder: str | Path) -> Results:
        store = Store(Path(folder))
        plan = store.read_plan()
        stored = store.read_trials()
        trials = {planned.key: stored[planned.key] for planned in plan.trials if planned.key in stored}
        return cls(store.folder, plan, trials)

    @property
    def ok(self) -> bool:
        """Whether every trial has run, and none failed, timed out or ran out of memory."""
        return not self.not_run and not any(trial.status in FAILURES for trial in self.trials.values())

    @property
    def not_run(self) -> int:
        return len(self.plan.trials) - len(self.trials)

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each trial."""
        return frames.results_frame(self.plan, self.trials)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each estimator on each dataset."""
        return frames.summary_frame(self.plan, self.by_dataset)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each pair of estimators on each dataset."""
        return frames.comparisons_frame(self.by_dataset)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row for each estimator, if there are several datasets."""
        return frames.rankings_frame(self.rankings)

    @cached_property
    def bias_variance(self) -> pd.DataFrame:
        """After a run with `bias_variance=True`, a row for each estimator on each dataset."""
        by_dataset = {results.dataset.name: self.decompositions(results) for results in self.without_sweeps}
        return frames.bias_variance_frame(by_dataset)

    def predictions(self, estimator: str, dataset: str | None = None) -> pd.DataFrame:
        """An estimator's predictions for the test rows of every split. `row` counts the source's rows from 0."""
        results = self._on_dataset(dataset)
        index = results.index_of(estimator)
        if index is None:
            raise unknown("estimator", estimator, [known.name for known in results.estimators])
        parts = []
        for split, saved in self.saved_predictions(results.estimators[index]).items():
            repeat, fold = divmod(split, results.dataset.folds)
            part = predictions.as_frame(saved, list(results.dataset.class_counts))
            part.insert(0, "repeat", repeat)
            part.insert(1, "fold", fold)
            parts.append(part)
        if not parts or len(parts) < len(results.estimators[index].succeeded):
            raise UsageError(
                f"{self.folder} lacks predictions of {estimator}: its trials failed, or files were deleted."
            )
        return pd.concat(parts, ignore_index=True)

    def _on_dataset(self, name: str | None) -> DatasetResults:
        by_name = {results.dataset.name: results for results in self.by_dataset}
        if name is None:
            if len(self.without_sweeps) > 1:
                raise UsageError(f"Name one of the datasets too: {', '.join(by_name)}.")
            return self.by_dataset[0]
        if name not in by_name:
            raise unknown("dataset", name, by_name)
        return by_name[name]

    def saved_predictions(self, estimator: EstimatorResults, splits: int | None = None) -> dict[int, Predictions]:
        """Returns the predictions that the folder still holds, by split. `splits` limits them to the first few."""
        store = Store(self.folder)
        by_split = {}
        for split, trial in enumerate(estimator.trials[:splits]):
            if trial and trial.status == "ok" and (saved := store.read_predictions(trial)):
                by_split[split] = saved
        return by_split

    def decomposition(self, estimator: EstimatorResults) -> Decomposition | None:
        """Returns None unless the estimator ran with `bias_variance=True`, and all its predictions are there."""
        if not estimator.origin.settings.pairs_of_halves:
            return None
        by_split = self.saved_predictions(estimator)
        return Decomposition.of(by_split) if len(by_split) == len(estimator.trials) else None

    def decompositions(self, results: DatasetResults) -> dict[str, Decomposition]:
        """Returns the decompositions of the ranked estimators by name, with the best first."""
        by_estimator = {}
        for index in results.ranked:
            estimator = results.estimators[index]
            if decomposition := self.decomposition(estimator):
                by_estimator[estimator.name] = decomposition
        return by_estimator

    @cached_property
    def by_dataset(self) -> list[DatasetResults]:
        return results_by_dataset(self.plan, self.trials)

    @property
    def without_sweeps(self) -> list[DatasetResults]:
        """The results on the datasets that the user named, without the smaller versions that a sweep made of them."""
        return [results for results in self.by_dataset if results.dataset.sweep is None]

    @cached_property
    def rankings(self) -> Rankings | None:
        return rankings_of(self.by_dataset, self.plan.estimators)
