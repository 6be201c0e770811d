"""AdaBoost: fit a small tree, weigh it by its error, and shift the rows' weights towards those it got wrong.

Classes follow SAMME (Zhu, Zou, Rosset and Hastie, 2009), which for two is Freund and Schapire's algorithm (1997).
Numbers follow AdaBoost.R2 (Drucker, 1997).
"""

import dataclasses
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state

from ...core.thread_pool import ThreadPool, count_threads
from ...kernels.runtime.compiler import Array
from ...kernels.shared.layout import NONE
from ...model.trees import Tree
from ..bagging import as_votes
from ..base.estimator import ProbabilityClassifier, Regressor, estimator
from ..cart import CARTBased, ClassCriterion, MaxFeatures, NumberCriterion

_LIGHTEST = np.finfo(float).eps  # a row that was once given weight can always regain some


@dataclass(frozen=True)
class _Judged:
    losses: Array  # of each row, from 0 to 1
    chance: float  # the mean loss of a tree that has learned nothing


@estimator
class _AdaBoost(CARTBased):
    n_estimators: int = 50
    learning_rate: float = 1.0
    max_features: MaxFeatures = None
    ccp_alpha: float = 0.0

    @abstractmethod
    def _sample(self, weights: Array, random: np.random.RandomState) -> Array: ...

    @abstractmethod
    def _judge(self, scores: Array, y: Array, counted: Array) -> _Judged: ...

    @abstractmethod
    def _weighted(self, tree: Tree, say: float) -> Tree: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        training, random = self._training_examples(X, y, sample_weight), check_random_state(self.random_state)
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            grower = self._cart_grower(training, self.categories_, pool)
        weights = np.ones(len(training.y)) if training.weights is None else training.weights
        counted = weights > 0
        trees, says, errors = list[Tree](), [], []
        for _ in range(self.n_estimators):
            weights = counted * np.maximum(weights / weights.sum(), _LIGHTEST)
            seed = random.randint(2**31 - 1)
            tree = grower.grow(self._sample(weights, random), None, seed)
            judged = self._judge(grower.join([tree]).raw_scores(training.matrix, self.n_jobs), training.y, counted)
            error = float(np.average(judged.losses, weights=weights))
            if error >= judged.chance and trees:
                break
            is_last = not 0 < error < judged.chance
            odds = 1.0 if is_last else (1 - error) / error * judged.chance / (1 - judged.chance)
            say = 1.0 if is_last else self.learning_rate * np.log(odds)
            trees.append(self._weighted(tree, say))
            says.append(say)
            errors.append(error)
            if is_last:
                break
            weights = weights * np.exp(say * np.minimum(judged.losses - float(judged.losses[counted].max()), 0))
        self.estimator_weights_, self.estimator_errors_ = np.array(says), np.array(errors)
        self.ensemble_ = grower.join(trees).ready()
        return self

    @property
    def n_estimators_(self) -> int:
        """The trees that the model holds. It stops at a perfect one, and before one that is no better than chance."""
        return self._trees().rounds

    def _tree_weights(self) -> Array:
        return self.estimator_weights_


@estimator
class AdaBoostClassifier(_AdaBoost, ProbabilityClassifier):
    """Each tree votes for one class, with the weight log((1 − error) / error) + log(K − 1)."""

    criterion: ClassCriterion = "gini"
    max_depth: int | None = 1

    def _sample(self, weights: Array, random: np.random.RandomState) -> Array:
        return weights

    def _judge(self, scores: Array, y: Array, counted: Array) -> _Judged:
        return _Judged(scores.argmax(axis=0) != y, chance=1 - 1 / len(scores))

    def _weighted(self, tree: Tree, say: float) -> Tree:
        return dataclasses.replace(tree, values=say * as_votes(tree.values))

    def decision_function(self, X: Any) -> Array:
        """The mean vote, counting 1 for a tree's class and −1 / (K − 1) for the others; for two, their difference."""
        margins = _margins(self._raw_scores(X))
        return margins[1] - margins[0] if len(margins) == 2 else margins.T

    def predict_proba(self, X: Any) -> Array:
        return _probabilities(self._raw_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """The probabilities after each tree."""
        return map(_probabilities, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        return map(self._labels, self._staged_scores(X))


def _margins(votes: Array) -> Array:
    return np.asarray((len(votes) * votes / votes.sum(axis=0) - 1) / (len(votes) - 1))


def _probabilities(votes: Array) -> Array:
    return np.asarray(softmax(_margins(votes) / (len(votes) - 1), axis=0).T)


@estimator
class AdaBoostRegressor(_AdaBoost, Regressor):
    """Each tree learns from a sample drawn by the weights. The prediction is the trees' weighted median."""

    criterion: NumberCriterion = "squared_error"
    max_depth: int | None = 3
    loss: Literal["linear", "square", "exponential"] = "linear"

    def _sample(self, weights: Array, random: np.random.RandomState) -> Array:
        # What `random.choice` would draw, but sorted numbers are found several times faster.
        bounds, draws = np.cumsum(weights), np.sort(random.random_sample(len(weights)))
        return np.asarray(np.diff(draws.searchsorted(bounds / bounds[-1]), prepend=0))

    def _judge(self, scores: Array, y: Array, counted: Array) -> _Judged:
        errors = np.abs(scores[0] - y) * counted
        errors /= errors.max() or 1
        losses = errors if self.loss == "linear" else errors**2 if self.loss == "square" else -np.expm1(-errors)
        return _Judged(losses, chance=0.5)

    def _weighted(self, tree: Tree, say: float) -> Tree:
        return tree

    def predict(self, X: Any) -> Array:
        return self._median_of_first(self.n_estimators_, self._matrix(X, training=False))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """The predictions after each tree."""
        stages, matrix = range(1, self.n_estimators_ + 1), self._matrix(X, training=False)
        return (self._median_of_first(count, matrix) for count in stages)

    def _median_of_first(self, count: int, matrix: Any) -> Array:
        trees, says = self._trees(), self.estimator_weights_[:count]
        candidates = np.unique(trees.values[trees.nodes["left"] == NONE])

        def median(ranks: Array) -> Array:
            """Bisect for all the rows at once, which beats sorting each row's predictions."""
            ranks, found = ranks[:count].astype(np.min_scalar_type(2 * len(candidates))), np.zeros(ranks.shape[1], int)
            for bit in reversed(range((len(candidates) - 1).bit_length())):
                bar = (found + (1 << bit)).astype(ranks.dtype)
                found = np.where(np.einsum("t,tr->r", says, ranks < bar) < says.sum() / 2, bar, found)
            return np.asarray(candidates[found])

        return trees.look_up(candidates.searchsorted(trees.values[:, 0]), matrix, self.n_jobs, median)
