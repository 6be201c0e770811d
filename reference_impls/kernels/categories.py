"""The best division of a categorical feature.

Either each category is tried against the rest, or they are sorted by leaf weight and that order is cut (Fisher, 1958).
"""

import math

from .compiler import Array, Record, U, inlined, routine
from .fixed_point import count_rows
from .layout import Rules
from .objective import score_with_own_gain, split_score


@inlined
def _weigh_as_xgboost(cells: Array, rules: Rules, weights: Array) -> int:
    """Fill `weights`. Returns how many categories may be taken from either end of their order."""
    for category in range(len(weights)):
        gradient, hessian = cells[U(2 * category)], cells[U(2 * category + 1)]
        # The penalties play no part in the order, and a category without rows counts as neutral.
        weights[category] = -gradient / hessian if hessian > 0 else 0.0
    return max(min(len(weights), rules.max_cat_threshold) - 1, 0)


@inlined
def _effective_rows(hessian: float, node: Record) -> int:
    """LightGBM's regularisers measure a category in rows of the node's mean hessian, since that is its evidence."""
    return int(hessian * node.rows / node.hessian + 0.5)


@inlined
def _weigh_as_lightgbm(cells: Array, node: Record, rules: Rules, weights: Array) -> int:
    """Rare categories get no weight, and so stay on the right; the others' are smoothed towards zero."""
    common, least = 0, (math.ceil(max(rules.cat_smooth, 1.0)) - 0.5) * node.hessian / node.rows  # see `_effective_rows`
    for category in range(len(weights)):
        gradient, hessian = cells[U(2 * category)], cells[U(2 * category + 1)]
        is_common = hessian >= least
        weights[category] = gradient / (hessian + rules.cat_smooth) if is_common else math.nan
        common += is_common
    return min(rules.max_cat_threshold, (common + 1) // 2)


@inlined
def _sort_end(weights: Array, from_top: bool, keys: Array, order: Array) -> None:
    """Fill `order` with one end of the positions sorted by weight, outermost first."""
    count, bar = 0, math.inf
    for step in range(len(weights) if len(order) else 0):
        position = len(weights) - 1 - step if from_top else step
        key = -weights[U(position)] if from_top else weights[U(position)]
        if not key < bar:
            continue
        last, place = min(count, len(order) - 1), 0
        for i in range(last):  # counting vectorises, where stopping at the place would be mispredicted
            place += keys[i] <= key
        for i in range(last, place, -1):
            keys[U(i)], order[U(i)] = keys[U(i - 1)], order[U(i - 1)]
        keys[U(place)], order[U(place)] = key, position
        count += 1
        if count >= len(order):
            bar = keys[U(len(order) - 1)]


@inlined
def _has_enough_rows(hessian: float, node: Record, rules: Rules, state: Record) -> bool:
    least = rules.min_samples_leaf
    return least <= 1 or min(count_rows(hessian, state), count_rows(node.hessian - hessian, state)) >= least


@inlined
def _improves(
    gradient: float, hessian: float, extra_lambda: float, node: Record, rules: Rules, best: Record, spare: Array
) -> bool:
    """Whether a left child with these sums beats `best`, which then takes them."""
    if rules.own_gain:
        spare[0], spare[1] = gradient, hessian
        score_with_own_gain((spare[0:1], spare[1:2], spare[2:3]), (0.0, 0.0), node, rules, extra_lambda)
        score = spare[2]
    else:
        score = split_score(gradient, hessian, node.gradient, node.hessian, rules, extra_lambda)
    if not score > best.score:
        return False
    best.score, best.extra_lambda = score, extra_lambda
    best.left_gradient, best.left_hessian = gradient, hessian
    return True


@routine
def _search_one_against_rest(
    cells: Array, node: Record, rules: Rules, state: Record, best: Record, spare: Array, order: Array
) -> int:
    """Try each category alone, then with the missing values. Returns how many of `order` improved `best`, or 0."""
    levels, chosen = len(cells) // 2 - 1, 0
    missing_gradient, missing_hessian = cells[U(2 * levels)], cells[U(2 * levels + 1)]
    order[1] = levels
    for category in range(levels):
        gradient, hessian = cells[U(2 * category)], cells[U(2 * category + 1)]
        if hessian + missing_hessian < rules.min_child_weight:  # this rules out most of a deep node's categories
            continue
        for taken in range(1, 3 if missing_hessian > 0 else 2):
            is_allowed = _has_enough_rows(hessian, node, rules, state)
            if is_allowed and _improves(gradient, hessian, 0.0, node, rules, best, spare):
                order[0], chosen = category, taken
            gradient += missing_gradient
            hessian += missing_hessian
    return chosen


@routine
def _search_prefixes(
    cells: Array, order: Array, node: Record, rules: Rules, state: Record, best: Record, spare: Array
) -> int:
    """Try sending the first few categories of `order` left. Returns how many improved `best`, or 0."""
    grouped = rules.smooth_categories
    extra_lambda = rules.cat_l2 if grouped else 0.0
    gradient = hessian = 0.0
    chosen, group_rows, rows_left_over = 0, 0, node.rows
    for k in range(len(order)):
        gradient += cells[U(2 * order[k])]
        hessian += cells[U(2 * order[k] + 1)]
        if grouped:
            rows = _effective_rows(cells[U(2 * order[k] + 1)], node)
            group_rows, rows_left_over = group_rows + rows, rows_left_over - rows
        if not _has_enough_rows(hessian, node, rules, state):
            continue
        if grouped:
            if hessian < rules.min_child_weight or min(group_rows, rows_left_over) < rules.min_data_per_group:
                continue
            group_rows = 0
        if _improves(gradient, hessian, extra_lambda, node, rules, best, spare):
            chosen = k + 1
    return chosen


@inlined
def _write_set(categories: Array, left_set: Array) -> None:
    for i in range(len(left_set)):
        left_set[i] = 0
    for category in categories:
        left_set[U(category >> 3)] |= 1 << (category & 7)


@routine
def search(
    cells: Array, sums: Array, order: Array, node: Record, rules: Rules, state: Record, best: Record, left_set: Array
) -> bool:
    """Improve `best` and `left_set` if a division can."""
    levels = len(cells) // 2 - 1
    if levels < rules.max_cat_to_onehot:
        chosen = _search_one_against_rest(cells, node, rules, state, best, sums[2], order)
        if chosen:
            _write_set(order[:chosen], left_set)
        return chosen > 0

    weights, improved = sums[0][:levels], False
    if rules.smooth_categories:
        ends, reach = 2, _weigh_as_lightgbm(cells, node, rules, weights)
    else:
        reach = _weigh_as_xgboost(cells, rules, weights)
        # With every cut in reach and no missing values, the other end would offer the same splits again.
        ends = 2 if reach < levels - 1 or cells[-1] > 0 else 1
    for end in range(ends):
        _sort_end(weights, end > 0, sums[1], order[:reach])
        chosen = _search_prefixes(cells, order[:reach], node, rules, state, best, sums[2])
        if chosen:
            _write_set(order[:chosen], left_set)
            improved = True
    return improved
