"""The estimators side by side on one dataset: their scores and costs split by split, and which differ."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from harness.core.arrays import Array
from harness.data.splits import FEWEST_SPLITS_FOR_SEED_VARIANCE
from harness.statistics.means import LEVEL, Interval, Mean, VarianceComponent, fdr_adjusted
from harness.storage.records import (
    DatasetRecord,
    EstimatorRecord,
    MetricRecord,
    Origin,
    PlannedTrial,
    RunRecord,
    TrialRecord,
)

FAILURES = ("failed", "timeout", "out_of_memory")
COSTS = ("fit_seconds", "predict_seconds", "peak_memory_mib")
_TIMES_OF_EVERY_SPLIT = ("fit_seconds", "fit_cpu_seconds", "predict_seconds")
_TIMES_OF_THE_FIRST_SPLIT = ("predict_one_seconds", "predict_batch_seconds")
# An unmeasured seed variance is taken as the sampling variance of this many test rows.
_TEST_ROWS_OF_ASSUMED_SEED_VARIANCE = 1000
# The standard deviation that is assumed for seeds is at least this share of the loss.
_LEAST_ASSUMED_SEED_DEVIATION = 0.01
PAGE_MIB = 1 / 256  # A fit that added no memory is taken to have added a page, so that it has a ratio.
_LEAST_SECONDS = 1e-9


@dataclass(frozen=True)
class EstimatorResults:
    """The trials of one estimator on one dataset."""

    record: EstimatorRecord
    origin: Origin
    threads: int  # Its times were taken with this many threads.
    machine: str  # This is a letter if the folder has times from several machines or thread counts, and else empty.
    trials: Sequence[TrialRecord | None]  # Each split has an item, which is None until its trial has run.

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def is_baseline(self) -> bool:
        return self.record.is_baseline

    @cached_property
    def succeeded(self) -> list[TrialRecord]:
        return [trial for trial in self.trials if trial and trial.status == "ok"]

    @property
    def is_complete(self) -> bool:
        """Whether some trial succeeded, and so did every other that was not skipped."""
        succeeded = len(self.succeeded)
        return succeeded > 0 and succeeded + self.count("skipped") == len(self.trials)

    def count(self, *statuses: str) -> int:
        return sum(trial is not None and trial.status in statuses for trial in self.trials)

    def values(self, read: Callable[[TrialRecord], float | None]) -> Array:
        """Returns a number for each split, which is NaN where the trial did not succeed."""
        return np.array([read(trial) if trial and trial.status == "ok" else None for trial in self.trials], float)

    def scores(self, metric: str) -> Array:
        return self.values(lambda trial: trial.scores.get(metric))

    def costs(self, cost: str) -> Array:
        """Returns a field of the trials for each split. A time that can't be compared is NaN."""
        return self.values(lambda trial: getattr(trial, cost) if self._is_comparable(trial, cost) else None)

    def log_costs(self, cost: str) -> Array:
        floor = PAGE_MIB if cost == "peak_memory_mib" else _LEAST_SECONDS
        return np.asarray(np.log(np.maximum(self.costs(cost), floor)))

    def median(self, cost: str) -> float:
        measured = [value for value in self.costs(cost).tolist() if not math.isnan(value)]
        return float(statistics.median(measured)) if measured else np.nan

    def is_timed(self, trial: TrialRecord) -> bool:
        """Whether the trial had its cores to itself, and as many as most trials on this dataset had."""
        return not trial.contended and trial.threads in (None, self.threads)

    def _is_comparable(self, trial: TrialRecord, cost: str) -> bool:
        if cost in _TIMES_OF_THE_FIRST_SPLIT:
            return not trial.contended
        if cost in _TIMES_OF_EVERY_SPLIT:
            return self.is_timed(trial)
        return True


@dataclass(frozen=True)
class DatasetResults:
    """The results of all the estimators on one dataset. Arrays and methods refer to an estimator by its index."""

    dataset: DatasetRecord
    metrics: Mapping[str, MetricRecord]
    estimators: Sequence[EstimatorResults]
    _mean_scores: dict[str, Mean] = field(default_factory=dict, init=False, repr=False)

    def index_of(self, name: str | None) -> int | None:
        return next((index for index, estimator in enumerate(self.estimators) if estimator.name == name), None)

    @property
    def higher_is_better(self) -> bool:
        return self.metrics[self.dataset.metric].higher_is_better

    def scores(self, metric: str) -> Array:
        """Returns the scores by estimator and split."""
        return np.array([estimator.scores(metric) for estimator in self.estimators])

    @cached_property
    def losses(self) -> Array:
        """The ranking metric by estimator and split, with its sign turned so that lower is better."""
        scores = self.scores(self.dataset.metric)
        return -scores if self.higher_is_better else scores

    @cached_property
    def scored_splits(self) -> Array:
        """The number of splits on which each estimator has the ranking metric."""
        return np.asarray((~np.isnan(self.losses)).sum(axis=1))

    @cached_property
    def is_complete(self) -> Array:
        return np.array([estimator.is_complete for estimator in self.estimators])

    @cached_property
    def ranks(self) -> Array:
        """The rank of each mean loss. A mean over only some of the splits is not comparable, so it gets NaN."""
        most_scored = self.scored_splits.max(where=self.is_complete, initial=1)
        means = Mean.of(self.losses).value
        means[~self.is_complete | (self.scored_splits < most_scored)] = np.nan
        better = (means[:, np.newaxis] > means).sum(axis=1)
        return np.where(np.isnan(means), np.nan, 1 + better)

    @cached_property
    def order(self) -> list[int]:
        """The indices of all the estimators, with the best first and the unranked last."""
        return list(np.argsort(self.ranks, kind="stable").tolist())

    @property
    def ranked(self) -> list[int]:
        return [index for index in self.order if not np.isnan(self.ranks[index])]

    def are_ranked(self, *indices: int) -> bool:
        return not np.isnan(self.ranks[list(indices)]).any()

    @property
    def ranked_without_baselines(self) -> list[int]:
        """The baselines stay if nothing else is ranked."""
        others = [index for index in self.ranked if not self.estimators[index].is_baseline]
        return others or self.ranked

    def score(self, metric: str) -> Mean:
        """Returns each estimator's mean score over the splits."""
        if metric not in self._mean_scores:
            sampling = VarianceComponent.of_jackknife(self._jackknife(metric))
            self._mean_scores[metric] = Mean.of(self.scores(metric), self.dataset.test_share, sampling)
        return self._mean_scores[metric]

    def score_of(self, index: int, metric: str | None = None) -> Interval:
        """Returns one estimator's mean score. Its interval is cut to the values that the metric can take."""
        metric = metric or self.dataset.metric
        return self.score(metric).interval(index).within(*self.metrics[metric].limits)

    @cached_property
    def differences(self) -> Mean:
        """The paired differences in the ranking metric: `[a, b]` is the score of a less that of b."""
        with np.errstate(invalid="ignore"):
            scores = _pairwise_differences(self.scores(self.dataset.metric))
            jackknife = _pairwise_differences(self._jackknife(self.dataset.metric))
        sampling = VarianceComponent.of_jackknife(jackknife)
        differences = Mean.of(scores, self.dataset.test_share, sampling)
        if self.dataset.splits >= FEWEST_SPLITS_FOR_SEED_VARIANCE:
            return differences
        seeds = self._measured_seed_variance()
        if seeds is None:
            seeds = self._assumed_seed_variance(sampling)
        return differences.widened(VarianceComponent(seeds.variance / self.dataset.splits, seeds.degrees_of_freedom))

    def _measured_seed_variance(self) -> VarianceComponent | None:
        """Returns what each difference on one split owes to the seeds, if every fit was repeated with other seeds."""
        if not all(trial.reseeded for estimator in self.estimators for trial in estimator.succeeded):
            return None
        components = [_seed_variance(estimator, self.dataset.metric) for estimator in self.estimators]
        variance = np.array([component.variance for component in components], float)
        degrees_of_freedom = np.array([component.degrees_of_freedom for component in components], float)
        of_first = VarianceComponent(variance[:, np.newaxis], degrees_of_freedom[:, np.newaxis])
        of_second = VarianceComponent(variance, degrees_of_freedom)
        return of_first + of_second

    def _assumed_seed_variance(self, sampling: VarianceComponent) -> VarianceComponent:
        trials = [trial for estimator in self.estimators for trial in estimator.succeeded]
        test_rows = max((trial.n_test or 0 for trial in trials), default=0)
        from_rows = sampling.variance * test_rows / _TEST_ROWS_OF_ASSUMED_SEED_VARIANCE
        larger_shortfall = np.maximum.outer(self.shortfalls, self.shortfalls)
        from_loss = np.square(_LEAST_ASSUMED_SEED_DEVIATION * larger_shortfall)
        return VarianceComponent(np.fmax(from_rows, from_loss), np.inf)

    @cached_property
    def shortfalls(self) -> Array:
        """Each estimator's distance from a perfect score: its loss, or for one like the AUC, what it lacks of 1."""
        metric = self.metrics[self.dataset.metric]
        perfect = metric.highest if metric.higher_is_better else metric.lowest
        return np.asarray(np.abs(self.score(metric.name).value - (perfect or 0)))

    def loses_at_most(self, index: int, other: int) -> float:
        """Returns the upper end of the interval of the gap to `other`, as a share of the shortfall of `other`.

        It is NaN if either is unranked, or if the gap has no interval.
        """
        if not self.are_ranked(index, other):
            return np.nan
        gap = self.differences.interval(index, other).scaled(-1 if self.higher_is_better else 1)
        if gap.high <= 0:
            return 0.0
        with np.errstate(divide="ignore"):
            return float(gap.high / self.shortfalls[other])

    @cached_property
    def p_values(self) -> Array:
        """The p-value for every two ranked estimators, adjusted for the number of such pairs."""
        is_ranked = ~np.isnan(self.ranks)
        is_pair = np.triu(np.outer(is_ranked, is_ranked), 1)
        upper_triangle = fdr_adjusted(np.where(is_pair, self.differences.p_value, np.nan))
        return np.asarray(np.fmin(upper_triangle, upper_triangle.T))

    def differ(self, first: int, second: int) -> bool:
        return bool(self.p_values[first, second] < LEVEL)

    def ratio(self, cost: str, first: int, second: int) -> Interval | None:
        """Returns the first's cost over the second's, as a geometric mean over the splits, if they are comparable."""
        if not self._share_a_machine(first, second) or not self.is_complete[[first, second]].all():
            return None
        ratio = self._log_ratios[cost].interval(first, second).exp()
        return None if np.isnan(ratio.value) else ratio

    def cheapest(self, cost: str, candidates: Sequence[int], like: int) -> int | None:
        """Returns the cheapest of the candidates that were measured on the same machine as `like`."""
        medians = {}
        for index in candidates:
            if self._share_a_machine(index, like):
                median = self.estimators[index].median(cost)
                if not math.isnan(median):
                    medians[index] = median
        return min(medians, key=medians.__getitem__, default=None)

    def fastest_beside(self, index: int) -> int | None:
        """Returns the estimator that this one's fit time is measured against. Baselines are left out of that."""
        candidates = [
            candidate
            for candidate, estimator in enumerate(self.estimators)
            if self.is_complete[candidate] and not estimator.is_baseline
        ]
        if index not in candidates:
            return None
        return self.cheapest("fit_seconds", candidates, like=index)

    def were_timed_apart(self, first: int, second: int) -> bool:
        """Whether their times come from different invocations, or on a cluster from different kinds of processor."""
        if first == second:
            return False
        trials = [*self.estimators[first].succeeded, *self.estimators[second].succeeded]
        circumstances = {(trial.invocation, trial.machine.processor if trial.machine else None) for trial in trials}
        return len(circumstances) > 1

    def _share_a_machine(self, first: int, second: int) -> bool:
        return self.estimators[first].machine == self.estimators[second].machine

    @cached_property
    def _log_ratios(self) -> dict[str, Mean]:
        means = {}
        for cost in COSTS:
            log_costs = np.array([estimator.log_costs(cost) for estimator in self.estimators])
            means[cost] = Mean.of(_pairwise_differences(log_costs))
        return means

    def _jackknife(self, metric: str) -> Array:
        """Returns the jackknife's scores by estimator, split and left-out block, padded with NaN."""
        replicates = {}
        for index, estimator in enumerate(self.estimators):
            for split, trial in enumerate(estimator.trials):
                if trial and trial.jackknife.get(metric):
                    replicates[index, split] = trial.jackknife[metric]
        splits = max((split + 1 for _, split in replicates), default=0)
        blocks = max(map(len, replicates.values()), default=0)
        jackknife = np.full((len(self.estimators), splits, blocks), np.nan)
        for (index, split), scores in replicates.items():
            jackknife[index, split, : len(scores)] = np.array(scores, float)
        return jackknife


def _pairwise_differences(by_estimator: Array) -> Array:
    return np.asarray(by_estimator[:, np.newaxis] - by_estimator)


def _seed_variance(estimator: EstimatorResults, metric: str) -> VarianceComponent:
    """Returns the variance among the seeds on one split, averaged over the splits."""
    variances = []
    degrees_of_freedom = 0
    for trial in estimator.succeeded:
        by_seed = [scores.get(metric) for scores in (trial.scores, *trial.reseeded)]
        variances.append(np.var(np.array(by_seed, float), ddof=1))
        degrees_of_freedom += len(by_seed) - 1
    return VarianceComponent(np.mean(variances) if variances else np.nan, degrees_of_freedom)


def machines_of(plan: RunRecord) -> list[str]:
    """Returns a letter for each origin's machine and thread count. The letters are empty if all are alike."""
    kinds = [(origin.environment.machine_id, origin.settings.threads) for origin in plan.origins]
    distinct = list(dict.fromkeys(kinds))
    if len(distinct) == 1:
        return [""] * len(kinds)
    return [chr(ord("A") + distinct.index(kind)) for kind in kinds]


def results_by_dataset(plan: RunRecord, trials: Mapping[str, TrialRecord]) -> list[DatasetResults]:
    planned: dict[str, dict[str, list[PlannedTrial]]] = defaultdict(lambda: defaultdict(list))
    for trial in plan.trials:
        planned[trial.dataset][trial.estimator].append(trial)
    metrics = {metric.name: metric for metric in plan.metrics}
    return [
        DatasetResults(dataset, metrics, _results_by_estimator(plan, planned[dataset.name], trials))
        for dataset in plan.datasets
    ]


def _results_by_estimator(
    plan: RunRecord, planned: Mapping[str, list[PlannedTrial]], trials: Mapping[str, TrialRecord]
) -> list[EstimatorResults]:
    """`planned` holds each estimator's trials on one dataset."""
    machines = machines_of(plan)
    by_machine: dict[str, list[PlannedTrial]] = defaultdict(list)
    for splits in planned.values():
        by_machine[machines[splits[0].origin]] += splits
    threads = {machine: _usual_threads(on_machine, trials) for machine, on_machine in by_machine.items()}

    results = []
    for estimator in plan.estimators:
        if estimator.name in planned:
            splits = planned[estimator.name]
            origin = splits[0].origin
            machine = machines[origin]
            records = [trials.get(split.key) for split in splits]
            results.append(EstimatorResults(estimator, plan.origins[origin], threads[machine], machine, records))
    return results


def _usual_threads(planned: Sequence[PlannedTrial], trials: Mapping[str, TrialRecord]) -> int:
    """Returns the number of threads that has the most usable times."""
    planned_threads = planned[0].threads
    finished = [trials[trial.key] for trial in planned if trial.key in trials]
    succeeded = [trial for trial in finished if trial.status == "ok"]
    if not succeeded:
        return planned_threads
    uncontended = [trial for trial in succeeded if not trial.contended]
    return statistics.mode(trial.threads or planned_threads for trial in uncontended or succeeded)
