"""The steps of the operations, as separate kernels, for a backend that takes them one at a time."""

from typing import NamedTuple

from ..runtime import task_queue
from ..runtime.compiler import Array, Record, inlined, kernel
from ..runtime.intrinsics import closure
from ..shared import fixed_point, histogram
from ..shared.feature_sampling import mark_allowed
from ..shared.histogram import GradientRows
from ..shared.layout import BYTE, IN_BAG, NONE, TreeParams, Workspace
from . import nodes, operations
from .histogram_subtraction import plan_histograms
from .search import score_to_beat, size_of
from .splits import categories, sparsity_aware_scan
from .splits.prefix_sums import prefix_sums_of_histogram

BUILD = operations.ADD_LEAF_VALUES + 1


class SplitSearches(NamedTuple):
    """A list of searches, each of one feature in one node. The searches of a node follow each other."""

    nodes: Array
    features: Array  # each feature's position among the tree's features
    starts: Array  # where each search's cells begin in `sums`
    sums: Array
    splits: Array  # the best split of each search, whose feature is NONE if there is none
    left_sets: Array


@kernel
def choose_steps(state: Array) -> None:
    fixed_point.choose_steps(state[0], False)


@kernel
def plan(work: Workspace, first: int, last: int) -> None:
    plan_histograms(work, first, last, False)


@kernel
def accept(work: Workspace, first: int, last: int) -> None:
    """Give each node of the batch its candidate, if that gains enough."""
    for index in range(first, last):
        nodes.choose_split(work, index, index - first, 1)


@inlined
def _build(work: Workspace, first: int, last: int) -> None:
    """Fill each node's slot with the whole histogram of the rows that are here."""
    features = work.chosen.features
    rows = 0
    for node in work.nodes[first:last]:
        rows += size_of(node)
    operations.build_in_shares(work, first, last, rows)
    for share in range(len(work.scratch.order)):
        index = work.chunks[share].node
        if index != NONE:
            histogram.add(features, work.histograms[work.nodes[index].slot], work.histograms[2 * share + 1])
    if features[-1].kind == BYTE:
        return
    for node in work.nodes[first:last]:
        gradient_rows = GradientRows(
            work.rows[node.start[IN_BAG] : node.stop[IN_BAG]], work.gradients, work.state[0].row_step
        )
        histogram.fill_default_bins(features, gradient_rows, work.histograms[node.slot])


@kernel
def perform(work: Workspace, operation: int, first: int, last: int) -> None:
    """Do an operation on the rows that are in this process."""
    task_queue.set_task_function(work.queue, closure(work.do_task, work))
    if operation == BUILD:
        _build(work, first, last)
    else:
        operations.perform(work, operation, first, last)


@inlined
def search_cells(
    cells: Array,
    feature: Record,
    node: Record,
    params: TreeParams,
    state: Record,
    scratch: tuple[Array, Array],
    found: tuple[Record, Array],
) -> bool:
    """Return whether one feature has a split for the node. If so, `found` gets the best split and its categories."""
    sums, order = scratch
    best, left_set = found
    best.score = score_to_beat(node, params)
    best.source = feature.source
    feature_cells = cells[: 2 * (feature.bins + 1)]
    if feature.categorical:
        return categories.find_best_division(feature_cells, sums, order, node, params, state, best, left_set)
    prefix_sums = prefix_sums_of_histogram(feature_cells, sums, order)
    return sparsity_aware_scan.find_best_threshold(prefix_sums, sums, order, node, params, state, best)


@kernel
def search(work: Workspace, thread: int, searches: SplitSearches, start: int, stop: int) -> None:
    scratch = (work.scratch.sums[thread], work.scratch.order[thread])
    allowed = work.scratch.allowed[thread]
    for at in range(start, stop):
        index = searches.nodes[at]
        position = searches.features[at]
        node = work.nodes[index]
        feature = work.chosen.features[position]
        state = work.state[0]
        if at == start or index != searches.nodes[at - 1]:
            mark_allowed(work.chosen.by_source, work.params, state.seed, node.depth, index, allowed)
        cells = searches.sums[searches.starts[at] :]
        found = (searches.splits[at], searches.left_sets[at])
        is_found = allowed[position] and search_cells(cells, feature, node, work.params, state, scratch, found)
        searches.splits[at].feature = position if is_found else NONE
