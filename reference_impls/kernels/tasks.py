"""The pieces of work that threads claim from the board. No two tasks of a job write to the same place."""

from . import board, fixed_point, partition, search
from .compiler import Record, U, inlined, kernel
from .fixed_point import BLOCK_ROWS, LARGEST_HESSIAN, LEARNING_ROWS
from .layout import LEARNING, PASSENGERS, ROOT, Workspace

WEIGH, ROUND, BUILD_SHARE, SEARCH, ROUTE, GATHER, SCORE = range(7)


@inlined
def _weigh(work: Workspace, block: int) -> None:
    start, stop = block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS
    gradients, sums = work.gradients[2 * start : 2 * stop], work.block_sums[block]
    sums[LEARNING_ROWS] = len(gradients) // 2
    if len(work.weights):
        sums[LEARNING_ROWS] = fixed_point.apply_weights(gradients, work.weights[start:stop])
    fixed_point.add_up(gradients, True, sums)
    sums[LARGEST_HESSIAN] = fixed_point.largest_hessian(gradients) if work.rules.min_samples_leaf > 1 else 0.0


@inlined
def _round(work: Workspace, block: int) -> None:
    """Round a block's gradients, and put its rows in the root. `LEARNING_ROWS` counts the earlier blocks'."""
    start, stop = block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, len(work.rows))
    gradients, sums, root = work.gradients[2 * start : 2 * stop], work.block_sums[block], work.nodes[ROOT]
    state = work.state[0]
    fixed_point.round_to_steps(gradients, state.gradient_step, state.hessian_step, state.row_step > 0)
    fixed_point.add_up(gradients, False, sums)
    if len(work.weights) == 0 and 2 * stop <= len(work.gradients) and len(work.went_left) == 0:
        for row in range(start, stop):
            work.rows[U(row)] = row
        return
    learning = int(sums[LEARNING_ROWS])
    passenger = root.start[PASSENGERS] + start - learning
    for row in range(start, stop):
        learns = 2 * row < len(work.gradients) and (len(work.weights) == 0 or work.weights[U(row)] > 0)
        work.rows[U(learning if learns else passenger)] = row
        learning += learns
        passenger += not learns
        if len(work.went_left):
            work.went_left[U(row)] = learns


@inlined
def _route(work: Workspace, member: int, chunk: Record) -> None:
    split, left_set = work.nodes[chunk.node].split, work.node_sets[chunk.node]
    feature, scratch = work.chosen.features[split.feature], work.scratch.goes_left[member]
    rows, routed = work.rows[chunk.start : chunk.stop], work.spare_rows[chunk.start : chunk.stop]
    chunk.lefts = partition.route(work.data, feature, split, left_set, scratch, rows, routed)


@inlined
def _gather(work: Workspace, chunk: Record) -> None:
    routed = work.spare_rows[chunk.start : chunk.stop]
    partition.gather(
        routed,
        work.rows[chunk.left_target : chunk.left_target + chunk.lefts],
        work.rows[chunk.right_target : chunk.right_target + len(routed) - chunk.lefts],
    )
    for k in range(len(routed) if len(work.went_left) else 0):
        work.went_left[routed[k]] = k < chunk.lefts


@inlined
def _score(work: Workspace, first_row: int, last_row: int, node_count: int) -> None:
    """Add the leaf values to a range of rows: a range stays in one core's cache, where a leaf would not."""
    for node in work.nodes[ROOT:node_count]:
        if node.left:
            continue
        value = node.value
        for group in (LEARNING, PASSENGERS):
            start = partition.first_above(work.rows, node.start[group], node.stop[group], first_row - 1)
            stop = partition.first_above(work.rows, start, node.stop[group], last_row - 1)
            for k in range(start, stop):
                work.scores[work.rows[U(k)]] += value


@kernel
def do_task(work: Workspace, member: int, task: int) -> None:
    job, first, second = work.board[board.JOB], work.board[board.FIRST_ARGUMENT], work.board[board.SECOND_ARGUMENT]
    if job == WEIGH:
        _weigh(work, task)
    elif job == ROUND:
        _round(work, task)
    elif job == BUILD_SHARE:
        search.build_share(work, task, first, second)
    elif job == SEARCH:
        search.search_pair(work, member, task, first, second)
    elif job == ROUTE:
        _route(work, member, work.chunks[task])
    elif job == GATHER:
        _gather(work, work.chunks[task])
    else:
        _score(work, task * first, (task + 1) * first, second)
