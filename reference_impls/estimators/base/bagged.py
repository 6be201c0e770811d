"""The base of forests and of bagging: bootstrap samples, averaging, and the out-of-bag score."""

import dataclasses
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import r2_score

from ...core.inputs import Examples
from ...core.thread_pool import ThreadPool, count_threads
from ...impurity.bootstrap import Bag, Bags
from ...kernels.runtime.compiler import Array
from ...model.trees import Tree
from .cart_based import CARTBased, with_class_weights
from .estimator import BaseTreeModel, estimator, generator

Voting = Literal["soft", "hard"]


def as_votes(shares: Array) -> Array:
    """Return, in each row, 1 for the likeliest class and 0 for the others."""
    return np.asarray(np.arange(shares.shape[1]) == shares.argmax(axis=1)[:, np.newaxis], float)


@estimator
class Bagged(BaseTreeModel):
    n_estimators: int = 100
    bootstrap: bool = True
    subsample: float = 1.0
    colsample: float = 1.0
    oob_score: bool = False
    random_state: Any = 0

    def _bags(self, training: Examples) -> Bags:
        if self.oob_score and not self.bootstrap and self.subsample == 1:
            raise ValueError("oob_score needs rows that a member does not see: set bootstrap=True, or lower subsample.")
        seeds = generator(self.random_state).integers(2**62, size=self.n_estimators)
        rows, features = training.matrix.shape
        return Bags(seeds, rows, features, training.weights, self.bootstrap, self.subsample, self.colsample)

    def _bag_trees(self, template: CARTBased, training: Examples) -> Self:
        weighted = with_class_weights(
            training, getattr(template, "class_weight", None), getattr(self, "classes_", None)
        )
        bags = self._bags(weighted)
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            grower = template._cart_grower(weighted, self.categories_, pool)

            def fit_tree(bag: Bag) -> Tree:
                tree = grower.grow(bag.weights, bag.features, bag.seed)
                return dataclasses.replace(tree, values=self._votes(tree.values))

            trees = grower.join(bags.fit(fit_tree, pool))
        if self.oob_score:
            scores = bags.out_of_bag(
                lambda index, rows: grower.join([trees.tree(index)]).raw_scores(training.matrix[rows], self.n_jobs),
                len(trees.initial_scores),
            )
            self._keep_out_of_bag(scores, training)
        self.ensemble_ = trees.ready()
        return self

    def _votes(self, predictions: Array) -> Array:
        return as_votes(predictions) if getattr(self, "voting", "soft") == "hard" else predictions

    def _keep_out_of_bag(self, scores: Array, training: Examples) -> None:
        weights = ~np.isnan(scores[0]) * (1.0 if training.weights is None else training.weights)
        if not weights.any():
            raise ValueError("No row was left out of any bag, so there is no out-of-bag score. Raise n_estimators.")
        if is_classifier(self):
            self.oob_decision_function_ = scores.T
            self.oob_score_ = float(np.average(scores.argmax(axis=0) == training.y, weights=weights))
        else:
            self.oob_prediction_ = scores[0]
            self.oob_score_ = float(r2_score(training.y, np.nan_to_num(scores[0]), sample_weight=weights))

    def _tree_weights(self) -> Array:
        return np.ones(self._trees().rounds)

    def _raw_scores(self, X: Any) -> Array:
        return super()._raw_scores(X) / self._trees().rounds
