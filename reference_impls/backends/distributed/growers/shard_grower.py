"""What data- and voting-parallel training share: growing one tree on rows that are divided among the workers.

Workers may store a feature in different ways, so a histogram travels *packed*: the cells of each of the tree's
features, in the order of the user's table.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from ....boosting.grower import HISTOGRAM_BYTES, Capacity, TreeInputs
from ....boosting.tree_methods import Histograms, TrainingData
from ....core.util import runs
from ....kernels.boosted import stepwise
from ....kernels.boosted.histogram_subtraction import BUILT_BY_ONE_THREAD, BUILT_IN_PARALLEL, NOT_NEEDED, SUBTRACTED
from ....kernels.boosted.stepwise import SplitSearches
from ....kernels.runtime.compiler import Array
from ....kernels.shared.layout import IN_BAG, NONE, SPLIT, FeatureSubset, TreeParams, Workspace
from ...delegation import DelegatingGrower
from ..peers import Peers
from ..shards import find_bin_edges
from ..tree_learner import TreeLearner
from .best_split import agree, scores_of

_MIN_SEARCHES_PER_THREAD = 200


class ShardGrower(DelegatingGrower):
    def __init__(
        self, method: Histograms, training_data: TrainingData, params: TreeParams, peers: Peers, learner: TreeLearner
    ):
        self._peers = peers
        self._learner = learner
        table = method.table(find_bin_edges(method.bin_mapper, training_data, peers), training_data, presort=False)
        # All the workers must keep the same histograms, so their number may not depend on anything local to a shard.
        rows = sum(peers.all_gather(len(training_data.y)))
        cells = int(np.sum(table.features["bins"] + 1))
        super().__init__(table, params, training_data.pool, Capacity.of(params, rows, cells, 4 * HISTOGRAM_BYTES))
        self._kept: dict[int, Array] = {}  # the packed histogram in each slot
        self._pairs_at_once = max(HISTOGRAM_BYTES // (32 * cells), 1)

    @abstractmethod
    def _propose(self, work: Workspace, nodes: Array) -> SplitSearches:
        """Do this worker's share of the searches for `nodes`, the nodes of a batch that could be split."""

    def _chosen(self, inputs: TreeInputs) -> FeatureSubset:
        chosen = super()._chosen(inputs)
        features = chosen.features[chosen.by_source]
        self._sizes = 2 * (features["bins"].astype(np.int64) + 1)
        self._starts = np.append(0, np.cumsum(self._sizes))
        # For each cell of a packed histogram, this is the cell of this worker's histogram that it comes from.
        self._packing = runs(2 * features["first_cell"], self._sizes)[::2] // 2
        return chosen

    def weigh(self, work: Workspace, first: int, last: int) -> None:
        super().weigh(work, first, last)
        states = self._add_up_state(work, "gradient", "hessian", "rows")
        work.state["largest_hessian"] = states["largest_hessian"].max()

    def round(self, work: Workspace, first: int, last: int) -> None:
        super().round(work, first, last)
        self._add_up_state(work, "gradient", "hessian")

    def partition(self, work: Workspace, first: int, last: int) -> None:
        super().partition(work, first, last)
        nodes = work.nodes[first:last]
        if np.any(nodes["depth"] < work.params.max_depth):
            nodes["rows"] = self._peers.gather_records(nodes["rows"]).sum(axis=0)

    def find_splits(self, work: Workspace, first: int, last: int) -> None:
        for start in range(first, last, 2 * self._pairs_at_once):
            stop = min(start + 2 * self._pairs_at_once, last)
            stepwise.plan(work, start, stop)
            splits = np.zeros(stop - start, SPLIT)
            splits["feature"] = NONE
            left_sets = np.zeros_like(work.node_sets[start:stop])
            nodes = start + np.flatnonzero(work.nodes["method"][start:stop] != NOT_NEEDED)
            if len(nodes):
                found = self._propose(work, nodes)
                # Sorted by node and then by falling score, each node's best search comes first.
                order = np.lexsort((-scores_of(found.splits), found.nodes))
                owners, firsts = np.unique(found.nodes[order], return_index=True)
                best = order[firsts]
                splits[owners - start] = found.splits[best]
                left_sets[owners - start] = found.left_sets[best]
                splits, left_sets = agree(self._peers, work.chosen, splits, left_sets)
            self._accept(work, start, splits, left_sets)

    def _add_up_state(self, work: Workspace, *names: str) -> Array:
        states = self._peers.gather_records(work.state)
        for name in names:
            work.state[name] = states[name].sum()
        return states

    def _histograms(self, work: Workspace, nodes: Array, merge: Callable[[Array], Array]) -> Array:
        """Return a packed histogram for each node.

        `merge` gets those built from this worker's rows, and the rest come from histogram subtraction.
        """
        methods = work.nodes["method"][nodes]
        slots = work.nodes["slot"][nodes].tolist()
        built = merge(self._build(work, nodes[methods == BUILT_BY_ONE_THREAD]))
        sums = np.empty((len(nodes), built.shape[1]))
        sums[methods == BUILT_BY_ONE_THREAD] = built
        for at in np.flatnonzero(methods == SUBTRACTED):
            is_right_child = nodes[at] & 1
            sibling = at - 1 if is_right_child else at + 1
            np.subtract(self._kept[slots[at]], sums[sibling], out=sums[at])
        self._kept |= {slot: histogram.copy() for slot, histogram in zip(slots, sums, strict=True) if slot != NONE}
        return sums

    def _build(self, work: Workspace, nodes: Array) -> Array:
        """Build each node's packed histogram from this worker's rows, as many nodes at a time as there are slots."""
        packed = np.zeros((len(nodes), self._starts[-1]))
        first_slot = 2 * self._threads
        with_rows = np.flatnonzero(work.nodes["stop"][nodes, IN_BAG] > work.nodes["start"][nodes, IN_BAG])
        # Viewed as a complex number, a cell's gradient and hessian are copied together.
        cells = work.histograms.view(complex)
        packed_cells = packed.view(complex)
        step = len(cells) - first_slot
        for start in range(0, len(with_rows), step):
            group = work.nodes[nodes[with_rows[start : start + step]]]
            group["method"] = BUILT_IN_PARALLEL
            group["slot"] = first_slot + np.arange(len(group))
            self._perform(work._replace(nodes=group), stepwise.BUILD, 0, len(group))
            for slot, row in enumerate(with_rows[start : start + step], first_slot):
                cells[slot].take(self._packing, out=packed_cells[row], mode="clip")
        return packed

    def _search(self, work: Workspace, nodes: Array, features: Array, sums: Array) -> SplitSearches:
        """Search one feature of one node for each entry.

        `features` count in packed order, and `sums` holds one search's cells after another's.
        """
        sizes = self._sizes[features]
        count = len(nodes)
        searches = SplitSearches(
            nodes=nodes,
            features=work.chosen.by_source[features],
            starts=np.cumsum(sizes) - sizes,
            sums=sums.ravel(),
            splits=np.zeros(count, SPLIT),
            left_sets=np.zeros((count, work.node_sets.shape[1]), np.uint8),
        )
        shares = min(self._threads, count // _MIN_SEARCHES_PER_THREAD + 1)

        def search(share: int, _: int) -> None:
            stepwise.search(work, share, searches, count * share // shares, count * (share + 1) // shares)

        self._pool.parallel_for(search, shares, 1)
        return searches
