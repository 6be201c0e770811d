"""ID3 (Quinlan, 1986) and C4.5 (Quinlan, 1993 and 1996): trees with a branch for each value of a category.

ID3 takes the test with the highest information gain, and grows until its leaves are pure. That favours features
with many values, so C4.5 divides the gain by the information in the split itself. It also finds thresholds for
numbers, divides a row with a missing value among the branches, and prunes (`impurity/multiway.py` and
`impurity/pruning.py`).
"""

from typing import Any, Self

import numpy as np

from ..binning.bin_edges import BinMapper
from ..core.inputs import Examples
from ..core.sample_weights import as_cases
from ..core.thread_pool import ThreadPool, count_threads
from ..core.util import limit
from ..impurity import multiway, pruning
from ..impurity.sorted_table import sort_table
from ..kernels.runtime.compiler import Array
from ..model.trees import Ensemble, Tree
from .base.estimator import ProbabilityClassifier, estimator


@estimator
class _Quinlan(ProbabilityClassifier):
    max_depth: int | None = None

    def _grow(self, training: Examples, bin_mapper: BinMapper, c45: bool, least_weight: float) -> Tree:
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            source = sort_table(training, self.categories_, bin_mapper, False, pool)
        tree, candidates = multiway.grow(source, training.weights, c45, least_weight, limit(self.max_depth))
        self.root_gains_ = candidates["gain"].copy()
        self.root_gain_ratios_ = candidates["gain_ratio"].copy()
        return tree

    def _keep(self, tree: Tree) -> Self:
        levels = self.categories_.counts(self.n_features_in_)
        self.ensemble_ = Ensemble.of([tree], np.zeros(len(self.classes_)), levels).ready()
        return self


@estimator
class ID3Classifier(_Quinlan):
    """ID3 knows only categories. So a number is cut into `max_bins` quantiles, and missing is one more value."""

    max_bins: int | None = 5

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        training = self._training_examples(X, y, sample_weight)
        return self._keep(
            self._grow(training, BinMapper(limit(self.max_bins), halfway=True), c45=False, least_weight=0)
        )


@estimator
class C45Classifier(_Quinlan):
    """A test needs two branches with `min_child_weight` cases.

    A lower `confidence` prunes more, and None turns pruning off.
    """

    min_child_weight: float = 2.0
    confidence: float | None = 0.25

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        training = self._training_examples(X, y, sample_weight)
        tree = self._grow(training, BinMapper(), c45=True, least_weight=self.min_child_weight)
        return self._keep(tree if self.confidence is None else pruning.by_errors(tree, self.confidence))

    def _scaled_weights(self, weights: Array) -> Array:
        return as_cases(weights)
