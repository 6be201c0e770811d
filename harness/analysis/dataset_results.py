"""The estimators side by side on one dataset: their scores and costs split by split, and which differ."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from harness.core.arrays import Array
from harness.data.splits import FEWEST_SPLITS_TO_SHOW_LUCK
from harness.statistics.means import LEVEL, Interval, Mean, Noise, adjusted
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
_TIMES_OF_EVERY_SPLIT = ("fit_seconds", "fit_cpu_seconds", "predict_seconds", "pace_seconds")
_TIMES_OF_THE_FIRST_SPLIT = ("predict_one_seconds", "predict_batch_seconds")
# Where a seed's luck was not measured, it is taken as the noise of so many test rows, or this share of the loss.
_ROWS_THAT_LUCK_IS_WORTH, _SHARE_THAT_LUCK_IS_WORTH = 1000, 0.01
PAGE_MIB = 1 / 256  # a fit that added no memory is taken to have added a page, so that it has a ratio


@dataclass(frozen=True)
class EstimatorResults:
    estimator: EstimatorRecord
    origin: Origin
    threads: int  # with which its times were taken
    machine: str  # a letter, if the folder has times from several machines or thread counts
    trials: Sequence[TrialRecord | None]  # for each split; None if it has not run yet

    @property
    def name(self) -> str:
        return self.estimator.name

    @cached_property
    def succeeded(self) -> list[TrialRecord]:
        return [trial for trial in self.trials if trial and trial.status == "ok"]

    def count(self, *statuses: str) -> int:
        return sum(trial is not None and trial.status in statuses for trial in self.trials)

    def values(self, read: Callable[[TrialRecord], float | None]) -> Array:
        return np.array([read(trial) if trial and trial.status == "ok" else None for trial in self.trials], float)

    def scores(self, metric: str) -> Array:
        return self.values(lambda trial: trial.scores.get(metric))

    def costs(self, name: str) -> Array:
        """A time that can't be compared is NaN."""
        return self.values(lambda trial: getattr(trial, name) if self._has_usable(trial, name) else None)

    def is_timed(self, trial: TrialRecord) -> bool:
        """Whether it had its cores to itself, and as many as most trials on this dataset had."""
        return not trial.contended and trial.threads in (None, self.threads)

    def _has_usable(self, trial: TrialRecord, name: str) -> bool:
        if name in _TIMES_OF_THE_FIRST_SPLIT:
            return not trial.contended
        return name not in _TIMES_OF_EVERY_SPLIT or self.is_timed(trial)

    def log_costs(self, name: str) -> Array:
        return np.asarray(np.log(np.maximum(self.costs(name), PAGE_MIB if name == "peak_memory_mib" else 1e-9)))

    def median(self, name: str) -> float:
        known = [value for value in self.costs(name).tolist() if not math.isnan(value)]
        return float(statistics.median(known)) if known else np.nan


@dataclass(frozen=True)
class DatasetResults:
    dataset: DatasetRecord
    metrics: Mapping[str, MetricRecord]
    entrants: Sequence[EstimatorResults]
    _scores: dict[str, Mean] = field(default_factory=dict, init=False, repr=False)

    def place_of(self, name: str | None) -> int | None:
        return next((place for place, entrant in enumerate(self.entrants) if entrant.name == name), None)

    @cached_property
    def losses(self) -> Array:
        """The ranking metric for each entrant and split, turned so that lower is better."""
        scores = np.array([entrant.scores(self.dataset.metric) for entrant in self.entrants])
        return -scores if self.higher_is_better else scores

    @cached_property
    def is_complete(self) -> Array:
        return np.array([0 < one.count("ok") == len(one.trials) - one.count("skipped") for one in self.entrants])

    @cached_property
    def ranks(self) -> Array:
        """A mean over only some of the splits is not comparable, so it gets NaN."""
        scored, means = (~np.isnan(self.losses)).sum(axis=1), Mean.of(self.losses).value
        means[~self.is_complete | (scored < scored.max(where=self.is_complete, initial=1))] = np.nan
        return np.where(np.isnan(means), np.nan, 1 + (means[:, np.newaxis] > means).sum(axis=1))

    @cached_property
    def order(self) -> list[int]:
        """Best first, and the unranked last."""
        return list(np.argsort(self.ranks, kind="stable").tolist())

    @property
    def ranked(self) -> list[int]:
        return [place for place in self.order if not np.isnan(self.ranks[place])]

    @property
    def rivals(self) -> list[int]:
        """The ranked ones, less the baselines if there are others."""
        return [place for place in self.ranked if not self.entrants[place].estimator.is_baseline] or self.ranked

    def score(self, metric: str) -> Mean:
        if metric not in self._scores:
            scores, jackknife = self._samples(metric)
            self._scores[metric] = Mean.of(scores, self.dataset.test_share, Noise.of_jackknife(jackknife))
        return self._scores[metric]

    def score_of(self, place: int, metric: str | None = None) -> Interval:
        """Within the values that the metric can take."""
        metric = metric or self.dataset.metric
        return self.score(metric).interval(place).within(*self.metrics[metric].limits)

    @property
    def higher_is_better(self) -> bool:
        return self.metrics[self.dataset.metric].higher_is_better

    @cached_property
    def differences(self) -> Mean:
        """`[a, b]` is a's score less b's."""
        with np.errstate(invalid="ignore"):
            scores, jackknife = (own[:, np.newaxis] - own for own in self._samples(self.dataset.metric))
        noise = Noise.of_jackknife(jackknife)
        differences = Mean.of(scores, self.dataset.test_share, noise)
        if self.dataset.splits >= FEWEST_SPLITS_TO_SHOW_LUCK:
            return differences
        luck = self._measured_luck() or self._assumed_luck(noise)
        return differences.widened(Noise(luck.variance / self.dataset.splits, luck.freedom))

    def _measured_luck(self) -> Noise | None:
        """What each two owe to their seeds on one split, from the fits that were repeated with other seeds."""
        metric, spreads = self.dataset.metric, []
        for entrant in self.entrants:
            if not all(trial.reseeded for trial in entrant.succeeded):
                return None
            fits = [[own.get(metric) for own in (trial.scores, *trial.reseeded)] for trial in entrant.succeeded]
            variances = [np.var(np.array(scores, float), ddof=1) for scores in fits]
            spreads.append((np.mean(variances) if fits else np.nan, sum(len(scores) - 1 for scores in fits)))
        variance, freedom = np.array(spreads).T
        return Noise(variance[:, np.newaxis], freedom[:, np.newaxis]) + Noise(variance, freedom)

    def _assumed_luck(self, noise: Noise) -> Noise:
        test_rows = max((trial.n_test or 0 for one in self.entrants for trial in one.succeeded), default=0)
        by_rows = noise.variance * test_rows / _ROWS_THAT_LUCK_IS_WORTH
        by_share = np.square(_SHARE_THAT_LUCK_IS_WORTH * np.maximum.outer(self.shortfalls, self.shortfalls))
        return Noise(np.fmax(by_rows, by_share), np.inf)

    @cached_property
    def shortfalls(self) -> Array:
        """How far each is from a perfect score: its loss, or for a score such as the AUC, what it lacks of 1."""
        metric = self.metrics[self.dataset.metric]
        perfect = metric.highest if metric.higher_is_better else metric.lowest
        return np.asarray(np.abs(self.score(metric.name).value - (perfect or 0)))

    def loses_at_most(self, place: int, other: int) -> float:
        """The far end of the interval of its gap to `other`, as a share of that one's shortfall. NaN if it has none."""
        if np.isnan(self.ranks[[place, other]]).any():
            return np.nan
        gap = self.differences.interval(place, other).scaled(-1 if self.higher_is_better else 1)
        with np.errstate(divide="ignore"):
            return 0.0 if gap.high <= 0 else float(gap.high / self.shortfalls[other])

    @cached_property
    def p_values(self) -> Array:
        """For every two ranked entrants, adjusted for the number of such pairs."""
        is_ranked = ~np.isnan(self.ranks)
        is_pair = np.triu(np.outer(is_ranked, is_ranked), 1)
        upper = adjusted(np.where(is_pair, self.differences.p_value, np.nan))
        return np.asarray(np.fmin(upper, upper.T))

    def differ(self, one: int, other: int) -> bool:
        return bool(self.p_values[one, other] < LEVEL)

    def ratio(self, cost: str, one: int, other: int) -> Interval | None:
        """The geometric mean over the splits. None if they were measured on different machines."""
        if self.entrants[one].machine != self.entrants[other].machine or not self.is_complete[[one, other]].all():
            return None
        ratio = self._log_ratios[cost].interval(one, other).exp()
        return None if np.isnan(ratio.value) else ratio

    def cheapest(self, cost: str, places: Sequence[int], like: int) -> int | None:
        """Among those that were measured on the same machine as `like`."""
        own = [place for place in places if self.entrants[place].machine == self.entrants[like].machine]
        medians = {place: self.entrants[place].median(cost) for place in own}
        return min((place for place in own if not math.isnan(medians[place])), key=medians.__getitem__, default=None)

    def fastest_beside(self, place: int) -> int | None:
        """What its fit time is measured against. A baseline is not in that race."""
        racers = [at for at, one in enumerate(self.entrants) if self.is_complete[at] and not one.estimator.is_baseline]
        return self.cheapest("fit_seconds", racers, place) if place in racers else None

    def were_timed_apart(self, one: int, other: int) -> bool:
        """By different invocations, or on a cluster by processors of different kinds."""
        trials = [trial for at in (one, other) for trial in self.entrants[at].succeeded]
        return one != other and len({(own.invocation, own.machine and own.machine.processor) for own in trials}) > 1

    @cached_property
    def _log_ratios(self) -> dict[str, Mean]:
        logs = {cost: np.array([entrant.log_costs(cost) for entrant in self.entrants]) for cost in COSTS}
        return {cost: Mean.of(own[:, np.newaxis] - own) for cost, own in logs.items()}

    def _samples(self, metric: str) -> tuple[Array, Array]:
        """The scores by entrant and split, and the jackknife's by entrant, split and block."""
        parts = {
            (place, split): own
            for place, entrant in enumerate(self.entrants)
            for split, trial in enumerate(entrant.trials)
            if trial and (own := trial.jackknife.get(metric))
        }
        splits, blocks = max((split + 1 for _, split in parts), default=0), max(map(len, parts.values()), default=0)
        jackknife = np.full((len(self.entrants), splits, blocks), np.nan)
        for place, own in parts.items():
            jackknife[place][: len(own)] = np.array(own, float)
        return np.array([entrant.scores(metric) for entrant in self.entrants]), jackknife


def machines_of(plan: RunRecord) -> list[str]:
    """For each origin, a letter for its machine and thread count; no letter if all are alike."""
    kinds = [(origin.environment.machine_id, origin.settings.threads) for origin in plan.origins]
    distinct = list(dict.fromkeys(kinds))
    return [chr(ord("A") + distinct.index(kind)) if len(distinct) > 1 else "" for kind in kinds]


def results_by_dataset(plan: RunRecord, trials: Mapping[str, TrialRecord]) -> list[DatasetResults]:
    planned: dict[str, dict[str, list[PlannedTrial]]] = defaultdict(lambda: defaultdict(list))
    for trial in plan.trials:
        planned[trial.dataset][trial.estimator].append(trial)
    machines, metrics = machines_of(plan), {metric.name: metric for metric in plan.metrics}

    def contest(dataset: DatasetRecord) -> DatasetResults:
        entered = planned[dataset.name]
        on_machine: dict[str, list[PlannedTrial]] = defaultdict(list)
        for splits in entered.values():
            on_machine[machines[splits[0].origin]] += splits
        threads = {machine: _usual_threads(own, trials) for machine, own in on_machine.items()}
        entrants = []
        for estimator in plan.estimators:
            if own := entered.get(estimator.name):
                machine = machines[own[0].origin]
                records = [trials.get(trial.key) for trial in own]
                entrants.append(
                    EstimatorResults(estimator, plan.origins[own[0].origin], threads[machine], machine, records)
                )
        return DatasetResults(dataset, metrics, entrants)

    return [contest(dataset) for dataset in plan.datasets]


def _usual_threads(planned: Sequence[PlannedTrial], trials: Mapping[str, TrialRecord]) -> int:
    """The number of threads that has the most usable times."""
    succeeded = [trial for one in planned if (trial := trials.get(one.key)) and trial.status == "ok"]
    usable = [trial for trial in succeeded if not trial.contended] or succeeded
    counts = Counter(trial.threads or planned[0].threads for trial in usable)
    return counts.most_common(1)[0][0] if counts else planned[0].threads
