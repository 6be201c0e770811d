"""The three ways to choose candidate splits (Chen and Guestrin, 2016, section 3). Each makes a grower."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.sparse

from ..binning.bin_edges import BinEdges, BinMapper, SortedColumn, over_columns
from ..binning.binned_table import BinnedTable, bin_tables
from ..binning.efb import ExclusiveFeatureBundling
from ..core.inputs import Categories, Matrix
from ..core.loss_context import LossContext
from ..core.thread_pool import ThreadPool
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import TreeParams
from ..model.trees import Tree
from .grower import Grower, TableGrower, TreeInputs

_LOSSLESS = ExclusiveFeatureBundling()


@dataclass(frozen=True)
class TrainingData:
    """What a learner gets before the first round."""

    matrices: list[Matrix]  # the training rows, then any validation rows
    context: LossContext  # the training rows' targets and weights
    categories: Categories
    random: np.random.Generator
    pool: ThreadPool

    @property
    def y(self) -> Array:
        return self.context.y

    @property
    def weights(self) -> Array | None:
        return self.context.weights

    def bin_edges(self, bin_mapper: BinMapper) -> list[BinEdges]:
        """Find each feature's bin edges from the training rows."""
        return bin_mapper.find(self.matrices[0], self.weights, self.categories, self.pool)


class TreeMethod(Protocol):
    def start(self, training_data: TrainingData, params: TreeParams) -> Grower: ...


@dataclass(frozen=True)
class Histograms:
    """The histogram method: features are binned once, and only the bin edges are tried as thresholds."""

    bin_mapper: BinMapper
    bundling: ExclusiveFeatureBundling | None = _LOSSLESS
    skip_zeros: bool = True

    def start(self, training_data: TrainingData, params: TreeParams) -> Grower:
        bin_edges = training_data.bin_edges(self.bin_mapper)
        return self.start_with(bin_edges, training_data, params)

    def start_with(self, bin_edges: list[BinEdges], training_data: TrainingData, params: TreeParams) -> Grower:
        return TableGrower(self.table(bin_edges, training_data), params, training_data.pool)

    def table(self, bin_edges: list[BinEdges], training_data: TrainingData, presort: bool = True) -> BinnedTable:
        # Bundles are made from SPARSE features, so bundling needs that storage even without `skip_zeros`.
        store_sparsely = self.skip_zeros or self.bundling is not None
        matrices = training_data.matrices
        categories = training_data.categories
        table = bin_tables(
            matrices, bin_edges, categories, training_data.pool, skip_zeros=store_sparsely, presort=presort
        )
        return self.bundling.apply(table) if self.bundling else table


@dataclass(frozen=True)
class Exact:
    """The exact greedy algorithm: every threshold is tried, halfway between neighbouring values of the node."""

    midpoint_goes_left: bool
    skip_zeros: bool = True

    def start(self, training_data: TrainingData, params: TreeParams) -> Grower:
        # Validation values get bins too, so that a threshold never falls inside one. No tree learns from them.
        stack = scipy.sparse.vstack if scipy.sparse.issparse(training_data.matrices[0]) else np.vstack
        every_row = stack(training_data.matrices) if len(training_data.matrices) > 1 else training_data.matrices[0]
        bin_edges = BinMapper().find(every_row, None, training_data.categories, training_data.pool)
        params = params._replace(midpoints=True, midpoint_goes_left=self.midpoint_goes_left)
        lossless = Histograms(BinMapper(), _LOSSLESS if self.skip_zeros else None, self.skip_zeros)
        return lossless.start_with(bin_edges, training_data, params)


@dataclass(frozen=True)
class Approximate:
    """The approximate algorithm (section 3.3): before each tree, features are binned anew at their hessian-weighted
    quantiles.
    """

    histograms: Histograms

    def start(self, training_data: TrainingData, params: TreeParams) -> Grower:
        return _RebinningGrower(self.histograms, training_data, params)


class _RebinningGrower:
    def __init__(self, histograms: Histograms, training_data: TrainingData, params: TreeParams) -> None:
        self._histograms = histograms
        self._bin_mapper = histograms.bin_mapper
        self._training_data = training_data
        self._params = params
        self._sample = self._bin_mapper.sample_rows(training_data.matrices[0], training_data.weights)
        columns: list[SortedColumn] = over_columns(
            lambda column: column, training_data.matrices[0], self._sample, True, training_data.pool
        )
        # A feature with a bin for each of its values, or categories, is cut the same way whatever the hessians.
        self._bin_edges = training_data.bin_edges(self._bin_mapper)
        self._lossy_columns = [
            (position, column)
            for position, column in enumerate(columns)
            if position not in training_data.categories.levels and column.distinct_values > self._bin_mapper.max_bins
        ]
        self._latest: tuple[Array, Grower] | None = None

    def grow(self, inputs: TreeInputs, scores: Array, number_leaves: bool = False) -> Tree:
        if self._latest is None or self._lossy_columns:
            hessians = inputs.gradients[self._sample, 1].astype(np.float64)
            if self._training_data.weights is not None:
                hessians *= self._training_data.weights[self._sample]
            # The hessians of squared error never change.
            if self._latest is None or not np.array_equal(hessians, self._latest[0]):
                self._latest = hessians, self._rebin(hessians)
        return self._latest[1].grow(inputs, scores, number_leaves)

    def _rebin(self, hessians: Array) -> Grower:
        total = hessians.sum()
        bin_edges = self._bin_edges.copy()

        def cut(start: int, stop: int) -> None:
            for position, column in self._lossy_columns[start:stop]:
                bin_edges[position] = self._bin_mapper.cut(column.values, column.weigh(hessians, total))

        self._training_data.pool.parallel_for(cut, len(self._lossy_columns), 20_000 // len(hessians) + 1)
        return self._histograms.start_with(bin_edges, self._training_data, self._params)
