"""The order in which a tree's nodes are split, and what becomes of the grown tree."""

from . import board, heap, operations
from .compiler import Array, Record, inlined, kernel, routine
from .layout import NONE, ROOT, Workspace
from .operations import MAX_BATCH_NODES


@inlined
def _grow_level_by_level(work: Workspace) -> int:
    first, count = 0, ROOT + 1
    while first < count and work.nodes[count - 1].depth < work.rules.max_depth:
        level_end = count
        while first < level_end:
            last, first_child = min(first + MAX_BATCH_NODES // 2, level_end), count
            operations.find_splits(work, first, last)
            for index in range(first, last):
                leaves = count // 2
                if work.nodes[index].gain > 0 and leaves < work.rules.max_leaves:
                    operations.add_children(work, index, count)
                    count += 2
            operations.partition(work, first_child, count)
            first = last
    return count


@inlined
def _grow_best_first(work: Workspace) -> int:
    """Always split the leaf that gains most (Shi, 2007): LightGBM's leaf-wise growth."""
    waiting, count = 0, ROOT + 1
    while count // 2 < work.rules.max_leaves:
        if work.nodes[count - 1].depth < work.rules.max_depth:
            operations.find_splits(work, count - 2, count)
            for index in range(count - 2, count):
                if work.nodes[index].gain > 0:
                    heap.push(work.frontier, waiting, -work.nodes[index].gain, index)
                    waiting += 1
        if waiting == 0:
            break
        waiting -= 1
        operations.add_children(work, heap.pop(work.frontier, waiting), count)
        operations.partition(work, count, count + 2)
        count += 2
    return count


@inlined
def _prune(nodes: Array, count: int, min_gain: float) -> None:
    """From the leaves up, undo each split that gains too little, unless a split below it stays."""
    for index in range(count - 1, 0, -1):
        node = nodes[index]
        if node.left == 0 or (node.gain < min_gain and nodes[node.left].gain == nodes[node.left + 1].gain == 0):
            node.gain = 0.0


@inlined
def write_leaf(fitted: Record, cover: float) -> None:
    fitted.feature = fitted.left = fitted.left_set = NONE
    fitted.set_size = fitted.branches = 0
    fitted.threshold, fitted.missing_left, fitted.gain, fitted.cover = 0.0, False, 0.0, cover


@routine
def _write_out(work: Workspace, count: int, number_leaves: bool) -> tuple[int, int, int]:
    """Copy the splits that kept a gain. A node that was pruned away hands on the value of the leaf above it."""
    written, set_bytes, depth = 1, 0, 0
    work.nodes[ROOT].position = 0
    for index in range(ROOT, count):
        node = work.nodes[index]
        if index > ROOT and work.nodes[node.parent].gain == 0:
            node.value = work.nodes[node.parent].value
            continue
        fitted, split, depth = work.fitted_nodes[node.position], node.split, max(depth, node.depth)
        write_leaf(fitted, node.hessian)
        work.fitted_values[node.position], fitted.gain = node.value, node.gain
        node.value = node.position if number_leaves else node.value
        if node.gain == 0:
            continue
        fitted.feature, fitted.left = split.source, written
        work.nodes[node.left].position, work.nodes[node.left + 1].position = written, written + 1
        written += 2
        feature = work.chosen.features[split.feature]
        if feature.categorical:
            fitted.left_set = set_bytes
            for i in range(feature.bins // 8 + 1):
                work.fitted_sets[set_bytes] = work.node_sets[index, i]
                set_bytes += 1
        else:
            fitted.threshold, fitted.missing_left = split.threshold, split.missing_left
    return written, set_bytes, depth


@kernel
def grow_tree(work: Workspace, number_leaves: bool) -> tuple[int, int, int]:
    """Grow a tree, and add to each row's score its leaf's value or number. Other threads run `tasks.serve`.

    Returns how much of `fitted_nodes` and `fitted_sets` it takes, and its depth; zeros if a gradient overflowed.
    """
    sizes = 0, 0, 0
    if operations.plant_root(work):
        count = _grow_best_first(work) if work.rules.leaf_wise else _grow_level_by_level(work)
        _prune(work.nodes, count, work.rules.min_split_gain)
        sizes = _write_out(work, count, number_leaves)
        operations.add_leaf_values(work, count)
    board.close(work.board)
    return sizes
