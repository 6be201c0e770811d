"""Comparing estimators over many datasets, whose scores have no common scale."""

import functools
import warnings

import numpy as np
import sklearn
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from harness.core.arrays import Array

from .means import LEVEL

_ELO_POINTS = 400 / np.log(10)  # a lead of 400 points means odds of 10 to 1
_RESAMPLES = 200
_WEIGHT_OF_A_GAME = 1e6  # against the default penalty, whose parameter has another name in each recent version


def critical_difference(estimators: int, datasets: int) -> float:
    """Nemenyi's: mean ranks that lie further apart are different (Demšar, 2006)."""
    studentised = stats.studentized_range.ppf(1 - LEVEL, estimators, np.inf) / np.sqrt(2)
    return float(studentised * np.sqrt(estimators * (estimators + 1) / (6 * datasets)))


def cliques(ranks: Array, difference: float) -> list[tuple[int, int]]:
    """The first and the last place of each longest run of sorted ranks that lie within `difference`."""
    lasts = np.searchsorted(ranks, ranks + difference, side="right") - 1
    return [(first, int(last)) for first, last in enumerate(lasts) if last > max(first, lasts[first - 1] * (first > 0))]


def bradley_terry(wins: Array) -> Array:
    """The log-strengths under which these wins are likeliest, with a mean of 0. `wins[i, j]` counts i's over j."""
    winners, losers = np.nonzero(wins)
    is_first = winners < losers
    games = (np.eye(len(wins))[winners] - np.eye(len(wins))[losers]) * np.where(is_first, 1, -1)[:, np.newaxis]
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-7)
    # The checks would take half the time. The solver warns if it starts at the optimum, as it does when all are even.
    unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(games, is_first, _WEIGHT_OF_A_GAME * wins[winners, losers])
    return np.asarray(model.coef_[0] - model.coef_[0].mean())


def elo(wins: Array, is_anchor: Array) -> tuple[Array, Array, Array]:
    """Ratings, and the ends of their intervals from resampling the datasets. The anchors have a mean of 1000.

    `wins` has a matrix for each dataset. One drawn game, shared among each estimator's rivals, keeps finite the
    rating of one that never wins or never loses.
    """
    size = wins.shape[1]
    drawn = (1 - np.eye(size)) / (2 * (size - 1))

    @functools.cache  # few datasets have few distinct resamples
    def rate(*datasets: int) -> Array:
        strengths = bradley_terry(wins[list(datasets)].sum(axis=0) + drawn)
        return np.asarray(1000 + _ELO_POINTS * (strengths - strengths[is_anchor].mean()))

    every = np.arange(len(wins))
    resampled = [
        rate(*sorted(datasets)) for datasets in np.random.default_rng(0).choice(every, (_RESAMPLES, len(wins)))
    ]
    low, high = np.quantile(resampled, [LEVEL / 2, 1 - LEVEL / 2], axis=0)
    return rate(*every), low, high
