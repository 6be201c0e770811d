"""The binned rows on the GPU, and what both kinds of tree do with them."""

import numpy as np

from ...binning.bin_edges import BinEdges
from ...binning.binned_table import bin_for_random_access
from ...boosting.tree_methods import TrainingData
from ...core.util import runs
from ...kernels.runtime.compiler import Array
from ...kernels.shared.layout import FeatureSubset
from .arrays import DeviceArray, empty, matrix_to_device, to_device
from .kernels import gradients, histogram, partition
from .kernels.compiler import MAX_BLOCKS, THREADS, blocks_for, launch
from .kernels.histogram import SUMS_PER_FEATURE, TILE_FEATURES
from .kernels.layout import CHUNK, TEST

# A block that builds must have rows enough to pay for clearing its tile and adding it up.
_BUILD_ROWS = 32 * THREADS
_ROUTE_ROWS = 8 * THREADS


class DeviceTable:
    def __init__(self, bin_edges: list[BinEdges], training_data: TrainingData) -> None:
        # The host keeps the features and the cuts, in a table of one row.
        self.host = bin_for_random_access(
            training_data.matrices[0][:1], bin_edges, training_data.categories, training_data.pool
        )
        self.rows = len(training_data.y)
        ends = np.cumsum([len(matrix) for matrix in training_data.matrices]).tolist()
        self.by_row = empty((ends[-1], len(bin_edges)), np.uint8)
        edges = to_device(self.host.features), to_device(self.host.edges.values), to_device(self.host.edges.starts)
        for matrix, end in zip(training_data.matrices, ends, strict=True):
            binned = self.by_row[end - len(matrix) : end]
            launch(gradients.bin_rows, blocks_for(len(matrix)), *matrix_to_device(matrix), *edges, binned)
        self._listed = empty(self.rows, np.int32)
        self._routed = empty(self.rows, np.int32)
        self._sums = empty((blocks_for(self.rows), 5), np.float64)

    def new_histograms(self, slots: int) -> DeviceArray:
        return empty((slots, len(self.host.features) * SUMS_PER_FEATURE), np.int64)

    def use(self, chosen: FeatureSubset) -> None:
        self.features = to_device(chosen.features)
        self._columns = to_device(chosen.columns)

    def weigh(self, pairs: DeviceArray, weights: DeviceArray, first_order: bool, state: Array) -> float:
        """Put the totals in the state. Returns the weighted sum of the squared gradients."""
        launch(gradients.weigh, len(self._sums), pairs, weights, first_order, self._sums)
        sums = self._sums.copy_to_host()
        state["gradient"], state["hessian"], state["rows"], squares, _ = sums.sum(axis=0)
        state["largest_hessian"] = sums[:, gradients.LARGEST_HESSIAN].max()
        return float(squares)

    def to_integers(
        self, pairs: DeviceArray, weights: DeviceArray, first_order: bool, state: Array, out: DeviceArray
    ) -> tuple[float, float]:
        """Round the gradients to the state's steps, and put the new totals in it.

        Return what a 1 stands for in a gradient and in a hessian.
        """
        [steps] = state
        units = float(steps["gradient_step"] or 1), float(steps["row_step"] or steps["hessian_step"] or 1)
        launch(
            gradients.to_integers,
            len(self._sums),
            pairs,
            weights,
            first_order,
            to_device(state),
            units,
            out,
            self._sums,
        )
        state["gradient"], state["hessian"] = self._sums.copy_to_host().sum(axis=0)[:2]
        return units

    def begin_tree(self, weights: DeviceArray, in_bag_rows: int) -> None:
        """List the in-bag rows, as one range from 0."""
        count = to_device(np.zeros(1, np.int32))
        launch(partition.list_rows, blocks_for(self.rows), weights, in_bag_rows == self.rows, count, self._listed)

    def build(self, pairs: DeviceArray, spans: tuple[Array, Array], slots: Array, histograms: DeviceArray) -> None:
        launch(histogram.clear, blocks_for(len(slots) * histograms.shape[1]), to_device(slots), histograms)
        chunks = _chunks(*spans, max(_BUILD_ROWS, int(np.sum(spans[1] - spans[0])) // MAX_BLOCKS))
        chunks["owner"] = slots[chunks["owner"]]
        tiles = -(-len(self._columns) // TILE_FEATURES)
        arguments = self.by_row, self._columns, pairs, to_device(chunks), self._listed, histograms
        launch(histogram.build, len(chunks) * tiles, *arguments)

    def partition(self, tests: Array) -> Array:
        """Partition each test's rows, and return where its left rows end."""
        chunks = _chunks(tests["start"], tests["stop"], _ROUTE_ROWS)
        device_chunks = to_device(chunks)
        counts = to_device(np.zeros((len(tests), 2), np.int32))
        launch(
            partition.route,
            len(chunks),
            self.by_row,
            to_device(tests),
            device_chunks,
            self._listed,
            counts,
            self._routed,
        )
        launch(partition.copy_back, len(chunks), device_chunks, self._routed, self._listed)
        return np.asarray(tests["start"] + counts.copy_to_host()[:, 0])


def tests_of(features: Array, splits: Array, left_sets: Array) -> Array:
    tests = np.zeros(len(splits), TEST)
    tests["feature"] = features
    tests["rule"] = splits
    tests["left_set"][:, : left_sets.shape[1]] = left_sets
    return tests


def _chunks(starts: Array, stops: Array, size: int) -> Array:
    counts = -(-(stops - starts) // size)
    chunks = np.empty(counts.sum(), CHUNK)
    chunks["owner"] = owners = np.arange(len(starts)).repeat(counts)
    chunks["start"] = starts[owners] + size * runs(np.zeros_like(counts), counts)
    chunks["stop"] = np.minimum(chunks["start"] + size, stops[owners])
    return chunks
