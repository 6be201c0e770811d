"""Dividing the squared error (for classes, the Brier score) into variance and the rest.

Two models that were fitted on disjoint halves of the training rows err independently. So the product of their errors
is, on average, the squared bias plus the noise; and half the square of their difference is the variance. The two add
up to their mean squared error.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.core.arrays import Array
from harness.scoring import Predictions
from harness.statistics.means import Interval, Mean

PARTS = ("error", "bias", "variance")


@dataclass(frozen=True)
class Decomposition:
    """Each part of the error, averaged in two ways."""

    by_row: Mapping[str, Array]  # Each test row has its mean over the pairs of halves.
    by_pair: Mapping[str, Array]  # Each pair of halves has its mean over the test rows.

    @classmethod
    def of(cls, by_split: Mapping[int, Predictions]) -> Self:
        """Splits 0 and 1 are a pair of halves, then 2 and 3, and so on."""
        pairs = len(by_split) // 2
        by_row = dict.fromkeys(PARTS, np.zeros(1))
        by_pair = {part: np.empty(pairs) for part in PARTS}
        for pair in range(pairs):
            for part, values in _parts_by_row(by_split[2 * pair], by_split[2 * pair + 1]).items():
                by_row[part] = by_row[part] + values / pairs
                by_pair[part][pair] = values.mean()
        return cls(by_row, by_pair)

    def __sub__(self, other: Self) -> Self:
        by_row = {part: self.by_row[part] - other.by_row[part] for part in PARTS}
        by_pair = {part: self.by_pair[part] - other.by_pair[part] for part in PARTS}
        return type(self)(by_row, by_pair)

    def interval(self, part: str) -> Interval:
        """The interval allows for the choice of the test rows, and for that of the halves."""
        over_rows = Mean.of(self.by_row[part])
        over_pairs = Mean.of(self.by_pair[part])
        value = float(over_rows.value)
        margin = float(np.hypot(over_rows.margin, np.nan_to_num(over_pairs.margin)))
        return Interval(value, value - margin, value + margin)


def _parts_by_row(first: Predictions, second: Predictions) -> dict[str, Array]:
    first_errors = _errors(first)
    second_errors = _errors(second)
    weights = 1 if first.weights is None else first.weights / first.weights.mean()
    bias = weights * (first_errors * second_errors).sum(axis=1)
    variance = weights * ((first_errors - second_errors) ** 2 / 2).sum(axis=1)
    return {"error": bias + variance, "bias": bias, "variance": variance}


def _errors(predictions: Predictions) -> Array:
    """Returns a column of errors for each output. Of two classes, only the second counts."""
    if predictions.prediction.ndim == 1:
        return np.asarray(predictions.prediction - predictions.truth)[:, np.newaxis]
    classes = predictions.prediction.shape[1]
    one_hot = predictions.truth[:, np.newaxis] == np.arange(classes)
    errors = predictions.prediction - one_hot
    return np.asarray(errors[:, 1:] if classes == 2 else errors)
