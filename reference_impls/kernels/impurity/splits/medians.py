"""Absolute error: a node predicts its weighted median m, and its score is −Σ w |y − m|.

The items come in the order of their targets. A Fenwick tree over that order gives the median of those added so far,
and the sums below it, in logarithmic time.
"""

import numpy as np

from ...runtime.compiler import Array, U, inlined, routine, signed
from ...runtime.intrinsics import add_pair
from ...shared.layout import NONE
from ..layout import NodeItems
from .criteria import AllowedCuts, Cut


@inlined
def _score(items: NodeItems, middle: int, below: tuple[float, float], whole: tuple[float, float]) -> float:
    """Return the score about the median item `middle`.

    `below` and `whole` are each a sum of values and a sum of weights.
    """
    median = items.values[middle] / items.weights[middle]
    return float((2 * below[0] - whole[0]) - median * (2 * below[1] - whole[1]))


@routine
def node_median(items: NodeItems, rows: Array, targets: Array) -> tuple[float, float]:
    """Return the node's median and its score.

    If the weight divides evenly, the median lies halfway between two targets.
    """
    run = items.runs[0]
    middle = 0
    value = 0.0
    weight = 0.0
    while 2 * (weight + items.weights[middle]) < run.weight:
        value += items.values[middle]
        weight += items.weights[middle]
        middle += 1
    other = middle
    if 2 * (weight + items.weights[middle]) == run.weight:
        other = middle + 1
    median = targets[rows[middle]] / 2 + targets[rows[other]] / 2
    return median, _score(items, middle, (value, weight), (run.value, run.weight))


@inlined
def _score_so_far(items: NodeItems, fenwick: Array, highest_bit: int, whole: tuple[float, float]) -> float:
    """Return the score of the items in the Fenwick tree.

    The descent multiplies by `passes`, since a branch on it would be unpredictable.
    """
    middle = 0
    value = 0.0
    weight = 0.0
    bit = highest_bit
    while bit:
        cell = U(2 * (middle + bit))
        passes = 2 * (weight + fenwick[cell + U(1)]) < whole[1]
        value += fenwick[cell] * passes
        weight += fenwick[cell + U(1)] * passes
        middle += bit * passes
        bit >>= 1
    return _score(items, middle, (value, weight), whole)


@routine
def best_cut(
    items: NodeItems, of_items: Array, count: int, allowed: AllowedCuts, cells: Array, sums: Array, links: Array
) -> Cut:
    """Score the right sides from the last group down, then the left sides from the first group up."""
    heads = links[0]
    following = links[1]
    size = len(of_items)
    highest_bit = 1
    # Each group's items are chained in a linked list, which ends at `size`.
    for group in range(count):
        heads[group] = size
    for i in range(size):
        following[i] = heads[of_items[i]]
        heads[of_items[i]] = i
    while 2 * highest_bit < size:
        highest_bit *= 2
    best = -np.inf
    winner = NONE
    best_weight = 0.0
    right_scores = sums[0]
    for leftward in (True, False):
        value = weight = 0.0
        for step in range(count - 1):
            group = count - 1 - step if leftward else step
            item = heads[group]
            while item < size:
                value += items.values[item]
                weight += items.weights[item]
                cell = signed(item) + 1
                while cell < 2 * highest_bit:
                    add_pair(cells, 2 * cell, items.values[item], items.weights[item])
                    cell += cell & -cell
                item = following[item]
            score = _score_so_far(items, cells, highest_bit, (value, weight))
            if leftward:
                right_scores[group - 1] = score
                continue
            score += right_scores[group]
            lighter = min(weight, items.runs[0].weight - weight)
            if score > best and allowed.first <= group < allowed.stop and lighter >= allowed.weight:
                best = score
                winner = group
                best_weight = weight
        for cell in range(4 * highest_bit):
            cells[cell] = 0.0
    return best, winner, best_weight
