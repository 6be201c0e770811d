"""Impurities (Breiman et al., 1984), and the scan that finds where to cut an ordered list of groups.

A node's *score* is its impurity times its weight W, negated, without the terms that no split changes. With s for
the weight of a class, or for the weighted sum of the targets:

    Gini, squared error    Σ s² / W
    entropy                Σ s log₂ s − W log₂ W
    absolute error         see `medians.py`
"""

from typing import NamedTuple

import numpy as np

from ...runtime.compiler import Array, U, inlined, reordered, routine
from ...runtime.intrinsics import add_pair
from ...shared.layout import NONE
from ..layout import ENTROPY, GINI, SQUARED_ERROR, NodeItems


class AllowedCuts(NamedTuple):
    """A cut may follow the groups from `first` up to `stop`, if it leaves `weight` on each side."""

    first: int
    stop: int
    weight: float


# A cut is the sum of the children's scores, the last group on the left (or NONE), and the left weight.
type Cut = tuple[float, int, float]


@inlined
def x_log_x(weight: float) -> float:
    return weight * np.log2(weight) if weight > 0 else 0.0


@inlined
def _term(amount: float, entropy: bool) -> float:
    return x_log_x(amount) if entropy else amount * amount


@inlined
def totals(runs: Array) -> tuple[float, float]:
    value = weight = 0.0
    for run in runs:
        value += run.value
        weight += run.weight
    return value, weight


@inlined
def node_score(runs: Array, criterion: int) -> float:
    weight = totals(runs)[1]
    terms = 0.0
    for run in runs:
        terms += _term(run.value if criterion == SQUARED_ERROR else run.weight, criterion == ENTROPY)
    return terms - x_log_x(weight) if criterion == ENTROPY else terms / weight


@inlined
def nearly_pure(runs: Array, criterion: int, spread: float) -> float:
    """Return a score that only two pure children exceed, rounding aside. No other feature could then do better."""
    value, weight = totals(runs)
    if criterion == SQUARED_ERROR:  # Only a node with two targets, `spread` apart, can have pure children.
        return value * spread * (1 - 1e-14)
    if len(runs) != 2:
        return np.inf
    pure_score = weight if criterion == GINI else 0.0
    return pure_score - 1e-14 * weight


@routine
def unchanging_terms(items: NodeItems, runs: int, criterion: int) -> float:
    """Return the terms that no split changes. A node's weighted impurity is those minus its score."""
    terms = 0.0
    if criterion in (GINI, SQUARED_ERROR):
        for i in range(items.runs[runs - 1].stop):
            terms += items.weights[i] if criterion == GINI else items.values[i] ** 2 / items.weights[i]
    return terms


@reordered
def _sums_of_first_group(of_items: Array, values: Array, weights: Array) -> tuple[float, float]:
    """Sum the first of two groups.

    That beats a histogram, where each addition to the same two cells would wait for the last.
    """
    value = weight = 0.0
    for i in range(len(of_items)):
        is_first = np.float64(of_items[i] == 0)
        value += values[i] * is_first
        weight += weights[i] * is_first
    return value, weight


@inlined
def _scan_earlier_classes(
    items: NodeItems, runs: int, of_items: Array, count: int, entropy: bool, cells: Array, earlier: Array
) -> None:
    """For all the classes but the last two, add up at each cut the left terms, the right terms and the left weight."""
    lefts = earlier[0][:count]
    rights = earlier[1][:count]
    weights = earlier[2][:count]
    start = 0
    for group in range(count):
        lefts[group] = rights[group] = weights[group] = 0.0
    for run in items.runs[: runs - 2]:
        class_groups = of_items[start : run.stop]
        row_weights = items.weights[start : run.stop]
        if count == 2:
            cells[0] = _sums_of_first_group(class_groups, row_weights, row_weights)[1]
        else:
            for i in range(len(class_groups)):
                cells[class_groups[i]] += row_weights[i]
        start = run.stop
        whole = run.weight
        left = 0.0
        left_term = 0.0
        right_term = _term(whole, entropy)
        for group in range(count):
            # Skipping an empty group pays only for entropy, whose logarithm costs more than a branch.
            if not entropy or cells[group]:
                left += cells[group]
                cells[group] = 0.0
                left_term = _term(left, entropy)
                right_term = _term(whole - left, entropy)
            lefts[group] += left_term
            rights[group] += right_term
            weights[group] += left


@inlined
def _scan(
    items: NodeItems,
    runs: int,
    of_items: Array,
    count: int,
    entropy: bool,
    allowed: AllowedCuts,
    cells: Array,
    earlier: Array,
) -> Cut:
    """Return the best cut of the ordered groups. The last two classes come from one pass; see `NodeItems.values`."""
    if runs > 2:
        _scan_earlier_classes(items, runs, of_items, count, entropy, cells, earlier)
    if count == 2:
        cells[0], cells[1] = _sums_of_first_group(of_items, items.values, items.weights)
    else:
        for i in range(len(of_items)):
            add_pair(cells, 2 * of_items[i], items.values[i], items.weights[i])
    all_value, all_weight = totals(items.runs[:runs])
    last_class = items.runs[runs - 1].weight
    best = -np.inf
    winner = NONE
    best_weight = 0.0
    value = 0.0
    weight = 0.0
    for group in range(count - 1):
        value += cells[U(2 * group)]
        weight += cells[U(2 * group + 1)]
        cells[U(2 * group)] = cells[U(2 * group + 1)] = 0.0
        left = _term(value, entropy)
        right = _term(all_value - value, entropy)
        right_weight = all_weight - weight
        if runs > 1:
            last_class_left = weight - value - (earlier[2, group] if runs > 2 else 0.0)
            left += _term(last_class_left, entropy)
            right += _term(last_class - last_class_left, entropy)
        if runs > 2:
            left += earlier[0, group]
            right += earlier[1, group]
        if entropy:
            score = (left - x_log_x(weight)) + (right - x_log_x(right_weight))
        else:
            score = (left * right_weight + right * weight) / (weight * right_weight)
        if score > best and allowed.first <= group < allowed.stop and min(weight, right_weight) >= allowed.weight:
            best = score
            winner = group
            best_weight = weight
    cells[U(2 * count - 2)] = cells[U(2 * count - 1)] = 0.0
    return best, winner, best_weight


@inlined
def best_cut(
    items: NodeItems,
    runs: int,
    of_items: Array,
    count: int,
    criterion: int,
    allowed: AllowedCuts,
    cells: Array,
    sums: Array,
) -> Cut:
    """Return the best cut. The constant flag gives entropy and the other criteria separate machine code."""
    if criterion == ENTROPY:
        return _scan(items, runs, of_items, count, True, allowed, cells, sums)
    return _scan(items, runs, of_items, count, False, allowed, cells, sums)


@routine
def with_enough_rows(
    items: NodeItems, of_items: Array, count: int, least: int, cells: Array, allowed: AllowedCuts
) -> AllowedCuts:
    """Narrow `allowed` to the cuts that leave `least` rows on each side."""
    rows = 0
    for i in range(len(of_items)):
        cells[of_items[i]] += 1 + items.extra_rows[i]
        rows += 1 + items.extra_rows[i]
    left = 0.0
    first = 0
    stop = 0
    for group in range(count):
        left += cells[group]
        cells[group] = 0.0
        first += left < least
        stop += rows - left >= least
    return AllowedCuts(max(allowed.first, first), min(allowed.stop, stop), allowed.weight)
