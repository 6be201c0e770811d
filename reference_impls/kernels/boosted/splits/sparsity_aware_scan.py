"""Sparsity-aware split finding (Chen and Guestrin, 2016, section 3.4 and algorithm 3).

Only the rows that have a value are scanned. The rows whose value is missing all go one way, the split's *default
direction*. So the thresholds are scanned twice, with those rows on the right and with them on the left, and the best
score fixes both the threshold and the direction.

In a sparse table an absent value is a zero, not a missing value. `histogram.fill_default_bin` finds the zeros' sums
without visiting their rows.
"""

from ...runtime.compiler import Array, Record, inlined, routine
from ...shared.fixed_point import count_rows
from ...shared.layout import TreeParams
from .objective import score_with_custom_gain, split_score
from .prefix_sums import PrefixSums


@inlined
def _with_enough_rows(hessians: Array, extra: float, total: float, least: int, state: Record) -> tuple[int, int]:
    """Return the range of thresholds that leave at least `least` rows on each side."""
    start = 0
    stop = len(hessians)
    while start < stop and count_rows(hessians[start] + extra, state) < least:
        start += 1
    while start < stop and count_rows(total - hessians[stop - 1] - extra, state) < least:
        stop -= 1
    return start, stop


@routine
def find_best_threshold(
    prefix_sums: PrefixSums, sums: Array, order: Array, node: Record, params: TreeParams, state: Record, best: Record
) -> bool:
    """Overwrite `best` if a threshold and a default direction beat it. Return whether they did."""
    filled_bins, missing_gradient, missing_hessian = prefix_sums
    total_gradient = node.gradient
    total_hessian = node.hessian
    improved = False
    # The usual default direction is scanned first, and so wins ties. Without missing values it is the only one.
    directions = 2 if missing_hessian > 0 else 1
    for direction in range(directions):
        default_left = params.missing_left != (direction > 0)
        # Arithmetic on the flag, in place of an `if`, makes an exact greedy fit about 2% quicker.
        extra_gradient = default_left * missing_gradient
        extra_hessian = default_left * missing_hessian
        start = 0
        stop = filled_bins
        if params.min_samples_leaf > 1:
            start, stop = _with_enough_rows(
                sums[1][:filled_bins], extra_hessian, total_hessian, params.min_samples_leaf, state
            )
        gradients = sums[0][start:stop]
        hessians = sums[1][start:stop]
        scores = sums[2][start:stop]

        # Counting the better thresholds vectorises. Finding the best one does not, but few features get that far.
        to_beat = best.score
        better = 0
        if params.custom_gain:
            score_with_custom_gain((gradients, hessians, scores), (extra_gradient, extra_hessian), node, params, 0.0)
            for i in range(len(scores)):
                better += scores[i] > to_beat
        else:
            for i in range(len(scores)):
                left_gradient = gradients[i] + extra_gradient
                left_hessian = hessians[i] + extra_hessian
                scores[i] = split_score(left_gradient, left_hessian, total_gradient, total_hessian, params, 0.0)
                better += scores[i] > to_beat
        if better == 0:
            continue

        winner = 0
        for i in range(len(scores)):
            if scores[i] > to_beat:
                to_beat = scores[i]
                winner = i
        best.score = to_beat
        best.missing_left = default_left
        best.extra_lambda = 0.0
        best.last_left_bin = order[start + winner]
        best.first_right_bin = order[start + winner + 1]
        best.left_gradient = gradients[winner] + extra_gradient
        best.left_hessian = hessians[winner] + extra_hessian
        improved = True
    return improved
