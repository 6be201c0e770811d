"""Running rows down fitted trees.

A tile of rows descends each tree one level at a time, so that their loads overlap. The tile holds one *feature slot*
for each way in which the trees read a feature. Missing values in it are already replaced by a value that goes the
default direction, so a numeric step is one comparison and no branch. Only long category lists and multiway trees branch
on a value.

Small or oblivious trees take the quicker way of `simd_traversal.py`.
"""

from typing import NamedTuple

import numpy as np

from ..binning.bins import DenseValues, SparseValues
from ..runtime.compiler import Array, Record, U, inlined, kernel, routine
from ..runtime.intrinsics import prefetch
from ..runtime.vectors import VECTOR_ROWS
from ..shared.layout import NONE
from . import simd_traversal

# From any node, the next is `first + (not value <= threshold)`. A NaN threshold keeps a leaf where it is.
STEP = np.dtype([("threshold", np.float64), ("slot_start", np.uint32), ("first", np.uint32)], align=True)
TREE = np.dtype(
    [
        ("root", np.uint32),
        ("depth", np.int32),
        ("output", np.int32),
        ("first_vector_test", np.int32),
        ("vector_tests", np.int32),  # 0 if its rows follow its steps
        ("categorical", np.bool_),
    ],
    align=True,
)
# For a feature from a category table, `table` is where its values by code begin. Other slots have NONE.
FEATURE_SLOT = np.dtype([("source", np.int64), ("missing", np.float64), ("table", np.int64)], align=True)
# A set is a node's left categories; see FITTED_NODE. A node without a set points to byte 0, which holds no bit.
SET = np.dtype([("start", np.uint32), ("set_size", np.uint32)], align=True)
SHARE = np.dtype([("node", np.int64), ("share", np.float64)])

# Down to this depth, every row takes every step. In deeper trees it pays to set aside those that have arrived.
SHALLOW = 10
_STEPS_PER_IDLE_STEP = 8
_MIN_ROWS_FOR_VECTORS = 8


class Predictor(NamedTuple):
    """Trees in the form that is quickest to run."""

    trees: Array
    steps: Array
    vector_tests: Array
    values: Array
    sets: Array  # each node's SET; empty without categorical splits
    left_sets: Array
    feature_slots: Array  # FEATURE_SLOT records, in the order of their features
    tables: Array
    first_slots: Array  # each feature's first slot, and then the number of slots
    tile_rows: int
    multiway_nodes: Array  # empty for binary trees
    levels: Array


class PredictionTile(NamedTuple):
    """One thread's scratch."""

    values: Array  # the rows' values, one feature slot after another
    positions: Array
    active: Array  # the rows still on their way down a deep tree
    active_nodes: Array
    sums: Array  # each row's scores, for trees with many outputs
    pending: Array  # SHARE records, for multiway trees


@kernel
def mark_feature_slots(nodes: Array, used: Array) -> None:
    for node in nodes:
        used[U(2 * node.feature + node.missing_left + 2)] = True  # Leaves, whose feature is NONE, mark the first two.


@kernel
def write_steps(nodes: Array, set_origins: Array, slot_starts: Array, predictor: Predictor) -> None:
    planned = 0
    for index in range(len(predictor.trees)):
        tree = predictor.trees[index]
        end = predictor.trees[index + 1].root if index + 1 < len(predictor.trees) else len(nodes)
        for at in range(tree.root, end):
            node = nodes[U(at)]
            step = predictor.steps[U(at)]
            is_leaf = node.left == NONE
            step.threshold = np.nan if is_leaf | (node.left_set != NONE) else node.threshold
            step.first = at - 1 if is_leaf else tree.root + node.left
            step.slot_start = slot_starts[U(2 * node.feature + node.missing_left + 2)]
            if node.left_set != NONE:
                predictor.sets[at].start = set_origins[index] + node.left_set + 1
                predictor.sets[at].set_size = node.set_size
                tree.categorical = True
        parts = nodes[tree.root : end], predictor.steps[tree.root : end], predictor.left_sets[set_origins[index] + 1 :]
        tree.first_vector_test = planned
        tree.vector_tests = simd_traversal.plan(parts, predictor.levels, tree, predictor.vector_tests[planned:])
        planned += tree.vector_tests


@routine
def _is_in_set(codes: Array, count: int, category: int) -> bool:
    low = 0
    high = count
    while low < high:
        middle = (low + high) >> 1
        code = (
            codes[4 * middle] | codes[4 * middle + 1] << 8 | codes[4 * middle + 2] << 16 | codes[4 * middle + 3] << 24
        )
        if code == category:
            return True
        if code < category:
            low = middle + 1
        else:
            high = middle
    return False


@inlined
def follow(steps: Array, sets: Array, left_sets: Array, tile: Array, categorical: bool, node: int, row: int) -> int:
    step = steps[node]
    value = tile[U(step.slot_start + row)]
    goes_right = int(not value <= step.threshold)
    if categorical:
        left_set = sets[node]
        category = int(value if left_set.start else 0.0)
        if left_set.set_size:
            goes_right -= _is_in_set(left_sets[left_set.start :], left_set.set_size, category)
        else:
            goes_right -= (left_sets[U(left_set.start + (category >> 3))] >> (category & 7)) & 1
    return int(step.first + goes_right)


@inlined
def _descend(predictor: Predictor, tile: PredictionTile, categorical: bool, depth: int, rows: int) -> None:
    positions = tile.positions
    active = tile.active
    nodes = tile.active_nodes
    for _ in range(min(depth, SHALLOW)):
        for i in range(rows):
            positions[i] = follow(
                predictor.steps, predictor.sets, predictor.left_sets, tile.values, categorical, positions[i], i
            )
    if depth <= SHALLOW:
        return
    count = rows
    taken = SHALLOW
    for i in range(count):
        active[i] = i
        nodes[i] = positions[i]
    while count:
        # Dropping the rows that have reached a leaf costs more than a step, so it is done less often at greater depths.
        stride = taken // _STEPS_PER_IDLE_STEP + 1
        for _ in range(stride):
            for k in range(count):
                nodes[k] = follow(
                    predictor.steps, predictor.sets, predictor.left_sets, tile.values, categorical, nodes[k], active[k]
                )
                prefetch(predictor.steps, nodes[k])
        kept = 0
        taken += stride
        for k in range(count):
            row = active[k]
            node = nodes[k]
            positions[row] = node
            active[U(kept)] = row
            nodes[U(kept)] = node
            kept += predictor.steps[node].first + 1 != node
        count = kept


@inlined
def _branch_for(value: float, branches: Array, categorical: bool) -> int:
    """Return the child that a value leads to, or NONE."""
    low = 0
    high = len(branches) - 1
    if np.isnan(value):
        return high if np.isnan(branches[high].threshold) else NONE
    while low < high:
        middle = (low + high) >> 1
        if branches[middle].threshold < value:
            low = middle + 1
        else:
            high = middle
    threshold = branches[low].threshold
    if threshold == value or (threshold > value and not categorical):
        return low
    return NONE


@routine
def _predict_multiway(
    predictor: Predictor, tree: Record, tile: PredictionTile, row: int, scores: Array, score_row: int
) -> None:
    """Add one row's prediction from a multiway tree to its scores.

    A missing value that has no branch goes down all of them, in the shares of the training rows (Quinlan, 1993). Any
    other value that has no branch gets the prediction of the node where it stops.
    """
    nodes = predictor.multiway_nodes
    pending = tile.pending
    waiting = 1
    pending[0].node = tree.root
    pending[0].share = 1.0
    while waiting:
        waiting -= 1
        at = pending[waiting].node
        share = pending[waiting].share
        node = nodes[at]
        first = predictor.steps[at].first
        if node.branches:
            value = tile.values[predictor.steps[at].slot_start + row]
            taken = _branch_for(value, nodes[first : first + node.branches], predictor.levels[node.feature] > 0)
            if taken != NONE:
                pending[waiting].node = first + taken
                waiting += 1
                continue
            if np.isnan(value):
                cover = 0.0
                for child in range(first, first + node.branches):
                    cover += nodes[child].cover
                for child in range(first, first + node.branches):
                    pending[waiting].node = child
                    pending[waiting].share = share * nodes[child].cover / cover
                    waiting += 1
                continue
        for output in range(predictor.values.shape[1]):
            scores[tree.output + output, score_row] += share * predictor.values[at, output]


@inlined
def _find_leaves(predictor: Predictor, tree: Record, tile: PredictionTile, rows: int) -> None:
    if tree.vector_tests and rows >= _MIN_ROWS_FOR_VECTORS:
        tests = predictor.vector_tests[tree.first_vector_test : tree.first_vector_test + tree.vector_tests]
        for first_row in range(0, rows, VECTOR_ROWS):
            simd_traversal.traverse(tests, tree.root, tile.values, first_row, tile.positions)
        return
    for i in range(rows):
        tile.positions[i] = tree.root
    if tree.categorical:
        _descend(predictor, tile, True, tree.depth, rows)
    else:
        _descend(predictor, tile, False, tree.depth, rows)


@routine
def _score_tile(predictor: Predictor, tile: PredictionTile, rows: int, scores: Array, first_row: int) -> None:
    if len(predictor.multiway_nodes):
        for tree in predictor.trees:
            for i in range(rows):
                _predict_multiway(predictor, tree, tile, i, scores, first_row + i)
        return
    values = predictor.values
    sums = tile.sums
    for output in range(sums.shape[1]):
        for i in range(rows):
            sums[i, output] = scores[output, U(first_row + i)]
    for tree in predictor.trees:
        _find_leaves(predictor, tree, tile, rows)
        if sums.shape[1]:
            for i in range(rows):
                leaf = tile.positions[i]
                for output in range(sums.shape[1]):
                    sums[i, output] += values[leaf, output]
        else:
            for output in range(values.shape[1]):
                output_scores = scores[tree.output + output][first_row:]
                for i in range(rows):
                    output_scores[i] += values[tile.positions[i], output]
    for output in range(sums.shape[1]):
        for i in range(rows):
            scores[output, U(first_row + i)] = sums[i, output]


@inlined
def or_if_missing(value: float, missing: float) -> float:
    return missing if np.isnan(value) else value


@inlined
def _replace_missing(slot: Array, missing: float) -> None:
    stand_in = slot.dtype.type(missing)
    for i in range(len(slot)):
        slot[i] = or_if_missing(slot[i], stand_in)


@inlined
def _fill_slot(predictor: Predictor, feature_slot: Record, table: DenseValues, first_row: int, slot: Array) -> None:
    origin = first_row * table.row_stride + feature_slot.source * table.column_stride
    if table.row_stride == 1:  # With a constant stride, the copy vectorises.
        for i in range(len(slot)):
            slot[i] = table.flat[U(origin + i)]
    else:
        for i in range(len(slot)):
            slot[i] = table.flat[U(origin + i * table.row_stride)]
    if feature_slot.table != NONE:
        _replace_missing(slot, predictor.levels[feature_slot.source])
        values = predictor.tables[feature_slot.table :]
        for i in range(len(slot)):
            slot[i] = values[np.uint32(slot[i])]
    _replace_missing(slot, feature_slot.missing)


@kernel
def score_dense(
    predictor: Predictor, table: DenseValues, start: int, stop: int, tile: PredictionTile, scores: Array
) -> None:
    for first_row in range(start, stop, predictor.tile_rows):
        size = min(predictor.tile_rows, stop - first_row)
        for index in range(len(predictor.feature_slots)):
            at = index * predictor.tile_rows
            _fill_slot(predictor, predictor.feature_slots[index], table, first_row, tile.values[at : at + size])
        _score_tile(predictor, tile, size, scores, first_row)


@inlined
def _scatter(predictor: Predictor, table: SparseValues, first_row: int, size: int, erase: bool, tile: Array) -> None:
    for i in range(size):
        for entry in range(table.starts[first_row + i], table.starts[first_row + i + 1]):
            source = table.columns[U(entry)]
            value = 0.0 if erase else table.values[U(entry)]
            for index in range(predictor.first_slots[U(source)], predictor.first_slots[U(source + 1)]):
                tile[U(index * predictor.tile_rows + i)] = or_if_missing(
                    value, predictor.feature_slots[U(index)].missing
                )


@kernel
def score_sparse(
    predictor: Predictor, table: SparseValues, start: int, stop: int, tile: PredictionTile, scores: Array
) -> None:
    """Add the trees' values to the scores of sparse rows.

    The tile must be all zeros, and only what was written is erased again, so the cost follows the number of stored
    values.
    """
    for first_row in range(start, stop, predictor.tile_rows):
        size = min(predictor.tile_rows, stop - first_row)
        _scatter(predictor, table, first_row, size, False, tile.values)
        _score_tile(predictor, tile, size, scores, first_row)
        _scatter(predictor, table, first_row, size, True, tile.values)
