"""Scoring the levels of symmetric trees on the CPU: the buffers that the kernels need, and the plan of their tasks."""

import itertools
import math

import numpy as np

from .binning import BinnedTable
from .folds import Condition, Fold
from .growers import HISTOGRAM_BYTES, OVERFLOW, select_features
from .kernels.compiler import Array, address_of
from .kernels.layout import LISTED, NO_WEIGHTS, STATISTIC_CELLS
from .kernels.search import TILE_COLUMNS
from .kernels.symmetric import leaves, levels
from .kernels.symmetric.layout import TILE, Evidence, Leaves, Search
from .level_search import Offer, SearchRules, refuse_too_large
from .target_statistics import Projection, TargetStatistics
from .threads import Team

_MIN_WORK_PER_THREAD = 20_000  # additions and cells, at the root
# Shards pay if each of them adds this much for every cell that has to be merged.
_MIN_ADDITIONS_PER_CELL = 64
# The sums of this many thresholds fit the second-level cache many times over.
_TILE_PLACES = 2048
# Kept sums may take about as much memory as the scores and gradients of four permutations do.
_KEPT_BYTES_PER_GRADIENT = 64

type Tile = tuple[int, int, int, int, int, int, int]  # see TILE


class TableScorer:
    def __init__(self, rules: SearchRules, statistics: TargetStatistics | None, team: Team) -> None:
        self._rules, self._statistics, self._team = rules, statistics, team
        self._work: Search
        self._mask: Array | None = None

    def plant(self, fold: Fold, offer: Offer) -> None:
        if self._mask is None:
            self._allocate(fold)
        if self._mask is None or not np.array_equal(self._mask, offer.features):
            self._plan(fold.table, offer.features)
        runs = self._work.leaves._replace(of_rows=fold.leaf_of_rows)
        self._work, self._fold = self._work._replace(data=fold.table.data, leaves=runs), fold
        self._tiles, self._projections = self._work.table_tiles, 0
        fold.leaf_of_rows.fill(0)
        self._weigh(fold, NO_WEIGHTS if offer.weights is None else offer.weights)

    def score(self, conditions: list[Condition], projections: list[Projection]) -> Array:
        if conditions:
            self._fold.mark(conditions[-1], len(conditions) - 1)
        if len(projections) > self._projections:
            self._add_statistics(projections, len(conditions))
        self._team.lead(self._threads, levels.score_level, self._work, self._tiles, len(conditions))
        width = self._statistics.width if self._statistics else 0
        return self._work.best.take(self._candidates[: self._direct + width * len(projections)], axis=0)

    def _weigh(self, fold: Fold, weights: Array) -> None:
        pairs, out = [own for model in fold.models for own in model.gradients], self._work.evidence.gradients
        for index, own in enumerate(pairs):
            if not leaves.first_order(own.reshape(-1), weights, np.empty(2), out[index, : own.size]):
                raise ValueError(OVERFLOW)

    def _add_statistics(self, projections: list[Projection], depth: int) -> None:
        """They are copied into one table, so that a pass over the rows serves several."""
        assert self._statistics is not None
        work, padded = self._work, self._statistics.padded_width
        for index in range(self._projections, len(projections)):
            if self._copied.get(index) != (self._fold, projections[index]):
                own = self._fold.statistics_of(projections[index])
                work.statistics[padded * index :][: len(own)] = own
                self._copied[index] = self._fold, projections[index]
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

        def tiles(width: int, listed_places: int) -> list[Tile]:
            """Each has that many byte columns, or listed features with about that many thresholds."""
            firsts = [*range(0, columns, width), columns]
            ranges = [(bounds[first], bounds[last], first, last) for first, last in itertools.pairwise(firsts)]
            listed = places.searchsorted(np.arange(places[bounds[-2]], places[-1], listed_places))
            ranges += [(*pair, 0, 0) for pair in itertools.pairwise(np.unique(np.append(listed, bounds[-1])))]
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

    def _allocate(self, fold: Fold) -> None:
        table, rows, rules, statistics = fold.table, len(fold.y), self._rules, self._statistics
        spare = len(statistics.features) * statistics.padded_width if statistics else 0  # columns for statistics
        spare *= rules.depth if rules.max_combined > 1 else 1
        self._derived = np.repeat(TargetStatistics.feature, spare)
        self._derived["first_cell"] = table.cells + STATISTIC_CELLS * np.arange(spare)
        self._copied: dict[int, tuple[Fold, Projection]] = {}

        evidence, features = _evidence(fold, rules), len(table.features) + spare
        views, slots, cells = len(evidence.views), 2 ** (rules.depth - 1), table.cells + STATISTIC_CELLS * spare
        places = int(table.features["bins"].sum()) + (STATISTIC_CELLS - 1) * spare + features
        self._threads, shards = _threads_and_shards(fold, spare, self._team.size)
        histograms = (shards, max(slots // 2, 1), views, 2 * cells) if shards > 1 else (1, 1, 1, 2 * cells)
        lefts = (slots, views, 2, min(places, _places_to_keep(fold, slots, views, shards)))
        refuse_too_large(8 * (math.prod(histograms) + math.prod(lefts)))

        runs = (np.zeros(shape, np.int64) for shape in ((shards, slots), (shards, slots), slots))
        by_row = (np.empty(rows, dtype) for dtype in (np.uint32, np.uint32, np.uint8))
        work = Search(
            data=table.data,
            statistics=np.zeros((spare, table.rows), np.uint8),
            features=table.features,
            columns=np.empty(0, np.uint32),
            tiles=np.empty(0, TILE),
            table_tiles=0,
            whole_tiles=np.empty(0, TILE),
            evidence=evidence,
            leaves=Leaves(fold.leaf_of_rows, *by_row, *runs),
            histograms=np.zeros(histograms),
            lefts=np.zeros(lefts),
            passing_lefts=np.empty((2, 2, places)),
            totals=np.empty((3, places)),
            best=np.empty((features, 2)),
            board=self._team.board,
            do_task=0,
        )
        self._work = work._replace(do_task=address_of(levels.do_task, work, 0, 0))


def _threads_and_shards(fold: Fold, statistics: int, most: int) -> tuple[int, int]:
    data, features = fold.table.data, fold.table.features
    additions = data.by_row.size + len(data.listed_cells) + len(fold.y) * min(statistics, 64)
    bins, outputs = int(features["bins"].sum()), len(fold.models[0].scores)
    threads = max(min(outputs * (additions + 8 * bins) // _MIN_WORK_PER_THREAD, most), 1)
    is_long = additions >= _MIN_ADDITIONS_PER_CELL * threads * bins * len(fold.models)
    return threads, threads if is_long or LISTED in features["kind"] else 1


def _places_to_keep(fold: Fold, slots: int, views: int, shards: int) -> int:
    """How many thresholds keep their sums from level to level. The table's come first, then the statistics'.

    Each class adds both statistics and sums to each, so keeping them all would take the square of the classes.
    """
    data, features = fold.table.data, fold.table.features
    budget = max(HISTOGRAM_BYTES, _KEPT_BYTES_PER_GRADIENT * len(fold.y) * views)
    places = budget // (16 * slots * views)
    table_places = int(features["bins"].sum()) + len(features)
    # Shards build only the smaller children. With fewer additions than sums, subtraction saves little.
    if shards > 1 or data.by_row.size + len(data.listed_cells) > slots * table_places:
        places += table_places
    return places


def _evidence(fold: Fold, rules: SearchRules) -> Evidence:
    views, pairs = list[tuple[int, int, int]](), []
    for index, model in enumerate(own for own in fold.models for _ in own.scores):
        has_tail = model.body < (tail := model.gradients.shape[1])
        pairs.append((len(views), len(views) + has_tail))
        views += [(index, 0, model.body), (index, model.body, tail)][: 1 + has_tail]
    gradients = np.empty((len(pairs), 2 * len(fold.y)), np.float32)
    return Evidence(gradients, np.array(views), np.array(pairs), rules.reg_lambda, rules.cosine)
