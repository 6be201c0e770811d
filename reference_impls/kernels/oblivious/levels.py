"""One level of the search: split the leaves, and score every threshold of every feature.

A leaf keeps the sums left of each threshold. Only the smaller child of a split gets a histogram, and the larger
inherits its parent's sums less those. With several shards, each builds the table's histograms for its own rows.
Otherwise, and for target statistics, one task builds and scores a tile while that is in the cache.

Tiles beyond the memory for kept sums get a histogram for every leaf, which is scored at once and then overwritten.
"""

from ..runtime import task_queue
from ..runtime.compiler import Array, Record, U, inlined, kernel, routine
from ..runtime.intrinsics import closure
from ..shared import histogram, partition
from ..shared.histogram import GradientRows
from ..shared.layout import BYTE
from .layout import LeafRows, LevelWorkspace
from .scores import accumulate, choose_threshold, score_split

SPLIT, BUILD, SCORE = range(3)


@inlined
def _init_root(leaves: LeafRows, shard: int) -> None:
    rows = len(leaves.rows)
    shards = len(leaves.starts)
    leaves.starts[shard, 0] = rows * shard // shards
    leaves.stops[shard, 0] = rows * (shard + 1) // shards
    for row in range(leaves.starts[shard, 0], leaves.stops[shard, 0]):
        leaves.rows[U(row)] = row


@inlined
def _split(leaves: LeafRows, shard: int, count: int) -> None:
    starts = leaves.starts[shard]
    stops = leaves.stops[shard]
    for leaf in range(count):
        start = starts[leaf]
        stop = stops[leaf]
        rows = leaves.rows[start:stop]
        routed = leaves.spare_rows[start:stop]
        is_left = leaves.is_left[start:stop]
        for k in range(len(rows)):
            is_left[k] = leaves.of_rows[rows[k]] == leaf
        lefts = partition.split_rows(rows, is_left, routed)
        partition.gather(routed, rows[:lefts], rows[lefts:])
        stops[leaf] = start + lefts
        starts[leaf + count] = start + lefts
        stops[leaf + count] = stop


@inlined
def _assign_slots(leaves: LeafRows, count: int) -> None:
    """Give the larger child its parent's slot, and the smaller child a new one."""
    starts = leaves.starts
    stops = leaves.stops
    slots = leaves.slots
    for left in range(count):
        right = left + count
        surplus = 0
        for shard in range(len(starts)):
            surplus += stops[shard, left] - starts[shard, left] - stops[shard, right] + starts[shard, right]
        if surplus >= 0:
            slots[right] = right
        else:
            slots[right] = slots[left]
            slots[left] = right


@inlined
def _gradient_rows(work: LevelWorkspace, shard: int, leaf: int, view: int) -> GradientRows:
    views = work.gradient_views.views
    rows = work.leaves.rows
    stop = work.leaves.stops[shard, leaf]
    start = partition.first_above(rows, work.leaves.starts[shard, leaf], stop, views[view, 1] - 1)
    stop = partition.first_above(rows, start, stop, views[view, 2] - 1)
    return GradientRows(rows[start:stop], work.gradient_views.gradients[views[view, 0]], 0.0)


@routine
def _build(work: LevelWorkspace, tile: Record, gradient_rows: GradientRows, cells: Array) -> None:
    features = work.features[tile.first_feature : tile.last_feature]
    histogram.build(work.data, features, work.columns[tile.first_column : tile.last_column], gradient_rows, cells)
    if features[-1].kind != BYTE:
        histogram.fill_default_bins(features, gradient_rows, cells)


@inlined
def _build_shard(work: LevelWorkspace, shard: int, depth: int) -> None:
    half = (1 << depth) >> 1
    for leaf in range(1 << depth):
        if work.leaves.slots[leaf] >= half:
            for view in range(len(work.gradient_views.views)):
                gradient_rows = _gradient_rows(work, shard, leaf, view)
                cells = work.histograms[shard, leaf & ~half, view]
                for tile in work.whole_tiles:
                    _build(work, tile, gradient_rows, cells)


@inlined
def _fill_lefts(work: LevelWorkspace, index: int, leaf: int, half: int, view: int, lefts: Array) -> None:
    tile = work.tiles[index]
    shards = len(work.leaves.starts)
    cells = work.histograms[0, 0, 0]
    features = work.features[tile.first_feature : tile.last_feature]
    if index >= work.table_tiles:
        histogram.clear(features, cells)
        columns = work.columns[tile.first_column : tile.last_column]
        tile_cells = cells[2 * features[0].first_cell :]
        for shard in range(shards):
            histogram.build_statistics(work.statistics, columns, _gradient_rows(work, shard, leaf, view), tile_cells)
    elif shards == 1:
        _build(work, tile, _gradient_rows(work, 0, leaf, view), cells)
    else:
        cells = work.histograms[0, leaf & ~half, view]
        for shard in range(1, shards):
            histogram.add(features, cells, work.histograms[shard, leaf & ~half, view])
    place = tile.first_place + 1
    whole = (0.0, 0.0)
    for feature in features:
        whole = accumulate(cells, feature.first_cell, feature.bins, lefts, place)
        place += feature.bins
    lefts[0, tile.first_place], lefts[1, tile.first_place] = whole


@inlined
def _score_leaf(body: Array, tail: Array, start: int, stop: int, reg_lambda: float, totals: Array) -> None:
    """Add one leaf's part to the score of each threshold: leaf values from the body, tested on the tail."""
    whole = (body[0, start], body[1, start])
    test_whole = (tail[0, start], tail[1, start])
    gradients = body[0][start:stop]
    weights = body[1][start:stop]
    test_gradients = tail[0][start:stop]
    test_weights = tail[1][start:stop]
    products = totals[0][start:stop]
    squares = totals[1][start:stop]
    right_weights = totals[2][start:stop]
    if not whole[1] > 0:
        return
    for i in range(len(gradients)):
        left = (gradients[i], weights[i])
        test_left = (test_gradients[i], test_weights[i])
        product, square = score_split(left, whole, test_left, test_whole, reg_lambda)
        products[i] += product
        squares[i] += square
        right_weights[i] += whole[1] - left[1]


@inlined
def _score_by_subtraction(work: LevelWorkspace, index: int, depth: int) -> None:
    tile = work.tiles[index]
    slots = work.leaves.slots
    totals = work.totals
    gradient_views = work.gradient_views
    start = tile.first_place
    stop = tile.last_place
    # A tile that is new at this depth has no parents' sums to subtract from, so every leaf is built.
    half = (1 << depth) >> 1 if depth > tile.since else 0
    for leaf in range(1 << depth):
        if slots[leaf] < half:
            continue
        built = work.lefts[slots[leaf]]
        sibling = work.lefts[slots[leaf ^ half]]
        for view in range(len(gradient_views.views)):
            _fill_lefts(work, index, leaf, half, view, built[view])
            if half:
                for part in range(2):
                    for place in range(start, stop):
                        sibling[view, part, U(place)] -= built[view, part, U(place)]
        sides = 2 if half else 1
        for side in range(sides):
            lefts = sibling if side else built
            for pair in range(len(gradient_views.pairs)):
                body = lefts[gradient_views.pairs[pair, 0]]
                tail = lefts[gradient_views.pairs[pair, 1]]
                _score_leaf(body, tail, start, stop, gradient_views.reg_lambda, totals)


@routine
def _score_without_subtraction(work: LevelWorkspace, index: int, depth: int) -> None:
    tile = work.tiles[index]
    gradient_views = work.gradient_views
    lefts = work.temporary_lefts
    for leaf in range(1 << depth):
        for pair in range(len(gradient_views.pairs)):
            body = gradient_views.pairs[pair, 0]
            tail = gradient_views.pairs[pair, 1]
            for view in range(body, tail + 1):
                _fill_lefts(work, index, leaf, 0, view, lefts[view - body])
            _score_leaf(
                lefts[0], lefts[tail - body], tile.first_place, tile.last_place, gradient_views.reg_lambda, work.totals
            )


@inlined
def _score(work: LevelWorkspace, index: int, depth: int) -> None:
    tile = work.tiles[index]
    totals = work.totals
    gradient_views = work.gradient_views
    for part in range(len(totals)):
        for place in range(tile.first_place, tile.last_place):
            totals[part, U(place)] = 0.0
    if tile.last_place <= work.lefts.shape[-1]:
        _score_by_subtraction(work, index, depth)
    else:
        _score_without_subtraction(work, index, depth)
    place = tile.first_place + 1
    for position in range(tile.first_feature, tile.last_feature):
        bins = work.features[position].bins
        thresholds = bins - 1 + (totals[2, place + bins - 1] > 0)  # The last threshold needs missing values.
        score, code = choose_threshold(totals[0], totals[1], place, thresholds, gradient_views.cosine)
        work.best[position, 0] = score
        work.best[position, 1] = code
        place += bins


@kernel
def do_task(work: LevelWorkspace, thread: int, task: int) -> None:
    job = work.queue[task_queue.JOB]
    depth = work.queue[task_queue.FIRST_ARGUMENT]
    shards = len(work.leaves.starts)
    if job == SPLIT and depth == 0:
        _init_root(work.leaves, task)
    elif job == SPLIT:
        _split(work.leaves, task, 1 << (depth - 1))
    elif job == BUILD and task < shards:
        _build_shard(work, task, depth)
    else:
        _score(work, task if job == SCORE else task - shards + work.table_tiles, depth)


@kernel
def score_level(work: LevelWorkspace, tiles: int, depth: int) -> None:
    """Score the features of the first `tiles`.

    Below the root, the rows must be marked with their sides of the level above.
    """
    task_queue.set_task_function(work.queue, closure(work.do_task, work))
    shards = len(work.leaves.starts)
    task_queue.run(work.queue, SPLIT, shards, depth, 0)
    if depth:
        _assign_slots(work.leaves, 1 << (depth - 1))
    else:
        work.leaves.slots[0] = 0
    if shards > 1:
        # The tiles of the target statistics are scored while the shards are built, so only the table's remain.
        task_queue.run(work.queue, BUILD, shards + tiles - work.table_tiles, depth, 0)
        tiles = work.table_tiles
    task_queue.run(work.queue, SCORE, tiles, depth, 0)
