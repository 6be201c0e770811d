"""The tasks that build histograms and search them.

A task covers one *tile* of features: some byte columns, some or all of the sparse features, or some sorted ones.
"""

import numpy as np

from ..runtime.compiler import Array, Record, inlined, routine
from ..shared import histogram, partition
from ..shared.feature_sampling import mark_allowed
from ..shared.histogram import GradientRows
from ..shared.layout import BYTE, IN_BAG, NONE, ROOT, SORTED, TreeParams, Workspace
from .histogram_subtraction import (
    BUILT_BY_ONE_THREAD,
    BUILT_IN_PARALLEL,
    NOT_NEEDED,
    SUBTRACTED,
    smaller_of_pair,
    subtract_smaller_child,
)
from .splits import categories, sparsity_aware_scan
from .splits.objective import unsplit_score
from .splits.prefix_sums import prefix_sums_of_histogram, prefix_sums_of_sorted_rows

# The cells of this many byte columns fit the second-level cache with room to spare.
TILE_COLUMNS = 48
SORTED_TILES_PER_THREAD = 4

# A split must beat its parent by more than the rounding error of the scores.
_SCORE_NOISE = 1e-13
_BOUND_NOISE = 1e-9


@inlined
def size_of(node: Record) -> int:
    """Return the number of the node's in-bag rows that are in this workspace."""
    return int(node.stop[IN_BAG] - node.start[IN_BAG])


@inlined
def score_to_beat(node: Record, params: TreeParams) -> float:
    return unsplit_score(node, params) * (1 + _SCORE_NOISE)


@inlined
def count_tiles(work: Workspace, byte_tiles: int) -> int:
    threads = len(work.scratch.order)
    sorted_features = len(work.chosen.features) - work.chosen.bounds[-1]
    return int(byte_tiles + _sparse_tiles(work) + min(sorted_features, SORTED_TILES_PER_THREAD * threads))


@inlined
def _sparse_tiles(work: Workspace) -> int:
    return int(min(work.chosen.bounds[-1] - work.chosen.bounds[-2], len(work.scratch.order)))


@inlined
def _share_of(start: int, stop: int, share: int, shares: int) -> tuple[int, int, int, int]:
    first = min(share, shares)
    last = min(share + 1, shares)
    return start + (stop - start) * first // shares, start + (stop - start) * last // shares, 0, 0


@inlined
def _tile(work: Workspace, tile: int, byte_tiles: int, builds: bool) -> tuple[int, int, int, int]:
    """Return a tile's range of features and its range of byte columns. Columns are assigned in fours.

    A row stores its sparse features together, so if the task `builds` their histograms, one tile has them all.
    """
    bounds = work.chosen.bounds
    columns = len(work.chosen.columns)
    sparse_tiles = _sparse_tiles(work)
    if tile < byte_tiles:
        fours = (columns + 3) // 4
        first = 4 * (fours * tile // byte_tiles)
        last = min(4 * (fours * (tile + 1) // byte_tiles), columns)
        return bounds[first], bounds[last], first, last
    if tile < byte_tiles + sparse_tiles:
        return _share_of(bounds[-2], bounds[-1], tile - byte_tiles, 1 if builds else sparse_tiles)
    before = byte_tiles + sparse_tiles
    return _share_of(bounds[-1], len(work.chosen.features), tile - before, count_tiles(work, byte_tiles) - before)


@inlined
def build_share(work: Workspace, share: int, first: int, last: int) -> None:
    """Build one of several equal shares of all the rows of the large nodes among `first` to `last`."""
    chunk = work.chunks[share]
    offset = 0
    chosen = work.chosen
    byte_tiles = (len(chosen.columns) + TILE_COLUMNS - 1) // TILE_COLUMNS
    chunk.node = NONE
    for index in range(first, last):
        node = work.nodes[index]
        if node.method != BUILT_IN_PARALLEL:
            continue
        start = max(chunk.start - offset, 0)
        stop = min(chunk.stop - offset, size_of(node))
        offset += size_of(node)
        if start >= stop:
            continue
        slot = node.slot
        if start > 0:  # An earlier share is filling the node's slot, so this one uses a spare histogram.
            chunk.node = index
            slot = 2 * share + 1
        rows = work.rows[node.start[IN_BAG] + start : node.start[IN_BAG] + stop]
        gradient_rows = GradientRows(rows, work.gradients, work.state[0].row_step)
        tiles = byte_tiles + min(_sparse_tiles(work), 1)  # One tile builds all the sparse features.
        for tile in range(tiles):
            low, high, first_column, last_column = _tile(work, tile, byte_tiles, True)
            columns = chosen.columns[first_column:last_column]
            histogram.build(work.data, chosen.features[low:high], columns, gradient_rows, work.histograms[slot])


@inlined
def _split_sorted_rows(work: Workspace, feature: Record, left: int, thread: int) -> None:
    """Divide a feature's sorted rows between a pair of siblings. The root takes the in-bag rows."""
    sorted_rows = work.sorted_rows[feature.column]
    start = work.nodes[left].start[IN_BAG]
    middle = work.nodes[left].stop[IN_BAG]
    stop = work.nodes[left + 1].stop[IN_BAG]
    source = sorted_rows[start:stop]
    if left + 1 == ROOT:
        source = work.data.sorted_rows[feature.column]
        middle = stop
    routed = work.scratch.order[thread][: len(source)]
    partition.follow(work.went_left, source, work.scratch.goes_left[thread], routed)
    partition.gather(routed, sorted_rows[start:middle], sorted_rows[middle:stop])


@routine
def _search_node(work: Workspace, thread: int, index: int, sums: Array, low: int, high: int, at: int) -> None:
    """Put the node's best split on the features from `low` to `high` in candidate `at`."""
    node = work.nodes[index]
    params = work.params
    state = work.state[0]
    best = work.candidates[at]
    floats = work.scratch.sums[thread]
    order = work.scratch.order[thread]
    allowed = work.scratch.allowed[thread]
    sampling = min(params.level_fraction, params.node_fraction) < 1
    if sampling:
        mark_allowed(work.chosen.by_source, params, state.seed, node.depth, index, allowed)
    to_beat = score_to_beat(node, params)
    for position in range(low, high):
        if sampling and not allowed[position]:
            continue
        feature = work.chosen.features[position]
        if feature.kind != BYTE and feature.kind != SORTED:
            upper_bound = histogram.fill_default_bin(sums, feature, node.gradient, node.hessian, params.reg_lambda)
            if upper_bound * (1 + _BOUND_NOISE) < to_beat and not params.custom_gain:
                continue
        # Among equal splits, the one on the user's earliest feature wins.
        wins_ties = best.feature != NONE and feature.source < best.source
        best.score = np.nextafter(to_beat, 0.0) if wins_ties else to_beat
        cells = histogram.cells_of(sums, feature)
        if feature.categorical:
            improved = categories.find_best_division(
                cells, floats, order, node, params, state, best, work.candidate_sets[at]
            )
        else:
            if feature.kind == SORTED:
                rows = work.sorted_rows[feature.column][node.start[IN_BAG] : node.stop[IN_BAG]]
                gradient_rows = GradientRows(rows, work.gradients, state.row_step)
                ranks = work.data.ranks[feature.column]
                prefix_sums = prefix_sums_of_sorted_rows(gradient_rows, ranks, feature.bins, floats, order)
            else:
                prefix_sums = prefix_sums_of_histogram(cells, floats, order)
            improved = sparsity_aware_scan.find_best_threshold(prefix_sums, floats, order, node, params, state, best)
        if improved:
            to_beat = best.score
            best.feature = position
            best.source = feature.source
    best.score = to_beat


@inlined
def search_pair(work: Workspace, thread: int, task: int, first: int, byte_tiles: int) -> None:
    """Finish the histograms of one tile of features for one pair of siblings, and search them while they are cached."""
    pair, tile = divmod(task, count_tiles(work, byte_tiles))
    left = first + 2 * pair
    is_sorted = tile >= byte_tiles + _sparse_tiles(work)
    builds = work.nodes[left].method == BUILT_BY_ONE_THREAD or work.nodes[left + 1].method == BUILT_BY_ONE_THREAD
    low, high, first_column, last_column = _tile(work, tile, byte_tiles, builds)
    features = work.chosen.features[low:high]
    columns = work.chosen.columns[first_column:last_column]
    if is_sorted:
        for feature in features:
            _split_sorted_rows(work, feature, left, thread)
    smaller = smaller_of_pair(work.nodes, left)
    sibling_sums = work.histograms[2 * thread]
    larger = smaller ^ 1
    for index in (smaller, larger):
        node = work.nodes[index]
        at = 2 * task + (index & 1)
        work.candidates[at].feature = NONE
        if node.method == NOT_NEEDED or low == high:
            continue
        sums = work.histograms[2 * thread if node.slot == NONE else node.slot]
        if is_sorted:
            pass  # Sorted features have no histogram.
        elif node.method == BUILT_BY_ONE_THREAD:
            rows = work.rows[node.start[IN_BAG] : node.stop[IN_BAG]]
            histogram.build(
                work.data, features, columns, GradientRows(rows, work.gradients, work.state[0].row_step), sums
            )
        elif node.method == SUBTRACTED:
            subtract_smaller_child(features, sums, sibling_sums)
        else:
            for share in range(len(work.scratch.order)):
                if work.chunks[share].node == index:
                    histogram.add(features, sums, work.histograms[2 * share + 1])
        sibling_sums = sums
        _search_node(work, thread, index, sums, low, high, at)
