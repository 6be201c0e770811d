"""Oblivious trees on the GPU: plain boosting, with the one permutation that it needs."""

import math
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from ...boosting.grower import OVERFLOW, select_features
from ...boosting.losses import Loss
from ...boosting.tree_methods import TrainingData
from ...kernels.boosted import stepwise
from ...kernels.runtime.compiler import Array
from ...kernels.shared.layout import COLUMN_CELLS, FEATURE, NONE, SPLIT, STATE
from ...oblivious.learner import ObliviousFitter, ObliviousTrees
from ...oblivious.level_split import LevelSplit
from ...oblivious.ordered_boosting import Permutation, SupportingModel
from ...oblivious.ordered_target_statistics import Projection
from ...oblivious.split_search import ObliviousParams, Scorer, TreeSample, refuse_too_large
from .arrays import DeviceArray, empty, full, to_device
from .kernels import oblivious
from .kernels.compiler import MAX_BLOCKS, THREADS, blocks_for, launch
from .kernels.layout import HISTOGRAM_REQUEST, SET_BYTES
from .table import DeviceTable, tests_of
from .training_state import DeviceTargets

_BYTES_FOR_SHARES = 256 << 20
_MIN_ROWS_PER_SHARE = 64


@dataclass(frozen=True)
class DeviceObliviousTrees:
    settings: ObliviousTrees

    def start(self, training_data: TrainingData) -> ObliviousFitter:
        return _DeviceFitter(self.settings, training_data)


class _DeviceFitter(ObliviousFitter):
    @override
    def _new_scorer(self) -> Scorer:
        return _DeviceScorer(self._settings.search)

    @override
    def _permutation(self, order: Array, rearrange: bool) -> Permutation:
        return _DevicePermutation(
            DeviceTable(self._bin_edges, self._training_data), self._training_data, self._settings.search
        )


class _DevicePermutation(Permutation):
    def __init__(self, device_table: DeviceTable, training_data: TrainingData, params: ObliviousParams) -> None:
        self.device_table = device_table
        self.table = device_table.host
        self.context = training_data.context
        self.models = []
        self._targets = DeviceTargets(training_data.context)
        self._depth = params.depth
        self._leaf_of_rows = empty(len(device_table.by_row), np.uint16)
        self._shares: DeviceArray = None
        self.in_bag: tuple[DeviceArray, int] = self._targets.weights, 0  # a tree's weights, and how many are not 0

    def begin_tree(self) -> None:
        self.device_table.begin_tree(*self.in_bag)
        self.starts = np.array([0])
        self.stops = np.array([self.in_bag[1]])
        self.slots = np.array([0])

    def split(self, level_split: LevelSplit) -> None:
        """Split every leaf. The larger child inherits its parent's histogram slot."""
        tests = _tests([level_split]).repeat(len(self.starts))
        tests["start"] = self.starts
        tests["stop"] = self.stops
        middles = self.device_table.partition(tests)
        new = len(tests) + np.arange(len(tests))
        is_left_larger = 2 * middles >= self.starts + self.stops
        self.slots = np.append(np.where(is_left_larger, self.slots, new), np.where(is_left_larger, new, self.slots))
        self.starts = np.append(self.starts, middles)
        self.stops = np.append(middles, self.stops)

    @override
    def assign_leaves(self, level_splits: list[LevelSplit]) -> None:
        arguments = self.device_table.by_row, to_device(_tests(level_splits)), len(level_splits), self._leaf_of_rows
        launch(oblivious.assign_leaves, blocks_for(len(self._leaf_of_rows)), *arguments)

    @override
    def differentiate(self, model: SupportingModel, loss: Loss) -> None:
        self._targets.differentiate(loss, model.scores, model.gradients)

    @override
    def mean_squared_gradient(self) -> tuple[float, float]:
        pairs = self.models[-1].gradients
        state = np.zeros(1, STATE)
        squares = sum(
            self.device_table.weigh(pairs[at], self._targets.weights, True, state) for at in range(len(pairs))
        )
        return squares / state["hessian"][0], state["hessian"][0]

    @override
    def leaf_sums(self, model: SupportingModel, depth: int) -> Array:
        shape = 2**self._depth + 1, len(model.scores), len(model.scores) + 1
        size = math.prod(shape)
        targets = self._targets
        affordable = _BYTES_FOR_SHARES // (8 * size)
        count = min(affordable, self.context.rows // _MIN_ROWS_PER_SHARE, MAX_BLOCKS * THREADS // 32) + 1
        if self._shares is None:
            self._shares = full(count * size, 0, np.float64)
        arguments = self._leaf_of_rows, model.gradients, targets.weights, targets.y, self._shares.reshape(count, *shape)
        launch(oblivious.add_up_shares, blocks_for(count), *arguments)
        totals = empty(size, np.float64)
        launch(oblivious.merge_shares, blocks_for(size), self._shares.reshape(count, size), totals)
        return np.asarray(totals.copy_to_host().reshape(shape)[: 2**depth])

    @override
    def add_leaf_values(self, model: SupportingModel, values: Array) -> None:
        launch(
            oblivious.add_values,
            blocks_for(len(self._leaf_of_rows)),
            self._leaf_of_rows,
            to_device(values),
            model.scores,
        )


class _DeviceScorer:
    """Scores levels from integer histograms. Its `_units` are what a 1 stands for in each output's integers."""

    def __init__(self, params: ObliviousParams) -> None:
        self._params = params
        self._integers: DeviceArray = None

    def begin_tree(self, permutation: Any, sample: TreeSample) -> None:
        weights = sample.weights
        pairs = permutation.models[0].gradients
        device_table = permutation.device_table
        state = np.zeros(1, STATE)
        units = []
        if self._integers is None:
            self._allocate(device_table, len(pairs))
        for output in range(len(pairs)):
            device_table.weigh(pairs[output], weights, True, state)
            if not np.isfinite(state["gradient"][0]):
                raise ValueError(OVERFLOW)
            stepwise.choose_steps(state)
            units.append(device_table.to_integers(pairs[output], weights, True, state, self._integers[output]))
        permutation.in_bag = (weights, int(state["rows"][0]))
        self._permutation = permutation
        self._units = units
        device_table.use(select_features(permutation.table.features, sample.features))
        permutation.begin_tree()

    def _allocate(self, device_table: DeviceTable, outputs: int) -> None:
        leaves = 2 ** (self._params.depth - 1)
        features = len(device_table.host.features)
        refuse_too_large(2 * 16 * outputs * leaves * features * COLUMN_CELLS)
        self._integers = empty((outputs, 2 * device_table.rows), np.int64)
        self._sums = [device_table.new_histograms(leaves) for _ in range(outputs)]
        self._lefts = empty((outputs, leaves, features, 2, COLUMN_CELLS), np.float64)

    def score(self, level_splits: list[LevelSplit], projections: list[Projection]) -> Array:
        permutation = self._permutation
        depth = len(level_splits)
        if level_splits:
            permutation.split(level_splits[-1])
        device_table = permutation.device_table
        half = 2**depth // 2
        leaves = np.arange(2**depth)
        is_built = permutation.slots >= half
        requests = np.zeros(len(leaves), HISTOGRAM_REQUEST)
        requests["slot"] = permutation.slots
        requests["minus"] = np.where(is_built, NONE, permutation.slots[leaves ^ half])
        device_requests = to_device(requests)
        count = len(device_table.features)
        for output, (units, sums) in enumerate(zip(self._units, self._sums, strict=True)):
            device_table.build(
                self._integers[output],
                (permutation.starts[is_built], permutation.stops[is_built]),
                permutation.slots[is_built],
                sums,
            )
            launch(
                oblivious.accumulate,
                len(leaves) * count,
                sums,
                device_requests,
                device_table.features,
                units,
                self._lefts[output],
            )
        best = empty((count, 2), np.float64)
        params = self._params
        launch(
            oblivious.score,
            count,
            self._lefts,
            len(leaves),
            device_table.features,
            params.reg_lambda,
            params.cosine,
            best,
        )
        return np.asarray(best.copy_to_host())


def _tests(level_splits: list[LevelSplit]) -> Array:
    left_sets = np.zeros((len(level_splits), SET_BYTES), np.uint8)
    for left_set, level_split in zip(left_sets, level_splits, strict=True):
        left_set[: len(level_split.left_set)] = level_split.left_set
    features = np.array([level_split.feature for level_split in level_splits], FEATURE)
    splits = np.zeros(len(level_splits), SPLIT)
    splits["last_left_bin"] = [level_split.last_left_bin for level_split in level_splits]
    splits["missing_left"] = [level_split.missing_left for level_split in level_splits]
    return tests_of(features, splits, left_sets)
