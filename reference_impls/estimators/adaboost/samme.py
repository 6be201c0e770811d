"""AdaBoost for classification: SAMME (Zhu, Zou, Rosset and Hastie, 2009, algorithm 2).

For each of M rounds, with K classes:

    fit a tree T to the rows, with weights w
    err = Σ w [T(x) ≠ y] / Σ w
    α   = log((1 − err) / err) + log(K − 1)
    w   ← w exp(α [T(x) ≠ y])

Each tree votes for one class with weight α. With two classes this is Freund and Schapire's AdaBoost (1997).
The loop over the rounds, which AdaBoost.R2 shares, is in `base.py`.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from ...kernels.runtime.compiler import Array
from ...model.trees import Tree
from ..base.bagged import as_votes
from ..base.cart_based import ClassCriterion
from ..base.estimator import ProbabilityClassifier, estimator
from .base import BaseAdaBoost


@estimator
class AdaBoostClassifier(BaseAdaBoost, ProbabilityClassifier):
    """Each tree votes for one class, with the weight log((1 − error) / error) + log(K − 1)."""

    criterion: ClassCriterion = "gini"
    max_depth: int | None = 1

    def _sample(self, weights: Array, random: np.random.RandomState) -> Array:
        return weights

    def _row_losses(self, scores: Array, y: Array, has_weight: Array) -> Array:
        return np.asarray(scores.argmax(axis=0) != y)

    def _chance_error(self) -> float:
        return 1 - 1 / len(self.classes_)

    def _alpha(self, error: float) -> float:
        """Return log((1 − err) / err) + log(K − 1), in which K − 1 is chance / (1 − chance)."""
        chance = self._chance_error()
        return float(np.log((1 - error) / error * chance / (1 - chance)))

    def _weighted(self, tree: Tree, alpha: float) -> Tree:
        return dataclasses.replace(tree, values=alpha * as_votes(tree.values))

    def decision_function(self, X: Any) -> Array:
        """Return each class's mean vote, in which a tree counts 1 for its class and −1 / (K − 1) for the others.

        With two classes, return the difference of their votes.
        """
        margins = _margins(self._raw_scores(X))
        return margins[1] - margins[0] if len(margins) == 2 else margins.T

    def predict_proba(self, X: Any) -> Array:
        return _probabilities(self._raw_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Yield the probabilities after each tree."""
        return map(_probabilities, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        return map(self._labels, self._staged_scores(X))


def _margins(votes: Array) -> Array:
    return np.asarray((len(votes) * votes / votes.sum(axis=0) - 1) / (len(votes) - 1))


def _probabilities(votes: Array) -> Array:
    return np.asarray(softmax(_margins(votes) / (len(votes) - 1), axis=0).T)
