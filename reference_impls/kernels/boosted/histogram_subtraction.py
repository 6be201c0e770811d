"""Histogram subtraction, as in LightGBM (Ke et al., 2017) and in XGBoost's histogram method.

A node's rows are those of its two children, so

    histogram(larger child) = histogram(parent) − histogram(smaller child)

Only the smaller child is built from its rows. The larger costs O(bins), however many rows it has. Gradient sums are
exact (see `fixed_point`), so the result equals a built histogram bit for bit.

A parent's histogram waits for its children in a *slot*. Slots have a memory budget, and the children of a node
that got none are both built.
"""

from ..runtime.compiler import Array, Record, U, inlined, routine
from ..shared.histogram import adjacent_cells
from ..shared.layout import NONE, Workspace

# These are the ways in which a node gets its histogram. With BUILT_IN_PARALLEL, each thread adds some of its rows
# to a partial histogram.
NOT_NEEDED, BUILT_BY_ONE_THREAD, BUILT_IN_PARALLEL, SUBTRACTED = range(4)
# With fewer rows than this, building both children costs less than keeping the parent to subtract from.
_MIN_ROWS_TO_KEEP = 192
# With fewer rows than this, merging partial histograms costs more than sharing the work saves.
_MIN_ROWS_TO_SHARE = 4096


@routine
def subtract_smaller_child(features: Array, parent: Array, smaller_child: Array) -> None:
    """Turn the parent's histogram of `features` into the larger child's, in place."""
    done = 0
    while done < len(features):
        start, stop, done = adjacent_cells(features, done)
        for i in range(start, stop):
            parent[U(i)] -= smaller_child[U(i)]


@inlined
def smaller_of_pair(nodes: Array, left: int) -> int:
    return left + int(nodes[left + 1].rows < nodes[left].rows)


@routine
def plan_histograms(work: Workspace, first: int, last: int, may_share: bool) -> int:
    """Decide how each node from `first` to `last` gets its histogram. Return how many rows are built in parallel."""
    shared_rows = 0
    for left in range(first, last, 2):
        index = smaller_of_pair(work.nodes, left)
        smaller = work.nodes[index]
        larger = work.nodes[index ^ 1]
        parent = work.nodes[smaller.parent]
        smaller.method = BUILT_BY_ONE_THREAD if _can_split(work, smaller) else NOT_NEEDED
        larger.method = BUILT_BY_ONE_THREAD if _can_split(work, larger) else NOT_NEEDED
        if parent.slot != NONE and larger.method != NOT_NEEDED:
            larger.slot = parent.slot
            parent.slot = NONE
            smaller.method = BUILT_BY_ONE_THREAD
            larger.method = SUBTRACTED
        return_slot(work, parent)
        for node in work.nodes[left : left + 2]:
            share = may_share and node.rows >= _MIN_ROWS_TO_SHARE
            if node.method == BUILT_BY_ONE_THREAD and (share or is_worth_keeping(work, node)):
                _borrow_slot(work, node)
                if share and node.slot != NONE:
                    node.method = BUILT_IN_PARALLEL
                    shared_rows += node.rows
    return shared_rows


@inlined
def _can_split(work: Workspace, node: Record) -> bool:
    return bool(node.rows >= 2 * work.params.min_samples_leaf and node.hessian >= 2 * work.params.min_child_weight)


@inlined
def is_worth_keeping(work: Workspace, node: Record) -> bool:
    """Return whether the node's children would gain from subtracting from its histogram."""
    return bool(work.params.subtract and node.depth + 1 < work.params.max_depth and node.rows >= _MIN_ROWS_TO_KEEP)


@inlined
def _borrow_slot(work: Workspace, node: Record) -> None:
    """Give the node a slot, if one is free. `free_slots` is a stack, whose first element holds its size."""
    if work.free_slots[0] > 0:
        node.slot = work.free_slots[work.free_slots[0]]
        work.free_slots[0] -= 1


@inlined
def return_slot(work: Workspace, node: Record) -> None:
    if node.slot != NONE:
        work.free_slots[0] += 1
        work.free_slots[work.free_slots[0]] = node.slot
        node.slot = NONE
