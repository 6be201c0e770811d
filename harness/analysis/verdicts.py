"""Which to use: the most accurate, unless the run shows that a faster one loses next to nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.storage.records import EstimatorRecord

from .dataset_results import DatasetResults
from .rankings import Rankings

MARGIN = 0.01  # the share of the best one's loss that a faster one may give away
_FASTER = 1.25  # A smaller saving is not worth any accuracy.


@dataclass(frozen=True)
class Verdict:
    """Places among a contest's entrants, or among the standings' estimators."""

    best: int
    alike: list[int]  # the others that can't be told apart from it, best first
    recommended: int


def verdict_of(field: DatasetResults | Rankings) -> Verdict | None:
    """None if nothing is ranked."""
    if not field.ranked:
        return None
    best, *others = field.ranked
    alike = [place for place in others if not field.differ(best, place)]
    # Failing to tell two apart does not show that they are close, so the interval of the gap decides.
    close = [
        place
        for place in others
        if not estimators_of(field)[place].is_baseline
        and field.loses_at_most(place, best) <= MARGIN
        and _is_faster(field, place, best)
    ]
    fastest = field.cheapest("fit_seconds", close, like=best)
    return Verdict(best, alike, best if fastest is None else fastest)


def _is_faster(field: DatasetResults | Rankings, place: int, best: int) -> bool:
    ratio = field.ratio("fit_seconds", best, place)
    return ratio is not None and ratio.value >= _FASTER and not ratio.low <= 1  # One or two timings have no interval.


def estimators_of(field: DatasetResults | Rankings) -> Sequence[EstimatorRecord]:
    return field.estimators if isinstance(field, Rankings) else [entrant.estimator for entrant in field.entrants]
