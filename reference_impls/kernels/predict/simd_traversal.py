"""SIMD traversal: finding the leaves of 64 rows at once, by applying every test of a tree to all of them.

That is more tests than each row needs, but a vector does dozens in the time of one step down the tree. A run of
neighbouring nodes with the same test counts as one, so an oblivious tree has only one test for each level.
"""

import numpy as np

from ..runtime.compiler import Array, Record, U, inlined, routine, signed
from ..runtime.vectors import VECTOR_CODES, at_root, move_by_category, move_by_threshold, write_places
from ..shared.layout import NONE

VECTOR_TEST = np.dtype(
    [
        ("threshold", np.float64),
        ("first_code", np.uint32),  # A split of many categories takes several tests, each from such a code on.
        ("members", np.uint32),  # a bit for each of those categories that goes left
        ("narrow_threshold", np.float32),  # the threshold rounded down, which divides float32 values in the same way
        ("slot_start", np.uint32),
        ("first", np.uint16),  # the first of its nodes, counted from the root
        ("count", np.uint16),
        ("first_child", np.uint16),
        ("categorical", np.bool_),
        ("waits", np.bool_),  # It depends on a test that came after the last one that waited.
    ],
    align=True,
)

# One step of every row costs about as much as this many tests, and twice that in a tree with categories.
_TESTS_PER_STEP = 22
_USUAL_STEPS = 12  # In a deeper tree, a row takes about this many steps.
_MAX_NODES = 2**16


@inlined
def _members(node: Record, first_code: int, levels: int, left_sets: Array) -> int:
    """Return a bit for each category from `first_code` on that goes left."""
    if node.left_set == NONE:
        return 0
    members = 0
    for i in range(min(levels - first_code, VECTOR_CODES - 1) // 8 + 1):
        members |= signed(left_sets[node.left_set + first_code // 8 + i]) << (8 * i)
    return members


@routine
def plan(parts: tuple[Array, Array, Array], levels: Array, tree: Record, out: Array) -> int:
    """Write the vector tests for a tree's nodes, steps and sets.

    Return their number, or 0 if stepping is quicker or needed.
    """
    nodes, steps, left_sets = parts
    count = 0
    # From this node on, rows may still be on their way from a test that has not been waited for.
    first_pending_node = _MAX_NODES
    tests_per_step = 2 * _TESTS_PER_STEP if tree.categorical else _TESTS_PER_STEP
    most_tests = min(tests_per_step * min(tree.depth, _USUAL_STEPS), len(out))
    if len(nodes) > _MAX_NODES:
        return 0
    for at in range(len(nodes)):
        node = nodes[at]
        slot_start = steps[at].slot_start
        if node.branches or node.set_size:
            return 0
        if node.left == NONE:
            continue
        for first_code in range(0, levels[node.feature] + 1, VECTOR_CODES):
            members = _members(node, first_code, levels[node.feature], left_sets)
            if count and at < first_pending_node and levels[node.feature] < VECTOR_CODES:
                last = out[count - 1]
                adjoins = at == last.first + last.count and node.left == last.first_child + 2 * last.count
                if adjoins and (node.threshold, members, slot_start) == (last.threshold, last.members, last.slot_start):
                    last.count += 1
                    continue
            if count == most_tests:
                return 0
            test = out[count]
            test.threshold = test.narrow_threshold = node.threshold
            if test.narrow_threshold > node.threshold:
                test.narrow_threshold = np.nextafter(test.narrow_threshold, np.float32(-np.inf))
            test.first_code = first_code
            test.members = members
            test.slot_start = slot_start
            test.first = at
            test.count = 1
            test.first_child = node.left
            test.categorical = node.left_set != NONE
            test.waits = at >= first_pending_node
            count += 1
            first_pending_node = node.left if test.waits else min(first_pending_node, node.left)
    return count


@inlined
def traverse(tests: Array, root: int, tile: Array, first_row: int, positions: Array) -> None:
    """Apply the tests in order. The tests between two that wait are independent, so the processor overlaps them."""
    places = at_root()
    done = 0
    while done < len(tests):
        before = places
        while True:
            test = tests[U(done)]
            run = (test.first, test.count, test.first_child)
            start = test.slot_start + first_row
            if test.categorical:
                places = move_by_category(places, before, run, tile, start, (test.first_code, test.members))
            else:
                threshold = test.narrow_threshold if tile.itemsize == 4 else test.threshold
                places = move_by_threshold(places, before, run, tile, start, threshold)
            done += 1
            if done == len(tests) or tests[U(done)].waits:
                break
    write_places(positions, first_row, places, root)
