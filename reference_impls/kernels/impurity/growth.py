"""Growing a CART tree: depth first, or best first where the number of leaves is limited."""

import numpy as np

from .. import heap, partition, thresholds
from ..compiler import Array, Record, U, inlined, kernel, routine, signed
from ..growth import write_leaf
from ..layout import Cuts
from . import criteria, items, medians, random_cuts, splits
from .layout import ABSOLUTE_ERROR, SQUARED_ERROR, Growth

# A call returns after about this many rows times features, so that Python can notice Ctrl-C.
_EFFORT_PER_CALL = 30_000_000
_MOST_LEVELS_ALWAYS_AS_BITS = 256


@inlined
def first_bin_above(bins: Array, last_left_bin: int) -> int:
    first, bound = np.uint32(2**32 - 1), np.uint32(last_left_bin)
    for i in range(len(bins)):
        first = min(first, bins[i] if bins[i] > bound else np.uint32(2**32 - 1))
    return signed(first)


@inlined
def _place_threshold(best: Record, feature: Record, bins: Array, cuts: Cuts, exact: bool) -> None:
    """Halfway across the gap between the node's values; with bins of several values, at the middle cut in the gap."""
    best.first_right_bin = first_bin_above(bins, best.last_left_bin)
    if not exact:
        halfway = (best.last_left_bin + best.first_right_bin - 1) // 2
        best.last_left_bin = halfway if best.first_right_bin < feature.bins else feature.bins - 1
        best.first_right_bin = best.last_left_bin + 1
    thresholds.place(best, feature, cuts, exact, True)


@inlined
def _move_to_bin_end(best: Record, feature: Record, cuts: Cuts) -> None:
    """A random threshold must not cut through a bin of several values."""
    own = cuts.values[cuts.starts[feature.source] :]
    best.last_left_bin = partition.first_above(own, 0, feature.bins - 1, best.threshold)
    best.first_right_bin = best.last_left_bin + 1
    thresholds.place(best, feature, cuts, False, True)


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
def _divide(work: Growth, rows: Array, fitted: Record) -> int:
    """Describe the best split in `fitted`, and put the rows that it sends left first. Returns how many they are."""
    scratch, best, progress = work.scratch, work.scratch.best[0], work.progress[0]
    feature, bins, cuts = work.table.features[best.source], scratch.node.bins[: len(rows)], work.table.cuts
    goes_right, routed = scratch.groups.of_items, work.spare_rows[: len(rows)]
    fitted.feature = best.source
    if splits.read(work, feature, rows, 0, False):
        random_cuts.mark_right(scratch.numbers[: len(rows)], best.threshold, best.missing_left, goes_right)
        if not work.rules.midpoints:
            _move_to_bin_end(best, feature, cuts)
    else:
        chosen = scratch.chosen[: best.last_left_bin + 1 if feature.categorical else 0]
        for category in chosen:
            work.left_set[category >> 3] |= 1 << (category & 7)
        for i in range(len(rows)):
            goes_right[i] = not partition.goes_left(bins[i], feature, best, work.left_set)
        if feature.categorical:
            bits, fitted.left_set = work.left_set[: feature.bins // 8 + 1], progress.set_bytes
            progress.set_bytes += _write_set(chosen, bits, fitted, work.left_sets[progress.set_bytes :])
        else:
            _place_threshold(best, feature, bins, cuts, work.rules.midpoints)
        for category in chosen:
            work.left_set[category >> 3] = 0
    if not feature.categorical:
        fitted.threshold, fitted.missing_left = best.threshold, best.missing_left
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
def _open(work: Growth, index: int) -> None:
    """Make a node a leaf. If it has a split, divide its rows and queue it."""
    span, fitted, values, own = work.spans[index], work.nodes[index], work.values[index], work.scratch.node
    rules, criterion, progress = work.rules, work.method.criterion, work.progress[0]
    rows = work.rows[span.start : span.stop]
    for i in range(len(rows)):
        own.weights[i] = work.weights[rows[i]]
    runs, lowest_target, spread = items.load(work.table, rows, own, work.scratch.places)
    value, weight = criteria.totals(own.runs[:runs])
    write_leaf(fitted, weight)
    if criterion == ABSOLUTE_ERROR:
        values[0], score = medians.node_median(own, rows, work.table.targets)
    else:
        score = criteria.node_score(own.runs[:runs], criterion)
        if criterion == SQUARED_ERROR:
            values[0] = lowest_target + value / weight
        else:
            write_shares(own.runs[:runs], weight, values)
    if index == 0:
        progress.root_impurity = criteria.unchanging_terms(own, runs, criterion) - score
    progress.depth = max(progress.depth, span.depth)

    is_small = len(rows) < work.method.min_samples_split or weight < 2 * rules.min_child_weight
    if spread == 0 or is_small or span.depth >= rules.max_depth or not splits.find(work, span, runs, spread):
        return
    # A split that gains nothing is still taken, since its children's may gain.
    gain = max(work.scratch.best[0].score - score, 0.0)
    if gain >= rules.min_split_gain:
        fitted.gain, span.middle = gain, span.start + _divide(work, rows, fitted)
        heap.push(work.frontier, progress.waiting, -gain if rules.leaf_wise else -index, index)
        progress.waiting += 1


@kernel
def grow(work: Growth) -> bool:
    """Carry on growing. False if there is more to do, for which `left_sets` may need more room."""
    progress, effort, opened = work.progress[0], 0, work.progress[0].nodes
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
        if opened // 2 + 1 >= work.rules.max_leaves:
            write_leaf(work.nodes[index], work.nodes[index].cover)
            continue
        span, left, right = work.spans[U(index)], work.spans[opened], work.spans[opened + 1]
        left.start, left.stop, right.start, right.stop = span.start, span.middle, span.middle, span.stop
        left.depth = right.depth = span.depth + 1
        work.nodes[index].left, progress.nodes = opened, opened + 2
