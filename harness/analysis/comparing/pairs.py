"""Finding the old and the new results of each estimator: in two runs, or in two environments of one run."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.analysis.dataset_results import DatasetResults, EstimatorResults
from harness.core.arrays import Array
from harness.core.spec_strings import label_without_env

# Within these ratios, two calibrations differ by their own noise alone.
_LIKE_CALIBRATIONS = {"pace_seconds": 1.2, "core_transfer_seconds": 1.4}


@dataclass(frozen=True)
class Pair:
    """One estimator on one dataset."""

    both: DatasetResults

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

    @property
    def had_like_speed(self) -> Array:
        """For each split, whether the machine was about as fast for both trials. Without a calibration, it was."""
        is_unlike = [np.abs(self._every_log_ratio(name)) > math.log(most) for name, most in _LIKE_CALIBRATIONS.items()]
        return np.asarray(~np.any(is_unlike, axis=0))

    def log_ratios(self, cost: str) -> Array:
        """New over old, on the splits where both were measured under like conditions."""
        ratios = self._every_log_ratio(cost)
        is_usable = ~np.isnan(ratios)
        if cost.endswith("_seconds"):
            is_usable &= self.had_like_speed
        return np.asarray(ratios[is_usable])

    def unexplained_log_ratios(self, cost: str) -> Array:
        """New over old on every split, less the most that the machine's change in speed could account for."""
        ratios = self._every_log_ratio(cost)
        calibrations = np.nan_to_num([self._every_log_ratio(name) for name in _LIKE_CALIBRATIONS])
        slowest = calibrations.clip(min=0).sum(axis=0)
        fastest = calibrations.clip(max=0).sum(axis=0)
        unexplained = ratios - ratios.clip(fastest, slowest)
        return np.asarray(unexplained[~np.isnan(unexplained)])

    def _every_log_ratio(self, name: str) -> Array:
        return np.asarray(self.new.log_costs(name) - self.old.log_costs(name))


def pairs_between(old: Sequence[DatasetResults], new: Sequence[DatasetResults]) -> list[Pair]:
    earlier = {_identity(results): results for results in old}
    pairs = []
    for results in new:
        if before := earlier.get(_identity(results)):
            olds = _by_name(before)
            for name, estimator in _by_name(results).items():
                if name in olds:
                    pairs.append(Pair(replace(results, estimators=[olds[name], estimator])))
    return pairs


def pairs_within(by_dataset: Sequence[DatasetResults]) -> list[Pair]:
    """Of an estimator's environments, the one that was named first is the old one."""
    pairs = []
    for results in by_dataset:
        firsts: dict[str, EstimatorResults] = {}
        for estimator in results.estimators:
            first = firsts.setdefault(label_without_env(estimator.name), estimator)
            if first is not estimator:
                pairs.append(Pair(replace(results, estimators=[first, estimator])))
    return pairs


def _identity(results: DatasetResults) -> tuple[str, str, str]:
    return results.dataset.name, results.dataset.content_hash, results.dataset.splits_hash


def _by_name(results: DatasetResults) -> dict[str, EstimatorResults]:
    """An estimator's environment is what changes between two runs, so it counts only where a run has several."""
    uses = Counter(label_without_env(estimator.name) for estimator in results.estimators)
    names = {}
    for estimator in results.estimators:
        plain = label_without_env(estimator.name)
        names[plain if uses[plain] == 1 else estimator.name] = estimator
    return names
