"""Running rows down fitted trees.

A tile of rows descends each tree one level at a time: their loads overlap, and no branch depends on a value.
The tile holds one *lane* for each way in which the trees read a feature, with missing values already replaced
by whatever sends them the right way, so a step is a single comparison. Small or symmetric trees are swept
instead; see `sweeps.py`.
"""

from typing import NamedTuple

import numpy as np

from . import sweeps
from .binning import DenseValues, SparseValues
from .compiler import Array, Record, U, inlined, kernel, routine
from .intrinsics import prefetch
from .layout import NONE
from .vectors import SWEPT_ROWS

# From any node, the next is `first + (not value <= threshold)`. A NaN threshold keeps a leaf where it is.
STEP = np.dtype([("threshold", np.float64), ("lane_start", np.uint32), ("first", np.uint32)], align=True)
TREE = np.dtype(
    [
        ("root", np.uint32),
        ("depth", np.int32),
        ("output", np.int32),
        ("first_sweep", np.int32),
        ("sweeps", np.int32),  # 0 if its rows follow its steps
        ("categorical", np.bool_),
    ],
    align=True,
)
# A lane of a lookup holds, for each code, the value at that place after `table`. Other lanes have NONE.
LANE = np.dtype([("source", np.int64), ("missing", np.float64), ("table", np.int64)], align=True)
# See FITTED_NODE. A node without a set starts at byte 0, which holds no bit.
SET = np.dtype([("start", np.uint32), ("listed", np.uint32)], align=True)
SHARE = np.dtype([("node", np.int64), ("share", np.float64)])

# Down to this depth, every row takes every step. In deeper trees it pays to set aside those that have arrived.
SHALLOW = 10
_STEPS_PER_IDLE_STEP = 8
_MIN_ROWS_TO_SWEEP = 8


class Program(NamedTuple):
    """Trees in the form that is quickest to run."""

    trees: Array
    steps: Array
    sweeps: Array
    values: Array
    sets: Array  # of each node; empty without categorical splits
    left_sets: Array
    lanes: Array  # in order of source
    tables: Array
    first_lanes: Array  # of each source, and one past the last
    tile_rows: int
    multiway_nodes: Array  # empty for binary trees
    levels: Array


class Tile(NamedTuple):
    """One thread's scratch."""

    values: Array  # lane by lane
    positions: Array
    active: Array  # the rows still on their way down a deep tree
    active_nodes: Array
    sums: Array  # row by row, for trees with several outputs
    pending: Array  # SHARE records, for multiway trees


@kernel
def mark_lanes(nodes: Array, used: Array) -> None:
    for node in nodes:
        used[U(2 * node.feature + node.missing_left + 2)] = True  # leaves mark the first two


@kernel
def write_steps(nodes: Array, set_origins: Array, lane_starts: Array, program: Program) -> None:
    planned = 0
    for index in range(len(program.trees)):
        tree = program.trees[index]
        end = program.trees[index + 1].root if index + 1 < len(program.trees) else len(nodes)
        for at in range(tree.root, end):
            node, step = nodes[U(at)], program.steps[U(at)]
            is_leaf = node.left == NONE
            step.threshold = np.nan if is_leaf | (node.left_set != NONE) else node.threshold
            step.first = at - 1 if is_leaf else tree.root + node.left
            step.lane_start = lane_starts[U(2 * node.feature + node.missing_left + 2)]
            if node.left_set != NONE:
                program.sets[at].start, program.sets[at].listed = set_origins[index] + node.left_set + 1, node.set_size
                tree.categorical = True
        own = nodes[tree.root : end], program.steps[tree.root : end], program.left_sets[set_origins[index] + 1 :]
        tree.first_sweep, tree.sweeps = planned, sweeps.plan(own, program.levels, tree, program.sweeps[planned:])
        planned += tree.sweeps


@routine
def _is_listed(codes: Array, count: int, category: int) -> bool:
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        code = (
            codes[4 * middle] | codes[4 * middle + 1] << 8 | codes[4 * middle + 2] << 16 | codes[4 * middle + 3] << 24
        )
        if code == category:
            return True
        low, high = (middle + 1, high) if code < category else (low, middle)
    return False


@inlined
def follow(steps: Array, sets: Array, left_sets: Array, tile: Array, categorical: bool, node: int, row: int) -> int:
    step = steps[node]
    value = tile[U(step.lane_start + row)]
    goes_right = int(not value <= step.threshold)
    if categorical:
        left_set = sets[node]
        category = int(value if left_set.start else 0.0)
        if left_set.listed:
            goes_right -= _is_listed(left_sets[left_set.start :], left_set.listed, category)
        else:
            goes_right -= (left_sets[U(left_set.start + (category >> 3))] >> (category & 7)) & 1
    return int(step.first + goes_right)


@inlined
def _descend(program: Program, tile: Tile, categorical: bool, depth: int, rows: int) -> None:
    positions, active, nodes = tile.positions, tile.active, tile.active_nodes
    for _ in range(min(depth, SHALLOW)):
        for i in range(rows):
            positions[i] = follow(
                program.steps, program.sets, program.left_sets, tile.values, categorical, positions[i], i
            )
    count, taken = rows if depth > SHALLOW else 0, SHALLOW
    for i in range(count):
        active[i], nodes[i] = i, positions[i]
    while count:
        # Sorting out the rows costs more than a step, so it waits for a fixed share of the steps so far.
        stride = taken // _STEPS_PER_IDLE_STEP + 1
        for _ in range(stride):
            for k in range(count):
                nodes[k] = follow(
                    program.steps, program.sets, program.left_sets, tile.values, categorical, nodes[k], active[k]
                )
                prefetch(program.steps, nodes[k])
        kept, taken = 0, taken + stride
        for k in range(count):
            row, node = active[k], nodes[k]
            positions[row], active[U(kept)], nodes[U(kept)] = node, row, node
            kept += program.steps[node].first + 1 != node
        count = kept


@inlined
def _branch_for(value: float, branches: Array, categorical: bool) -> int:
    """The child that a value leads to, or NONE."""
    low, high = 0, len(branches) - 1
    if np.isnan(value):
        return high if np.isnan(branches[high].threshold) else NONE
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if branches[middle].threshold < value else (low, middle)
    return low if branches[low].threshold == value or (branches[low].threshold > value and not categorical) else NONE


@routine
def _blend(program: Program, tree: Record, tile: Tile, row: int, scores: Array, score_row: int) -> None:
    """A missing value without a branch of its own goes down all, in the shares that training did (Quinlan, 1993).

    Any other value without a branch gets the prediction of the node where it is stranded.
    """
    nodes, pending, waiting = program.multiway_nodes, tile.pending, 1
    pending[0].node, pending[0].share = tree.root, 1.0
    while waiting:
        waiting -= 1
        at, share = pending[waiting].node, pending[waiting].share
        node, first = nodes[at], program.steps[at].first
        if node.branches:
            value = tile.values[program.steps[at].lane_start + row]
            taken = _branch_for(value, nodes[first : first + node.branches], program.levels[node.feature] > 0)
            if taken != NONE:
                pending[waiting].node = first + taken
                waiting += 1
                continue
            if np.isnan(value):
                cover = 0.0
                for child in range(first, first + node.branches):
                    cover += nodes[child].cover
                for child in range(first, first + node.branches):
                    pending[waiting].node, pending[waiting].share = child, share * nodes[child].cover / cover
                    waiting += 1
                continue
        for output in range(program.values.shape[1]):
            scores[tree.output + output, score_row] += share * program.values[at, output]


@inlined
def _find_leaves(program: Program, tree: Record, tile: Tile, rows: int) -> None:
    if tree.sweeps and rows >= _MIN_ROWS_TO_SWEEP:
        own = program.sweeps[tree.first_sweep : tree.first_sweep + tree.sweeps]
        for first_row in range(0, rows, SWEPT_ROWS):
            sweeps.sweep(own, tree.root, tile.values, first_row, tile.positions)
        return
    for i in range(rows):
        tile.positions[i] = tree.root
    if tree.categorical:
        _descend(program, tile, True, tree.depth, rows)
    else:
        _descend(program, tile, False, tree.depth, rows)


@routine
def _score_tile(program: Program, tile: Tile, rows: int, scores: Array, first_row: int) -> None:
    if len(program.multiway_nodes):
        for tree in program.trees:
            for i in range(rows):
                _blend(program, tree, tile, i, scores, first_row + i)
        return
    values, sums = program.values, tile.sums
    for output in range(sums.shape[1]):
        for i in range(rows):
            sums[i, output] = scores[output, U(first_row + i)]
    for tree in program.trees:
        _find_leaves(program, tree, tile, rows)
        for i in range(rows if sums.shape[1] else 0):
            leaf = tile.positions[i]
            for output in range(sums.shape[1]):
                sums[i, output] += values[leaf, output]
        for output in range(0 if sums.shape[1] else values.shape[1]):
            own_scores = scores[tree.output + output][first_row:]
            for i in range(rows):
                own_scores[i] += values[tile.positions[i], output]
    for output in range(sums.shape[1]):
        for i in range(rows):
            scores[output, U(first_row + i)] = sums[i, output]


@inlined
def as_read(value: float, missing: float) -> float:
    return missing if np.isnan(value) else value


@inlined
def _replace_missing(lane: Array, missing: float) -> None:
    stand_in = lane.dtype.type(missing)
    for i in range(len(lane)):
        lane[i] = as_read(lane[i], stand_in)


@inlined
def _fill_lane(program: Program, own: Record, table: DenseValues, first_row: int, lane: Array) -> None:
    origin = first_row * table.row_stride + own.source * table.column_stride
    if table.row_stride == 1:  # spelt out, the copy vectorises
        for i in range(len(lane)):
            lane[i] = table.flat[U(origin + i)]
    else:
        for i in range(len(lane)):
            lane[i] = table.flat[U(origin + i * table.row_stride)]
    if own.table != NONE:
        _replace_missing(lane, program.levels[own.source])
        values = program.tables[own.table :]
        for i in range(len(lane)):
            lane[i] = values[np.uint32(lane[i])]
    _replace_missing(lane, own.missing)


@kernel
def score_dense(program: Program, table: DenseValues, start: int, stop: int, tile: Tile, scores: Array) -> None:
    for first_row in range(start, stop, program.tile_rows):
        size = min(program.tile_rows, stop - first_row)
        for index in range(len(program.lanes)):
            at = index * program.tile_rows
            _fill_lane(program, program.lanes[index], table, first_row, tile.values[at : at + size])
        _score_tile(program, tile, size, scores, first_row)


@inlined
def _scatter(program: Program, table: SparseValues, first_row: int, size: int, erase: bool, tile: Array) -> None:
    for i in range(size):
        for entry in range(table.starts[first_row + i], table.starts[first_row + i + 1]):
            source, value = table.columns[U(entry)], 0.0 if erase else table.values[U(entry)]
            for index in range(program.first_lanes[U(source)], program.first_lanes[U(source + 1)]):
                tile[U(index * program.tile_rows + i)] = as_read(value, program.lanes[U(index)].missing)


@kernel
def score_sparse(program: Program, table: SparseValues, start: int, stop: int, tile: Tile, scores: Array) -> None:
    """The tile must come zeroed. Erasing only what was written keeps the cost in step with the stored values."""
    for first_row in range(start, stop, program.tile_rows):
        size = min(program.tile_rows, stop - first_row)
        _scatter(program, table, first_row, size, False, tile.values)
        _score_tile(program, tile, size, scores, first_row)
        _scatter(program, table, first_row, size, True, tile.values)
