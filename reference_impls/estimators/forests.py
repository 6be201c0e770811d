"""Forests: bagged CART trees, made to differ further from each other.

random forest       each node tries only a few features (Breiman, 2001)
extra trees         and only one threshold for each, drawn at random (Geurts, Ernst and Wehenkel, 2006)
totally random      and only one feature, so that the target plays no part (the same; Moosmann et al., 2007)
"""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import _check_feature_names_in

from ..core.thread_pool import ThreadPool, count_threads
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import NONE
from .base.bagged import Bagged, Voting
from .base.cart_based import CARTBased, ClassCriterion, MaxFeatures, NumberCriterion
from .base.estimator import ProbabilityClassifier, Regressor, estimator, generator


@estimator
class _Forest(Bagged, CARTBased):
    ccp_alpha: float = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._bag_trees(self, self._training_examples(X, y, sample_weight))


@estimator
class _ForestClassifier(_Forest, ProbabilityClassifier):
    criterion: ClassCriterion = "gini"
    max_features: MaxFeatures = "sqrt"
    class_weight: Any = None
    voting: Voting = "soft"


@estimator
class _ForestRegressor(_Forest, Regressor):
    criterion: NumberCriterion = "squared_error"
    max_features: MaxFeatures = 1.0


@estimator
class RandomForestClassifier(_ForestClassifier):
    """The mean of the trees' class shares, or with `voting="hard"` the shares of their votes."""


@estimator
class RandomForestRegressor(_ForestRegressor):
    """The mean of the trees' predictions."""


@estimator
class ExtraTreesClassifier(_ForestClassifier):
    """Extremely randomised trees. Their thresholds are random enough that each may see all the rows."""

    _random_thresholds: ClassVar[bool] = True
    bootstrap: bool = False


@estimator
class ExtraTreesRegressor(_ForestRegressor):
    """Extremely randomised trees. Their thresholds are random enough that each may see all the rows."""

    _random_thresholds: ClassVar[bool] = True
    bootstrap: bool = False


@estimator
class RandomTreesEmbedding(TransformerMixin, CARTBased):
    """Codes a row by its leaves in totally random trees: a sparse column for each leaf, and a 1 for each tree."""

    _random_thresholds: ClassVar[bool] = True
    criterion: ClassVar[str] = "squared_error"
    max_features: ClassVar[int] = 1
    ccp_alpha: ClassVar[float] = 0.0

    n_estimators: int = 100
    max_depth: int | None = 5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._start_fit(y=())
        matrix = self._learn_columns(X)
        random = generator(self.random_state)
        # With noise for a target, no node is pure while it has two rows.
        training = self._examples(matrix, random.random(matrix.shape[0]), sample_weight, training=True)
        seeds = random.integers(2**62, size=self.n_estimators)
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            grower = self._cart_grower(training, self.categories_, pool)
            trees = pool.map(lambda index: grower.grow(training.weights, None, seeds[index]), len(seeds))
            self.ensemble_ = grower.join(trees).ready()
        return self

    def transform(self, X: Any) -> scipy.sparse.csr_array:
        trees = self._trees()
        numbers = np.cumsum(trees.nodes["left"] == NONE) - 1
        matrix = self._matrix(X, training=False)
        columns = trees.reduce_leaves(
            numbers, matrix, self.n_jobs, lambda leaves: leaves.T.astype(np.int32, order="C")
        ).ravel()
        starts = np.arange(0, len(columns) + 1, trees.rounds, dtype=scipy.sparse.get_index_dtype(maxval=len(columns)))
        return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), (len(starts) - 1, numbers[-1] + 1))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        trees = self._trees()
        _check_feature_names_in(self, input_features, generate_names=False)
        leaves = np.flatnonzero(trees.nodes["left"] == NONE)
        owners = trees.roots.searchsorted(leaves, "right") - 1
        return np.array(
            [f"tree{tree}_node{leaf - trees.roots[tree]}" for tree, leaf in zip(owners, leaves, strict=True)], object
        )

    def _targets(self, y: Array, training: bool) -> Array:
        return y
