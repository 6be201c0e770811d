"""Losses: where boosting starts, which way it moves, and how well it has done.

Scores have one row for each output and one column for each row of data.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.loss_context import LossContext
from ..core.thread_pool import ThreadPool
from ..kernels.boosted import gradients as kernels
from ..kernels.runtime.compiler import Array

_MIN_PRIOR = 1e-15  # A class without weight would otherwise start at minus infinity.
_SIGNS = np.array([[1.0], [-1.0]])
_LARGEST_EXPONENT = 709.0
_MIN_GRADIENTS_PER_THREAD = 50_000


class Loss(ABC):
    @abstractmethod
    def initial_scores(self, context: LossContext) -> Array:
        """Return the best constant for each output."""

    @abstractmethod
    def fill_gradients(self, context: LossContext, scores: Array, out: Array, rows: slice) -> None:
        """Write some rows' unweighted gradients and hessians to `out[output, row]`. Threads call this at once."""

    @abstractmethod
    def row_losses(self, context: LossContext, scores: Array) -> Array: ...

    def predictions(self, scores: Array) -> Array:
        """Turn raw scores into values for regression, or into a row of class probabilities for each row of data."""
        return np.asarray(scores[0])

    def for_round(self, context: LossContext, scores: Array) -> Loss:
        """Return the loss to descend in the coming round."""
        return self

    def line_search(self, context: LossContext, scores: Array, gradients: Array, leaves: Array, count: int) -> Array:
        """Return the best value for each of `count` leaves, given each row's leaf. By default it is one Newton step."""
        weights = _weights_or_ones(context)
        slope, curvature = (np.bincount(leaves, weights * column, count) for column in gradients.T)
        return np.asarray(-slope / np.where(curvature > 0, curvature, np.inf))

    def differentiate(self, context: LossContext, scores: Array, out: Array, pool: ThreadPool) -> None:
        """Fill `out` with the gradients and hessians of all the context's rows, on the pool's threads."""
        min_rows = _MIN_GRADIENTS_PER_THREAD // len(scores) + 1
        parts = context.divide(max(min(pool.size, context.rows // min_rows), 1))

        def fill(start: int, stop: int) -> None:
            for rows in parts[start:stop]:
                self.fill_gradients(context, scores, out, rows)

        pool.parallel_for(fill, len(parts), 1)


@dataclass(frozen=True)
class SquaredError(Loss):
    def initial_scores(self, context: LossContext) -> Array:
        return np.array([np.average(context.y, weights=context.weights)])

    def fill_gradients(self, context: LossContext, scores: Array, out: Array, rows: slice) -> None:
        kernels.squared_error(context.y[rows], scores[0, rows], out[0, rows].reshape(-1))

    def row_losses(self, context: LossContext, scores: Array) -> Array:
        return np.asarray((scores[0] - context.y) ** 2 / 2)


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """Friedman's LAD_TreeBoost (2001, algorithm 3)."""

    def initial_scores(self, context: LossContext) -> Array:
        return np.array([_quantile(context.y, 0.5, context.weights)])

    def fill_gradients(self, context: LossContext, scores: Array, out: Array, rows: slice) -> None:
        out[0, rows, 0] = np.sign(scores[0, rows] - context.y[rows])
        out[0, rows, 1] = 1

    def row_losses(self, context: LossContext, scores: Array) -> Array:
        return np.asarray(np.abs(scores[0] - context.y))

    def line_search(self, context: LossContext, scores: Array, gradients: Array, leaves: Array, count: int) -> Array:
        return _medians(context.y - scores, _weights_or_ones(context), leaves, count)


@dataclass(frozen=True)
class HuberError(AbsoluteError):
    """Friedman's M_TreeBoost (2001, algorithm 4): squared up to δ, the `alpha` quantile of the errors; absolute beyond.

    δ shrinks from round to round, so rounds are compared by their absolute error.
    """

    alpha: float
    delta: float = np.inf

    def for_round(self, context: LossContext, scores: Array) -> Loss:
        errors = np.abs(context.y - scores[0, : context.rows])
        return HuberError(self.alpha, _quantile(errors, self.alpha, context.weights))

    def fill_gradients(self, context: LossContext, scores: Array, out: Array, rows: slice) -> None:
        errors = scores[0, rows] - context.y[rows]
        out[0, rows, 0] = errors.clip(-self.delta, self.delta)
        out[0, rows, 1] = 1

    def line_search(self, context: LossContext, scores: Array, gradients: Array, leaves: Array, count: int) -> Array:
        weights = _weights_or_ones(context)
        residuals = context.y - scores
        medians = _medians(residuals, weights, leaves, count)
        deviations = (residuals - medians[leaves]).clip(-self.delta, self.delta)
        leaf_weights = np.maximum(np.bincount(leaves, weights, count), np.finfo(float).tiny)
        return np.asarray(medians + np.bincount(leaves, weights * deviations, count) / leaf_weights)


@dataclass(frozen=True)
class LogLoss(Loss):
    def initial_scores(self, context: LossContext) -> Array:
        return np.diff(_log_priors(context, 2))

    def fill_gradients(self, context: LossContext, scores: Array, out: Array, rows: slice) -> None:
        odds = np.empty(kernels.TILE_ROWS, np.float32)
        kernels.logistic(context.y[rows], scores[0, rows], odds, out[0, rows].reshape(-1))

    def row_losses(self, context: LossContext, scores: Array) -> Array:
        against = scores[0] * (1 - 2 * context.y)
        return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))

    def predictions(self, scores: Array) -> Array:
        odds_against = np.exp(np.minimum(scores * _SIGNS, _LARGEST_EXPONENT))  # SciPy's expit does not vectorise.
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
        """The factor of p(1 − p), and the factor of |p − y|."""
        match self.hessian:
            case "error":
                return 0.0, 1.0
            case "doubled":
                return 2.0, 0.0
            case "friedman":
                return self.classes / (self.classes - 1), 0.0

    def initial_scores(self, context: LossContext) -> Array:
        log_priors = _log_priors(context, self.classes)
        return np.asarray(log_priors - log_priors.mean())

    def fill_gradients(self, context: LossContext, scores: Array, out: Array, rows: slice) -> None:
        work = np.empty((self.classes + 2, kernels.TILE_ROWS), np.float32)
        kernels.softmax(context.y[rows], scores, rows.start, self.hessian_factors, work, out.reshape(len(out), -1))

    def row_losses(self, context: LossContext, scores: Array) -> Array:
        shifted = scores - scores.max(axis=0)
        return np.asarray(np.log(np.exp(shifted).sum(axis=0)) - shifted[context.y, np.arange(context.rows)])

    def predictions(self, scores: Array) -> Array:
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray((odds / odds.sum(axis=0)).T)


def cross_entropy(classes: int, hessian: SoftmaxHessian) -> Loss:
    return LogLoss() if classes == 2 else Softmax(classes, hessian)


def _weights_or_ones(context: LossContext) -> Array:
    return np.ones(context.rows) if context.weights is None else context.weights.astype(np.float64)


def _log_priors(context: LossContext, classes: int) -> Array:
    totals = np.bincount(context.y, context.weights, minlength=classes)
    return np.asarray(np.log(np.maximum(totals / totals.sum(), _MIN_PRIOR)))


def _quantile(values: Array, level: float, weights: Array | None) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def _medians(values: Array, weights: Array, groups: Array, count: int) -> Array:
    """Return each group's lower weighted median, or 0 for a group without weight."""
    order = np.argsort(values)
    order = order[np.argsort(groups[order].astype(np.min_scalar_type(count)), kind="stable")]
    totals = np.bincount(groups, weights, count)
    halfway = np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals / 2)
    return np.where(totals > 0, values[order[halfway.clip(max=len(values) - 1)]], 0.0)
