"""Classification and regression trees (Breiman, Friedman, Olshen and Stone, 1984).

Each node takes the binary split that lowers its impurity most (`kernels/impurity/`). The grown tree may then be
pruned back by cost and complexity (`impurity/pruning.py`).
"""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ..core.thread_pool import ThreadPool, count_threads
from ..impurity import pruning
from ..impurity.cart_grower import CARTGrower
from .base.cart_based import CARTBased, ClassCriterion, MaxFeatures, NumberCriterion, with_class_weights
from .base.estimator import ProbabilityClassifier, Regressor, estimator, generator


@estimator
class _CART(CARTBased):
    max_features: MaxFeatures = None
    ccp_alpha: float = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        grower, weights, seed = self._prepare(X, y, sample_weight)
        self.ensemble_ = grower.join([grower.grow(weights, None, seed)]).ready()
        return self

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Return the `ccp_alphas` at which the tree shrinks, and its leaves' total `impurities` at each.

        The model stays unfitted.
        """
        grower, weights, seed = clone(self)._prepare(X, y, sample_weight)
        tree, root_impurity = grower.grow_unpruned(weights, None, seed)
        steps = [(link.alpha, link.impurity) for link in pruning.weakest_links(tree)]
        alphas, removed = np.array([(0.0, 0.0), *steps]).T
        return Bunch(ccp_alphas=alphas, impurities=(root_impurity - removed.sum() + removed.cumsum()).clip(0))

    def get_depth(self) -> int:
        return int(self._trees().depths[0])

    def get_n_leaves(self) -> int:
        return self._trees().leaf_count

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[CARTGrower, Any, int]:
        training = self._training_examples(X, y, sample_weight)
        training = with_class_weights(training, getattr(self, "class_weight", None), getattr(self, "classes_", None))
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            grower = self._cart_grower(training, self.categories_, pool)
        return grower, training.weights, int(generator(self.random_state).integers(2**62))


@estimator
class CARTClassifier(_CART, ProbabilityClassifier):
    """A leaf predicts the shares of the classes among its rows."""

    criterion: ClassCriterion = "gini"
    class_weight: Any = None


@estimator
class CARTRegressor(_CART, Regressor):
    """A leaf predicts the mean of its rows, or for absolute error their median."""

    criterion: NumberCriterion = "squared_error"
