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
class Rankings:
    contests: Sequence[DatasetResults]
    estimators: Sequence[EstimatorRecord]

    @cached_property
    def places(self) -> list[list[int | None]]:
        """In each contest, of each estimator."""
        return [[contest.place_of(one.name) for one in self.estimators] for contest in self.contests]

    @cached_property
    def _keys(self) -> Array:
        """For each dataset and estimator, what orders it there; NaN if it did not take part."""
        return np.array([self._spread(_order_keys(one), places) for one, places in self._each()])

    @property
    def datasets(self) -> Array:
        """How many each estimator took part in."""
        return np.asarray((~np.isnan(self._keys)).sum(axis=0))

    @cached_property
    def mean_rank(self) -> Mean:
        """Only among those that took part everywhere: elsewhere a rank would count other rivals on other data."""
        everywhere, ranks = self.datasets == len(self.contests), np.full(self._keys.shape, np.nan)
        ranks[:, everywhere] = stats.rankdata(self._keys[:, everywhere], axis=1)
        return Mean.of(ranks.T)

    @cached_property
    def ranked(self) -> list[int]:
        return [place for place in self.order if not np.isnan(self.mean_rank.value[place])]

    @cached_property
    def order(self) -> list[int]:
        return list(np.lexsort([-self.elo[0], self.mean_rank.value]).tolist())

    @cached_property
    def critical_difference(self) -> float:
        return ratings.critical_difference(len(self.ranked), len(self.contests)) if len(self.ranked) > 1 else np.nan

    @cached_property
    def _shares(self) -> Array:
        """`[dataset, a, b]`: the share of the splits on which a beat b, a draw counting half."""
        shares = []
        for contest, places in self._each():
            losses = np.array([self._spread(split, places) for split in _losses_with_failures(contest).T]).T
            first, second = losses[:, np.newaxis], losses[np.newaxis]
            points = np.where(np.isnan(first) | np.isnan(second), np.nan, (first < second) + (first == second) / 2)
            shares.append(np.where(np.eye(len(places), dtype=bool), np.nan, Mean.of(points).value))
        return np.array(shares)

    @cached_property
    def win_rates(self) -> Array:
        """`[a, b]`, over the datasets that both took part in."""
        return np.asarray(Mean.of(np.moveaxis(self._shares, 0, -1)).value)

    @cached_property
    def win_rate(self) -> Mean:
        """Against all its rivals."""
        return Mean.of(Mean.of(self._shares).value.T)

    @cached_property
    def elo(self) -> tuple[Array, Array, Array]:
        is_anchor = np.array([not one.is_baseline for one in self.estimators])
        return ratings.elo(np.nan_to_num(self._shares), is_anchor if is_anchor.any() else ~is_anchor)

    def differ(self, better: int, worse: int) -> bool:
        """By their mean ranks. Those say little with few datasets, so also if most datasets tell them apart."""
        if self.mean_rank.value[worse] - self.mean_rank.value[better] > self.critical_difference:
            return True
        leads = []
        for contest, pair in self.meetings(better, worse):
            if contest.differ(*pair) or np.isnan(contest.ranks[list(pair)]).any():
                leads.append(np.sign(np.diff(_order_keys(contest)[list(pair)])[0]))
        return leads.count(1) > len(self.contests) / 2 and -1 not in leads

    def loses_at_most(self, place: int, other: int) -> float:
        """On the dataset where that is most."""
        return float(np.max([contest.loses_at_most(*pair) for contest, pair in self.meetings(place, other)]))

    def meetings(self, one: int, other: int) -> list[tuple[DatasetResults, tuple[int, int]]]:
        """The contests that both took part in, with their places there."""
        return [
            (contest, (first, second))
            for (contest, places), keys in zip(self._each(), self._keys, strict=True)
            if (first := places[one]) is not None and (second := places[other]) is not None
            if not np.isnan(keys[[one, other]]).any()
        ]

    def ratio(self, cost: str, one: int, other: int) -> Interval | None:
        """The geometric mean over the datasets on which both were measured, on one machine."""
        ratios = [contest.ratio(cost, *pair) for contest, pair in self.meetings(one, other)]
        known = [ratio for ratio in ratios if ratio]
        if len(known) < 2:
            return known[0] if known else None
        return Mean.of(np.log([ratio.value for ratio in known])).interval().exp()

    def cheapest(self, cost: str, places: Sequence[int], like: int) -> int | None:
        """Among those that can be compared with `like`."""
        ratios = {place: ratio.value for place in places if (ratio := self.ratio(cost, place, like))}
        return min(ratios, key=ratios.__getitem__, default=None)

    def _each(self) -> list[tuple[DatasetResults, list[int | None]]]:
        return list(zip(self.contests, self.places, strict=True))

    @staticmethod
    def _spread(values: Array, places: Sequence[int | None]) -> list[float]:
        return [np.nan if place is None else values[place] for place in places]


def rankings_of(contests: Sequence[DatasetResults], estimators: Sequence[EstimatorRecord]) -> Rankings | None:
    """None without two estimators on two finished datasets. The points of a sweep are not datasets of their own."""
    finished = [
        contest
        for contest in contests
        if contest.dataset.sweep is None and contest.ranked and all(all(one.trials) for one in contest.entrants)
    ]
    present = {
        entrant.name
        for contest in finished
        for entrant, key in zip(contest.entrants, _order_keys(contest), strict=True)
        if not np.isnan(key)
    }
    own = [estimator for estimator in estimators if estimator.name in present]
    return Rankings(finished, own) if len(finished) > 1 and len(own) > 1 else None


def _losses_with_failures(contest: DatasetResults) -> Array:
    """Infinite for a failure, and for a trial without a score on a split where others have one.

    An estimator that the metric can't score at all takes no part, like one that was skipped.
    """
    is_scored = ~np.isnan(contest.losses)
    statuses = np.array([[own.status if own else "" for own in one.trials] for one in contest.entrants])
    was_tried = np.isin(statuses, FAILURES) | ((statuses == "ok") & is_scored.any(axis=1, keepdims=True))
    return np.where(was_tried & ~is_scored & is_scored.any(axis=0), np.inf, contest.losses)


def _order_keys(contest: DatasetResults) -> Array:
    """Those with failures follow all the others, the fewer failures the sooner."""
    failures = (np.isinf(_losses_with_failures(contest)) & np.isnan(contest.losses)).sum(axis=1)
    failures = np.maximum(failures, [entrant.count(*FAILURES) for entrant in contest.entrants])
    return np.where(failures > 0, len(contest.entrants) + failures, contest.ranks)
