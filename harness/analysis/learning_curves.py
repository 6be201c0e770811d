"""Time to quality: each booster's held-out loss as its fit goes on."""

from dataclasses import dataclass

import numpy as np

from harness.core.arrays import Array

from .dataset_results import DatasetResults, EstimatorResults

TOLERANCE = 0.01
_MOST_POINTS = 30


@dataclass(frozen=True)
class LearningCurve:
    """The mean of an entrant's curves, round by round. A fit that has stopped stays where it was."""

    entrant: EstimatorResults
    rounds: Array
    seconds: Array
    losses: Array
    is_clocked: bool

    def reaches(self, loss: float) -> tuple[float, float]:
        """The seconds and the rounds, read between the points; NaN if it never does."""
        if not (self.losses <= loss).any():
            return np.nan, np.nan
        after = int(np.argmax(self.losses <= loss))
        span = [after, max(after - 1, 0)]
        seconds, rounds = (float(np.interp(loss, self.losses[span], own[span])) for own in (self.seconds, self.rounds))
        return seconds, float(np.ceil(rounds))


def learning_curves_of(contest: DatasetResults) -> list[LearningCurve]:
    """Of the ranked entrants that have a curve on every split where any has one."""
    entrants = [contest.entrants[place] for place in contest.ranked]
    # Curves are compared on the same splits, so a time that one of them can't use is left out for all.
    untimed = {
        split
        for entrant in entrants
        for split, trial in enumerate(entrant.trials)
        if trial and trial.curve and not entrant.is_timed(trial)
    }
    curves = [
        {split: trial.curve for split, trial in enumerate(one.trials) if trial and trial.curve and split not in untimed}
        for one in entrants
    ]
    most = max(map(len, curves), default=0)
    courses = []
    for entrant, own in zip(entrants, curves, strict=True):
        if most and len(own) == most:
            rounds = np.unique(np.concatenate([curve.rounds for curve in own.values()]))
            rounds = rounds[np.linspace(0, len(rounds) - 1, min(len(rounds), _MOST_POINTS)).astype(int)]
            seconds = np.mean([np.interp(rounds, curve.rounds, curve.seconds) for curve in own.values()], axis=0)
            losses = np.mean([np.interp(rounds, curve.rounds, curve.losses) for curve in own.values()], axis=0)
            courses.append(
                LearningCurve(entrant, rounds, seconds, losses, all(curve.is_clocked for curve in own.values()))
            )
    return courses


def target_of(courses: list[LearningCurve]) -> float:
    """The loss that counts as near enough to the best that any of them reaches."""
    return float(min(course.losses.min() for course in courses)) * (1 + TOLERANCE)
