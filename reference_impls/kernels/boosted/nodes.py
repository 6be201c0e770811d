"""The bookkeeping of a growing tree. It reads no rows, so the CPU, a cluster and a GPU all share it."""

from ..runtime.compiler import inlined, routine
from ..shared import thresholds
from ..shared.layout import NONE, ROOT, Workspace
from .histogram_subtraction import is_worth_keeping, return_slot
from .splits.objective import leaf_weight, unsplit_score


@inlined
def _open_node(work: Workspace, index: int, parent: int, gradient: float, hessian: float) -> None:
    node = work.nodes[index]
    node.depth = work.nodes[parent].depth + 1 if parent else 0
    node.parent = parent
    node.left = 0
    node.slot = NONE
    node.gain = 0.0
    node.gradient = gradient
    node.hessian = hessian
    extra_lambda = work.nodes[parent].split.extra_lambda
    node.value = work.params.learning_rate * leaf_weight(gradient, hessian, work.params, extra_lambda)


@inlined
def open_root(work: Workspace) -> None:
    state = work.state[0]
    _open_node(work, ROOT, 0, state.gradient, state.hessian + state.rows * state.row_step)
    _open_node(work, 0, 0, 0.0, 0.0)
    work.nodes[ROOT].rows = state.rows
    work.free_slots[0] = len(work.free_slots) - 1
    for height in range(1, len(work.free_slots)):
        work.free_slots[height] = len(work.histograms) - height


@inlined
def add_children(work: Workspace, index: int, left: int) -> None:
    """Accept a node's split. Its children are nodes `left` and `left + 1`, still without rows."""
    node = work.nodes[index]
    node.left = left
    gradient = node.split.left_gradient
    hessian = node.split.left_hessian
    _open_node(work, left, index, gradient, hessian)
    _open_node(work, left + 1, index, node.gradient - gradient, node.hessian - hessian)


@routine
def choose_split(work: Workspace, index: int, first_candidate: int, count: int) -> None:
    """Give a node the best of its `count` candidate splits, if that gains enough. Ties go to the earliest feature."""
    node = work.nodes[index]
    winner = NONE
    score = 0.0
    source = 0
    for at in range(first_candidate, first_candidate + 2 * count, 2):
        candidate = work.candidates[at]
        if candidate.feature == NONE:
            continue
        if candidate.score > score or (candidate.score == score and candidate.source < source):
            winner = at
            score = candidate.score
            source = candidate.source
    gain = score - unsplit_score(node, work.params)
    if winner != NONE and (work.params.prune or gain >= work.params.min_split_gain):
        node.split = work.candidates[winner]
        node.gain = gain
        feature = work.chosen.features[node.split.feature]
        if not feature.categorical:
            thresholds.place(node.split, feature, work.edges, work.params.midpoints, work.params.midpoint_goes_left)
        for i in range(work.node_sets.shape[1]):
            work.node_sets[index, i] = work.candidate_sets[winner, i]
    if node.gain == 0 or not is_worth_keeping(work, node):
        return_slot(work, node)
