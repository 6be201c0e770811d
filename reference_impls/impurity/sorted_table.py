"""The table and the scratch that the kernels for impurity trees work on."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from ..binning.bin_edges import BinMapper
from ..binning.binned_table import BinnedTable, bin_for_random_access
from ..core.inputs import Categories, Examples, Matrix
from ..core.thread_pool import ThreadPool
from ..kernels.impurity.layout import RUN, BinGroups, ImpurityScratch, ImpurityTable, NodeItems
from ..kernels.impurity.splits.grouping import TRIE_LEVELS
from ..kernels.runtime.compiler import Array
from ..kernels.shared import heap
from ..kernels.shared.fixed_point import round_weights
from ..kernels.shared.layout import SPLIT, UNLIMITED

_LARGEST_SUM = 1e70  # A score multiplies four such numbers, and must not overflow.


@dataclass(frozen=True)
class SortedTable:
    table: ImpurityTable
    order: Array | slice  # each row's position in the user's table
    levels: Array

    @property
    def rows(self) -> int:
        return len(self.table.data.by_row)

    @property
    def outputs(self) -> int:
        return max(len(self.table.class_stops), 1)

    def exact_weights(self, weights: Array | None) -> Array:
        """Return the weights in the table's order, rounded so that every sum of them is exact."""
        if weights is None:
            return np.ones(self.rows)
        ordered = np.array(weights[self.order], np.float64)
        if not 1 / _LARGEST_SUM < ordered.sum() < _LARGEST_SUM:
            raise ValueError(f"The weights add up to {ordered.sum():g}. Rescale them to a total nearer 1.")
        round_weights(ordered)
        return ordered

    def scratch(self) -> ImpurityScratch:
        """Allocate one thread's buffers for the worst case. The pages that a fit never touches cost no memory."""
        features = self.table.features
        runs = self.outputs
        size = max(self.rows + runs, int(features["bins"].max())) + 2
        levels = int(features["bins"][features["categorical"]].max(initial=0)) + 2

        def items() -> NodeItems:
            bins = np.empty(size, np.uint32)
            extra_rows = np.zeros(size, np.uint32)
            return NodeItems(bins, np.empty(size), np.empty(size), extra_rows, np.zeros(runs, RUN))

        of_items, bins, of_bins = np.empty((3, size), np.uint32)
        return ImpurityScratch(
            node=items(),
            condensed=items(),
            groups=BinGroups(of_items, bins, of_bins, np.zeros((TRIE_LEVELS, size // 64 + 1), np.uint64)),
            numbers=np.empty(size),
            places=np.zeros(self.rows, np.uint32),
            cells=np.zeros(4 * size),
            sums=np.empty((3, size)),
            links=np.empty((2, size), np.uint32),
            ranks=np.empty(levels, np.uint32),
            heap=np.empty(levels, heap.ENTRY),
            best=np.zeros(1, SPLIT),
            chosen=np.empty(levels, np.uint32),
        )


def sort_table(
    training: Examples, categories: Categories, bin_mapper: BinMapper | None, by_target: bool, pool: ThreadPool
) -> SortedTable:
    """Bin the rows, sorted by class, or with `by_target` by their target.

    Without a `bin_mapper`, numbers stay unbinned.
    """
    y = training.y
    classifies = training.y.dtype.kind == "i"
    if not classifies and np.ptp(y) and not 1 / _LARGEST_SUM < np.ptp(y) < _LARGEST_SUM:
        raise ValueError(f"The targets span {np.ptp(y):g}, too far from 1 to be squared. Rescale them.")
    weights = training.weights
    keeps_values = bin_mapper is None
    bin_mapper = bin_mapper or BinMapper(max_bins=1)
    if bin_mapper.max_bins == UNLIMITED and weights is not None and weights.all():
        weights = None  # Every value gets a bin, whatever its weight.
    bin_edges = bin_mapper.find(training.matrix, weights, categories, pool)
    order = np.argsort(y, kind="stable") if classifies or by_target else slice(None)
    matrix = training.matrix if isinstance(order, slice) else training.matrix[order]
    binned = bin_for_random_access(matrix, bin_edges, categories, pool)
    features = binned.features[np.argsort(binned.features["source"])]

    table = ImpurityTable(
        binned.data,
        features,
        binned.edges,
        *_by_feature(matrix, binned, features),
        single_values=_values(matrix, np.float32, keeps_values),
        double_values=_values(matrix, np.float64, keeps_values),
        class_stops=np.cumsum(np.bincount(y)) if classifies else np.empty(0, np.int64),
        targets=np.empty(0) if classifies else np.ascontiguousarray(y[order]),
    )
    return SortedTable(table, order, categories.counts(len(features)))


def _by_feature(matrix: Matrix, binned: BinnedTable, features: Array) -> tuple[Array, Array, Array]:
    if not scipy.sparse.issparse(matrix):
        return np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0, np.uint32)
    bins = binned.data.sparse_cells[:-1] - features["first_cell"].astype(np.uint32)[matrix.indices]
    entries = scipy.sparse.csr_array((bins, matrix.indices, matrix.indptr), matrix.shape).tocsc()
    return entries.indptr.astype(np.int64), entries.indices.astype(np.uint32), entries.data


def _values(matrix: Matrix, kind: type, wanted: bool) -> Array:
    return np.require(matrix, requirements=["C", "W"]) if wanted and matrix.dtype == kind else np.empty((0, 0), kind)
