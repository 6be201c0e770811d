"""Losses: where boosting starts, which way it moves, and how well it has done.

Scores have one row for each output and one column for each row of data.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..kernels.boosted import gradients as kernels
from ..kernels.runtime.compiler import Array

_MIN_PRIOR = 1e-15  # a class without weight would start at minus infinity
_SIGNS, _LARGEST_EXPONENT = np.array([[1.0], [-1.0]]), 709.0


class Loss(ABC):
    @abstractmethod
    def initial_scores(self, y: Array, weights: Array | None) -> Array:
        """The best constant for each output."""

    @abstractmethod
    def fill_gradients(self, y: Array, scores: Array, out: Array, start: int, stop: int) -> None:
        """Write some rows' unweighted gradients and hessians to `out[output, row]`. Threads call this at once."""

    @abstractmethod
    def row_losses(self, y: Array, scores: Array) -> Array: ...

    def predictions(self, scores: Array) -> Array:
        """Values for regression; a row of class probabilities for each row of data for classification."""
        return np.asarray(scores[0])

    def for_round(self, y: Array, scores: Array, weights: Array | None) -> Loss:
        """The loss to descend in the coming round."""
        return self

    def line_search(
        self, y: Array, scores: Array, gradients: Array, weights: Array, leaves: Array, count: int
    ) -> Array:
        """For each of `count` leaves, the value that suits its rows best. By default, one Newton step."""
        slope, curvature = (np.bincount(leaves, weights * column, count) for column in gradients.T)
        return np.asarray(-slope / np.where(curvature > 0, curvature, np.inf))


@dataclass(frozen=True)
class SquaredError(Loss):
    def initial_scores(self, y: Array, weights: Array | None) -> Array:
        return np.array([np.average(y, weights=weights)])

    def fill_gradients(self, y: Array, scores: Array, out: Array, start: int, stop: int) -> None:
        kernels.squared_error(y[start:stop], scores[0, start:stop], out[0, start:stop].reshape(-1))

    def row_losses(self, y: Array, scores: Array) -> Array:
        return np.asarray((scores[0] - y) ** 2 / 2)


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """Friedman's LAD_TreeBoost (2001, algorithm 3)."""

    def initial_scores(self, y: Array, weights: Array | None) -> Array:
        return np.array([_quantile(y, 0.5, weights)])

    def fill_gradients(self, y: Array, scores: Array, out: Array, start: int, stop: int) -> None:
        out[0, start:stop, 0], out[0, start:stop, 1] = np.sign(scores[0, start:stop] - y[start:stop]), 1

    def row_losses(self, y: Array, scores: Array) -> Array:
        return np.asarray(np.abs(scores[0] - y))

    def line_search(
        self, y: Array, scores: Array, gradients: Array, weights: Array, leaves: Array, count: int
    ) -> Array:
        return _medians(y - scores, weights, leaves, count)


@dataclass(frozen=True)
class HuberError(AbsoluteError):
    """Friedman's M_TreeBoost (2001, algorithm 4): squared up to δ, the `alpha` quantile of the errors; absolute beyond.

    δ shrinks from round to round, so rounds are compared by their absolute error.
    """

    alpha: float
    delta: float = np.inf

    def for_round(self, y: Array, scores: Array, weights: Array | None) -> Loss:
        return HuberError(self.alpha, _quantile(np.abs(y - scores[0, : len(y)]), self.alpha, weights))

    def fill_gradients(self, y: Array, scores: Array, out: Array, start: int, stop: int) -> None:
        errors = scores[0, start:stop] - y[start:stop]
        out[0, start:stop, 0], out[0, start:stop, 1] = errors.clip(-self.delta, self.delta), 1

    def line_search(
        self, y: Array, scores: Array, gradients: Array, weights: Array, leaves: Array, count: int
    ) -> Array:
        medians = _medians(y - scores, weights, leaves, count)
        pulls = np.bincount(leaves, weights * (y - scores - medians[leaves]).clip(-self.delta, self.delta), count)
        return np.asarray(medians + pulls / np.maximum(np.bincount(leaves, weights, count), np.finfo(float).tiny))


@dataclass(frozen=True)
class LogLoss(Loss):
    def initial_scores(self, y: Array, weights: Array | None) -> Array:
        return np.diff(_log_priors(y, weights, 2))

    def fill_gradients(self, y: Array, scores: Array, out: Array, start: int, stop: int) -> None:
        odds = np.empty(kernels.TILE_ROWS, np.float32)
        kernels.logistic(y[start:stop], scores[0, start:stop], odds, out[0, start:stop].reshape(-1))

    def row_losses(self, y: Array, scores: Array) -> Array:
        against = scores[0] * (1 - 2 * y)
        return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))

    def predictions(self, scores: Array) -> Array:
        odds_against = np.exp(np.minimum(scores * _SIGNS, _LARGEST_EXPONENT))  # SciPy's expit does not vectorise
        odds_against += 1
        return np.asarray(np.reciprocal(odds_against, out=odds_against).T)


SoftmaxHessian = Literal["doubled", "friedman", "error"]


@dataclass(frozen=True)
class Softmax(Loss):
    """Cross-entropy. One tree for each class ignores how the classes interact, so the hessian is enlarged:

    `doubled` is 2p(1 − p), `friedman` is p(1 − p) K / (K − 1), and `error` is |p − y|.
    """

    classes: int
    hessian: SoftmaxHessian

    @property
    def hessian_factors(self) -> tuple[float, float]:
        """What multiplies p(1 − p), and what multiplies |p − y|."""
        match self.hessian:
            case "error":
                return 0.0, 1.0
            case "doubled":
                return 2.0, 0.0
            case "friedman":
                return self.classes / (self.classes - 1), 0.0

    def initial_scores(self, y: Array, weights: Array | None) -> Array:
        log_priors = _log_priors(y, weights, self.classes)
        return np.asarray(log_priors - log_priors.mean())

    def fill_gradients(self, y: Array, scores: Array, out: Array, start: int, stop: int) -> None:
        work = np.empty((self.classes + 2, kernels.TILE_ROWS), np.float32)
        kernels.softmax(y[start:stop], scores, start, self.hessian_factors, work, out.reshape(len(out), -1))

    def row_losses(self, y: Array, scores: Array) -> Array:
        shifted = scores - scores.max(axis=0)
        return np.asarray(np.log(np.exp(shifted).sum(axis=0)) - shifted[y, np.arange(len(y))])

    def predictions(self, scores: Array) -> Array:
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray((odds / odds.sum(axis=0)).T)


def cross_entropy(classes: int, hessian: SoftmaxHessian) -> Loss:
    return LogLoss() if classes == 2 else Softmax(classes, hessian)


def _log_priors(y: Array, weights: Array | None, classes: int) -> Array:
    totals = np.bincount(y, weights, minlength=classes)
    return np.asarray(np.log(np.maximum(totals / totals.sum(), _MIN_PRIOR)))


def _quantile(values: Array, level: float, weights: Array | None) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def _medians(values: Array, weights: Array, groups: Array, count: int) -> Array:
    """Each group's lower weighted median; 0 for a group without weight."""
    order = np.argsort(values)
    order = order[np.argsort(groups[order].astype(np.min_scalar_type(count)), kind="stable")]
    totals = np.bincount(groups, weights, count)
    halfway = np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals / 2)
    return np.where(totals > 0, values[order[halfway.clip(max=len(values) - 1)]], 0.0)
