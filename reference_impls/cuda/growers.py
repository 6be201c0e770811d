"""Level-wise and leaf-wise trees on the card. The CPU's loop keeps the nodes, and asks for a batch at a time."""

from dataclasses import dataclass

import numpy as np

from ..cuts import Cutter
from ..delegation import DelegatingGrower
from ..growers import Capacity, Grower, Lesson
from ..kernels import stepwise
from ..kernels.compiler import Array
from ..kernels.layout import LEARNING, NONE, ROOT, Rules, Workspace
from ..kernels.operations import MAX_BATCH_NODES
from ..kernels.search import BUILT_ALONE, NOT_NEEDED, SUBTRACTED
from ..tree_methods import Material
from .arrays import empty, sent
from .kernels import partition, search
from .kernels.compiler import blocks_for, launch
from .kernels.layout import PROPOSAL, READING, RULES
from .table import DeviceTable, tests_of

_HISTOGRAM_BYTES = 1 << 30


@dataclass(frozen=True)
class DeviceHistograms:
    cutter: Cutter

    def start(self, material: Material, rules: Rules) -> Grower:
        found = self.cutter.find(material.matrices[0], material.weights, material.categories, material.team)
        return DeviceGrower(DeviceTable(found, material), rules, material)


class DeviceGrower(DelegatingGrower):
    def __init__(self, table: DeviceTable, rules: Rules, material: Material) -> None:
        capacity = Capacity.of(rules, table.rows, table.host.cells, _HISTOGRAM_BYTES)
        super().__init__(table.host, rules, material.team, capacity)
        self._card, self._rules = table, sent(np.array([tuple(self._buffers.rules)], RULES))
        # A node that has no slot to keep gets one of those after the slots that the host knows of.
        self._first_spare, batch = len(self._buffers.histograms), min(MAX_BATCH_NODES // 2, capacity.leaves + 1)
        self._histograms = table.new_histograms(self._first_spare + batch)
        self._integers = empty(2 * table.rows, np.int64)
        features = len(table.host.features)
        self._allowed, self._proposals = empty((batch, features), np.bool_), empty(batch * features, PROPOSAL)
        self._proposal_bytes = self._proposals.view(np.uint8).reshape(batch * features, PROPOSAL.itemsize)

    def _workspace(self, lesson: Lesson, scores: Array) -> Workspace:
        self._lesson, self._scores, chosen = lesson, scores, self._chosen(lesson)
        self._card.use(chosen)
        self._by_source = sent(chosen.by_source)
        return self._buffers._replace(chosen=chosen)

    def weigh(self, work: Workspace, first: int, last: int) -> None:
        self._card.weigh(self._lesson.gradients, self._lesson.weights, False, work.state)

    def round(self, work: Workspace, first: int, last: int) -> None:
        lesson, rows = self._lesson, int(work.state["rows"][0])
        self._units = self._card.to_integers(lesson.gradients, lesson.weights, False, work.state, self._integers)
        self._state = sent(work.state)
        self._card.plant(lesson.weights, rows)
        work.nodes["start"][ROOT], work.nodes["stop"][ROOT] = 0, rows

    def find_splits(self, work: Workspace, first: int, last: int) -> None:
        stepwise.plan(work, first, last)
        nodes, places = work.nodes[first:last], np.arange(last - first)
        readings = np.empty(len(nodes), READING)
        readings["node"], readings["number"] = nodes, first + places
        readings["slot"] = slots = np.where(nodes["slot"] == NONE, self._first_spare + places, nodes["slot"])
        readings["minus"] = np.where(nodes["method"] == SUBTRACTED, slots[places ^ 1], NONE)
        chosen = np.zeros(len(nodes), PROPOSAL)
        chosen["best"]["feature"] = NONE
        if (is_needed := nodes["method"] != NOT_NEEDED).any():
            built = nodes["method"] == BUILT_ALONE
            runs = nodes["start"][built, LEARNING], nodes["stop"][built, LEARNING]
            self._card.build(self._integers, runs, slots[built], self._histograms)
            chosen[is_needed] = self._search(readings[is_needed])
        self._accept(work, first, chosen["best"].copy(), chosen["left_set"].copy())

    def _search(self, readings: Array) -> Array:
        own, chosen, features = sent(readings), empty((len(readings), PROPOSAL.itemsize), np.uint8), self._card.features
        about = self._rules, self._state
        blocks = len(readings) * len(features)
        launch(
            search.search,
            blocks,
            self._histograms,
            own,
            features,
            *about,
            self._units,
            self._proposals,
            self._proposal_bytes,
        )
        blocks = blocks_for(len(readings))
        launch(
            search.choose,
            blocks,
            own,
            self._by_source,
            *about,
            self._allowed,
            self._proposals,
            self._proposal_bytes,
            chosen,
        )
        return np.asarray(chosen.copy_to_host().view(PROPOSAL)[:, 0])

    def partition(self, work: Workspace, first: int, last: int) -> None:
        children = work.nodes[first:last]
        if np.any(children["depth"] < work.rules.max_depth):
            tests = _tests(work, children["parent"][::2])
            starts, stops = children["start"][:, LEARNING], children["stop"][:, LEARNING]
            starts[1::2] = stops[::2] = self._card.partition(tests)
            starts[::2], stops[1::2] = tests["start"], tests["stop"]
            children["rows"] = stops - starts

    def add_leaf_values(self, work: Workspace, first: int, last: int) -> None:
        tree = sent(_tests(work, np.arange(last)))
        launch(partition.add_leaf_values, blocks_for(len(self._scores)), self._card.by_row, tree, self._scores)


def _tests(work: Workspace, indices: Array) -> Array:
    nodes = work.nodes[indices]
    features = work.chosen.features[nodes["split"]["feature"] * (nodes["left"] > 0)]
    tests = tests_of(features, nodes["split"], work.node_sets[indices])
    tests["start"], tests["stop"] = nodes["start"][:, LEARNING], nodes["stop"][:, LEARNING]
    tests["left"], tests["value"] = nodes["left"], nodes["value"]
    return tests
