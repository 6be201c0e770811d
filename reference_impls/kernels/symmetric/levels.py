"""One level of the search: split the leaves, and score every threshold of every feature.

A leaf keeps the sums left of each threshold. Only the smaller child of a split gets a histogram, and the larger
inherits its parent's sums less those. With several shards, each builds the table's histograms for its own rows.
Otherwise, and for target statistics, one task builds and scores a tile while that is in the cache.

Tiles beyond the memory for kept sums get a histogram for every leaf, which is scored at once and then overwritten.
"""

from .. import board, histogram, partition
from ..compiler import Array, Record, U, inlined, kernel, routine
from ..histogram import Addends
from ..intrinsics import closure
from ..layout import BYTE
from .layout import Leaves, Search
from .scores import accumulate, choose_threshold, judge

SPLIT, BUILD, SCORE = range(3)


@inlined
def _plant(leaves: Leaves, shard: int) -> None:
    rows, shards = len(leaves.rows), len(leaves.starts)
    leaves.starts[shard, 0], leaves.stops[shard, 0] = rows * shard // shards, rows * (shard + 1) // shards
    for row in range(leaves.starts[shard, 0], leaves.stops[shard, 0]):
        leaves.rows[U(row)] = row


@inlined
def _split(leaves: Leaves, shard: int, count: int) -> None:
    starts, stops = leaves.starts[shard], leaves.stops[shard]
    for leaf in range(count):
        start, stop = starts[leaf], stops[leaf]
        rows, routed, is_left = leaves.rows[start:stop], leaves.spare_rows[start:stop], leaves.is_left[start:stop]
        for k in range(len(rows)):
            is_left[k] = leaves.of_rows[rows[k]] == leaf
        lefts = partition.deal(rows, is_left, routed)
        partition.gather(routed, rows[:lefts], rows[lefts:])
        stops[leaf], starts[leaf + count], stops[leaf + count] = start + lefts, start + lefts, stop


@inlined
def _hand_on_slots(leaves: Leaves, count: int) -> None:
    """The larger child inherits its parent's, and the smaller gets a new one."""
    starts, stops, slots = leaves.starts, leaves.stops, leaves.slots
    for left in range(count):
        right, surplus = left + count, 0
        for shard in range(len(starts)):
            surplus += stops[shard, left] - starts[shard, left] - stops[shard, right] + starts[shard, right]
        slots[left], slots[right] = (slots[left], right) if surplus >= 0 else (right, slots[left])


@inlined
def _addends(work: Search, shard: int, leaf: int, view: int) -> Addends:
    views, rows, stop = work.evidence.views, work.leaves.rows, work.leaves.stops[shard, leaf]
    start = partition.first_above(rows, work.leaves.starts[shard, leaf], stop, views[view, 1] - 1)
    stop = partition.first_above(rows, start, stop, views[view, 2] - 1)
    return Addends(rows[start:stop], work.evidence.gradients[views[view, 0]], 0.0)


@routine
def _build(work: Search, tile: Record, addends: Addends, cells: Array) -> None:
    features = work.features[tile.first_feature : tile.last_feature]
    histogram.build(work.data, features, work.columns[tile.first_column : tile.last_column], addends, cells)
    if features[-1].kind != BYTE:
        histogram.fill_implied_bins(features, addends, cells)


@inlined
def _build_shard(work: Search, shard: int, depth: int) -> None:
    half = (1 << depth) >> 1
    for leaf in range(1 << depth):
        for view in range(len(work.evidence.views) if work.leaves.slots[leaf] >= half else 0):
            addends, cells = _addends(work, shard, leaf, view), work.histograms[shard, leaf & ~half, view]
            for tile in work.whole_tiles:
                _build(work, tile, addends, cells)


@inlined
def _fill_lefts(work: Search, index: int, leaf: int, half: int, view: int, lefts: Array) -> None:
    tile, shards, cells = work.tiles[index], len(work.leaves.starts), work.histograms[0, 0, 0]
    features = work.features[tile.first_feature : tile.last_feature]
    if index >= work.table_tiles:
        histogram.clear(features, cells)
        columns, own_cells = work.columns[tile.first_column : tile.last_column], cells[2 * features[0].first_cell :]
        for shard in range(shards):
            histogram.build_statistics(work.statistics, columns, _addends(work, shard, leaf, view), own_cells)
    elif shards == 1:
        _build(work, tile, _addends(work, 0, leaf, view), cells)
    else:
        cells = work.histograms[0, leaf & ~half, view]
        for shard in range(1, shards):
            histogram.combine(features, cells, 1.0, work.histograms[shard, leaf & ~half, view])
    place, whole = tile.first_place + 1, (0.0, 0.0)
    for feature in features:
        whole = accumulate(cells, feature.first_cell, feature.bins, lefts, place)
        place += feature.bins
    lefts[0, tile.first_place], lefts[1, tile.first_place] = whole


@inlined
def _judge_leaf(body: Array, tail: Array, start: int, stop: int, reg_lambda: float, totals: Array) -> None:
    whole, test_whole = (body[0, start], body[1, start]), (tail[0, start], tail[1, start])
    gradients, weights = body[0][start:stop], body[1][start:stop]
    test_gradients, test_weights = tail[0][start:stop], tail[1][start:stop]
    products, squares, right_weights = totals[0][start:stop], totals[1][start:stop], totals[2][start:stop]
    for i in range(len(gradients) if whole[1] > 0 else 0):
        left, test_left = (gradients[i], weights[i]), (test_gradients[i], test_weights[i])
        product, square = judge(left, whole, test_left, test_whole, reg_lambda)
        products[i] += product
        squares[i] += square
        right_weights[i] += whole[1] - left[1]


@inlined
def _judge_by_subtraction(work: Search, index: int, depth: int) -> None:
    tile, slots, totals, evidence = work.tiles[index], work.leaves.slots, work.totals, work.evidence
    start, stop, half = tile.first_place, tile.last_place, (1 << depth) >> 1 if depth > tile.since else 0
    for leaf in range(1 << depth):
        if slots[leaf] < half:
            continue
        own, sibling = work.lefts[slots[leaf]], work.lefts[slots[leaf ^ half]]
        for view in range(len(evidence.views)):
            _fill_lefts(work, index, leaf, half, view, own[view])
            for part in range(2 if half else 0):
                for place in range(start, stop):
                    sibling[view, part, U(place)] -= own[view, part, U(place)]
        for side in range(2 if half else 1):
            lefts = sibling if side else own
            for pair in range(len(evidence.pairs)):
                body, tail = lefts[evidence.pairs[pair, 0]], lefts[evidence.pairs[pair, 1]]
                _judge_leaf(body, tail, start, stop, evidence.reg_lambda, totals)


@routine
def _judge_in_passing(work: Search, index: int, depth: int) -> None:
    tile, evidence, lefts = work.tiles[index], work.evidence, work.passing_lefts
    for leaf in range(1 << depth):
        for pair in range(len(evidence.pairs)):
            body = evidence.pairs[pair, 0]
            tail = evidence.pairs[pair, 1]
            for view in range(body, tail + 1):
                _fill_lefts(work, index, leaf, 0, view, lefts[view - body])
            _judge_leaf(
                lefts[0], lefts[tail - body], tile.first_place, tile.last_place, evidence.reg_lambda, work.totals
            )


@inlined
def _score(work: Search, index: int, depth: int) -> None:
    tile, totals, evidence = work.tiles[index], work.totals, work.evidence
    for part in range(len(totals)):
        for place in range(tile.first_place, tile.last_place):
            totals[part, U(place)] = 0.0
    if tile.last_place <= work.lefts.shape[-1]:
        _judge_by_subtraction(work, index, depth)
    else:
        _judge_in_passing(work, index, depth)
    place = tile.first_place + 1
    for position in range(tile.first_feature, tile.last_feature):
        bins = work.features[position].bins
        thresholds = bins - 1 + (totals[2, place + bins - 1] > 0)  # the last needs missing values
        score, code = choose_threshold(totals[0], totals[1], place, thresholds, evidence.cosine)
        work.best[position, 0], work.best[position, 1] = score, code
        place += bins


@kernel
def do_task(work: Search, member: int, task: int) -> None:
    job, depth, shards = work.board[board.JOB], work.board[board.FIRST_ARGUMENT], len(work.leaves.starts)
    if job == SPLIT and depth == 0:
        _plant(work.leaves, task)
    elif job == SPLIT:
        _split(work.leaves, task, 1 << (depth - 1))
    elif job == BUILD and task < shards:
        _build_shard(work, task, depth)
    else:
        _score(work, task if job == SCORE else task - shards + work.table_tiles, depth)


@kernel
def score_level(work: Search, tiles: int, depth: int) -> None:
    """For the first `tiles`. Below the root, the rows must be marked with their sides of the level above."""
    board.announce(work.board, closure(work.do_task, work))
    shards = len(work.leaves.starts)
    board.run(work.board, SPLIT, shards, depth, 0)
    if depth:
        _hand_on_slots(work.leaves, 1 << (depth - 1))
    else:
        work.leaves.slots[0] = 0
    if shards > 1:
        board.run(work.board, BUILD, shards + tiles - work.table_tiles, depth, 0)
    board.run(work.board, SCORE, work.table_tiles if shards > 1 else tiles, depth, 0)
