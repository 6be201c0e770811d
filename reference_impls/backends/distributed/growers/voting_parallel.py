"""Voting-parallel training: PV-Tree (Meng et al., 2016).

Every worker finds each node's best k features on its own rows, and votes for them. Only the histograms of the 2k
features with the most votes are added up, so the traffic does not depend on how many features there are.
"""

import numpy as np

from ....boosting.grower import TreeInputs
from ....core.util import runs
from ....kernels.boosted.stepwise import SplitSearches
from ....kernels.runtime.compiler import Array
from ....kernels.shared.layout import IN_BAG, FeatureSubset, Workspace
from .best_split import scores_of
from .shard_grower import ShardGrower

_VOTE = np.dtype([("feature", np.int32), ("gain", np.float32)])
# This share of the first gradients' variance may lie between the shards, beyond what chance puts there.
_MOST_BETWEEN_SHARDS = 0.05
_CHANCE_FOR_EACH_SHARD = 10


class VotingParallel(ShardGrower):
    _has_compared_shards = False

    def _propose(self, work: Workspace, nodes: Array) -> SplitSearches:
        local = self._histograms(work, nodes, lambda built: built)
        elected = self._elect(self._local_gains(work, nodes, local))
        rows = np.arange(len(nodes)).repeat(elected.shape[1])
        features = elected.ravel()
        shares = np.array_split(np.arange(len(rows)), self._peers.size)
        starts = rows * local.shape[1] + self._starts[features]
        sizes = self._sizes[features]
        sums = self._peers.reduce_scatter([local.take(runs(starts[share], sizes[share])) for share in shares])
        local_share = shares[self._peers.rank]
        return self._search(work, nodes[rows[local_share]], features[local_share], sums)

    def _local_gains(self, work: Workspace, nodes: Array, local: Array) -> Array:
        """Return each feature's relative gain in each node on this worker's rows alone, with the limits scaled down to
        one shard.
        """
        params = work.params
        count = len(self._sizes)
        local_nodes = work.nodes[: nodes[-1] + 1].copy()
        local_nodes["rows"] = local_nodes["stop"][:, IN_BAG] - local_nodes["start"][:, IN_BAG]
        # A node's sums on this shard are those of any one feature's cells.
        local_nodes["gradient"][nodes] = local[:, 0 : self._sizes[0] : 2].sum(1)
        local_nodes["hessian"][nodes] = local[:, 1 : self._sizes[0] : 2].sum(1)
        params = params._replace(
            min_child_weight=params.min_child_weight / self._peers.size,
            min_samples_leaf=max(params.min_samples_leaf // self._peers.size, 1),
            min_data_per_group=max(params.min_data_per_group // self._peers.size, 1),
        )
        features = np.tile(np.arange(count), len(nodes))
        found = self._search(work._replace(nodes=local_nodes, params=params), nodes.repeat(count), features, local)
        scores = scores_of(found.splits).reshape(len(nodes), count).clip(0)
        return np.asarray(scores / scores.max(axis=1, keepdims=True).clip(np.finfo(float).tiny))

    def _elect(self, gains: Array) -> Array:
        """Return each node's 2k features with the most votes. Among features with equal votes, the higher gain wins."""
        k = self._learner.top_k
        rows = np.arange(len(gains))[:, np.newaxis]
        votes = np.empty(gains[:, :k].shape, _VOTE)
        votes["feature"] = np.argsort(-gains, axis=1, kind="stable")[:, :k]
        votes["gain"] = gains[rows, votes["feature"]]
        totals = np.zeros_like(gains)
        for worker_votes in self._peers.gather_records(votes):
            totals[rows, worker_votes["feature"]] += (worker_votes["gain"] > 0) + worker_votes["gain"] / (
                self._peers.size + 1
            )
        return np.sort(np.argsort(-totals, axis=1, kind="stable")[:, : 2 * k], axis=1)

    def _chosen(self, inputs: TreeInputs) -> FeatureSubset:
        chosen = super()._chosen(inputs)
        if not self._has_compared_shards and len(chosen.features) > 2 * self._learner.top_k:
            self._has_compared_shards = True
            self._compare_shards(inputs)
        return chosen

    def _compare_shards(self, inputs: TreeInputs) -> None:
        """Refuse shards whose gradients differ, since no worker could vote for a feature that only separates the
        shards.
        """
        gradients = inputs.gradients[:, 0].astype(float)
        moments = len(gradients), gradients.mean(), gradients.var()
        rows, means, variances = np.transpose(self._peers.all_gather(moments))
        between = np.average((means - np.average(means, weights=rows)) ** 2, weights=rows)
        allowed = _MOST_BETWEEN_SHARDS + _CHANCE_FOR_EACH_SHARD * len(rows) / rows.sum()
        if between > allowed * (between + np.average(variances, weights=rows)):
            raise ValueError(
                "Voting needs shards that are alike, but the target differs from one worker's rows to another's. "
                "Shuffle the rows, or use tree_learner='data'."
            )
