"""Absolute error: a node predicts its weighted median m, and its score is −Σ w |y − m|.

The items come in the order of their targets. A Fenwick tree over that order gives the median of those added so far,
and the sums below it, in logarithmic time.
"""

import numpy as np

from ..compiler import Array, U, inlined, routine, signed
from ..intrinsics import add_pair
from ..layout import NONE
from .criteria import Allowed, Cut
from .layout import Items


@inlined
def _score(items: Items, middle: int, below: tuple[float, float], whole: tuple[float, float]) -> float:
    """`below` and `whole` are each a sum of values and a sum of weights."""
    median = items.values[middle] / items.weights[middle]
    return float((2 * below[0] - whole[0]) - median * (2 * below[1] - whole[1]))


@routine
def node_median(items: Items, rows: Array, targets: Array) -> tuple[float, float]:
    """The median, halfway between two targets if the weight divides evenly there, and the node's score."""
    run, middle, value, weight = items.runs[0], 0, 0.0, 0.0
    while 2 * (weight + items.weights[middle]) < run.weight:
        value, weight, middle = value + items.values[middle], weight + items.weights[middle], middle + 1
    other = middle + (2 * (weight + items.weights[middle]) == run.weight)
    median = targets[rows[middle]] / 2 + targets[rows[other]] / 2
    return median, _score(items, middle, (value, weight), (run.value, run.weight))


@inlined
def _score_so_far(items: Items, fenwick: Array, highest_bit: int, whole: tuple[float, float]) -> float:
    middle, value, weight, bit = 0, 0.0, 0.0, highest_bit
    while bit:
        cell = U(2 * (middle + bit))
        passes = 2 * (weight + fenwick[cell + U(1)]) < whole[1]
        value, weight = value + fenwick[cell] * passes, weight + fenwick[cell + U(1)] * passes
        middle, bit = middle + bit * passes, bit >> 1
    return _score(items, middle, (value, weight), whole)


@routine
def best_cut(
    items: Items, of_items: Array, count: int, allowed: Allowed, cells: Array, sums: Array, links: Array
) -> Cut:
    """Score the right sides from the last group down, then the left sides from the first group up."""
    heads, following, size, highest_bit = links[0], links[1], len(of_items), 1
    for group in range(count):
        heads[group] = size
    for i in range(size):
        following[i], heads[of_items[i]] = heads[of_items[i]], i
    while 2 * highest_bit < size:
        highest_bit *= 2
    best, winner, best_weight, right_scores = -np.inf, NONE, 0.0, sums[0]
    for leftward in (True, False):
        value = weight = 0.0
        for step in range(count - 1):
            group = count - 1 - step if leftward else step
            item = heads[group]
            while item < size:
                value, weight, cell = value + items.values[item], weight + items.weights[item], signed(item) + 1
                while cell < 2 * highest_bit:
                    add_pair(cells, 2 * cell, items.values[item], items.weights[item])
                    cell += cell & -cell
                item = following[item]
            score = _score_so_far(items, cells, highest_bit, (value, weight))
            if leftward:
                right_scores[group - 1] = score
                continue
            score, lighter = score + right_scores[group], min(weight, items.runs[0].weight - weight)
            if score > best and allowed.first <= group < allowed.stop and lighter >= allowed.weight:
                best, winner, best_weight = score, group, weight
        for cell in range(4 * highest_bit):
            cells[cell] = 0.0
    return best, winner, best_weight
