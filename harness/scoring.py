"""Scoring predictions. This happens outside the estimator's process, which never has the test labels."""

import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.core.arrays import Array
from harness.core.errors import describe
from harness.core.failures import Failure
from harness.core.signatures import keywords_of
from harness.data.splits import Split
from harness.data.table import Table
from harness.plugin_api.specs import MetricSpec

type Scores = dict[str, float | None]  # None stands for a score that is undefined on these rows, or infinite.


def takes_weights(metric: MetricSpec) -> bool:
    return "sample_weight" in keywords_of(metric.score)[0]


def applies(metric: MetricSpec, table: Table) -> bool:
    return table.task.is_among(metric.tasks) and (table.weights is None or takes_weights(metric))


@dataclass(frozen=True)
class Predictions:
    """Predictions beside the truth."""

    rows: Array  # These are the rows' positions in the source.
    truth: Array
    prediction: Array
    weights: Array | None

    @classmethod
    def of(cls, table: Table, split: Split, prediction: Array) -> Self:
        rows = np.flatnonzero(split.is_test)
        weights = None if table.weights is None else table.weights[rows]
        source_rows = rows if table.source_rows is None else table.source_rows[rows]
        return cls(source_rows, table.y[rows], prediction, weights)

    def part(self, rows: Array, prediction: Array | None = None) -> Self:
        """Returns some of the rows, with other predictions for them if those are given."""
        weights = None if self.weights is None else self.weights[rows]
        predicted = self.prediction[rows] if prediction is None else prediction
        return type(self)(self.rows[rows], self.truth[rows], predicted, weights)

    def scores(self, metrics: Sequence[MetricSpec]) -> Scores | Failure:
        """Returns the scores, or the first failure if a metric raises."""
        scores, failures = self.try_metrics(metrics)
        if failures:
            return next(iter(failures.values()))
        return scores

    def try_metrics(self, metrics: Sequence[MetricSpec]) -> tuple[Scores, dict[str, Failure]]:
        """Returns the scores of the metrics that give one, and the failures of those that raise."""
        scores: Scores = {}
        failures: dict[str, Failure] = {}
        for metric in metrics:
            weights = {} if self.weights is None else {"sample_weight": self.weights.copy()}
            try:
                value = float(metric.score(self.truth.copy(), self.prediction.copy(), **weights))
            except (Exception, SystemExit) as error:
                message = f"The metric {metric.name} raised {describe(error)}"
                failures[metric.name] = Failure("failed", message, traceback.format_exc())
            else:
                scores[metric.name] = value if math.isfinite(value) else None
        return scores, failures

    def jackknife(self, metrics: Sequence[MetricSpec], blocks: Array) -> dict[str, list[float | None]]:
        """Returns each metric's scores with one block of rows left out after another."""
        if blocks.max() == 0:
            return {}
        parts = [self.part(blocks != block).try_metrics(metrics)[0] for block in range(blocks.max() + 1)]
        return {metric.name: [scores.get(metric.name) for scores in parts] for metric in metrics}
