"""Scoring the levels of oblivious trees on the CPU: the buffers that the kernels need, and the plan of their tasks."""

import itertools
import math

import numpy as np

from ..binning.binned_table import BinnedTable
from ..boosting.grower import HISTOGRAM_BYTES, OVERFLOW, select_features
from ..core.thread_pool import ThreadPool
from ..kernels.boosted.search import TILE_COLUMNS
from ..kernels.oblivious import leaves, levels
from ..kernels.oblivious.layout import TILE, GradientViews, LeafRows, LevelWorkspace
from ..kernels.runtime.compiler import Array, address_of
from ..kernels.shared.layout import NO_WEIGHTS, SPARSE, STATISTIC_CELLS
from .level_split import LevelSplit
from .ordered_boosting import Permutation
from .ordered_target_statistics import Projection, TargetStatistics
from .split_search import ObliviousParams, TreeSample, refuse_too_large

_MIN_WORK_PER_THREAD = 20_000  # This counts additions and cells, at the root.
# Shards pay if each of them adds this much for every cell that has to be merged.
_MIN_ADDITIONS_PER_CELL = 64
# The sums of this many thresholds fit the second-level cache many times over.
_TILE_PLACES = 2048
# Kept sums may take about as much memory as the scores and gradients of four permutations do.
_KEPT_BYTES_PER_GRADIENT = 64

type TileFields = tuple[int, int, int, int, int, int, int]  # see TILE


class TableScorer:
    def __init__(self, params: ObliviousParams, statistics: TargetStatistics | None, pool: ThreadPool) -> None:
        self._params = params
        self._statistics = statistics
        self._pool = pool
        self._work: LevelWorkspace
        self._mask: Array | None = None

    def begin_tree(self, permutation: Permutation, sample: TreeSample) -> None:
        if self._mask is None:
            self._allocate(permutation)
        if self._mask is None or not np.array_equal(self._mask, sample.features):
            self._plan(permutation.table, sample.features)
        leaf_rows = self._work.leaves._replace(of_rows=permutation.leaf_of_rows)
        self._work = self._work._replace(data=permutation.table.data, leaves=leaf_rows)
        self._permutation = permutation
        self._tiles = self._work.table_tiles
        self._projections = 0
        permutation.leaf_of_rows.fill(0)
        self._weigh(permutation, NO_WEIGHTS if sample.weights is None else sample.weights)

    def score(self, level_splits: list[LevelSplit], projections: list[Projection]) -> Array:
        if level_splits:
            self._permutation.apply_level_split(level_splits[-1], len(level_splits) - 1)
        if len(projections) > self._projections:
            self._add_statistics(projections, len(level_splits))
        self._pool.run_kernel(self._threads, levels.score_level, self._work, self._tiles, len(level_splits))
        width = self._statistics.width if self._statistics else 0
        return self._work.best.take(self._candidates[: self._table_features + width * len(projections)], axis=0)

    def _weigh(self, permutation: Permutation, weights: Array) -> None:
        pairs = [gradients for model in permutation.models for gradients in model.gradients]
        out = self._work.gradient_views.gradients
        for index, gradients in enumerate(pairs):
            if not leaves.first_order(gradients.reshape(-1), weights, np.empty(2), out[index, : gradients.size]):
                raise ValueError(OVERFLOW)

    def _add_statistics(self, projections: list[Projection], depth: int) -> None:
        """Copy new projections' statistics into one table, so that one pass serves several, and add their tiles."""
        assert self._statistics is not None
        work = self._work
        padded = self._statistics.padded_width
        for index in range(self._projections, len(projections)):
            if self._copied.get(index) != (self._permutation, projections[index]):
                bins = self._permutation.statistics_of(projections[index])
                work.statistics[padded * index :][: len(bins)] = bins
                self._copied[index] = self._permutation, projections[index]
        start = padded * self._projections
        stop = padded * len(projections)
        # Passes of eight columns are quicker, if that leaves enough tasks to share.
        step = 4
        if stop - start >= 16 * self._threads:
            step = 8 * ((stop - start) // (32 * self._threads) + 1)
        features = self._table_features
        columns = len(work.columns) - len(work.statistics)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            place = work.tiles["last_place"][self._tiles - 1] if self._tiles else 0
            places = place, place + 1 + (last - first) * (STATISTIC_CELLS - 1)
            work.tiles[self._tiles] = features + first, features + last, columns + first, columns + last, *places, depth
            self._tiles += 1
        self._projections = len(projections)

    def _plan(self, table: BinnedTable, mask: Array) -> None:
        """Divide the sampled features into tiles, each of which is one task."""
        chosen = select_features(table.features, mask)
        work = self._work
        bounds = chosen.bounds
        columns = len(chosen.columns)
        places = np.append(0, np.cumsum(chosen.features["bins"]))

        def tiles(width: int, sparse_places: int) -> list[TileFields]:
            """Make tiles of `width` byte columns, and sparse tiles of about `sparse_places` thresholds."""
            firsts = [*range(0, columns, width), columns]
            ranges = [(bounds[first], bounds[last], first, last) for first, last in itertools.pairwise(firsts)]
            sparse_features = places.searchsorted(np.arange(places[bounds[-2]], places[-1], sparse_places))
            ranges += [(*pair, 0, 0) for pair in itertools.pairwise(np.unique(np.append(sparse_features, bounds[-1])))]
            # Each tile takes one place more than its features have thresholds, for the leaf's totals.
            return [
                (first, last, first_column, last_column, places[first] + index, places[last] + index + 1, 0)
                for index, (first, last, first_column, last_column) in enumerate(ranges)
            ]

        for_building = tiles(TILE_COLUMNS, places[-1] + 1)
        if len(work.leaves.starts) > 1:
            for_scoring = tiles(max(min(columns // (2 * self._threads), 4), 1), _TILE_PLACES)
        else:
            for_scoring = tiles(min(4 * (columns // (8 * self._threads) + 1), 16), places[-1] + 1)
        self._mask = mask
        self._table_features = len(chosen.features)
        statistic_columns = len(work.statistics)
        statistic_numbers = np.arange(statistic_columns, dtype=np.uint32)
        self._candidates = chosen.by_source
        if self._statistics:
            is_real = (
                statistic_numbers % self._statistics.padded_width < self._statistics.width
            )  # The others are padding.
            self._candidates = np.append(
                chosen.by_source, self._table_features + statistic_numbers[is_real].astype(int)
            )
        # The statistics' tiles are filled in as their projections join the search.
        all_tiles = np.zeros(len(for_scoring) + statistic_columns // 4, TILE)
        all_tiles[: len(for_scoring)] = np.array(for_scoring, TILE)
        self._work = work._replace(
            features=np.concatenate([chosen.features, self._statistic_features], dtype=chosen.features.dtype),
            columns=np.append(chosen.columns, statistic_numbers),
            tiles=all_tiles,
            table_tiles=len(for_scoring),
            whole_tiles=np.array(for_building, TILE),
        )

    def _allocate(self, permutation: Permutation) -> None:
        table = permutation.table
        rows = permutation.context.rows
        params = self._params
        statistics = self._statistics
        statistic_columns = len(statistics.features) * statistics.padded_width if statistics else 0
        if params.max_combined > 1:
            statistic_columns *= params.depth  # Each level may add a combination for every feature.
        self._statistic_features = np.repeat(TargetStatistics.feature, statistic_columns)
        self._statistic_features["first_cell"] = table.cells + STATISTIC_CELLS * np.arange(statistic_columns)
        self._copied: dict[int, tuple[Permutation, Projection]] = {}

        gradient_views = _gradient_views(permutation, params)
        features = len(table.features) + statistic_columns
        views = len(gradient_views.views)
        slots = 2 ** (params.depth - 1)
        cells = table.cells + STATISTIC_CELLS * statistic_columns
        places = int(table.features["bins"].sum()) + (STATISTIC_CELLS - 1) * statistic_columns + features
        self._threads, shards = _threads_and_shards(permutation, statistic_columns, self._pool.size)
        histograms_shape = (1, 1, 1, 2 * cells)
        if shards > 1:  # Each shard keeps the histograms of a level's smaller children, until they are merged.
            histograms_shape = (shards, max(slots // 2, 1), views, 2 * cells)
        lefts_shape = (slots, views, 2, min(places, _places_to_keep(permutation, slots, views, shards)))
        refuse_too_large(8 * (math.prod(histograms_shape) + math.prod(lefts_shape)))

        leaf_rows = LeafRows(
            of_rows=permutation.leaf_of_rows,
            rows=np.empty(rows, np.uint32),
            spare_rows=np.empty(rows, np.uint32),
            is_left=np.empty(rows, np.uint8),
            starts=np.zeros((shards, slots), np.int64),
            stops=np.zeros((shards, slots), np.int64),
            slots=np.zeros(slots, np.int64),
        )
        work = LevelWorkspace(
            data=table.data,
            statistics=np.zeros((statistic_columns, table.rows), np.uint8),
            features=table.features,
            columns=np.empty(0, np.uint32),
            tiles=np.empty(0, TILE),
            table_tiles=0,
            whole_tiles=np.empty(0, TILE),
            gradient_views=gradient_views,
            leaves=leaf_rows,
            histograms=np.zeros(histograms_shape),
            lefts=np.zeros(lefts_shape),
            temporary_lefts=np.empty((2, 2, places)),
            totals=np.empty((3, places)),
            best=np.empty((features, 2)),
            queue=self._pool.queue,
            do_task=0,
        )
        self._work = work._replace(do_task=address_of(levels.do_task, work, 0, 0))


def _threads_and_shards(permutation: Permutation, statistics: int, most: int) -> tuple[int, int]:
    data = permutation.table.data
    features = permutation.table.features
    additions = data.by_row.size + len(data.sparse_cells) + permutation.context.rows * min(statistics, 64)
    bins = int(features["bins"].sum())
    outputs = len(permutation.models[0].scores)
    threads = max(min(outputs * (additions + 8 * bins) // _MIN_WORK_PER_THREAD, most), 1)
    is_long = additions >= _MIN_ADDITIONS_PER_CELL * threads * bins * len(permutation.models)
    shards = threads if is_long or SPARSE in features["kind"] else 1
    return threads, shards


def _places_to_keep(permutation: Permutation, slots: int, views: int, shards: int) -> int:
    """Return how many thresholds keep their sums from level to level. The table's come before the statistics'.

    Each class adds both statistics and sums to each, so keeping them all would take the square of the classes.
    """
    data = permutation.table.data
    features = permutation.table.features
    budget = max(HISTOGRAM_BYTES, _KEPT_BYTES_PER_GRADIENT * permutation.context.rows * views)
    places = budget // (16 * slots * views)
    table_places = int(features["bins"].sum()) + len(features)
    # Shards build only the smaller children. With fewer additions than sums, subtraction saves little.
    if shards > 1 or data.by_row.size + len(data.sparse_cells) > slots * table_places:
        places += table_places
    return places


def _gradient_views(permutation: Permutation, params: ObliviousParams) -> GradientViews:
    views: list[tuple[int, int, int]] = []
    pairs: list[tuple[int, int]] = []
    for model in permutation.models:
        for _output in range(len(model.scores)):
            index = len(pairs)
            body_view = len(views)
            views.append((index, 0, model.body))
            if model.body < model.context.rows:
                views.append((index, model.body, model.context.rows))
            pairs.append((body_view, len(views) - 1))
    gradients = np.empty((len(pairs), 2 * permutation.context.rows), np.float32)
    return GradientViews(gradients, np.array(views), np.array(pairs), params.reg_lambda, params.cosine)
