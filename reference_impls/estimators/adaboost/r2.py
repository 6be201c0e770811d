"""AdaBoost for regression: AdaBoost.R2 (Drucker, 1997).

In each round:

    fit a tree to a sample of the rows, drawn with probabilities w
    L = each row's absolute error over the largest one, or its square, or 1 − exp(−that)
    β = L̄ / (1 − L̄), where L̄ = Σ w L / Σ w
    w ← w β^(1 − L)

The prediction is the median of the trees' predictions, weighted by α = log(1 / β).
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ...kernels.runtime.compiler import Array
from ...kernels.shared.layout import NONE
from ...model.trees import Tree
from ..base.cart_based import NumberCriterion
from ..base.estimator import Regressor, estimator
from .base import BaseAdaBoost


@estimator
class AdaBoostRegressor(BaseAdaBoost, Regressor):
    """Each tree learns from a sample drawn by the weights. The prediction is the trees' weighted median."""

    criterion: NumberCriterion = "squared_error"
    max_depth: int | None = 3
    loss: Literal["linear", "square", "exponential"] = "linear"

    def _sample(self, weights: Array, random: np.random.RandomState) -> Array:
        # This draws what `random.choice` would, several times faster, because the random numbers are sorted.
        bounds = np.cumsum(weights)
        draws = np.sort(random.random_sample(len(weights)))
        return np.asarray(np.diff(draws.searchsorted(bounds / bounds[-1]), prepend=0))

    def _row_losses(self, scores: Array, y: Array, has_weight: Array) -> Array:
        errors: Array = np.abs(scores[0] - y) * has_weight
        errors /= errors.max() or 1
        if self.loss == "square":
            return errors**2
        if self.loss == "exponential":
            return np.asarray(-np.expm1(-errors))
        return errors

    def _chance_error(self) -> float:
        return 0.5

    def _alpha(self, error: float) -> float:
        return float(np.log((1 - error) / error))

    def _weighted(self, tree: Tree, alpha: float) -> Tree:
        return tree

    def predict(self, X: Any) -> Array:
        return self._median_of_first(self.n_estimators_, self._matrix(X, training=False))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield the predictions after each tree."""
        stages = range(1, self.n_estimators_ + 1)
        matrix = self._matrix(X, training=False)
        return (self._median_of_first(count, matrix) for count in stages)

    def _median_of_first(self, count: int, matrix: Any) -> Array:
        trees = self._trees()
        alphas = self.estimator_weights_[:count]
        candidates = np.unique(trees.values[trees.nodes["left"] == NONE])

        def median(ranks: Array) -> Array:
            """Find every row's weighted median by bisection at once, which beats sorting each row's predictions."""
            ranks = ranks[:count].astype(np.min_scalar_type(2 * len(candidates)))
            median_ranks = np.zeros(ranks.shape[1], int)
            for bit in reversed(range((len(candidates) - 1).bit_length())):
                trial = (median_ranks + (1 << bit)).astype(ranks.dtype)
                weight_below = np.einsum("t,tr->r", alphas, ranks < trial)
                median_ranks = np.where(weight_below < alphas.sum() / 2, trial, median_ranks)
            return np.asarray(candidates[median_ranks])

        return trees.reduce_leaves(candidates.searchsorted(trees.values[:, 0]), matrix, self.n_jobs, median)
