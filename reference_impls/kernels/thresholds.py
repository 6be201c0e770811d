"""The best threshold for a numeric feature.

The search runs over *running sums*: for each bin that holds rows, its number (in `order`) and the gradient and
hessian sums up to it (in `sums`). They come from a histogram or from a presorted column.
"""

import numpy as np

from .compiler import Array, Record, U, inlined, routine
from .fixed_point import count_rows
from .histogram import Addends
from .intrinsics import load_pair
from .layout import Cuts, Rules
from .objective import score_with_own_gain, split_score
from .partition import first_above

type Tally = tuple[int, float, float]  # the number of running sums; the gradient and hessian of the missing values


@inlined
def tally_cells(cells: Array, sums: Array, order: Array) -> Tally:
    gradients, hessians, bins = sums[0], sums[1], len(cells) // 2 - 1
    gradient = hessian = 0.0
    filled = 0
    for code in range(bins):
        gradient += cells[U(2 * code)]
        hessian += cells[U(2 * code + 1)]
        gradients[U(filled)], hessians[U(filled)], order[U(filled)] = gradient, hessian, code
        filled += cells[U(2 * code + 1)] > 0
    order[filled] = bins
    return filled, cells[-2], cells[-1]


@routine
def tally_sorted(addends: Addends, ranks: Array, bins: int, sums: Array, order: Array) -> Tally:
    """The exact greedy scan (Chen and Guestrin, algorithm 1). Missing values sort last."""
    gradients, hessians = sums[0], sums[1]
    gradient = hessian = 0.0
    last = previous = -1
    for row in addends.rows:
        own_gradient, own_hessian = load_pair(addends.gradients, 2 * row, addends.row_step)
        gradient += own_gradient
        hessian += own_hessian
        last += ranks[row] != previous
        previous = ranks[row]
        gradients[U(last)], hessians[U(last)], order[U(last)] = gradient, hessian, previous
    if previous == bins and last > 0:
        return last, gradient - gradients[last - 1], hessian - hessians[last - 1]
    order[last + 1] = bins
    return 0 if previous == bins else last + 1, 0.0, 0.0


@inlined
def _with_enough_rows(hessians: Array, extra: float, total: float, least: int, state: Record) -> tuple[int, int]:
    """The range of thresholds that leave `least` rows on each side."""
    start, stop = 0, len(hessians)
    while start < stop and count_rows(hessians[start] + extra, state) < least:
        start += 1
    while start < stop and count_rows(total - hessians[stop - 1] - extra, state) < least:
        stop -= 1
    return start, stop


@routine
def search(tally: Tally, sums: Array, order: Array, node: Record, rules: Rules, state: Record, best: Record) -> bool:
    """Improve `best` if a threshold can, trying the missing values on either side (algorithm 3)."""
    filled, missing_gradient, missing_hessian = tally
    improved, total_gradient, total_hessian = False, node.gradient, node.hessian
    for attempt in range(2 if missing_hessian > 0 else 1):
        missing_left = rules.missing_left != (attempt > 0)
        extra_gradient, extra_hessian = missing_left * missing_gradient, missing_left * missing_hessian
        start, stop = 0, filled
        if rules.min_samples_leaf > 1:
            start, stop = _with_enough_rows(
                sums[1][:filled], extra_hessian, total_hessian, rules.min_samples_leaf, state
            )
        gradients, hessians, scores = sums[0][start:stop], sums[1][start:stop], sums[2][start:stop]
        # This loop vectorises; the one that finds the winner cannot, but few features get that far.
        to_beat, better = best.score, 0
        if rules.own_gain:
            score_with_own_gain((gradients, hessians, scores), (extra_gradient, extra_hessian), node, rules, 0.0)
            for i in range(len(scores)):
                better += scores[i] > to_beat
        else:
            for i in range(len(scores)):
                left_gradient, left_hessian = gradients[i] + extra_gradient, hessians[i] + extra_hessian
                scores[i] = split_score(left_gradient, left_hessian, total_gradient, total_hessian, rules, 0.0)
                better += scores[i] > to_beat
        if better:
            winner = 0
            for i in range(len(scores)):
                if scores[i] > to_beat:
                    to_beat, winner = scores[i], i
            best.score, best.missing_left, best.extra_lambda = to_beat, missing_left, 0.0
            best.last_left_bin, best.first_right_bin = order[start + winner], order[start + winner + 1]
            best.left_gradient = gradients[winner] + extra_gradient
            best.left_hessian = hessians[winner] + extra_hessian
            improved = True
    return improved


@inlined
def lowest_value(cuts: Cuts, feature: Record, code: int) -> float:
    """Where a bin begins."""
    return float(cuts.values[U(cuts.starts[feature.source] + code - 1)] if code else cuts.lowest[feature.source])


@routine
def place(split: Record, feature: Record, all_cuts: Cuts, midpoints: bool, midpoint_goes_left: bool) -> None:
    """Decide where, in the gap between the node's own values, the threshold lies."""
    start = all_cuts.starts[feature.source]
    cuts = all_cuts.values[start : start + feature.bins - 1]
    if not midpoints:
        # As in XGBoost and LightGBM, the gap goes with the missing values.
        split.last_left_bin = split.first_right_bin - 1 if split.missing_left else split.last_left_bin
        has_cut = split.last_left_bin < len(cuts)
        split.threshold = np.nextafter(cuts[split.last_left_bin], -np.inf) if has_cut else np.inf
        return
    threshold = np.inf
    if split.first_right_bin < feature.bins:
        below = lowest_value(all_cuts, feature, split.last_left_bin)
        above = cuts[split.first_right_bin - 1]
        middle = below / 2 + above / 2
        threshold = middle if midpoint_goes_left else np.nextafter(middle, -np.inf)
        threshold = threshold if below <= threshold < above else below
    split.threshold = threshold
    split.last_left_bin = first_above(cuts, split.last_left_bin, min(split.first_right_bin, len(cuts)), threshold)
