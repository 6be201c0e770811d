"""The batched operations through which a grower reaches the data. Each plans tasks and has them done.

A batch is a range of nodes, `first` up to `last`, made of whole sibling pairs.
"""

from ..runtime import task_queue
from ..runtime.compiler import Array, Record, inlined, routine
from ..shared.fixed_point import GRADIENT, HESSIAN, IN_BAG_ROWS, LARGEST_HESSIAN
from ..shared.layout import IN_BAG, OUT_OF_BAG, ROOT, Workspace
from . import nodes, search, tasks
from .histogram_subtraction import plan_histograms
from .search import TILE_COLUMNS, size_of

WEIGH, ROUND, FIND_SPLITS, PARTITION, ADD_LEAF_VALUES = range(5)

MAX_BATCH_NODES = 128
MIN_CHUNK_ROWS = 4096
MAX_CHUNK_ROWS = 32768


@inlined
def _threads(work: Workspace) -> int:
    return len(work.scratch.order)


@inlined
def _add_blocks(blocks: Array, state: Record) -> None:
    state.gradient = state.hessian = 0.0
    for block in range(len(blocks)):
        state.gradient += blocks[block, GRADIENT]
        state.hessian += blocks[block, HESSIAN]


@inlined
def _weigh(work: Workspace) -> None:
    """Multiply the gradients by the weights, and put their totals in the state."""
    blocks = work.block_sums
    root = work.nodes[ROOT]
    state = work.state[0]
    task_queue.run(work.queue, tasks.WEIGH, len(blocks), 0, 0)
    _add_blocks(blocks, state)
    in_bag = 0
    state.largest_hessian = 0.0
    for block in range(len(blocks)):
        state.largest_hessian = max(state.largest_hessian, blocks[block, LARGEST_HESSIAN])
        # Each block's count is replaced by the count of all the blocks before it.
        rows_in_block = int(blocks[block, IN_BAG_ROWS])
        blocks[block, IN_BAG_ROWS] = in_bag
        in_bag += rows_in_block
    state.rows = in_bag
    root.start[IN_BAG] = 0
    root.stop[IN_BAG] = in_bag
    root.start[OUT_OF_BAG] = in_bag
    root.stop[OUT_OF_BAG] = len(work.rows)


@inlined
def _round(work: Workspace) -> None:
    """Round the gradients to the state's steps, total them again, and put every row in the root."""
    task_queue.run(work.queue, tasks.ROUND, len(work.block_sums), 0, 0)
    _add_blocks(work.block_sums, work.state[0])


@inlined
def build_in_shares(work: Workspace, first: int, last: int, rows: int) -> None:
    threads = _threads(work)
    for share in range(threads):
        work.chunks[share].start = rows * share // threads
        work.chunks[share].stop = rows * (share + 1) // threads
    task_queue.run(work.queue, tasks.BUILD_SHARE, threads, first, last)


@inlined
def _find_splits(work: Workspace, first: int, last: int) -> None:
    """Give each node its best split and that split's gain, which stays 0 where no split is allowed."""
    threads = _threads(work)
    pairs = (last - first) // 2
    tiles = (len(work.chosen.columns) + TILE_COLUMNS - 1) // TILE_COLUMNS
    shared_rows = plan_histograms(work, first, last, threads > 1 and tiles < 4 * threads)
    if shared_rows:
        build_in_shares(work, first, last, shared_rows)
    tiles = max(tiles, min(threads // pairs, (len(work.chosen.columns) + 3) // 4))
    all_tiles = search.count_tiles(work, tiles)
    task_queue.run(work.queue, tasks.SEARCH, pairs * all_tiles, first, tiles)
    for index in range(first, last):
        # The candidates of two siblings alternate, tile after tile.
        pair = (index - first) // 2
        nodes.choose_split(work, index, 2 * all_tiles * pair + (index & 1), all_tiles)


@inlined
def _cut_into_chunks(work: Workspace, first: int, last: int) -> int:
    """Divide the rows of the new nodes' parents into chunks, and return their number."""
    rows = 0
    for left in range(first, last, 2):
        rows += size_of(work.nodes[work.nodes[left].parent])
    step = min(max(rows // (2 * _threads(work)) + 1, MIN_CHUNK_ROWS), MAX_CHUNK_ROWS)
    count = 0
    for left in range(first, last, 2):
        index = work.nodes[left].parent
        parent = work.nodes[index]
        for group in (IN_BAG, OUT_OF_BAG):
            for start in range(parent.start[group], parent.stop[group], step):
                chunk = work.chunks[count]
                chunk.node = index
                chunk.group = group
                chunk.start = start
                chunk.stop = min(start + step, parent.stop[group])
                count += 1
            for child in work.nodes[left : left + 2]:
                child.start[group] = child.stop[group] = parent.start[group]
    return count


@inlined
def _partition(work: Workspace, first: int, last: int) -> None:
    """Hand each pair of new nodes its parent's rows."""
    chunks = work.chunks[: _cut_into_chunks(work, first, last)]
    task_queue.run(work.queue, tasks.ROUTE, len(chunks), 0, 0)
    for chunk in chunks:
        index = work.nodes[chunk.node].left
        left = work.nodes[index]
        right = work.nodes[index + 1]
        chunk.left_target = left.stop[chunk.group]
        left.stop[chunk.group] += chunk.lefts
        right.start[chunk.group] = right.stop[chunk.group] = left.stop[chunk.group]
    for chunk in chunks:
        right = work.nodes[work.nodes[chunk.node].left + 1]
        chunk.right_target = right.stop[chunk.group]
        right.stop[chunk.group] += chunk.stop - chunk.start - chunk.lefts
    for node in work.nodes[first:last]:
        node.rows = size_of(node)
    task_queue.run(work.queue, tasks.GATHER, len(chunks), 0, 0)


@inlined
def _add_leaf_values(work: Workspace, node_count: int) -> None:
    # Each task searches every leaf for its rows, so large trees get fewer tasks.
    step = max(16384, 32 * node_count)
    task_queue.run(work.queue, tasks.SCORE, (len(work.rows) + step - 1) // step, step, node_count)


@routine
def perform(work: Workspace, operation: int, first: int, last: int) -> None:
    if operation == WEIGH:
        _weigh(work)
    elif operation == ROUND:
        _round(work)
    elif operation == FIND_SPLITS:
        _find_splits(work, first, last)
    elif operation == PARTITION:
        _partition(work, first, last)
    else:
        _add_leaf_values(work, last)
