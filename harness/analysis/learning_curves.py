"""Time to quality: each booster's held-out loss as its fit goes on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.core.arrays import Array
from harness.storage.records import Curve

from .dataset_results import DatasetResults, EstimatorResults

TOLERANCE = 0.01  # A loss this far above the lowest of any estimator counts as near enough.
_MOST_POINTS = 30


@dataclass(frozen=True)
class LearningCurve:
    """The mean of an estimator's curves over the splits, round by round. A fit that has stopped stays where it was."""

    estimator: EstimatorResults
    rounds: Array
    seconds: Array
    losses: Array
    is_clocked: bool

    def seconds_to(self, loss: float) -> float:
        return self._when_reached(loss, self.seconds)

    def rounds_to(self, loss: float) -> float:
        return float(np.ceil(self._when_reached(loss, self.rounds)))

    def _when_reached(self, loss: float, progress: Array) -> float:
        """Interpolates `progress` where the curve first reaches the loss. Returns NaN if it never does."""
        is_reached = self.losses <= loss
        if not is_reached.any():
            return np.nan
        after = int(np.argmax(is_reached))
        before = max(after - 1, 0)
        by_rising_loss = [after, before]
        return float(np.interp(loss, self.losses[by_rising_loss], progress[by_rising_loss]))


def learning_curves_of(results: DatasetResults) -> list[LearningCurve]:
    """Returns the curves of the ranked estimators that have one on every split where any has one."""
    estimators = [results.estimators[index] for index in results.ranked]
    # Curves are compared on the same splits, so a split whose time one estimator can't use is left out for all.
    untimed = set()
    for estimator in estimators:
        for split, trial in enumerate(estimator.trials):
            if trial and trial.curve and not estimator.is_timed(trial):
                untimed.add(split)

    usable = [_curves_of(estimator, left_out=untimed) for estimator in estimators]
    most_splits = max(map(len, usable), default=0)
    return [
        _mean_curve(estimator, curves)
        for estimator, curves in zip(estimators, usable, strict=True)
        if curves and len(curves) == most_splits
    ]


def _curves_of(estimator: EstimatorResults, left_out: set[int]) -> list[Curve]:
    trials = [trial for split, trial in enumerate(estimator.trials) if trial and split not in left_out]
    return [trial.curve for trial in trials if trial.curve]


def _mean_curve(estimator: EstimatorResults, curves: Sequence[Curve]) -> LearningCurve:
    all_rounds = np.unique(np.concatenate([curve.rounds for curve in curves]))
    points = min(len(all_rounds), _MOST_POINTS)
    rounds = all_rounds[np.linspace(0, len(all_rounds) - 1, points).astype(int)]
    seconds = np.mean([np.interp(rounds, curve.rounds, curve.seconds) for curve in curves], axis=0)
    losses = np.mean([np.interp(rounds, curve.rounds, curve.losses) for curve in curves], axis=0)
    return LearningCurve(estimator, rounds, seconds, losses, all(curve.is_clocked for curve in curves))


def target_of(curves: Sequence[LearningCurve]) -> float:
    """Returns the loss that counts as near enough to the lowest that any curve reaches."""
    return float(min(curve.losses.min() for curve in curves)) * (1 + TOLERANCE)
