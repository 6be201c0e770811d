"""The base of the estimators that are made of CART trees."""

import dataclasses
import math
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np
import scipy.sparse
from sklearn.utils.class_weight import compute_class_weight

from ...binning.bin_edges import BinMapper
from ...core.inputs import Categories, Examples
from ...core.thread_pool import ThreadPool
from ...core.util import count_features, limit
from ...impurity.cart_grower import CARTGrower, RelativeLimits
from ...impurity.sorted_table import sort_table
from ...kernels.impurity.layout import ABSOLUTE_ERROR, ENTROPY, GINI, SQUARED_ERROR, CARTParams
from ...kernels.shared.layout import TreeParams
from .estimator import BaseTreeModel, estimator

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
        criterion = _CRITERIA[self.criterion]
        exact = self.max_bins is None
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
            _resolve_max_features(self.max_features, training.matrix.shape[1]),
            limit(max(self.min_samples_split, 2 * self.min_samples_leaf)),
            self._random_thresholds,
        )
        limits = RelativeLimits(self.min_weight_fraction_leaf, self.min_impurity_decrease, self.ccp_alpha)
        return CARTGrower(source, params, method, limits)


def _resolve_max_features(wanted: MaxFeatures, features: int) -> int:
    if wanted is None:
        return features
    if isinstance(wanted, str):
        return max(int(math.sqrt(features) if wanted == "sqrt" else math.log2(features)), 1)
    if isinstance(wanted, Integral):
        return min(int(wanted), features)
    return count_features(features, wanted)


def with_class_weights(training: Examples, class_weight: Any, classes: Any) -> Examples:
    if class_weight is None:
        return training
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    with np.errstate(divide="ignore"):  # The rows of a class may all weigh nothing.
        factors = compute_class_weight(class_weight, classes=classes, y=classes[training.y], sample_weight=weights)
    if not np.all(factors >= 0):
        raise ValueError(f"class_weight must not be negative, but is {class_weight}.")
    weights = weights * np.nan_to_num(factors, posinf=0)[training.y]
    if not weights.any():
        raise ValueError(f"With class_weight={class_weight}, no row has any weight.")
    return dataclasses.replace(training, weights=weights)
