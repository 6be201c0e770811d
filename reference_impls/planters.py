"""Growing CART trees, one or a forest of them, on one sorted table."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from . import pruning
from .kernels import heap
from .kernels.compiler import Array
from .kernels.impurity import growth
from .kernels.impurity.layout import PROGRESS, SPAN, Growth, Method
from .kernels.layout import FITTED_NODE, Rules
from .parameters import for_kernels
from .sorted_tables import SortedTable
from .trees import Ensemble, Tree


@dataclass(frozen=True)
class Limits:
    """Those that are shares of a tree's total weight."""

    leaf_weight: float
    impurity_decrease: float
    ccp_alpha: float


class Planter:
    """Several threads may grow trees at once. Each keeps its own buffers."""

    def __init__(self, source: SortedTable, rules: Rules, method: Method, limits: Limits) -> None:
        self._source, self._rules, self._method, self._limits = source, for_kernels(rules), for_kernels(method), limits
        self._own = threading.local()

    def grow(self, weights: Array | None, features: Array | None, seed: int) -> Tree:
        """`features` is a mask. Rows without weight are left out."""
        tree, _ = self.grow_unpruned(weights, features, seed)
        return pruning.by_cost_complexity(tree, self._limits.ccp_alpha) if self._limits.ccp_alpha else tree

    def grow_unpruned(self, weights: Array | None, features: Array | None, seed: int) -> tuple[Tree, float]:
        """Also returns the root's impurity."""
        work: Growth = getattr(self._own, "work", None) or self._allocate()
        weights = self._source.exact_weights(weights)
        total = float(weights.sum())
        work = work._replace(
            rules=self._rules._replace(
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
        progress["seed"], work.spans[0] = seed, (0, 0, len(work.rows), 0)
        while not growth.grow(work):
            if 2 * progress["set_bytes"] > len(work.left_sets):
                work = work._replace(left_sets=np.tile(work.left_sets, 2))
        self._own.work, nodes = work, progress["nodes"]
        sets = work.left_sets[: progress["set_bytes"]]
        tree = Tree.copied(work.nodes[:nodes], work.values[:nodes], sets, int(progress["depth"]))
        return tree, float(progress["root_impurity"]) / total

    def join(self, trees: Iterable[Tree]) -> Ensemble:
        return Ensemble.of(trees, np.zeros(self._source.outputs), self._source.levels)

    def _allocate(self) -> Growth:
        table, rows, rules = self._source.table, self._source.rows, self._rules
        leaves = min(rules.max_leaves, 2 ** min(rules.max_depth, 32), rows)
        set_bytes = self._source.levels.max() // 8 + 1
        nothing = np.empty(0)  # for what each tree sets anew
        return Growth(
            table=table,
            scratch=self._source.scratch(),
            rules=rules,
            method=self._method,
            progress=nothing,
            weights=nothing,
            features=nothing,
            constant_in=nothing,
            rows=nothing,
            spare_rows=np.empty(rows, np.uint32),
            left_set=np.zeros(set_bytes, np.uint8),
            spans=np.empty(2 * leaves, SPAN),
            frontier=np.empty(leaves, heap.ENTRY),
            nodes=np.empty(2 * leaves, FITTED_NODE),
            values=np.empty((2 * leaves, self._source.outputs)),
            left_sets=np.empty(64 * set_bytes, np.uint8),
        )
