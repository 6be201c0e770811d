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
from .dataset_results import FAILURES, DatasetResults, results_by_dataset
from .rankings import Rankings, rankings_of


@dataclass(frozen=True)
class Results:
    folder: Path
    plan: RunRecord = field(repr=False)
    trials: Mapping[str, TrialRecord] = field(repr=False)

    @classmethod
    def read(cls, folder: str | Path) -> Results:
        store = Store(Path(folder))
        plan, stored = store.read_plan(), store.read_trials()
        return cls(
            store.folder, plan, {planned.key: stored[planned.key] for planned in plan.trials if planned.key in stored}
        )

    @property
    def ok(self) -> bool:
        """Every trial has run, and none failed, timed out or ran out of memory."""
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
        return frames.summary_frame(self.plan, self.contests)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each pair of estimators on each dataset."""
        return frames.comparisons_frame(self.contests)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row for each estimator, if there are several datasets."""
        return frames.standings_frame(self.standings)

    def predictions(self, estimator: str, dataset: str | None = None) -> pd.DataFrame:
        """An estimator's predictions for the test rows of every split. `row` counts the source's rows from 0."""
        contests = {contest.dataset.name: contest for contest in self.contests}
        if dataset is None and len(self.own_contests) > 1:
            raise UsageError(f"Name one of the datasets too: {', '.join(contests)}.")
        if (contest := self.contests[0] if dataset is None else contests.get(dataset)) is None:
            raise unknown("dataset", dataset, contests)
        if (place := contest.place_of(estimator)) is None:
            raise unknown("estimator", estimator, [entrant.name for entrant in contest.entrants])
        parts = []
        for split, answers in self.answers(contest, place, contest.dataset.splits).items():
            parts.append(predictions.as_frame(answers, list(contest.dataset.class_counts)))
            parts[-1].insert(0, "fold", split % contest.dataset.folds)
            parts[-1].insert(0, "repeat", split // contest.dataset.folds)
        if len(parts) < max(len(contest.entrants[place].succeeded), 1):
            raise UsageError(
                f"{self.folder} lacks predictions of {estimator}: its trials failed, or files were deleted."
            )
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def bias_variance(self) -> pd.DataFrame:
        """After a run with `bias_variance=True`, a row for each estimator on each dataset."""
        found = [
            (contest, at, self.decomposition(contest, at)) for contest in self.own_contests for at in contest.ranked
        ]
        return frames.bias_variance_frame([(contest, at, own) for contest, at, own in found if own])

    def decomposition(self, contest: DatasetResults, place: int) -> Decomposition | None:
        if not contest.entrants[place].origin.settings.pairs_of_halves:
            return None
        answers = self.answers(contest, place, contest.dataset.splits)
        return Decomposition.of(answers) if len(answers) == contest.dataset.splits else None

    def answers(self, contest: DatasetResults, place: int, splits: int) -> dict[int, Predictions]:
        """What is saved of an entrant's first splits."""
        trials, store = contest.entrants[place].trials[:splits], Store(self.folder)
        saved = {at: store.read_predictions(trial) for at, trial in enumerate(trials) if trial and trial.status == "ok"}
        return {at: answers for at, answers in saved.items() if answers}

    @cached_property
    def contests(self) -> list[DatasetResults]:
        return results_by_dataset(self.plan, self.trials)

    @property
    def own_contests(self) -> list[DatasetResults]:
        """Without the points of sweeps."""
        return [contest for contest in self.contests if contest.dataset.sweep is None]

    @cached_property
    def standings(self) -> Rankings | None:
        return rankings_of(self.contests, self.plan.estimators)
