"""The leaves of an oblivious tree: which rows they hold, what they are worth, and the fitted tree."""

import numpy as np

from ..runtime.compiler import Array, U, kernel
from ..shared import fixed_point
from ..shared.fitted_nodes import write_leaf

U8 = np.uint8
U16 = np.uint16


@kernel
def first_order(gradients: Array, weights: Array, sums: Array, out: Array) -> bool:
    """Write each weighted gradient and its weight to `out`, rounded for exact sums.

    Return False if one is not finite.
    """
    for i in range(len(out)):
        gradient = gradients[i]
        out[i] = np.float32(1) if i & 1 else gradient
    fixed_point.apply_weights(out, weights[: len(out) // 2])
    fixed_point.add_up(out, True, sums)
    gradient = sums[fixed_point.GRADIENT]
    weight = sums[fixed_point.HESSIAN]
    fixed_point.round_to_steps(out, fixed_point.step_for(gradient), fixed_point.step_for(weight), False)
    return bool(np.isfinite(gradient))


@kernel
def mark_level(codes: Array, low: int, high: int, depth: int, leaves: Array) -> None:
    """Set bit `depth` of each row whose code lies from `low` to `high`.

    A lower code wraps round to a high one, so one comparison serves.
    """
    first = U8(low)
    more = U8(high - low)
    bit = U16(1 << depth)
    for i in range(len(leaves)):
        leaves[i] |= bit if U8(codes[i] - first) <= more else U16(0)


@kernel
def add_up_leaves(
    leaves: Array, start: int, stop: int, gradients: Array, weights: Array, labels: Array, sums: Array
) -> None:
    """Add each row's hessian matrix to `sums[leaf]`, and its gradient to a last column. `sums[-1]` is scratch.

    With several outputs, the hessian is that of softmax, diag(p) − ppᵀ.
    """
    outputs = len(gradients)
    probabilities = sums[len(sums) - 1, 0]
    if outputs == 1:
        for row in range(start, stop):
            weight = weights[U(row)] if len(weights) else 1.0
            sums[leaves[U(row)], 0, 0] += weight * gradients[0, U(2 * row + 1)]
            sums[leaves[U(row)], 0, 1] += weight * gradients[0, U(2 * row)]
        return
    for row in range(start, stop):
        leaf_sums = sums[leaves[U(row)]]
        weight = weights[U(row)] if len(weights) else 1.0
        for k in range(outputs):
            probabilities[k] = gradients[k, U(2 * row)] + (labels[row] == k)
        for k in range(outputs):
            share = weight * probabilities[k]
            for other in range(outputs):
                leaf_sums[k, other] -= share * probabilities[other]
        for k in range(outputs):
            leaf_sums[k, outputs] += weight * gradients[k, U(2 * row)]
            leaf_sums[k, k] += weight * probabilities[k]


@kernel
def add_values(leaves: Array, start: int, stop: int, values: Array, scores: Array) -> None:
    for output in range(len(scores)):
        for row in range(start, stop):
            scores[output, U(row)] += values[leaves[U(row)], output]


@kernel
def write_tree(splits: Array, sums: Array, values: Array, reg_lambda: float, out: tuple[Array, Array, Array]) -> None:
    """Write an oblivious tree as an ordinary one, whose nodes repeat their level's split.

    `out` is the nodes, their values, and zeros for their sums. `sums` has a gradient and a hessian for each leaf and
    output.
    """
    nodes, node_values, totals = out
    depth = len(splits)
    outputs = values.shape[1]
    for leaf in range(len(values)):
        at = 0
        for level in range(depth):
            at = 2 * at + 1 + ((leaf >> level) & 1)
        for k in range(outputs):
            node_values[at, k] = values[leaf, k]
            totals[at, k, 0] = sums[leaf, k, 0]
            totals[at, k, 1] = sums[leaf, k, 1]
    for level in range(depth, -1, -1):
        for at in range((1 << level) - 1, (2 << level) - 1):
            node = nodes[at]
            gain = 0.0
            cover = 0.0
            for k in range(outputs):
                if level < depth:
                    for child in range(2 * at + 1, 2 * at + 3):
                        totals[at, k, 0] += totals[child, k, 0]
                        totals[at, k, 1] += totals[child, k, 1]
                        gain += totals[child, k, 0] ** 2 / (totals[child, k, 1] + reg_lambda)
                gain -= totals[at, k, 0] ** 2 / (totals[at, k, 1] + reg_lambda)
                cover += totals[at, k, 1]
            write_leaf(node, cover)
            if level < depth:
                split = splits[level]
                node.left = 2 * at + 1
                node.gain = max(gain, 0.0)
                node.feature = split.feature
                node.left_set = split.left_set
                node.threshold = split.threshold
                node.missing_left = split.missing_left
