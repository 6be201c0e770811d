"""An estimator under check, and the small tables that it is tried on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.failures import Failure
from harness.core.tasks import TaskName
from harness.data.encoding import Encodings, Unsuitable
from harness.data.loading.building import make_table
from harness.data.splits import make_splits
from harness.planning.configured_estimator import ConfiguredEstimator
from harness.plugin_api.specs import Dataset, EstimatorSpec, MetricSpec
from harness.workers.isolation.client import Worker
from harness.workers.messages import Detail, Job, Success

ROWS = 600


class Fault(Exception):
    """What is wrong, and what to change."""


class NotApplicable(Exception):
    """There is nothing to check, for this reason."""


@dataclass(frozen=True)
class Attempt:
    outcome: Success
    truth: Array

    @property
    def prediction(self) -> Array:
        return np.asarray(self.outcome.prediction)

    @property
    def skill(self) -> float:
        """The share of a constant guess's error that it removes, for classes by the likeliest one."""
        if self.prediction.ndim == 1:
            return float(1 - np.mean((self.truth - self.prediction) ** 2) / self.truth.var())
        missed = np.mean(self.prediction.argmax(axis=1) != self.truth)
        return float(1 - missed / (1 - np.bincount(self.truth).max() / len(self.truth)))

    def is_like(self, other: Attempt) -> bool:
        return bool(np.allclose(self.prediction, other.prediction, rtol=1e-6, atol=1e-7))


@dataclass(frozen=True)
class Subject:
    spec: EstimatorSpec
    contenders: dict[TaskName, ConfiguredEstimator]  # for the tasks that it takes
    worker: Worker  # of one thread

    @property
    def task(self) -> TaskName:
        """The one to use where any will do."""
        return "regression" if "regression" in self.contenders else next(iter(self.contenders))

    def try_on(
        self, dataset: Dataset, effort: Detail = Detail.SCORE, metric: MetricSpec | None = None, /, **parameters: Any
    ) -> Attempt:
        """Raises Fault if the trial fails, and UsageError if it refuses the parameters."""
        table = make_table("table", dataset)
        split, contender = next(make_splits(table, 1, 1, seed=0)), self.contenders[table.task.name]
        setup = replace(contender.setup_with(parameters), metric=metric)
        try:
            encoded = setup.encode(Encodings(table, split))
        except Unsuitable as reason:
            raise NotApplicable(str(reason)) from None
        job = Job(contender.bundle, setup.pickled_settings(encoded), encoded.inputs, 1, effort, warms_up=False)
        outcome = self.worker.run(job)
        if isinstance(outcome, Failure):
            raise (NotApplicable if outcome.status == "skipped" else Fault)(outcome.message, outcome.details)
        return Attempt(outcome, table.y[split.is_test])


def numbers(task: TaskName, rows: int = ROWS, features: int = 6) -> Dataset:
    """Three features decide the target, with some noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    return _dataset(X, 2 * X[:, 0] + X[:, 1] + X[:, 1] * X[:, 2] / 2 + random.normal(size=rows) / 3, task)


def decided_by(kind: str, task: TaskName) -> Dataset:
    """The target follows a feature that is categorical, that is missing at times, or that is in a sparse matrix."""
    random = np.random.default_rng(0)
    level, noise = random.integers(0, 4, ROWS), random.normal(size=ROWS)
    tables = {
        "categories": pd.DataFrame({"x": np.array(["a", "b", "c", None], object)[level], "noise": noise}),
        "missing": np.column_stack([np.array([0, 1, 2, np.nan])[level], noise]),
        "sparse": scipy.sparse.csr_matrix(np.column_stack([level, noise * (noise > 1)])),
    }
    return _dataset(tables[kind], level + random.normal(size=ROWS) / 10, task)


def torn(task: TaskName, favoured: int) -> Dataset:
    """Each row has a twin that says the opposite. The weights decide which half counts."""
    X, half = np.random.default_rng(0).normal(size=(ROWS // 2, 2)).repeat(2, axis=0), np.arange(ROWS) % 2
    dataset = _dataset(X, X[:, 0] * (1 - 2 * half) + half, task)
    return Dataset(X, dataset.y, task, weights=np.where(half == favoured, 1, 0.01))


def _dataset(X: Any, signal: Array, task: TaskName) -> Dataset:
    cuts = np.quantile(signal, [0.5] if task == "binary" else [1 / 3, 2 / 3])
    return Dataset(X, signal if task == "regression" else np.digitize(signal, cuts), task)
