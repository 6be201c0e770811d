"""The order in which a tree's nodes are split, and what becomes of the grown tree."""

import math

from ..runtime import task_queue
from ..runtime.compiler import Array, inlined, kernel, routine
from ..runtime.intrinsics import call_back, closure
from ..shared import fixed_point, heap
from ..shared.fitted_nodes import write_leaf
from ..shared.layout import ROOT, Workspace
from . import operations
from .nodes import add_children, open_root
from .operations import ADD_LEAF_VALUES, FIND_SPLITS, MAX_BATCH_NODES, PARTITION, ROUND, WEIGH


@routine
def _perform(work: Workspace, operation: int, first: int, last: int) -> None:
    """Do an operation here, or call the delegate if the rows lie on other machines or on a GPU."""
    if work.delegate:
        call_back(work.delegate, operation, first, last)
    else:
        operations.perform(work, operation, first, last)


@inlined
def _init_root(work: Workspace) -> bool:
    """Weight and round the gradients, and put every row in the root. Return False if a gradient is not finite."""
    _perform(work, WEIGH, 0, 0)
    if not math.isfinite(work.state[0].gradient + work.state[0].hessian):
        return False
    fixed_point.choose_steps(work.state[0], work.params.min_samples_leaf > 1)
    _perform(work, ROUND, 0, 0)
    open_root(work)
    return True


@inlined
def _grow_level_by_level(work: Workspace) -> int:
    first = 0
    count = ROOT + 1
    while first < count and work.nodes[count - 1].depth < work.params.max_depth:
        level_end = count
        while first < level_end:
            last = min(first + MAX_BATCH_NODES // 2, level_end)
            first_child = count
            _perform(work, FIND_SPLITS, first, last)
            for index in range(first, last):
                leaves = count // 2
                if work.nodes[index].gain > 0 and leaves < work.params.max_leaves:
                    add_children(work, index, count)
                    count += 2
            _perform(work, PARTITION, first_child, count)
            first = last
    return count


@inlined
def _grow_best_first(work: Workspace) -> int:
    """Always split the leaf that gains most (Shi, 2007): LightGBM's leaf-wise growth."""
    waiting = 0
    count = ROOT + 1
    while count // 2 < work.params.max_leaves:
        if work.nodes[count - 1].depth < work.params.max_depth:
            _perform(work, FIND_SPLITS, count - 2, count)
            for index in range(count - 2, count):
                if work.nodes[index].gain > 0:
                    heap.push(work.frontier, waiting, -work.nodes[index].gain, index)
                    waiting += 1
        if waiting == 0:
            break
        waiting -= 1
        add_children(work, heap.pop(work.frontier, waiting), count)
        _perform(work, PARTITION, count, count + 2)
        count += 2
    return count


@inlined
def _prune(nodes: Array, count: int, min_gain: float) -> None:
    """From the leaves up, undo each split that gains too little, unless a split below it stays."""
    for index in range(count - 1, 0, -1):
        node = nodes[index]
        is_leaf = node.left == 0
        if is_leaf or (node.gain < min_gain and nodes[node.left].gain == 0 and nodes[node.left + 1].gain == 0):
            node.gain = 0.0


@routine
def _write_out(work: Workspace, count: int, number_leaves: bool) -> tuple[int, int, int]:
    """Copy the splits that pruning kept into the fitted tree.

    The rows of a pruned node get the value of the leaf above it.
    """
    written = 1
    set_bytes = 0
    depth = 0
    work.nodes[ROOT].position = 0
    for index in range(ROOT, count):
        node = work.nodes[index]
        if index > ROOT and work.nodes[node.parent].gain == 0:
            node.value = work.nodes[node.parent].value
            continue
        fitted = work.fitted_nodes[node.position]
        split = node.split
        depth = max(depth, node.depth)
        write_leaf(fitted, node.hessian)
        work.fitted_values[node.position] = node.value
        fitted.gain = node.gain
        if number_leaves:
            node.value = node.position
        if node.gain == 0:
            continue
        fitted.feature = split.source
        fitted.left = written
        work.nodes[node.left].position = written
        work.nodes[node.left + 1].position = written + 1
        written += 2
        feature = work.chosen.features[split.feature]
        if feature.categorical:
            fitted.left_set = set_bytes
            for i in range(feature.bins // 8 + 1):
                work.fitted_sets[set_bytes] = work.node_sets[index, i]
                set_bytes += 1
        else:
            fitted.threshold = split.threshold
            fitted.missing_left = split.missing_left
    return written, set_bytes, depth


@kernel
def grow_tree(work: Workspace, number_leaves: bool) -> tuple[int, int, int]:
    """Grow a tree, and add to each row's score its leaf's value or number.

    Returns how much of `fitted_nodes` and `fitted_sets` it takes, and its depth; zeros if a gradient overflowed.
    """
    task_queue.set_task_function(work.queue, closure(work.do_task, work))
    sizes = 0, 0, 0
    if _init_root(work):
        count = _grow_best_first(work) if work.params.leaf_wise else _grow_level_by_level(work)
        _prune(work.nodes, count, work.params.min_split_gain)
        sizes = _write_out(work, count, number_leaves)
        _perform(work, ADD_LEAF_VALUES, ROOT, count)
    return sizes
