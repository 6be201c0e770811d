"""Which estimator to use: the most accurate, unless the run shows that a faster one loses next to nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.storage.records import EstimatorRecord

from .dataset_results import DatasetResults
from .rankings import Rankings

MARGIN = 0.01  # A faster estimator may give away this share of the best one's loss.
_LEAST_SPEED_UP = 1.25  # A smaller saving is not worth any accuracy.

type Ranking = DatasetResults | Rankings  # A verdict is about one dataset, or about all of them.


@dataclass(frozen=True)
class Verdict:
    """The fields are indices among the estimators of the ranking that was judged."""

    best: int
    alike: list[int]  # These others can't be told apart from the best. The better ones come first.
    recommended: int


def verdict_of(ranking: Ranking) -> Verdict | None:
    """Returns None if no estimator is ranked."""
    if not ranking.ranked:
        return None
    best, *others = ranking.ranked
    alike = [index for index in others if not ranking.differ(best, index)]
    alternatives = [index for index in others if _is_faster_and_close(ranking, index, best)]
    fastest = ranking.cheapest("fit_seconds", alternatives, like=best)
    return Verdict(best, alike, best if fastest is None else fastest)


def _is_faster_and_close(ranking: Ranking, index: int, best: int) -> bool:
    if estimators_of(ranking)[index].is_baseline:
        return False
    # Failing to tell two estimators apart does not show that they are close, so the interval of the gap decides.
    is_close = ranking.loses_at_most(index, best) <= MARGIN
    if not is_close:
        return False
    speed_up = ranking.ratio("fit_seconds", best, index)
    if speed_up is None:
        return False
    may_be_no_faster = speed_up.low <= 1  # One or two timings have no interval, and then the ratio alone decides.
    return speed_up.value >= _LEAST_SPEED_UP and not may_be_no_faster


def estimators_of(ranking: Ranking) -> Sequence[EstimatorRecord]:
    if isinstance(ranking, Rankings):
        return ranking.estimators
    return [estimator.record for estimator in ranking.estimators]
