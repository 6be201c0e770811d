"""Growing CART trees, one or a forest of them, on one sorted table."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..core.util import for_kernels, most_leaves
from ..kernels.impurity import growth
from ..kernels.impurity.layout import PROGRESS, SPAN, CARTParams, CARTWorkspace
from ..kernels.runtime.compiler import Array
from ..kernels.shared import heap
from ..kernels.shared.fitted_nodes import FITTED_NODE
from ..kernels.shared.layout import TreeParams
from ..model.trees import Ensemble, Tree
from . import pruning
from .sorted_table import SortedTable


@dataclass(frozen=True)
class RelativeLimits:
    """The limits on a tree that are given as shares of its rows' total weight."""

    leaf_weight: float
    impurity_decrease: float
    ccp_alpha: float


class CARTGrower:
    """Grows CART trees. Several threads may do so at once, each with separate buffers."""

    def __init__(self, source: SortedTable, params: TreeParams, method: CARTParams, limits: RelativeLimits) -> None:
        self._source = source
        self._params = for_kernels(params)
        self._method = for_kernels(method)
        self._limits = limits
        self._thread_buffers = threading.local()

    def grow(self, weights: Array | None, features: Array | None, seed: int) -> Tree:
        """Grow and prune a tree. `features` is a mask. Rows without weight are left out."""
        tree, _ = self.grow_unpruned(weights, features, seed)
        return pruning.by_cost_complexity(tree, self._limits.ccp_alpha) if self._limits.ccp_alpha else tree

    def grow_unpruned(self, weights: Array | None, features: Array | None, seed: int) -> tuple[Tree, float]:
        """Return the whole tree and its root's impurity."""
        work: CARTWorkspace = getattr(self._thread_buffers, "work", None) or self._allocate()
        weights = self._source.exact_weights(weights)
        total = float(weights.sum())
        work = work._replace(
            params=self._params._replace(
                min_child_weight=max(self._limits.leaf_weight * total, 1e-300),
                min_split_gain=self._limits.impurity_decrease * total,
            ),
            progress=np.zeros(1, PROGRESS),
            weights=weights,
            features=np.arange(len(work.table.features)) if features is None else np.flatnonzero(features),
            constant_in=np.zeros(len(work.table.features), SPAN),
            rows=np.flatnonzero(weights > 0).astype(np.uint32),
        )
        progress = work.progress[0]
        progress["seed"] = seed
        work.spans[0] = (0, 0, len(work.rows), 0)
        while not growth.grow(work):
            if 2 * progress["set_bytes"] > len(work.left_sets):
                work = work._replace(left_sets=np.tile(work.left_sets, 2))
        self._thread_buffers.work = work
        nodes = progress["nodes"]
        sets = work.left_sets[: progress["set_bytes"]]
        tree = Tree.copied(work.nodes[:nodes], work.values[:nodes], sets, int(progress["depth"]))
        return tree, float(progress["root_impurity"]) / total

    def join(self, trees: Iterable[Tree]) -> Ensemble:
        return Ensemble.of(trees, np.zeros(self._source.outputs), self._source.levels)

    def _allocate(self) -> CARTWorkspace:
        table = self._source.table
        rows = self._source.rows
        params = self._params
        leaves = most_leaves(params, rows)
        set_bytes = self._source.levels.max() // 8 + 1
        placeholder = np.empty(0)  # Each tree replaces these.
        return CARTWorkspace(
            table=table,
            scratch=self._source.scratch(),
            params=params,
            method=self._method,
            progress=placeholder,
            weights=placeholder,
            features=placeholder,
            constant_in=placeholder,
            rows=placeholder,
            spare_rows=np.empty(rows, np.uint32),
            left_set=np.zeros(set_bytes, np.uint8),
            spans=np.empty(2 * leaves, SPAN),
            frontier=np.empty(leaves, heap.ENTRY),
            nodes=np.empty(2 * leaves, FITTED_NODE),
            values=np.empty((2 * leaves, self._source.outputs)),
            left_sets=np.empty(64 * set_bytes, np.uint8),
        )
