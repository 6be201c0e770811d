"""Scoring predictions. This happens in the main process, the only one that has the test labels."""

import math
import traceback
from collections.abc import Sequence

import numpy as np

from .data.encoding import Encoded
from .data.splits import Split
from .data.table import Array, Table
from .errors import describe
from .parameters import keywords_of
from .specs import MetricSpec
from .workers.messages import Failure


def restore(prediction: Array, table: Table, encoded: Encoded) -> Array:
    """Back in the table's terms: the target's own units, or a column for every class."""
    if table.task == "regression":
        return encoded.target_move.undo(prediction) if encoded.target_move else prediction
    probabilities = np.zeros((len(prediction), len(table.classes)))
    probabilities[:, encoded.trained_classes] = prediction
    return probabilities


def takes_weights(metric: MetricSpec) -> bool:
    return "sample_weight" in keywords_of(metric.score)[0]


def score(
    prediction: Array, table: Table, split: Split, metrics: Sequence[MetricSpec]
) -> dict[str, float | None] | Failure:
    """None stands for a metric that is not defined on these rows."""
    scores: dict[str, float | None] = {}
    truth = table.y[split.is_test]
    for metric in metrics:
        if table.task in metric.tasks and (table.weights is None or takes_weights(metric)):
            weights = {} if table.weights is None else {"sample_weight": table.weights[split.is_test]}
            try:
                value = float(metric.score(truth.copy(), prediction.copy(), **weights))
            except Exception as error:
                return Failure("failed", f"The metric {metric.name} raised {describe(error)}", traceback.format_exc())
            scores[metric.name] = None if math.isnan(value) else value
    return scores
