"""The tasks that threads claim from the queue. No two tasks of a job write to the same place."""

from ..runtime import task_queue
from ..runtime.compiler import Record, U, inlined, kernel
from ..shared import fixed_point, partition
from ..shared.fixed_point import BLOCK_ROWS, IN_BAG_ROWS, LARGEST_HESSIAN
from ..shared.layout import IN_BAG, OUT_OF_BAG, ROOT, Workspace
from . import search

WEIGH, ROUND, BUILD_SHARE, SEARCH, ROUTE, GATHER, SCORE = range(7)


@inlined
def _weigh(work: Workspace, block: int) -> None:
    start = block * BLOCK_ROWS
    stop = (block + 1) * BLOCK_ROWS
    gradients = work.gradients[2 * start : 2 * stop]
    sums = work.block_sums[block]
    sums[IN_BAG_ROWS] = len(gradients) // 2
    if len(work.weights):
        sums[IN_BAG_ROWS] = fixed_point.apply_weights(gradients, work.weights[start:stop])
    fixed_point.add_up(gradients, True, sums)
    sums[LARGEST_HESSIAN] = fixed_point.largest_hessian(gradients) if work.params.min_samples_leaf > 1 else 0.0


@inlined
def _round(work: Workspace, block: int) -> None:
    """Round a block's gradients, and put its rows in the root. `IN_BAG_ROWS` counts the earlier blocks' in-bag rows."""
    start = block * BLOCK_ROWS
    stop = min((block + 1) * BLOCK_ROWS, len(work.rows))
    gradients = work.gradients[2 * start : 2 * stop]
    sums = work.block_sums[block]
    root = work.nodes[ROOT]
    state = work.state[0]
    fixed_point.round_to_steps(gradients, state.gradient_step, state.hessian_step, state.row_step > 0)
    fixed_point.add_up(gradients, False, sums)
    if len(work.weights) == 0 and 2 * stop <= len(work.gradients) and len(work.went_left) == 0:
        for row in range(start, stop):
            work.rows[U(row)] = row
        return
    next_in_bag = int(sums[IN_BAG_ROWS])
    next_out_of_bag = root.start[OUT_OF_BAG] + start - next_in_bag
    for row in range(start, stop):
        is_in_bag = 2 * row < len(work.gradients) and (len(work.weights) == 0 or work.weights[U(row)] > 0)
        work.rows[U(next_in_bag if is_in_bag else next_out_of_bag)] = row
        next_in_bag += is_in_bag
        next_out_of_bag += not is_in_bag
        if len(work.went_left):
            work.went_left[U(row)] = is_in_bag


@inlined
def _route(work: Workspace, thread: int, chunk: Record) -> None:
    split = work.nodes[chunk.node].split
    left_set = work.node_sets[chunk.node]
    feature = work.chosen.features[split.feature]
    scratch = work.scratch.goes_left[thread]
    rows = work.rows[chunk.start : chunk.stop]
    routed = work.spare_rows[chunk.start : chunk.stop]
    chunk.lefts = partition.route(work.data, feature, split, left_set, scratch, rows, routed)


@inlined
def _gather(work: Workspace, chunk: Record) -> None:
    routed = work.spare_rows[chunk.start : chunk.stop]
    partition.gather(
        routed,
        work.rows[chunk.left_target : chunk.left_target + chunk.lefts],
        work.rows[chunk.right_target : chunk.right_target + len(routed) - chunk.lefts],
    )
    if len(work.went_left):
        for k in range(len(routed)):
            work.went_left[routed[k]] = k < chunk.lefts


@inlined
def _score(work: Workspace, first_row: int, last_row: int, node_count: int) -> None:
    """Add the leaf values to the scores of a range of rows. A range stays in one core's cache, and a leaf would not."""
    for node in work.nodes[ROOT:node_count]:
        if node.left:
            continue
        value = node.value
        for group in (IN_BAG, OUT_OF_BAG):
            start = partition.first_above(work.rows, node.start[group], node.stop[group], first_row - 1)
            stop = partition.first_above(work.rows, start, node.stop[group], last_row - 1)
            for k in range(start, stop):
                work.scores[work.rows[U(k)]] += value


@kernel
def do_task(work: Workspace, thread: int, task: int) -> None:
    job = work.queue[task_queue.JOB]
    first = work.queue[task_queue.FIRST_ARGUMENT]
    second = work.queue[task_queue.SECOND_ARGUMENT]
    if job == WEIGH:
        _weigh(work, task)
    elif job == ROUND:
        _round(work, task)
    elif job == BUILD_SHARE:
        search.build_share(work, task, first, second)
    elif job == SEARCH:
        search.search_pair(work, thread, task, first, second)
    elif job == ROUTE:
        _route(work, thread, work.chunks[task])
    elif job == GATHER:
        _gather(work, work.chunks[task])
    else:
        _score(work, task * first, (task + 1) * first, second)
