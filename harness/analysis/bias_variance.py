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
    """Each part's mean over the pairs of halves for each test row, and over the test rows for each pair."""

    by_row: Mapping[str, Array]
    by_pair: Mapping[str, Array]

    @classmethod
    def of(cls, answers: Mapping[int, Predictions]) -> Self:
        """Splits 0 and 1 are a pair, then 2 and 3, and so on."""
        by_row, by_pair = dict.fromkeys(PARTS, np.zeros(1)), {part: list[float]() for part in PARTS}
        for first, second in ((answers[at], answers[at + 1]) for at in range(0, len(answers), 2)):
            one, other = _errors(first), _errors(second)
            weights = 1 if first.weights is None else first.weights / first.weights.mean()
            bias, variance = (weights * own.sum(axis=1) for own in (one * other, (one - other) ** 2 / 2))
            for part, values in zip(PARTS, (bias + variance, bias, variance), strict=True):
                by_row[part] = by_row[part] + values / (len(answers) // 2)
                by_pair[part].append(values.mean())
        return cls(by_row, {part: np.array(values) for part, values in by_pair.items()})

    def __sub__(self, other: Self) -> Self:
        by_row = {part: self.by_row[part] - other.by_row[part] for part in PARTS}
        return type(self)(by_row, {part: self.by_pair[part] - other.by_pair[part] for part in PARTS})

    def interval(self, part: str) -> Interval:
        """It allows for the choice of the test rows, and for that of the halves."""
        rows, pairs = Mean.of(self.by_row[part]), Mean.of(self.by_pair[part])
        margin = float(np.hypot(rows.margin, np.nan_to_num(pairs.margin)))
        return Interval(float(rows.value), float(rows.value) - margin, float(rows.value) + margin)


def _errors(answers: Predictions) -> Array:
    """Of two classes, only the second counts."""
    if answers.prediction.ndim == 1:
        return np.asarray(answers.prediction - answers.truth)[:, np.newaxis]
    errors = answers.prediction - (answers.truth[:, np.newaxis] == np.arange(answers.prediction.shape[1]))
    return np.asarray(errors[:, 1:] if errors.shape[1] == 2 else errors)
