"""The score of a threshold for a whole level: CatBoost's L2 and cosine score functions."""

import math

from ..runtime.compiler import Array, U, inlined

type WeightedSums = tuple[float, float]  # the sum of the weighted gradients, and the sum of the weights


@inlined
def accumulate(cells: Array, first_cell: int, bins: int, out: Array, start: int) -> WeightedSums:
    """Fill the two rows of `out`, from `start` on, with the sums left of each threshold. Returns the leaf's.

    Missing values count as lowest, except at the last threshold, which sets them apart from the rest.
    """
    gradient = missing_gradient = cells[U(2 * (first_cell + bins))]
    weight = missing_weight = cells[U(2 * (first_cell + bins) + 1)]
    for code in range(bins):
        gradient += cells[U(2 * (first_cell + code))]
        weight += cells[U(2 * (first_cell + code) + 1)]
        out[0, U(start + code)] = gradient
        out[1, U(start + code)] = weight
    out[0, U(start + bins - 1)] = gradient - missing_gradient
    out[1, U(start + bins - 1)] = weight - missing_weight
    return gradient, weight


@inlined
def score_split(
    left: WeightedSums, whole: WeightedSums, test_left: WeightedSums, test_whole: WeightedSums, reg_lambda: float
) -> tuple[float, float]:
    """Return the dot product of the leaf values, Σg / (Σw + λ), with the test gradients, and their squared norm."""
    penalty = max(reg_lambda, 1e-30)
    on_left = left[0] / (left[1] + penalty)
    on_right = (whole[0] - left[0]) / (whole[1] - left[1] + penalty)
    product = on_left * test_left[0] + on_right * (test_whole[0] - test_left[0])
    return product, on_left * on_left * test_left[1] + on_right * on_right * (test_whole[1] - test_left[1])


@inlined
def choose_threshold(products: Array, squares: Array, start: int, count: int, cosine: bool) -> tuple[float, int]:
    """Return the best of `count` scores from `start` on, and its position. This overwrites `products`."""
    if cosine:
        for code in range(start, start + count):
            products[U(code)] /= math.sqrt(squares[U(code)] + 1e-300)
    score = -math.inf
    winner = 0
    for code in range(count):
        if products[U(start + code)] > score:
            score = products[U(start + code)]
            winner = code
    return score, winner
