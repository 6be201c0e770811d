"""Feature-parallel training, as in LightGBM.

Every worker holds all the rows, and searches its own share of the features. The workers exchange their best splits,
and each applies the winner to its own copy, so that no list of rows is ever sent.
"""

import numpy as np

from ....boosting.grower import TreeInputs, select_features
from ....boosting.tree_methods import Histograms, TrainingData
from ....kernels.boosted import operations
from ....kernels.shared.layout import NONE, FeatureSubset, TreeParams, Workspace
from ...delegation import DelegatingGrower
from ..peers import Peers
from ..tree_learner import TreeLearner
from .best_split import agree


class FeatureParallel(DelegatingGrower):
    def __init__(
        self, method: Histograms, training_data: TrainingData, params: TreeParams, peers: Peers, _: TreeLearner
    ) -> None:
        bin_edges = training_data.bin_edges(method.bin_mapper)
        super().__init__(method.table(bin_edges, training_data), params, training_data.pool)
        self._peers = peers

    def _chosen(self, inputs: TreeInputs) -> FeatureSubset:
        """This worker's features come first, and only they are searched."""
        features = super()._chosen(inputs).features
        is_local = np.zeros(len(self._table.features), bool)
        is_local[np.array_split(features["source"], self._peers.size)[self._peers.rank]] = True
        local = select_features(features, is_local)
        all_features = np.concatenate([local.features, features[~is_local[features["source"]]]], dtype=features.dtype)
        # A node still samples from all the features.
        self._local = local._replace(by_source=np.argsort(all_features["source"]))
        return self._local._replace(features=all_features)

    def find_splits(self, work: Workspace, first: int, last: int) -> None:
        self._perform(work._replace(chosen=self._local), operations.FIND_SPLITS, first, last)
        nodes = work.nodes[first:last]
        left_sets = work.node_sets[first:last]
        splits = nodes["split"].copy()
        splits["feature"][nodes["gain"] == 0] = NONE
        nodes["split"], left_sets[:], nodes["gain"] = agree(self._peers, work.chosen, splits, left_sets, nodes["gain"])
