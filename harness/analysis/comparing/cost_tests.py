"""Whether time or memory changed: paired t-tests of the log-ratios, split by split, with Holm's adjustment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harness.statistics.means import Mean

from .pairs import Pair

# A smaller change is below what the instruments resolve. CatBoost's peak memory moves by 15 MiB from run to run.
RESOLUTION = {"fit_seconds": 0.002, "predict_seconds": 0.005, "peak_memory_mib": 24.0}
FEWEST_SPLITS = 3


@dataclass(frozen=True)
class CostTest:
    """For one estimator, on one dataset or on several together."""

    pairs: Sequence[Pair]
    cost: str
    log_ratio: Mean

    @property
    def estimator(self) -> str:
        return self.pairs[0].new.name

    @property
    def dataset(self) -> str:
        return self.pairs[0].both.dataset.name if len(self.pairs) == 1 else f"{len(self.pairs)} datasets"

    @property
    def old(self) -> float:
        return float(np.mean([pair.old.median(self.cost) for pair in self.pairs]))

    @property
    def new(self) -> float:
        return float(np.mean([pair.new.median(self.cost) for pair in self.pairs]))

    @property
    def is_resolved(self) -> bool:
        return bool((self.new - self.old) * np.sign(self.log_ratio.value) >= RESOLUTION[self.cost])


def cost_tests(pairs: Sequence[Pair], cost: str) -> Iterator[CostTest]:
    by_estimator = defaultdict(list)
    for pair in pairs:
        if has_like_costs(pair) and len(pair.log_ratios(cost)):
            by_estimator[pair.new.name].append(pair)
    for datasets in by_estimator.values():
        groups = [[pair] for pair in datasets]
        if len(datasets) > 1:
            groups.append(datasets)
        for group in groups:
            ratios = np.concatenate([pair.log_ratios(cost) for pair in group])
            if len(ratios) >= FEWEST_SPLITS:
                yield CostTest(group, cost, Mean.of(ratios))


def has_like_costs(pair: Pair) -> bool:
    return pair.is_on_like_hardware and not pair.new.record.is_baseline
