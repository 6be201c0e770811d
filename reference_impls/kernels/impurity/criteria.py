"""Impurities (Breiman et al., 1984), and the scan that finds where to cut an ordered list of groups.

A node's *score* is its impurity times its weight W, negated, without the terms that no split changes. With s for
the weight of a class, or for the weighted sum of the targets:

    Gini, squared error    Σ s² / W
    entropy                Σ s log₂ s − W log₂ W
    absolute error         see `medians.py`
"""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, U, inlined, reordered, routine
from ..intrinsics import add_pair
from ..layout import NONE
from .layout import ENTROPY, GINI, SQUARED_ERROR, Items


class Allowed(NamedTuple):
    """A cut may follow the groups from `first` up to `stop`, if it leaves `weight` on each side."""

    first: int
    stop: int
    weight: float


# The children's scores added up; the last group on the left, or NONE; the left weight.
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
        value, weight = value + run.value, weight + run.weight
    return value, weight


@inlined
def node_score(runs: Array, criterion: int) -> float:
    weight, terms = totals(runs)[1], 0.0
    for run in runs:
        terms += _term(run.value if criterion == SQUARED_ERROR else run.weight, criterion == ENTROPY)
    return terms - x_log_x(weight) if criterion == ENTROPY else terms / weight


@inlined
def nearly_pure(runs: Array, criterion: int, spread: float) -> float:
    """A score that only two pure children pass, rounding aside. No other feature could then do better."""
    value, weight = totals(runs)
    if criterion == SQUARED_ERROR:  # a node with two targets, `spread` apart
        return value * spread * (1 - 1e-14)
    return (weight if criterion == GINI else 0.0) - 1e-14 * weight if len(runs) == 2 else np.inf


@routine
def unchanging_terms(items: Items, runs: int, criterion: int) -> float:
    """What a node's score must be taken from to give its weighted impurity."""
    terms = 0.0
    for i in range(items.runs[runs - 1].stop if criterion in (GINI, SQUARED_ERROR) else 0):
        terms += items.weights[i] if criterion == GINI else items.values[i] ** 2 / items.weights[i]
    return terms


@reordered
def _sums_of_first_group(of_items: Array, values: Array, weights: Array) -> tuple[float, float]:
    """For two groups. Additions to the same two cells would each wait for the last."""
    value = weight = 0.0
    for i in range(len(of_items)):
        is_first = np.float64(of_items[i] == 0)
        value, weight = value + values[i] * is_first, weight + weights[i] * is_first
    return value, weight


@inlined
def _scan_earlier_classes(
    items: Items, runs: int, of_items: Array, count: int, entropy: bool, cells: Array, earlier: Array
) -> None:
    """For all the classes but the last two, add up at each cut the left terms, the right terms and the left weight."""
    lefts, rights, weights, start = earlier[0][:count], earlier[1][:count], earlier[2][:count], 0
    for group in range(count):
        lefts[group] = rights[group] = weights[group] = 0.0
    for run in items.runs[: runs - 2]:
        own_groups, own_weights = of_items[start : run.stop], items.weights[start : run.stop]
        if count == 2:
            cells[0] = _sums_of_first_group(own_groups, own_weights, own_weights)[1]
        else:
            for i in range(len(own_groups)):
                cells[own_groups[i]] += own_weights[i]
        start, whole, left = run.stop, run.weight, 0.0
        left_term, right_term = 0.0, _term(whole, entropy)
        for group in range(count):
            if not entropy or cells[group]:  # a logarithm costs more than a branch
                left, cells[group] = left + cells[group], 0.0
                left_term, right_term = _term(left, entropy), _term(whole - left, entropy)
            lefts[group] += left_term
            rights[group] += right_term
            weights[group] += left


@inlined
def _scan(
    items: Items, runs: int, of_items: Array, count: int, entropy: bool, allowed: Allowed, cells: Array, earlier: Array
) -> Cut:
    if runs > 2:
        _scan_earlier_classes(items, runs, of_items, count, entropy, cells, earlier)
    if count == 2:
        cells[0], cells[1] = _sums_of_first_group(of_items, items.values, items.weights)
    else:
        for i in range(len(of_items)):
            add_pair(cells, 2 * of_items[i], items.values[i], items.weights[i])
    (all_value, all_weight), last_class = totals(items.runs[:runs]), items.runs[runs - 1].weight
    best, winner, best_weight, value, weight = -np.inf, NONE, 0.0, 0.0, 0.0
    for group in range(count - 1):
        value, weight = value + cells[U(2 * group)], weight + cells[U(2 * group + 1)]
        cells[U(2 * group)] = cells[U(2 * group + 1)] = 0.0
        left, right, others = _term(value, entropy), _term(all_value - value, entropy), all_weight - weight
        if runs > 1:
            rest = weight - value - (earlier[2, group] if runs > 2 else 0.0)
            left, right = left + _term(rest, entropy), right + _term(last_class - rest, entropy)
        if runs > 2:
            left, right = left + earlier[0, group], right + earlier[1, group]
        if entropy:
            score = (left - x_log_x(weight)) + (right - x_log_x(others))
        else:
            score = (left * others + right * weight) / (weight * others)
        if score > best and allowed.first <= group < allowed.stop and min(weight, others) >= allowed.weight:
            best, winner, best_weight = score, group, weight
    cells[U(2 * count - 2)] = cells[U(2 * count - 1)] = 0.0
    return best, winner, best_weight


@inlined
def best_cut(
    items: Items, runs: int, of_items: Array, count: int, criterion: int, allowed: Allowed, cells: Array, sums: Array
) -> Cut:
    """Spelling out the flag gives each case its own machine code."""
    if criterion == ENTROPY:
        return _scan(items, runs, of_items, count, True, allowed, cells, sums)
    return _scan(items, runs, of_items, count, False, allowed, cells, sums)


@routine
def with_enough_rows(items: Items, of_items: Array, count: int, least: int, cells: Array, allowed: Allowed) -> Allowed:
    """Narrow `allowed` to the cuts that leave `least` rows on each side."""
    rows = 0
    for i in range(len(of_items)):
        cells[of_items[i]] += 1 + items.extra_rows[i]
        rows += 1 + items.extra_rows[i]
    left, first, stop = 0.0, 0, 0
    for group in range(count):
        left, cells[group] = left + cells[group], 0.0
        first, stop = first + (left < least), stop + (rows - left >= least)
    return Allowed(max(allowed.first, first), min(allowed.stop, stop), allowed.weight)
