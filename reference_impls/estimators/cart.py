"""Classification and regression trees (Breiman, Friedman, Olshen and Stone, 1984).

Each node takes the binary split that lowers its impurity most (`kernels/impurity/`). The grown tree may then be
pruned back by cost and complexity (`pruning.py`).
"""

import dataclasses
import math
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
import scipy.sparse
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.class_weight import compute_class_weight

from ..binning.bin_edges import BinMapper
from ..core.inputs import Categories, Examples
from ..core.thread_pool import ThreadPool, count_threads
from ..impurity import pruning
from ..impurity.cart_grower import CARTGrower, RelativeLimits
from ..impurity.sorted_table import sort_table
from ..kernels.impurity.layout import ABSOLUTE_ERROR, ENTROPY, GINI, SQUARED_ERROR, CARTParams
from ..kernels.shared.layout import TreeParams
from .base.constraints import limit
from .base.estimator import BaseTreeModel, ProbabilityClassifier, Regressor, estimator, generator

ClassCriterion = Literal["gini", "entropy"]
NumberCriterion = Literal["squared_error", "absolute_error"]
type MaxFeatures = int | float | str | None

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "squared_error": SQUARED_ERROR, "absolute_error": ABSOLUTE_ERROR}


@estimator
class CARTBased(BaseTreeModel):
    """The limits on each tree. A subclass adds `criterion`, `max_features` and `ccp_alpha`, as parameters or fixed."""

    _random_thresholds: ClassVar[bool] = False

    max_depth: int | None = None
    max_leaves: int | None = None
    max_bins: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    random_state: Any = 0

    def _cart_grower(self, training: Examples, categories: Categories, pool: ThreadPool) -> CARTGrower:
        criterion, exact = _CRITERIA[self.criterion], self.max_bins is None
        needs_bins = not (self._random_thresholds and exact) or scipy.sparse.issparse(training.matrix)
        bin_mapper = BinMapper(limit(self.max_bins), halfway=not exact) if needs_bins else None
        source = sort_table(training, categories, bin_mapper, criterion == ABSOLUTE_ERROR, pool)
        params = TreeParams(
            learning_rate=1,
            max_depth=limit(self.max_depth),
            max_leaves=limit(self.max_leaves),
            leaf_wise=self.max_leaves is not None,
            min_samples_leaf=self.min_samples_leaf,
            midpoints=exact,
        )
        method = CARTParams(
            criterion,
            _count_features(self.max_features, training.matrix.shape[1]),
            limit(max(self.min_samples_split, 2 * self.min_samples_leaf)),
            self._random_thresholds,
        )
        limits = RelativeLimits(self.min_weight_fraction_leaf, self.min_impurity_decrease, self.ccp_alpha)
        return CARTGrower(source, params, method, limits)


def _count_features(wanted: MaxFeatures, features: int) -> int:
    if wanted is None:
        return features
    if isinstance(wanted, str):
        return max(int(math.sqrt(features) if wanted == "sqrt" else math.log2(features)), 1)
    return min(int(wanted), features) if isinstance(wanted, Integral) else max(int(wanted * features + 1e-9), 1)


def with_class_weights(training: Examples, class_weight: Any, classes: Any) -> Examples:
    if class_weight is None:
        return training
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    with np.errstate(divide="ignore"):  # a class whose rows all weigh nothing
        factors = compute_class_weight(class_weight, classes=classes, y=classes[training.y], sample_weight=weights)
    if not np.all(factors >= 0):
        raise ValueError(f"class_weight must not be negative, but is {class_weight}.")
    if not (weights := weights * np.nan_to_num(factors, posinf=0)[training.y]).any():
        raise ValueError(f"With class_weight={class_weight}, no row has any weight.")
    return dataclasses.replace(training, weights=weights)


@estimator
class _CART(CARTBased):
    max_features: MaxFeatures = None
    ccp_alpha: float = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        grower, weights, seed = self._prepare(X, y, sample_weight)
        self.ensemble_ = grower.join([grower.grow(weights, None, seed)]).ready()
        return self

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' total `impurities` at each. Fits nothing."""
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
