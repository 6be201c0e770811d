"""The leaves of a symmetric tree: which rows they hold, what they are worth, and the fitted tree."""

import numpy as np

from .. import fixed_point
from ..compiler import Array, U, kernel
from ..growth import write_leaf

BYTE, SHORT = np.uint8, np.uint16


@kernel
def first_order(gradients: Array, weights: Array, sums: Array, out: Array) -> bool:
    """Weigh gradients, pair them with their weights, and round both for exact sums. False if one is not finite."""
    for i in range(len(out)):
        gradient = gradients[i]
        out[i] = np.float32(1) if i & 1 else gradient
    fixed_point.apply_weights(out, weights[: len(out) // 2])
    fixed_point.add_up(out, True, sums)
    gradient, weight = sums[fixed_point.GRADIENT], sums[fixed_point.HESSIAN]
    fixed_point.round_to_steps(out, fixed_point.step_for(gradient), fixed_point.step_for(weight), False)
    return bool(np.isfinite(gradient))


@kernel
def mark_level(codes: Array, low: int, high: int, depth: int, leaves: Array) -> None:
    """Set bit `depth` where a code lies from `low` to `high`. Below those, it wraps round to above them."""
    first, more, bit = BYTE(low), BYTE(high - low), SHORT(1 << depth)
    for i in range(len(leaves)):
        leaves[i] |= bit if BYTE(codes[i] - first) <= more else SHORT(0)


@kernel
def add_up_leaves(
    leaves: Array, start: int, stop: int, gradients: Array, weights: Array, labels: Array, sums: Array
) -> None:
    """Add each row's hessian matrix to `sums[leaf]`, and its gradient to a last column. `sums[-1]` is scratch.

    With several outputs, the hessian is that of softmax, diag(p) − ppᵀ.
    """
    outputs, probabilities = len(gradients), sums[len(sums) - 1, 0]
    for row in range(start, stop if outputs == 1 else 0):
        weight = weights[U(row)] if len(weights) else 1.0
        sums[leaves[U(row)], 0, 0] += weight * gradients[0, U(2 * row + 1)]
        sums[leaves[U(row)], 0, 1] += weight * gradients[0, U(2 * row)]
    for row in range(start, stop if outputs > 1 else 0):
        own, weight = sums[leaves[U(row)]], weights[U(row)] if len(weights) else 1.0
        for k in range(outputs):
            probabilities[k] = gradients[k, U(2 * row)] + (labels[row] == k)
        for k in range(outputs):
            share = weight * probabilities[k]
            for other in range(outputs):
                own[k, other] -= share * probabilities[other]
        for k in range(outputs):
            own[k, outputs] += weight * gradients[k, U(2 * row)]
            own[k, k] += weight * probabilities[k]


@kernel
def add_values(leaves: Array, start: int, stop: int, values: Array, scores: Array) -> None:
    for output in range(len(scores)):
        for row in range(start, stop):
            scores[output, U(row)] += values[leaves[U(row)], output]


@kernel
def write_tree(splits: Array, sums: Array, values: Array, reg_lambda: float, out: tuple[Array, Array, Array]) -> None:
    """An ordinary tree, whose nodes repeat their level's split. `out` is nodes, values, and zeros for their sums.

    `sums` has a gradient and a hessian for each leaf and output.
    """
    (nodes, node_values, totals), depth, outputs = out, len(splits), values.shape[1]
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
            node, gain, cover = nodes[at], 0.0, 0.0
            for k in range(outputs):
                for child in range(2 * at + 1, 2 * at + 3 if level < depth else 0):
                    totals[at, k, 0] += totals[child, k, 0]
                    totals[at, k, 1] += totals[child, k, 1]
                    gain += totals[child, k, 0] ** 2 / (totals[child, k, 1] + reg_lambda)
                gain -= totals[at, k, 0] ** 2 / (totals[at, k, 1] + reg_lambda)
                cover += totals[at, k, 1]
            write_leaf(node, cover)
            if level < depth:
                split, node.left, node.gain = splits[level], 2 * at + 1, max(gain, 0.0)
                node.feature, node.left_set = split.feature, split.left_set
                node.threshold, node.missing_left = split.threshold, split.missing_left
