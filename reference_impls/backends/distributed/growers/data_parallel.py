"""Data-parallel training, as in LightGBM.

Every worker builds histograms of its own rows. A reduce-scatter leaves each with the sums, over all the workers, of
its own share of the features, which it searches. Only the smaller of two siblings is built and sent: the owner of a
feature subtracts it from the parent's.
"""

from itertools import pairwise

import numpy as np

from ....kernels.boosted.stepwise import SplitSearches
from ....kernels.runtime.compiler import Array
from ....kernels.shared.layout import Workspace
from .shard_grower import ShardGrower


class DataParallel(ShardGrower):
    def _propose(self, work: Workspace, nodes: Array) -> SplitSearches:
        peers = self._peers
        starts = self._starts
        bounds = starts.searchsorted(np.linspace(0, starts[-1], peers.size + 1))

        def merge(built: Array) -> Array:
            merged = peers.reduce_scatter([built[:, low:high] for low, high in pairwise(starts[bounds])])
            return merged if self._learner.reduce_scatter else np.hstack(peers.all_gather(merged))

        if self._learner.reduce_scatter:
            owned = np.arange(bounds[peers.rank], bounds[peers.rank + 1])
        else:
            owned = np.arange(len(self._sizes))
        sums = self._histograms(work, nodes, merge)
        return self._search(work, nodes.repeat(len(owned)), np.tile(owned, len(nodes)), sums)
