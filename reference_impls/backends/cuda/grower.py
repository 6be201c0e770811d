"""Level-wise and leaf-wise trees on the GPU. The CPU's loop keeps the nodes, and asks for a batch at a time."""

from dataclasses import dataclass

import numpy as np

from ...binning.bin_edges import BinMapper
from ...boosting.grower import Capacity, Grower, TreeInputs
from ...boosting.tree_methods import TrainingData
from ...kernels.boosted import stepwise
from ...kernels.boosted.histogram_subtraction import BUILT_BY_ONE_THREAD, NOT_NEEDED, SUBTRACTED
from ...kernels.boosted.operations import MAX_BATCH_NODES
from ...kernels.runtime.compiler import Array
from ...kernels.shared.layout import IN_BAG, NONE, ROOT, TreeParams, Workspace
from ..delegation import DelegatingGrower
from .arrays import empty, to_device
from .kernels import partition, search
from .kernels.compiler import blocks_for, launch
from .kernels.layout import HISTOGRAM_REQUEST, PROPOSAL, TREE_PARAMS
from .table import DeviceTable, tests_of

_HISTOGRAM_BYTES = 1 << 30


@dataclass(frozen=True)
class DeviceHistograms:
    bin_mapper: BinMapper

    def start(self, training_data: TrainingData, params: TreeParams) -> Grower:
        bin_edges = training_data.bin_edges(self.bin_mapper)
        return DeviceGrower(DeviceTable(bin_edges, training_data), params, training_data)


class DeviceGrower(DelegatingGrower):
    def __init__(self, table: DeviceTable, params: TreeParams, training_data: TrainingData) -> None:
        capacity = Capacity.of(params, table.rows, table.host.cells, _HISTOGRAM_BYTES)
        super().__init__(table.host, params, training_data.pool, capacity)
        self._device_table = table
        self._params = to_device(np.array([tuple(self._buffers.params)], TREE_PARAMS))
        # A node that keeps no histogram gets a spare slot, beyond those that the host knows of.
        self._first_spare = len(self._buffers.histograms)
        batch = min(MAX_BATCH_NODES // 2, capacity.leaves + 1)
        self._histograms = table.new_histograms(self._first_spare + batch)
        self._integers = empty(2 * table.rows, np.int64)
        features = len(table.host.features)
        self._allowed = empty((batch, features), np.bool_)
        self._proposals = empty(batch * features, PROPOSAL)
        self._proposal_bytes = self._proposals.view(np.uint8).reshape(batch * features, PROPOSAL.itemsize)

    def _workspace(self, inputs: TreeInputs, scores: Array) -> Workspace:
        self._inputs = inputs
        self._scores = scores
        chosen = self._chosen(inputs)
        self._device_table.use(chosen)
        self._by_source = to_device(chosen.by_source)
        return self._buffers._replace(chosen=chosen)

    def weigh(self, work: Workspace, first: int, last: int) -> None:
        self._device_table.weigh(self._inputs.gradients, self._inputs.weights, False, work.state)

    def round(self, work: Workspace, first: int, last: int) -> None:
        inputs = self._inputs
        rows = int(work.state["rows"][0])
        self._units = self._device_table.to_integers(
            inputs.gradients, inputs.weights, False, work.state, self._integers
        )
        self._state = to_device(work.state)
        self._device_table.begin_tree(inputs.weights, rows)
        work.nodes["start"][ROOT] = 0
        work.nodes["stop"][ROOT] = rows

    def find_splits(self, work: Workspace, first: int, last: int) -> None:
        stepwise.plan(work, first, last)
        nodes = work.nodes[first:last]
        places = np.arange(last - first)
        requests = np.empty(len(nodes), HISTOGRAM_REQUEST)
        requests["node"] = nodes
        requests["number"] = first + places
        slots = np.where(nodes["slot"] == NONE, self._first_spare + places, nodes["slot"])
        requests["slot"] = slots
        requests["minus"] = np.where(nodes["method"] == SUBTRACTED, slots[places ^ 1], NONE)
        chosen = np.zeros(len(nodes), PROPOSAL)
        chosen["best"]["feature"] = NONE
        is_needed = nodes["method"] != NOT_NEEDED
        if is_needed.any():
            built = nodes["method"] == BUILT_BY_ONE_THREAD
            runs = nodes["start"][built, IN_BAG], nodes["stop"][built, IN_BAG]
            self._device_table.build(self._integers, runs, slots[built], self._histograms)
            chosen[is_needed] = self._search(requests[is_needed])
        self._accept(work, first, chosen["best"].copy(), chosen["left_set"].copy())

    def _search(self, requests: Array) -> Array:
        device_requests = to_device(requests)
        chosen = empty((len(requests), PROPOSAL.itemsize), np.uint8)
        features = self._device_table.features
        params_and_state = self._params, self._state
        blocks = len(requests) * len(features)
        launch(
            search.search,
            blocks,
            self._histograms,
            device_requests,
            features,
            *params_and_state,
            self._units,
            self._proposals,
            self._proposal_bytes,
        )
        blocks = blocks_for(len(requests))
        launch(
            search.choose,
            blocks,
            device_requests,
            self._by_source,
            *params_and_state,
            self._allowed,
            self._proposals,
            self._proposal_bytes,
            chosen,
        )
        return np.asarray(chosen.copy_to_host().view(PROPOSAL)[:, 0])

    def partition(self, work: Workspace, first: int, last: int) -> None:
        children = work.nodes[first:last]
        if np.any(children["depth"] < work.params.max_depth):
            tests = _tests(work, children["parent"][::2])
            starts = children["start"][:, IN_BAG]
            stops = children["stop"][:, IN_BAG]
            # Left and right children alternate.
            middles = self._device_table.partition(tests)
            starts[1::2] = middles
            stops[::2] = middles
            starts[::2] = tests["start"]
            stops[1::2] = tests["stop"]
            children["rows"] = stops - starts

    def add_leaf_values(self, work: Workspace, first: int, last: int) -> None:
        tree = to_device(_tests(work, np.arange(last)))
        launch(partition.add_leaf_values, blocks_for(len(self._scores)), self._device_table.by_row, tree, self._scores)


def _tests(work: Workspace, indices: Array) -> Array:
    nodes = work.nodes[indices]
    # A leaf has no split, so it gets the first feature as a placeholder.
    features = work.chosen.features[np.where(nodes["left"] > 0, nodes["split"]["feature"], 0)]
    tests = tests_of(features, nodes["split"], work.node_sets[indices])
    tests["start"] = nodes["start"][:, IN_BAG]
    tests["stop"] = nodes["stop"][:, IN_BAG]
    tests["left"] = nodes["left"]
    tests["value"] = nodes["value"]
    return tests
