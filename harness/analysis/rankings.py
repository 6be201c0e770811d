"""The estimators over all the datasets: mean ranks, win rates and Elo ratings.

A failed trial loses to every one that succeeded. A skipped one takes part in no comparison.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from harness.core.arrays import Array
from harness.statistics import ratings
from harness.statistics.means import Interval, Mean
from harness.storage.records import EstimatorRecord

from .dataset_results import FAILURES, DatasetResults


@dataclass(frozen=True)
class Matchup:
    """Two estimators on a dataset that both took part in, with their indices in its results."""

    results: DatasetResults
    first: int
    second: int

    @property
    def were_timed_apart(self) -> bool:
        return self.results.were_timed_apart(self.first, self.second)


@dataclass(frozen=True)
class Rankings:
    """Arrays and methods refer to an estimator by its index in `estimators`."""

    by_dataset: Sequence[DatasetResults]
    estimators: Sequence[EstimatorRecord]

    @cached_property
    def _local_indices(self) -> list[list[int | None]]:
        """Each estimator's index in each dataset's results, or None where it was not planned."""
        return [[results.index_of(estimator.name) for estimator in self.estimators] for results in self.by_dataset]

    @cached_property
    def _sort_keys(self) -> Array:
        """The number that orders the estimators on each dataset. It is NaN for one that did not take part."""
        rows = []
        for results, indices in zip(self.by_dataset, self._local_indices, strict=True):
            rows.append(_reindexed(_sort_keys(results), indices))
        return np.array(rows)

    @property
    def dataset_counts(self) -> Array:
        """The number of datasets that each estimator took part in."""
        return np.asarray((~np.isnan(self._sort_keys)).sum(axis=0))

    @cached_property
    def mean_rank(self) -> Mean:
        """Only estimators that took part everywhere have one, since the others met other opponents on other data."""
        ran_everywhere = self.dataset_counts == len(self.by_dataset)
        ranks = np.full(self._sort_keys.shape, np.nan)
        ranks[:, ran_everywhere] = stats.rankdata(self._sort_keys[:, ran_everywhere], axis=1)
        return Mean.of(ranks.T)

    def mean_rank_of(self, index: int) -> Interval:
        return self.mean_rank.interval(index).within(1, len(self.ranked))

    @cached_property
    def order(self) -> list[int]:
        """The indices of all the estimators, by mean rank and then by Elo rating."""
        return list(np.lexsort([-self.elo.value, self.mean_rank.value]).tolist())

    @cached_property
    def ranked(self) -> list[int]:
        return [index for index in self.order if not np.isnan(self.mean_rank.value[index])]

    @cached_property
    def critical_difference(self) -> float:
        if len(self.ranked) < 2:
            return np.nan
        return ratings.critical_difference(len(self.ranked), len(self.by_dataset))

    @cached_property
    def _win_rates_by_dataset(self) -> Array:
        """`[dataset, a, b]` is the share of the splits on which a beat b. A draw counts half."""
        is_self = np.eye(len(self.estimators), dtype=bool)
        rates = []
        for results, indices in zip(self.by_dataset, self._local_indices, strict=True):
            by_split = _losses_with_failures(results).T
            losses = np.array([_reindexed(split, indices) for split in by_split]).T
            first = losses[:, np.newaxis]
            second = losses[np.newaxis]
            points = np.where(np.isnan(first) | np.isnan(second), np.nan, (first < second) + (first == second) / 2)
            rates.append(np.where(is_self, np.nan, Mean.of(points).value))
        return np.array(rates)

    @cached_property
    def win_rates(self) -> Array:
        """`[a, b]` is the win rate of a against b, over the datasets that both took part in."""
        return np.asarray(Mean.of(np.moveaxis(self._win_rates_by_dataset, 0, -1)).value)

    @cached_property
    def _overall_win_rate(self) -> Mean:
        against_all = Mean.of(self._win_rates_by_dataset).value
        return Mean.of(against_all.T)

    def win_rate_of(self, index: int) -> Interval:
        """Returns the estimator's win rate against all the others."""
        return self._overall_win_rate.interval(index).within(0, 1)

    @cached_property
    def elo(self) -> ratings.EloRatings:
        is_anchor = np.array([not estimator.is_baseline for estimator in self.estimators])
        if not is_anchor.any():
            is_anchor[:] = True
        return ratings.elo(np.nan_to_num(self._win_rates_by_dataset), is_anchor)

    def differ(self, better: int, worse: int) -> bool:
        """Whether their mean ranks differ, or most datasets put `better` ahead and none puts it behind.

        The second rule is there because mean ranks say little with few datasets.
        """
        if self.mean_rank.value[worse] - self.mean_rank.value[better] > self.critical_difference:
            return True
        wins = 0
        for matchup in self.matchups(better, worse):
            results = matchup.results
            if results.differ(matchup.first, matchup.second) or not results.are_ranked(matchup.first, matchup.second):
                keys = _sort_keys(results)
                if keys[matchup.first] > keys[matchup.second]:
                    return False
                if keys[matchup.first] < keys[matchup.second]:
                    wins += 1
        return wins > len(self.by_dataset) / 2

    def loses_at_most(self, index: int, other: int) -> float:
        """Returns the largest `DatasetResults.loses_at_most` over the datasets."""
        matchups = self.matchups(index, other)
        return float(np.max([matchup.results.loses_at_most(matchup.first, matchup.second) for matchup in matchups]))

    def matchups(self, first: int, second: int) -> list[Matchup]:
        matchups = []
        for results, indices, keys in zip(self.by_dataset, self._local_indices, self._sort_keys, strict=True):
            local_first = indices[first]
            local_second = indices[second]
            if local_first is not None and local_second is not None and not np.isnan(keys[[first, second]]).any():
                matchups.append(Matchup(results, local_first, local_second))
        return matchups

    def were_timed_apart(self, first: int, second: int) -> bool:
        return any(matchup.were_timed_apart for matchup in self.matchups(first, second))

    def ratio(self, cost: str, first: int, second: int) -> Interval | None:
        """Returns the first's cost over the second's, as a geometric mean over the datasets that can compare them."""
        ratios = []
        for matchup in self.matchups(first, second):
            if ratio := matchup.results.ratio(cost, matchup.first, matchup.second):
                ratios.append(ratio)
        if not ratios:
            return None
        if len(ratios) == 1:
            return ratios[0]
        return Mean.of(np.log([ratio.value for ratio in ratios])).interval().exp()

    def cheapest(self, cost: str, candidates: Sequence[int], like: int) -> int | None:
        """Returns the cheapest of the candidates that can be compared with `like`."""
        ratios = {index: ratio.value for index in candidates if (ratio := self.ratio(cost, index, like))}
        return min(ratios, key=ratios.__getitem__, default=None)


def rankings_of(by_dataset: Sequence[DatasetResults], estimators: Sequence[EstimatorRecord]) -> Rankings | None:
    """Returns None without two estimators on two finished datasets. The points of a sweep don't count as datasets."""
    finished = [results for results in by_dataset if results.dataset.sweep is None and _is_finished(results)]
    took_part = set()
    for results in finished:
        for estimator, key in zip(results.estimators, _sort_keys(results), strict=True):
            if not np.isnan(key):
                took_part.add(estimator.name)
    if len(finished) < 2 or len(took_part) < 2:
        return None
    return Rankings(finished, [estimator for estimator in estimators if estimator.name in took_part])


def _is_finished(results: DatasetResults) -> bool:
    return bool(results.ranked) and all(all(estimator.trials) for estimator in results.estimators)


def _reindexed(values: Array, indices: Sequence[int | None]) -> list[float]:
    return [np.nan if index is None else values[index] for index in indices]


def _losses_with_failures(results: DatasetResults) -> Array:
    """The loss is infinite for a failure, and for a trial without a score on a split where others have one.

    An estimator that the metric can't score at all takes no part, like one that was skipped.
    """
    is_scored = ~np.isnan(results.losses)
    statuses = np.array([[trial.status if trial else "" for trial in each.trials] for each in results.estimators])
    can_be_scored = is_scored.any(axis=1, keepdims=True)
    took_part = np.isin(statuses, FAILURES) | ((statuses == "ok") & can_be_scored)
    split_has_scores = is_scored.any(axis=0)
    return np.where(took_part & ~is_scored & split_has_scores, np.inf, results.losses)


def _sort_keys(results: DatasetResults) -> Array:
    """Returns the ranks, but puts the estimators with failures after all the others, by their number of failures."""
    forfeited = (np.isinf(_losses_with_failures(results)) & np.isnan(results.losses)).sum(axis=1)
    failures = np.maximum(forfeited, [estimator.count(*FAILURES) for estimator in results.estimators])
    return np.where(failures > 0, len(results.estimators) + failures, results.ranks)
