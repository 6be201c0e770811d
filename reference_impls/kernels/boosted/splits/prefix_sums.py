"""The prefix sums G_L and H_L that the sparsity-aware scan runs over (Chen and Guestrin, 2016, algorithms 1 and 2).

For each bin that holds rows, `order` gets its number, and the first two rows of `sums` get the gradient and hessian
sums up to and including it. They come from a histogram, or for the exact greedy algorithm from a presorted column.
"""

from ...runtime.compiler import Array, U, inlined, routine
from ...runtime.intrinsics import load_pair
from ...shared.histogram import GradientRows

# This is the number of prefix sums, and then the gradient and hessian sums of the missing values.
type PrefixSums = tuple[int, float, float]


@inlined
def prefix_sums_of_histogram(cells: Array, sums: Array, order: Array) -> PrefixSums:
    """Accumulate a feature's histogram. An empty bin's entry is overwritten by the next, which spares a branch."""
    gradients = sums[0]
    hessians = sums[1]
    bins = len(cells) // 2 - 1
    gradient = hessian = 0.0
    filled = 0
    for code in range(bins):
        gradient += cells[U(2 * code)]
        hessian += cells[U(2 * code + 1)]
        gradients[U(filled)] = gradient
        hessians[U(filled)] = hessian
        order[U(filled)] = code
        filled += cells[U(2 * code + 1)] > 0
    order[filled] = bins
    return filled, cells[-2], cells[-1]


@routine
def prefix_sums_of_sorted_rows(
    gradient_rows: GradientRows, ranks: Array, bins: int, sums: Array, order: Array
) -> PrefixSums:
    """Accumulate rows that are sorted by the feature, as exact greedy does. Missing values sort last."""
    gradients = sums[0]
    hessians = sums[1]
    gradient = hessian = 0.0
    last = previous = -1
    for row in gradient_rows.rows:
        g, h = load_pair(gradient_rows.gradients, 2 * row, gradient_rows.row_step)
        gradient += g
        hessian += h
        last += ranks[row] != previous
        previous = ranks[row]
        gradients[U(last)] = gradient
        hessians[U(last)] = hessian
        order[U(last)] = previous
    if previous == bins and last > 0:
        return last, gradient - gradients[last - 1], hessian - hessians[last - 1]
    order[last + 1] = bins
    if previous == bins:  # Every value is missing.
        return 0, 0.0, 0.0
    return last + 1, 0.0, 0.0
