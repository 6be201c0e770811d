"""Finding the old and the new results of each estimator: in two runs, or in two environments of one run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.analysis.dataset_results import DatasetResults, EstimatorResults
from harness.core.arrays import Array
from harness.core.spec_strings import label_without_env


@dataclass(frozen=True)
class Pair:
    """One estimator on one dataset."""

    both: DatasetResults
    were_alternated: bool  # Their trials took turns in one run, so a drift in the machine's speed touched both alike.

    @property
    def old(self) -> EstimatorResults:
        return self.both.estimators[0]

    @property
    def new(self) -> EstimatorResults:
        return self.both.estimators[1]

    @property
    def is_on_like_hardware(self) -> bool:
        old = self.old.origin.environment
        new = self.new.origin.environment
        return (old.processor, old.gpu, self.old.threads) == (new.processor, new.gpu, self.new.threads)

    def log_ratios(self, cost: str) -> Array:
        """New over old, for each split. It is NaN where either has no usable measurement."""
        return np.asarray(self.new.log_costs(cost) - self.old.log_costs(cost))


def pairs_between(old: Sequence[DatasetResults], new: Sequence[DatasetResults]) -> list[Pair]:
    earlier = {_identity(contest): contest for contest in old}
    pairs = []
    for contest in new:
        if before := earlier.get(_identity(contest)):
            olds = _by_name(before)
            for name, entrant in _by_name(contest).items():
                if name in olds:
                    pairs.append(Pair(replace(contest, estimators=[olds[name], entrant]), were_alternated=False))
    return pairs


def pairs_within(contests: Sequence[DatasetResults]) -> list[Pair]:
    """Of an estimator's environments, the one that was named first is the old one."""
    pairs = []
    for contest in contests:
        firsts: dict[str, EstimatorResults] = {}
        for place, entrant in enumerate(contest.estimators):
            first = firsts.setdefault(label_without_env(entrant.name), entrant)
            if first is not entrant:
                is_apart = contest.were_timed_apart(contest.estimators.index(first), place)
                pairs.append(Pair(replace(contest, estimators=[first, entrant]), were_alternated=not is_apart))
    return pairs


def _identity(contest: DatasetResults) -> tuple[str, str, str]:
    return contest.dataset.name, contest.dataset.content_hash, contest.dataset.splits_hash


def _by_name(contest: DatasetResults) -> dict[str, EstimatorResults]:
    """An estimator's environment is what changes between two runs, so it counts only where a run has several."""
    uses = Counter(label_without_env(entrant.name) for entrant in contest.estimators)
    names = {}
    for entrant in contest.estimators:
        plain = label_without_env(entrant.name)
        names[plain if uses[plain] == 1 else entrant.name] = entrant
    return names
