"""Comparing estimators over many datasets, whose scores have no common scale."""

import functools
import warnings
from dataclasses import dataclass

import numpy as np
import sklearn
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from harness.core.arrays import Array

from .means import LEVEL, Interval

_ELO_POINTS = 400 / np.log(10)  # A lead of 400 points means odds of 10 to 1.
_ELO_OF_THE_ANCHORS = 1000
_BOOTSTRAP_RESAMPLES = 200
# So large a sample weight makes LogisticRegression's penalty negligible, whatever its version calls that option.
_WEIGHT_OF_A_GAME = 1e6


@dataclass(frozen=True)
class EloRatings:
    """Each estimator's rating, and the ends of its 95% interval."""

    value: Array
    low: Array
    high: Array

    def interval(self, index: int) -> Interval:
        return Interval(self.value[index], self.low[index], self.high[index])


def critical_difference(estimators: int, datasets: int) -> float:
    """Returns Nemenyi's critical difference: mean ranks that lie further apart are different (Demšar, 2006)."""
    studentised = stats.studentized_range.ppf(1 - LEVEL, estimators, np.inf) / np.sqrt(2)
    return float(studentised * np.sqrt(estimators * (estimators + 1) / (6 * datasets)))


def cliques(ranks: Array, difference: float) -> list[tuple[int, int]]:
    """Returns the first and the last index of each longest run of sorted ranks that lie within `difference`."""
    lasts = np.searchsorted(ranks, ranks + difference, side="right") - 1
    runs = []
    previous_last = 0
    for first, last in enumerate(lasts.tolist()):
        if last > max(first, previous_last):
            runs.append((first, last))
        previous_last = last
    return runs


def bradley_terry(wins: Array) -> Array:
    """Returns the maximum-likelihood log-strengths, with a mean of 0. `wins[i, j]` counts the wins of i over j."""
    winners, losers = np.nonzero(wins)
    # A game is +1 for the player with the lower index and -1 for the other, so that both classes occur.
    first_won = winners < losers
    players = np.eye(len(wins))
    games = (players[winners] - players[losers]) * np.where(first_won, 1, -1)[:, np.newaxis]
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-7)
    # The checks would take half the time. The solver warns if it starts at the optimum, as it does when all are even.
    unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(games, first_won, _WEIGHT_OF_A_GAME * wins[winners, losers])
    return np.asarray(model.coef_[0] - model.coef_[0].mean())


def elo(wins: Array, is_anchor: Array) -> EloRatings:
    """Returns ratings whose intervals come from a bootstrap of the datasets. The anchors have a mean of 1000.

    `wins` has a matrix for each dataset. Each estimator gets one drawn game, shared among its opponents, so that its
    rating is finite even if it never wins or never loses.
    """
    estimators = wins.shape[1]
    drawn = (1 - np.eye(estimators)) / (2 * (estimators - 1))

    @functools.cache  # With few datasets, most resamples are repeats.
    def rate(*datasets: int) -> Array:
        strengths = bradley_terry(wins[list(datasets)].sum(axis=0) + drawn)
        return np.asarray(_ELO_OF_THE_ANCHORS + _ELO_POINTS * (strengths - strengths[is_anchor].mean()))

    all_datasets = np.arange(len(wins))
    resamples = np.random.default_rng(0).choice(all_datasets, (_BOOTSTRAP_RESAMPLES, len(wins)))
    resampled_ratings = [rate(*sorted(datasets)) for datasets in resamples]
    low, high = np.quantile(resampled_ratings, [LEVEL / 2, 1 - LEVEL / 2], axis=0)
    return EloRatings(rate(*all_datasets), low, high)
