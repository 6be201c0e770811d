"""Cutting a grown tree back: by cost and complexity, as CART does, or by estimated errors, as C4.5 does."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from scipy.special import betaincinv

from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import NONE
from ..model.trees import Tree


@dataclass(frozen=True)
class WeakestLink:
    node: int
    alpha: float  # the impurity that its subtree removes, for each leaf that it adds
    impurity: float  # all that its subtree removes


def weakest_links(tree: Tree) -> Iterator[WeakestLink]:
    """Collapse the subtree that does least for each leaf, again and again (Breiman et al., 1984, section 3.3)."""
    parents = tree.parents().tolist()
    lefts = tree.nodes["left"].tolist()
    removed = (tree.nodes["gain"] / tree.nodes["cover"][0]).tolist()
    splits = [int(left != NONE) for left in lefts]
    for node in range(len(parents) - 1, 0, -1):
        removed[parents[node]] += removed[node]
        splits[parents[node]] += splits[node]
    queue = sorted((removed[node] / splits[node], node, splits[node]) for node in range(len(lefts)) if splits[node])
    while queue:
        alpha, node, splits_then = heapq.heappop(queue)
        if splits[node] == splits_then:
            yield WeakestLink(node, max(alpha, 0.0), removed[node])
            above = node
            below = [node]
            while (above := parents[above]) != NONE:
                removed[above] = removed[above] - removed[node]
                splits[above] = splits[above] - splits_then
            for gone in below:
                if splits[gone]:
                    below += [lefts[gone], lefts[gone] + 1]
                splits[gone] = 0
        elif splits[node]:  # The node has lost a weaker link since it was queued, which can only have raised its alpha.
            heapq.heappush(queue, (removed[node] / splits[node], node, splits[node]))


def by_cost_complexity(tree: Tree, alpha: float) -> Tree:
    """Return the smallest subtree that minimises its impurity plus `alpha` for each leaf."""
    return _collapsed(tree, [link.node for link in takewhile(lambda link: link.alpha <= alpha, weakest_links(tree))])


def pessimistic_errors(weights: Array, errors: Array, confidence: float) -> Array:
    """N × U(E, N): U is the error rate at which no more than E errors in N cases has probability `confidence`."""
    return np.asarray(weights * betaincinv(errors + 1, weights - errors, 1 - confidence))


def by_errors(tree: Tree, confidence: float) -> Tree:
    """From the leaves up, replace a subtree with a leaf that is expected to err no more (Quinlan, 1993, ch. 4)."""
    weights = tree.nodes["cover"]
    parents = tree.parents().tolist()
    as_leaf = pessimistic_errors(weights, weights * (1 - tree.values.max(axis=1)), confidence).tolist()
    as_subtree = np.where(tree.nodes["left"] == NONE, np.inf, 0.0).tolist()
    replaced = []
    for node in reversed(range(len(parents))):
        if as_leaf[node] <= as_subtree[node]:
            replaced.append(node)
        if node:
            as_subtree[parents[node]] += min(as_leaf[node], as_subtree[node])
    return _collapsed(tree, replaced)


def _collapsed(tree: Tree, new_leaves: list[int]) -> Tree:
    nodes = tree.nodes.copy()
    for field in ("feature", "left", "left_set"):
        nodes[field][new_leaves] = NONE
    for field in ("set_size", "branches", "gain"):
        nodes[field][new_leaves] = 0
    nodes["missing_left"][new_leaves] = False
    splits = (nodes["left"] != NONE).tolist()
    depths = [0]
    for parent in tree.parents()[1:].tolist():
        is_reachable = splits[parent] and depths[parent] != NONE
        depths.append(depths[parent] + 1 if is_reachable else NONE)
    kept = np.array(depths) != NONE
    nodes["left"] = np.where(splits, (np.cumsum(kept) - 1)[nodes["left"]], NONE)
    return Tree(nodes[kept], tree.values[kept], tree.left_sets, max(depths))
