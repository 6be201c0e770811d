"""The best division of a categorical feature.

Either each category is tried against the rest, or they are sorted by leaf weight and that order is cut (Fisher, 1958).
"""

import math

from ...runtime.compiler import Array, Record, U, inlined, routine
from ...shared.fixed_point import count_rows
from ...shared.layout import TreeParams
from .objective import score_with_custom_gain, split_score


@inlined
def _sort_keys_as_xgboost(cells: Array, params: TreeParams, weights: Array) -> int:
    """Fill `weights` with the leaf weights. Return how many categories may be taken from either end of their order."""
    for category in range(len(weights)):
        gradient = cells[U(2 * category)]
        hessian = cells[U(2 * category + 1)]
        # The penalties play no part in the order, and a category without rows counts as neutral.
        weights[category] = -gradient / hessian if hessian > 0 else 0.0
    return max(min(len(weights), params.max_cat_threshold) - 1, 0)


@inlined
def _effective_rows(hessian: float, node: Record) -> int:
    """Return a hessian sum in rows of the node's mean hessian, which is how LightGBM's regularisers count rows."""
    return int(hessian * node.rows / node.hessian + 0.5)


@inlined
def _sort_keys_as_lightgbm(cells: Array, node: Record, params: TreeParams, weights: Array) -> int:
    """Fill `weights` with smoothed gradient ratios, and return how many categories may be taken from either end.

    A rare category gets NaN, and so stays on the right.
    """
    common = 0
    # This is the smallest hessian sum for which `_effective_rows` reaches `cat_smooth`.
    least = (math.ceil(max(params.cat_smooth, 1.0)) - 0.5) * node.hessian / node.rows
    for category in range(len(weights)):
        gradient = cells[U(2 * category)]
        hessian = cells[U(2 * category + 1)]
        is_common = hessian >= least
        weights[category] = gradient / (hessian + params.cat_smooth) if is_common else math.nan
        common += is_common
    return min(params.max_cat_threshold, (common + 1) // 2)


@inlined
def _sort_end(weights: Array, from_top: bool, keys: Array, order: Array) -> None:
    """Fill `order` with one end of the positions sorted by weight, outermost first."""
    if len(order) == 0:
        return
    count = 0
    worst_kept = math.inf
    for step in range(len(weights)):
        position = len(weights) - 1 - step if from_top else step
        key = -weights[U(position)] if from_top else weights[U(position)]
        if not key < worst_kept:
            continue
        last = min(count, len(order) - 1)
        place = 0
        for i in range(last):  # Counting vectorises, whereas a loop that stops at the place would be mispredicted.
            place += keys[i] <= key
        for i in range(last, place, -1):
            keys[U(i)] = keys[U(i - 1)]
            order[U(i)] = order[U(i - 1)]
        keys[U(place)] = key
        order[U(place)] = position
        count += 1
        if count >= len(order):
            worst_kept = keys[U(len(order) - 1)]


@inlined
def _has_enough_rows(hessian: float, node: Record, params: TreeParams, state: Record) -> bool:
    least = params.min_samples_leaf
    return least <= 1 or min(count_rows(hessian, state), count_rows(node.hessian - hessian, state)) >= least


@inlined
def _improves(
    gradient: float, hessian: float, extra_lambda: float, node: Record, params: TreeParams, best: Record, spare: Array
) -> bool:
    """Return whether a left child with these sums beats `best`. If it does, `best` takes the sums."""
    if params.custom_gain:
        spare[0] = gradient
        spare[1] = hessian
        score_with_custom_gain((spare[0:1], spare[1:2], spare[2:3]), (0.0, 0.0), node, params, extra_lambda)
        score = spare[2]
    else:
        score = split_score(gradient, hessian, node.gradient, node.hessian, params, extra_lambda)
    if not score > best.score:
        return False
    best.score = score
    best.extra_lambda = extra_lambda
    best.left_gradient = gradient
    best.left_hessian = hessian
    return True


@routine
def _search_one_against_rest(
    cells: Array, node: Record, params: TreeParams, state: Record, best: Record, spare: Array, order: Array
) -> int:
    """Try each category alone, then with the missing values.

    Return how many of `order` go left, or 0 if `best` stands.
    """
    levels = len(cells) // 2 - 1
    chosen = 0
    missing_gradient = cells[U(2 * levels)]
    missing_hessian = cells[U(2 * levels + 1)]
    order[1] = levels
    most_taken = 2 if missing_hessian > 0 else 1
    for category in range(levels):
        gradient = cells[U(2 * category)]
        hessian = cells[U(2 * category + 1)]
        if hessian + missing_hessian < params.min_child_weight:  # This rules out most of a deep node's categories.
            continue
        for taken in range(1, most_taken + 1):
            is_allowed = _has_enough_rows(hessian, node, params, state)
            if is_allowed and _improves(gradient, hessian, 0.0, node, params, best, spare):
                order[0] = category
                chosen = taken
            gradient += missing_gradient
            hessian += missing_hessian
    return chosen


@routine
def _search_prefixes(
    cells: Array, order: Array, node: Record, params: TreeParams, state: Record, best: Record, spare: Array
) -> int:
    """Try sending each prefix of `order` left. Return the best prefix's length, or 0 if `best` stands."""
    grouped = params.smooth_categories
    extra_lambda = params.cat_l2 if grouped else 0.0
    gradient = hessian = 0.0
    chosen = 0
    group_rows = 0
    rows_left_over = node.rows
    for k in range(len(order)):
        gradient += cells[U(2 * order[k])]
        hessian += cells[U(2 * order[k] + 1)]
        if grouped:
            rows = _effective_rows(cells[U(2 * order[k] + 1)], node)
            group_rows += rows
            rows_left_over -= rows
        if not _has_enough_rows(hessian, node, params, state):
            continue
        if grouped:
            if hessian < params.min_child_weight or min(group_rows, rows_left_over) < params.min_data_per_group:
                continue
            group_rows = 0
        if _improves(gradient, hessian, extra_lambda, node, params, best, spare):
            chosen = k + 1
    return chosen


@inlined
def _write_set(categories: Array, left_set: Array) -> None:
    for i in range(len(left_set)):
        left_set[i] = 0
    for category in categories:
        left_set[U(category >> 3)] |= 1 << (category & 7)


@routine
def find_best_division(
    cells: Array,
    sums: Array,
    order: Array,
    node: Record,
    params: TreeParams,
    state: Record,
    best: Record,
    left_set: Array,
) -> bool:
    """Overwrite `best` and `left_set` if a division of the categories beats `best`. Return whether one did."""
    levels = len(cells) // 2 - 1
    if levels < params.max_cat_to_onehot:
        chosen = _search_one_against_rest(cells, node, params, state, best, sums[2], order)
        if chosen:
            _write_set(order[:chosen], left_set)
        return chosen > 0

    weights = sums[0][:levels]
    improved = False
    if params.smooth_categories:
        ends = 2
        reach = _sort_keys_as_lightgbm(cells, node, params, weights)
    else:
        reach = _sort_keys_as_xgboost(cells, params, weights)
        # With every cut in reach and no missing values, the other end would offer the same splits again.
        ends = 2 if reach < levels - 1 or cells[-1] > 0 else 1
    for end in range(ends):
        _sort_end(weights, end > 0, sums[1], order[:reach])
        chosen = _search_prefixes(cells, order[:reach], node, params, state, best, sums[2])
        if chosen:
            _write_set(order[:chosen], left_set)
            improved = True
    return improved
