"""An estimator under check, and fitting it on a small table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.core.failures import Failure
from harness.core.tasks import REGRESSION, Task
from harness.data.encoding import Encodings
from harness.data.loading.building import make_table
from harness.data.splits import make_splits
from harness.execution.split_fitting import SplitFit, SplitFitter
from harness.planning.configured_estimator import ConfiguredEstimator
from harness.plugin_api.specs import Dataset, EstimatorSpec, MetricSpec
from harness.workers.messages import Detail, RunJob


class CheckFailed(Exception):
    """The message says what is wrong, and what to change."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.details = details


class FitFailed(CheckFailed):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message, failure.details)
        self.is_value_error = failure.is_value_error


class NotApplicable(Exception):
    """There is nothing to check. The message says why."""


@dataclass(frozen=True)
class Subject:
    """The estimator that is being checked."""

    spec: EstimatorSpec
    configurations: dict[Task, ConfiguredEstimator]  # It has only the tasks that the estimator takes.
    run_job: RunJob

    @property
    def task(self) -> Task:
        """The task to use where any will do."""
        return REGRESSION if REGRESSION in self.configurations else next(iter(self.configurations))

    def fit(
        self, dataset: Dataset, detail: Detail = Detail.SCORE, metric: MetricSpec | None = None, /, **parameters: Any
    ) -> SplitFit:
        """Fits on one thread. Raises FitFailed if that fails, and UsageError if the parameters are refused."""
        table = make_table("table", dataset)
        split = next(make_splits(table, 1, 1, seed=0))
        configured = self.configurations[Task.named(table.task.name)]
        setup = replace(configured.setup_with(parameters), metric=metric)
        fit = SplitFitter(configured.code, self.run_job, threads=1).fit(setup, Encodings(table, split), detail)
        if not isinstance(fit, Failure):
            return fit
        if fit.status == "skipped":
            raise NotApplicable(fit.message)
        raise FitFailed(fit)


def skill_score(fit: SplitFit, task: Task) -> float:
    """Returns the share of a constant guess's error that the fit removes, in squared error or in error rate."""
    truth = fit.predictions.truth
    prediction = fit.predictions.prediction
    if not task.is_classification:
        return float(1 - np.mean((truth - prediction) ** 2) / truth.var())
    error_rate = np.mean(prediction.argmax(axis=1) != truth)
    majority_error_rate = 1 - np.bincount(truth).max() / len(truth)
    return float(1 - error_rate / majority_error_rate)


def predict_alike(first: SplitFit, second: SplitFit) -> bool:
    return bool(np.allclose(first.predictions.prediction, second.predictions.prediction, rtol=1e-6, atol=1e-7))
