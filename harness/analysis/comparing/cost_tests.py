"""Whether time or memory changed: paired t-tests of the log-ratios, split by split, with Holm's adjustment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.core.arrays import Array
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
    is_lower_bound: bool = False  # The machine's speed differed, so this is only the part which that can't explain.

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
        if has_like_costs(pair):
            by_estimator[pair.new.name].append(pair)
    for datasets in by_estimator.values():
        for pair in datasets:
            if test := _test([pair], cost):
                yield test
        pooled = _test(datasets, cost)
        if pooled and len(pooled.pairs) > 1:
            yield pooled


def _test(pairs: Sequence[Pair], cost: str) -> CostTest | None:
    """Returns None if too few splits were measured."""
    if test := _t_test(pairs, cost, [pair.log_ratios(cost) for pair in pairs]):
        return test
    bound = _t_test(pairs, cost, [pair.unexplained_log_ratios(cost) for pair in pairs])
    return None if bound is None else replace(bound, is_lower_bound=True)


def _t_test(pairs: Sequence[Pair], cost: str, log_ratios: Sequence[Array]) -> CostTest | None:
    if sum(map(len, log_ratios)) < FEWEST_SPLITS:
        return None
    measured = [pair for pair, ratios in zip(pairs, log_ratios, strict=True) if len(ratios)]
    return CostTest(measured, cost, Mean.of(np.concatenate(log_ratios)))


def has_like_costs(pair: Pair) -> bool:
    return pair.is_on_like_hardware and not pair.new.record.is_baseline
