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
        bin_edges = method.bin_mapper.find(
            training_data.matrices[0], training_data.weights, training_data.categories, training_data.pool
        )
        super().__init__(method.table(bin_edges, training_data), params, training_data.pool)
        self._peers = peers

    def _chosen(self, inputs: TreeInputs) -> FeatureSubset:
        """This worker's features come first, and only they are searched."""
        features = super()._chosen(inputs).features
        is_local = np.zeros(len(self._table.features), bool)
        is_local[np.array_split(features["source"], self._peers.size)[self._peers.rank]] = True
        own = select_features(features, is_local)
        every = np.concatenate([own.features, features[~is_local[features["source"]]]], dtype=features.dtype)
        self._own = own._replace(by_source=np.argsort(every["source"]))  # a node samples from all of them
        return self._own._replace(features=every)

    def find_splits(self, work: Workspace, first: int, last: int) -> None:
        self._perform(work._replace(chosen=self._own), operations.FIND_SPLITS, first, last)
        nodes, left_sets = work.nodes[first:last], work.node_sets[first:last]
        splits = nodes["split"].copy()
        splits["feature"][nodes["gain"] == 0] = NONE
        nodes["split"], left_sets[:], nodes["gain"] = agree(self._peers, work.chosen, splits, left_sets, nodes["gain"])
