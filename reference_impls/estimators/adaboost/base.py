"""The loop that SAMME and AdaBoost.R2 share: fit a tree, weight it by its error, and raise the weights of the rows that
it got wrong.
"""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from ...core.thread_pool import ThreadPool, count_threads
from ...kernels.runtime.compiler import Array
from ...model.trees import Tree
from ..base.cart_based import CARTBased, MaxFeatures
from ..base.estimator import estimator

_MIN_WEIGHT = np.finfo(float).eps  # With this floor, a row that was once given weight can always regain some.


@estimator
class BaseAdaBoost(CARTBased):
    n_estimators: int = 50
    learning_rate: float = 1.0
    max_features: MaxFeatures = None
    ccp_alpha: float = 0.0

    @abstractmethod
    def _sample(self, weights: Array, random: np.random.RandomState) -> Array:
        """Return the weights, or the counts of a sample, that the next tree is fitted with."""

    @abstractmethod
    def _row_losses(self, scores: Array, y: Array, has_weight: Array) -> Array:
        """Return each row's loss under one tree, from 0 to 1."""

    @abstractmethod
    def _chance_error(self) -> float:
        """Return the error of a tree that has learned nothing."""

    @abstractmethod
    def _alpha(self, error: float) -> float:
        """Return the weight of a tree with this error, before the learning rate."""

    @abstractmethod
    def _weighted(self, tree: Tree, alpha: float) -> Tree:
        """Return the tree as the ensemble stores it."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        training = self._training_examples(X, y, sample_weight)
        random = check_random_state(self.random_state)
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            grower = self._cart_grower(training, self.categories_, pool)
        weights = np.ones(len(training.y)) if training.weights is None else training.weights
        has_weight = weights > 0
        trees: list[Tree] = []
        alphas: list[float] = []
        errors: list[float] = []
        for _ in range(self.n_estimators):
            weights = has_weight * np.maximum(weights / weights.sum(), _MIN_WEIGHT)
            seed = random.randint(2**31 - 1)
            tree = grower.grow(self._sample(weights, random), None, seed)
            scores = grower.join([tree]).raw_scores(training.matrix, self.n_jobs)
            losses = self._row_losses(scores, training.y, has_weight)
            error = float(np.average(losses, weights=weights))
            if error >= self._chance_error() and trees:
                break
            # A perfect tree ends the fit. So does a first tree that is no better than chance.
            is_last = not 0 < error < self._chance_error()
            alpha = 1.0 if is_last else self.learning_rate * self._alpha(error)
            trees.append(self._weighted(tree, alpha))
            alphas.append(alpha)
            errors.append(error)
            if is_last:
                break
            # This is w exp(α L) up to a constant. Subtracting the largest loss keeps it from overflowing.
            largest_loss = float(losses[has_weight].max())
            weights = weights * np.exp(alpha * np.minimum(losses - largest_loss, 0))
        self.estimator_weights_ = np.array(alphas)
        self.estimator_errors_ = np.array(errors)
        self.ensemble_ = grower.join(trees).ready()
        return self

    @property
    def n_estimators_(self) -> int:
        """The number of trees. Fitting stops after a perfect tree, and before one that is no better than chance."""
        return self._trees().rounds

    def _tree_weights(self) -> Array:
        return self.estimator_weights_
