"""Growing trees on a binned table: the buffers that the kernels need, and the call that sets them to work."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from ..binning.binned_table import BinnedTable
from ..core.thread_pool import ThreadPool
from ..core.util import for_kernels, most_leaves
from ..kernels.boosted.growth import grow_tree
from ..kernels.boosted.operations import MAX_BATCH_NODES, MAX_CHUNK_ROWS, MIN_CHUNK_ROWS
from ..kernels.boosted.search import SORTED_TILES_PER_THREAD, TILE_COLUMNS
from ..kernels.boosted.tasks import do_task
from ..kernels.runtime.compiler import Array, address_of
from ..kernels.shared import heap, layout
from ..kernels.shared.fitted_nodes import FITTED_NODE
from ..kernels.shared.fixed_point import BLOCK_ROWS
from ..kernels.shared.layout import (
    COLUMN_CELLS,
    NO_WEIGHTS,
    SORTED,
    SPARSE,
    FeatureSubset,
    ThreadScratch,
    TreeParams,
    Workspace,
)
from ..model.trees import Tree

# Histograms kept for subtraction take this much memory at most, or as much as the binned rows if more.
HISTOGRAM_BYTES = 64 << 20
# Waking a thread for a tree pays only if it gets about this many additions and bins to work on.
_MIN_WORK_PER_THREAD = 50_000
OVERFLOW = (
    "The gradients overflowed float32, or an objective of your own gave NaN. "
    "Scale down the target or the weights, or lower the learning rate."
)


@dataclass(frozen=True)
class TreeInputs:
    """What one tree is to learn from."""

    gradients: Array  # each training row's gradient and hessian; the grower overwrites them
    weights: Array | None
    features: Array | None  # a mask of the features that the tree may use
    seed: int


class Grower(Protocol):
    def grow(self, inputs: TreeInputs, scores: Array, number_leaves: bool = False) -> Tree:
        """Fit a tree, and add to each row's score its leaf's value, or its leaf's position in the tree.

        `scores` covers the training rows, then any validation rows.
        """


@dataclass(frozen=True)
class Capacity:
    """The most leaves, and the most histograms kept for subtraction, that a tree may need."""

    leaves: int
    slots: int  # one for each kept histogram

    @classmethod
    def of(cls, params: TreeParams, rows: int, cells: int, table_bytes: int = 0) -> Self:
        leaves = most_leaves(params, rows)
        affordable_slots = max(HISTOGRAM_BYTES, table_bytes) // (16 * cells + 1)
        return cls(leaves, min(leaves, max(affordable_slots, 2)))


class TableGrower:
    """Grows every tree on the same binned table."""

    def __init__(
        self, table: BinnedTable, params: TreeParams, pool: ThreadPool, capacity: Capacity | None = None
    ) -> None:
        self._table = table
        self._pool = pool
        capacity = capacity or Capacity.of(params, table.rows, table.cells, sum(part.nbytes for part in table.data))
        additions = table.data.by_row.size + len(table.data.sparse_cells) + 10 * table.data.sorted_rows.size
        effort = 3 * additions + min(capacity.leaves, 64) * int(table.features["bins"].sum())
        self._threads = max(min(pool.size, effort // _MIN_WORK_PER_THREAD), 1)
        buffers = _allocate(table, _in_effect(params), capacity, self._threads, pool.queue)
        self._buffers = buffers._replace(do_task=address_of(do_task, buffers, 0, 0))

    def grow(self, inputs: TreeInputs, scores: Array, number_leaves: bool = False) -> Tree:
        work = self._workspace(inputs, scores)
        work.state["seed"] = inputs.seed
        nodes, set_bytes, depth = self._grow(work, number_leaves)
        if nodes == 0:
            raise ValueError(OVERFLOW)
        return Tree.copied(work.fitted_nodes[:nodes], work.fitted_values[:nodes], work.fitted_sets[:set_bytes], depth)

    def _workspace(self, inputs: TreeInputs, scores: Array) -> Workspace:
        return self._buffers._replace(
            chosen=self._chosen(inputs),
            gradients=inputs.gradients.reshape(-1),
            weights=NO_WEIGHTS if inputs.weights is None else inputs.weights,
            scores=scores,
        )

    def _chosen(self, inputs: TreeInputs) -> FeatureSubset:
        mask = inputs.features
        return self._buffers.chosen if mask is None else select_features(self._table.features, mask)

    def _grow(self, work: Workspace, number_leaves: bool) -> tuple[int, int, int]:
        return self._pool.run_kernel(self._threads, grow_tree, work, number_leaves)


def _in_effect(params: TreeParams) -> TreeParams:
    params = params._replace(
        # A child must hold something, even where the user allows any weight.
        min_child_weight=max(params.min_child_weight, 1e-100),
        # If only the depth binds, the order of growth changes nothing, and whole levels are quicker.
        leaf_wise=params.leaf_wise and params.max_leaves < min(2 ** min(params.max_depth, 32), layout.UNLIMITED),
    )
    return for_kernels(params)


def select_features(features: Array, mask: Array) -> FeatureSubset:
    features = features[mask[features["source"]]]
    first_sparse, first_sorted = np.searchsorted(features["kind"], [SPARSE, SORTED])
    columns, starts, places = np.unique(features["column"][:first_sparse], return_index=True, return_inverse=True)
    features["first_cell"][:first_sparse] = places * COLUMN_CELLS + features["first_code"][:first_sparse]
    bounds = np.append(starts, [first_sparse, first_sorted])
    return FeatureSubset(features, columns.astype(np.uint32), bounds, np.argsort(features["source"]))


def _allocate(table: BinnedTable, params: TreeParams, capacity: Capacity, threads: int, queue: Array) -> Workspace:
    """Allocate the buffers for the worst case. The pages that a fit never touches cost no memory."""
    features = table.features
    rows = table.rows
    has_sorted = len(table.data.sorted_rows) > 0
    sorted_length = rows if has_sorted else 0
    longest_search = max(sorted_length, int(features["bins"].max()))
    set_bytes = 0
    if features["categorical"].any():
        set_bytes = int(features["bins"][features["categorical"]].max()) // 8 + 1
    tiles = len(features) // TILE_COLUMNS + 1 + threads
    if has_sorted:
        tiles += SORTED_TILES_PER_THREAD * threads
    tasks = MAX_BATCH_NODES // 2 * tiles + threads
    leaves = capacity.leaves
    slots = capacity.slots
    padding = 64  # This keeps one thread's scratch off the cache lines of the next.
    return Workspace(
        data=table.data,
        edges=table.edges,
        params=params,
        chosen=select_features(features, np.ones(len(features), bool)),
        state=np.zeros(1, layout.STATE),
        gradients=NO_WEIGHTS,
        weights=NO_WEIGHTS,
        scores=np.empty(0),
        rows=np.empty(rows, np.uint32),
        spare_rows=np.empty(rows, np.uint32),
        sorted_rows=np.empty_like(table.data.sorted_rows),
        went_left=np.empty(sorted_length, np.uint8),
        block_sums=np.empty((-(-rows // BLOCK_ROWS), 4)),
        chunks=np.zeros(rows // MIN_CHUNK_ROWS + MAX_BATCH_NODES + threads, layout.CHUNK),
        nodes=np.zeros(2 * leaves, layout.NODE),
        node_sets=np.zeros((2 * leaves, set_bytes), np.uint8),
        frontier=np.empty(leaves, heap.ENTRY),
        candidates=np.zeros(2 * tasks, layout.SPLIT),
        candidate_sets=np.zeros((2 * tasks, set_bytes), np.uint8),
        histograms=np.zeros((2 * threads + slots, 2 * table.cells)),
        free_slots=np.empty(slots + 1, np.int64),
        scratch=ThreadScratch(
            sums=np.empty((threads, 3, longest_search + padding)),
            order=np.empty((threads, longest_search + padding), np.uint32),
            goes_left=np.empty((threads, COLUMN_CELLS + max(MAX_CHUNK_ROWS, longest_search) + padding), np.uint8),
            allowed=np.empty((threads, len(features) + padding), np.bool_),
        ),
        queue=queue,
        do_task=0,
        delegate=0,
        fitted_nodes=np.empty(2 * leaves, FITTED_NODE),
        fitted_values=np.empty(2 * leaves),
        fitted_sets=np.empty(leaves * set_bytes, np.uint8),
    )
