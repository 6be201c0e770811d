"""Growing a CART tree: depth first, or best first where the number of leaves is limited."""

import numpy as np

from ..runtime.compiler import Array, Record, U, inlined, kernel, routine, signed
from ..shared import heap, partition, thresholds
from ..shared.fitted_nodes import write_leaf
from ..shared.layout import PaddedBinEdges
from . import items
from .layout import ABSOLUTE_ERROR, SQUARED_ERROR, CARTWorkspace
from .splits import best_split, criteria, medians, random_thresholds

# A call returns after about this many rows times features, so that Python can notice Ctrl-C.
_EFFORT_PER_CALL = 30_000_000
_MOST_LEVELS_ALWAYS_AS_BITS = 256


@inlined
def first_bin_above(bins: Array, last_left_bin: int) -> int:
    first = np.uint32(2**32 - 1)
    bound = np.uint32(last_left_bin)
    for i in range(len(bins)):
        first = min(first, bins[i] if bins[i] > bound else np.uint32(2**32 - 1))
    return signed(first)


@inlined
def _place_threshold(best: Record, feature: Record, bins: Array, edges: PaddedBinEdges, exact: bool) -> None:
    """Put the threshold halfway across the gap in the node's values, or with bins at the middle edge in the gap."""
    best.first_right_bin = first_bin_above(bins, best.last_left_bin)
    if not exact:
        halfway = (best.last_left_bin + best.first_right_bin - 1) // 2
        best.last_left_bin = halfway if best.first_right_bin < feature.bins else feature.bins - 1
        best.first_right_bin = best.last_left_bin + 1
    thresholds.place(best, feature, edges, exact, True)


@inlined
def _move_to_bin_end(best: Record, feature: Record, edges: PaddedBinEdges) -> None:
    """Move a random threshold to the end of its bin, since it must not divide a bin of several values."""
    feature_edges = edges.values[edges.starts[feature.source] :]
    best.last_left_bin = partition.first_above(feature_edges, 0, feature.bins - 1, best.threshold)
    best.first_right_bin = best.last_left_bin + 1
    thresholds.place(best, feature, edges, False, True)


@routine
def _write_set(chosen: Array, bits: Array, fitted: Record, out: Array) -> int:
    """Store the categories as bits or as a list, whichever is shorter. Returns the bytes taken."""
    if 8 * len(bits) <= _MOST_LEVELS_ALWAYS_AS_BITS + 8 or len(bits) <= 4 * len(chosen):
        for i in range(len(bits)):
            out[i] = bits[i]
        return len(bits)
    fitted.set_size = len(chosen)
    for i in range(4 * len(chosen)):
        out[i] = chosen[i >> 2] >> (8 * (i & 3))
    return 4 * len(chosen)


@inlined
def _divide(work: CARTWorkspace, rows: Array, fitted: Record) -> int:
    """Describe the best split in `fitted`, and put the rows that it sends left first. Returns how many they are."""
    scratch = work.scratch
    best = work.scratch.best[0]
    progress = work.progress[0]
    feature = work.table.features[best.source]
    bins = scratch.node.bins[: len(rows)]
    edges = work.table.edges
    goes_right = scratch.groups.of_items
    routed = work.spare_rows[: len(rows)]
    fitted.feature = best.source
    if best_split.read(work, feature, rows, 0, False):
        random_thresholds.mark_right(scratch.numbers[: len(rows)], best.threshold, best.missing_left, goes_right)
        if not work.params.midpoints:
            _move_to_bin_end(best, feature, edges)
    else:
        chosen_count = best.last_left_bin + 1 if feature.categorical else 0
        chosen = scratch.chosen[:chosen_count]
        for category in chosen:
            work.left_set[category >> 3] |= 1 << (category & 7)
        for i in range(len(rows)):
            goes_right[i] = not partition.goes_left(bins[i], feature, best, work.left_set)
        if feature.categorical:
            bits = work.left_set[: feature.bins // 8 + 1]
            fitted.left_set = progress.set_bytes
            progress.set_bytes += _write_set(chosen, bits, fitted, work.left_sets[progress.set_bytes :])
        else:
            _place_threshold(best, feature, bins, edges, work.params.midpoints)
        for category in chosen:
            work.left_set[category >> 3] = 0
    if not feature.categorical:
        fitted.threshold = best.threshold
        fitted.missing_left = best.missing_left
    lefts = 0
    for i in range(len(rows)):
        lefts = partition.put(rows[i], 1 - goes_right[i], lefts, i, routed)
    partition.gather(routed, rows[:lefts], rows[lefts:])
    return lefts


@inlined
def write_shares(runs: Array, weight: float, shares: Array) -> None:
    for label in range(len(shares)):
        shares[label] = 0.0
    for run in runs:
        shares[run.label] = run.weight / weight


@inlined
def _open(work: CARTWorkspace, index: int) -> None:
    """Make a node a leaf. If it has a split, divide its rows and queue it."""
    span = work.spans[index]
    fitted = work.nodes[index]
    values = work.values[index]
    node_items = work.scratch.node
    params = work.params
    criterion = work.method.criterion
    progress = work.progress[0]
    rows = work.rows[span.start : span.stop]
    for i in range(len(rows)):
        node_items.weights[i] = work.weights[rows[i]]
    runs, lowest_target, spread = items.load(work.table, rows, node_items, work.scratch.places)
    value, weight = criteria.totals(node_items.runs[:runs])
    write_leaf(fitted, weight)
    if criterion == ABSOLUTE_ERROR:
        values[0], score = medians.node_median(node_items, rows, work.table.targets)
    else:
        score = criteria.node_score(node_items.runs[:runs], criterion)
        if criterion == SQUARED_ERROR:
            values[0] = lowest_target + value / weight
        else:
            write_shares(node_items.runs[:runs], weight, values)
    if index == 0:
        progress.root_impurity = criteria.unchanging_terms(node_items, runs, criterion) - score
    progress.depth = max(progress.depth, span.depth)

    is_small = len(rows) < work.method.min_samples_split or weight < 2 * params.min_child_weight
    if spread == 0 or is_small or span.depth >= params.max_depth or not best_split.find(work, span, runs, spread):
        return
    # A split that gains nothing is still taken, since its children's may gain.
    gain = max(work.scratch.best[0].score - score, 0.0)
    if gain >= params.min_split_gain:
        fitted.gain = gain
        span.middle = span.start + _divide(work, rows, fitted)
        heap.push(work.frontier, progress.waiting, -gain if params.leaf_wise else -index, index)
        progress.waiting += 1


@kernel
def grow(work: CARTWorkspace) -> bool:
    """Carry on growing the tree. Return False if there is more to do, for which `left_sets` may need more room."""
    progress = work.progress[0]
    effort = 0
    opened = work.progress[0].nodes
    progress.nodes = max(progress.nodes, 1)
    while True:
        for index in range(opened, progress.nodes):
            _open(work, index)
            effort += signed(work.spans[index].stop - work.spans[index].start) * work.method.max_features
        opened = progress.nodes
        if progress.waiting == 0:
            return True
        if effort > _EFFORT_PER_CALL or progress.set_bytes + 2 * len(work.left_set) > len(work.left_sets):
            return False
        progress.waiting -= 1
        index = heap.pop(work.frontier, progress.waiting)
        if opened // 2 + 1 >= work.params.max_leaves:
            write_leaf(work.nodes[index], work.nodes[index].cover)
            continue
        span = work.spans[U(index)]
        left = work.spans[opened]
        right = work.spans[opened + 1]
        left.start = span.start
        left.stop = span.middle
        right.start = span.middle
        right.stop = span.stop
        left.depth = right.depth = span.depth + 1
        work.nodes[index].left = opened
        progress.nodes = opened + 2
