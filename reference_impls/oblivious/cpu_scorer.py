"""Scoring the levels of symmetric trees on the CPU: the buffers that the kernels need, and the plan of their tasks."""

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
from .ordered_boosting import LevelSplit, Permutation
from .ordered_target_statistics import Projection, TargetStatistics
from .split_search import ObliviousParams, TreeSample, refuse_too_large

_MIN_WORK_PER_THREAD = 20_000  # additions and cells, at the root
# Shards pay if each of them adds this much for every cell that has to be merged.
_MIN_ADDITIONS_PER_CELL = 64
# The sums of this many thresholds fit the second-level cache many times over.
_TILE_PLACES = 2048
# Kept sums may take about as much memory as the scores and gradients of four permutations do.
_KEPT_BYTES_PER_GRADIENT = 64

type TileFields = tuple[int, int, int, int, int, int, int]  # see TILE


class TableScorer:
    def __init__(self, params: ObliviousParams, statistics: TargetStatistics | None, pool: ThreadPool) -> None:
        self._params, self._statistics, self._pool = params, statistics, pool
        self._work: LevelWorkspace
        self._mask: Array | None = None

    def begin_tree(self, permutation: Permutation, sample: TreeSample) -> None:
        if self._mask is None:
            self._allocate(permutation)
        if self._mask is None or not np.array_equal(self._mask, sample.features):
            self._plan(permutation.table, sample.features)
        runs = self._work.leaves._replace(of_rows=permutation.leaf_of_rows)
        self._work, self._permutation = self._work._replace(data=permutation.table.data, leaves=runs), permutation
        self._tiles, self._projections = self._work.table_tiles, 0
        permutation.leaf_of_rows.fill(0)
        self._weigh(permutation, NO_WEIGHTS if sample.weights is None else sample.weights)

    def score(self, conditions: list[LevelSplit], projections: list[Projection]) -> Array:
        if conditions:
            self._permutation.mark(conditions[-1], len(conditions) - 1)
        if len(projections) > self._projections:
            self._add_statistics(projections, len(conditions))
        self._pool.run_kernel(self._threads, levels.score_level, self._work, self._tiles, len(conditions))
        width = self._statistics.width if self._statistics else 0
        return self._work.best.take(self._candidates[: self._direct + width * len(projections)], axis=0)

    def _weigh(self, permutation: Permutation, weights: Array) -> None:
        pairs, out = (
            [own for model in permutation.models for own in model.gradients],
            self._work.gradient_views.gradients,
        )
        for index, own in enumerate(pairs):
            if not leaves.first_order(own.reshape(-1), weights, np.empty(2), out[index, : own.size]):
                raise ValueError(OVERFLOW)

    def _add_statistics(self, projections: list[Projection], depth: int) -> None:
        """They are copied into one table, so that a pass over the rows serves several."""
        assert self._statistics is not None
        work, padded = self._work, self._statistics.padded_width
        for index in range(self._projections, len(projections)):
            if self._copied.get(index) != (self._permutation, projections[index]):
                own = self._permutation.statistics_of(projections[index])
                work.statistics[padded * index :][: len(own)] = own
                self._copied[index] = self._permutation, projections[index]
        start, stop = padded * self._projections, padded * len(projections)
        # Passes of eight columns are quicker, if that leaves enough tasks to share.
        step = 4 if stop - start < 16 * self._threads else 8 * ((stop - start) // (32 * self._threads) + 1)
        features, columns = self._direct, len(work.columns) - len(work.statistics)
        for first in range(start, stop, step):
            last, place = min(first + step, stop), work.tiles["last_place"][self._tiles - 1] if self._tiles else 0
            places = place, place + 1 + (last - first) * (STATISTIC_CELLS - 1)
            work.tiles[self._tiles] = features + first, features + last, columns + first, columns + last, *places, depth
            self._tiles += 1
        self._projections = len(projections)

    def _plan(self, table: BinnedTable, mask: Array) -> None:
        chosen, work = select_features(table.features, mask), self._work
        bounds, columns, places = chosen.bounds, len(chosen.columns), np.append(0, np.cumsum(chosen.features["bins"]))

        def tiles(width: int, sparse_places: int) -> list[TileFields]:
            """Each has that many byte columns, or listed features with about that many thresholds."""
            firsts = [*range(0, columns, width), columns]
            ranges = [(bounds[first], bounds[last], first, last) for first, last in itertools.pairwise(firsts)]
            sparse_features = places.searchsorted(np.arange(places[bounds[-2]], places[-1], sparse_places))
            ranges += [(*pair, 0, 0) for pair in itertools.pairwise(np.unique(np.append(sparse_features, bounds[-1])))]
            return [(*own, places[own[0]] + at, places[own[1]] + at + 1, 0) for at, own in enumerate(ranges)]

        whole = tiles(TILE_COLUMNS, places[-1] + 1)
        if len(work.leaves.starts) > 1:
            scored = tiles(max(min(columns // (2 * self._threads), 4), 1), _TILE_PLACES)
        else:
            scored = tiles(min(4 * (columns // (8 * self._threads) + 1), 16), places[-1] + 1)
        self._mask, self._direct, spare = mask, len(chosen.features), len(work.statistics)
        derived = np.arange(spare, dtype=np.uint32)
        is_real = derived % self._statistics.padded_width < self._statistics.width if self._statistics else slice(0)
        self._candidates = np.append(chosen.by_source, self._direct + derived[is_real].astype(int))
        self._work = work._replace(
            features=np.concatenate([chosen.features, self._derived], dtype=chosen.features.dtype),
            columns=np.append(chosen.columns, derived),
            tiles=np.array([*scored, *[(0,) * len(TILE.names or ())] * (spare // 4)], TILE),
            table_tiles=len(scored),
            whole_tiles=np.array(whole, TILE),
        )

    def _allocate(self, permutation: Permutation) -> None:
        table, rows, params, statistics = permutation.table, len(permutation.y), self._params, self._statistics
        spare = len(statistics.features) * statistics.padded_width if statistics else 0  # columns for statistics
        spare *= params.depth if params.max_combined > 1 else 1
        self._derived = np.repeat(TargetStatistics.feature, spare)
        self._derived["first_cell"] = table.cells + STATISTIC_CELLS * np.arange(spare)
        self._copied: dict[int, tuple[Permutation, Projection]] = {}

        gradient_views, features = _gradient_views(permutation, params), len(table.features) + spare
        views, slots, cells = len(gradient_views.views), 2 ** (params.depth - 1), table.cells + STATISTIC_CELLS * spare
        places = int(table.features["bins"].sum()) + (STATISTIC_CELLS - 1) * spare + features
        self._threads, shards = _threads_and_shards(permutation, spare, self._pool.size)
        histograms = (shards, max(slots // 2, 1), views, 2 * cells) if shards > 1 else (1, 1, 1, 2 * cells)
        lefts = (slots, views, 2, min(places, _places_to_keep(permutation, slots, views, shards)))
        refuse_too_large(8 * (math.prod(histograms) + math.prod(lefts)))

        runs = (np.zeros(shape, np.int64) for shape in ((shards, slots), (shards, slots), slots))
        by_row = (np.empty(rows, dtype) for dtype in (np.uint32, np.uint32, np.uint8))
        work = LevelWorkspace(
            data=table.data,
            statistics=np.zeros((spare, table.rows), np.uint8),
            features=table.features,
            columns=np.empty(0, np.uint32),
            tiles=np.empty(0, TILE),
            table_tiles=0,
            whole_tiles=np.empty(0, TILE),
            gradient_views=gradient_views,
            leaves=LeafRows(permutation.leaf_of_rows, *by_row, *runs),
            histograms=np.zeros(histograms),
            lefts=np.zeros(lefts),
            temporary_lefts=np.empty((2, 2, places)),
            totals=np.empty((3, places)),
            best=np.empty((features, 2)),
            queue=self._pool.queue,
            do_task=0,
        )
        self._work = work._replace(do_task=address_of(levels.do_task, work, 0, 0))


def _threads_and_shards(permutation: Permutation, statistics: int, most: int) -> tuple[int, int]:
    data, features = permutation.table.data, permutation.table.features
    additions = data.by_row.size + len(data.sparse_cells) + len(permutation.y) * min(statistics, 64)
    bins, outputs = int(features["bins"].sum()), len(permutation.models[0].scores)
    threads = max(min(outputs * (additions + 8 * bins) // _MIN_WORK_PER_THREAD, most), 1)
    is_long = additions >= _MIN_ADDITIONS_PER_CELL * threads * bins * len(permutation.models)
    return threads, threads if is_long or SPARSE in features["kind"] else 1


def _places_to_keep(permutation: Permutation, slots: int, views: int, shards: int) -> int:
    """How many thresholds keep their sums from level to level. The table's come first, then the statistics'.

    Each class adds both statistics and sums to each, so keeping them all would take the square of the classes.
    """
    data, features = permutation.table.data, permutation.table.features
    budget = max(HISTOGRAM_BYTES, _KEPT_BYTES_PER_GRADIENT * len(permutation.y) * views)
    places = budget // (16 * slots * views)
    table_places = int(features["bins"].sum()) + len(features)
    # Shards build only the smaller children. With fewer additions than sums, subtraction saves little.
    if shards > 1 or data.by_row.size + len(data.sparse_cells) > slots * table_places:
        places += table_places
    return places


def _gradient_views(permutation: Permutation, params: ObliviousParams) -> GradientViews:
    views, pairs = list[tuple[int, int, int]](), []
    for index, model in enumerate(own for own in permutation.models for _ in own.scores):
        has_tail = model.body < (tail := model.gradients.shape[1])
        pairs.append((len(views), len(views) + has_tail))
        views += [(index, 0, model.body), (index, model.body, tail)][: 1 + has_tail]
    gradients = np.empty((len(pairs), 2 * len(permutation.y)), np.float32)
    return GradientViews(gradients, np.array(views), np.array(pairs), params.reg_lambda, params.cosine)
