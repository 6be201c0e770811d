"""What a threshold is worth to a whole level."""

import math

from ..compiler import Array, U, inlined

type Sums = tuple[float, float]  # of weighted gradients, and of weights


@inlined
def accumulate(cells: Array, first_cell: int, bins: int, out: Array, start: int) -> Sums:
    """Fill the two rows of `out`, from `start` on, with the sums left of each threshold. Returns the leaf's.

    Missing values count as lowest, except at the last threshold, which sets them apart from the rest.
    """
    gradient = missing_gradient = cells[U(2 * (first_cell + bins))]
    weight = missing_weight = cells[U(2 * (first_cell + bins) + 1)]
    for code in range(bins):
        gradient += cells[U(2 * (first_cell + code))]
        weight += cells[U(2 * (first_cell + code) + 1)]
        out[0, U(start + code)], out[1, U(start + code)] = gradient, weight
    out[0, U(start + bins - 1)], out[1, U(start + bins - 1)] = gradient - missing_gradient, weight - missing_weight
    return gradient, weight


@inlined
def judge(left: Sums, whole: Sums, test_left: Sums, test_whole: Sums, reg_lambda: float) -> tuple[float, float]:
    """How well a split's leaf values, Σg / (Σw + λ), agree with the gradients that test them, and their squares."""
    penalty = max(reg_lambda, 1e-30)
    on_left, on_right = left[0] / (left[1] + penalty), (whole[0] - left[0]) / (whole[1] - left[1] + penalty)
    product = on_left * test_left[0] + on_right * (test_whole[0] - test_left[0])
    return product, on_left * on_left * test_left[1] + on_right * on_right * (test_whole[1] - test_left[1])


@inlined
def choose_threshold(products: Array, squares: Array, start: int, count: int, cosine: bool) -> tuple[float, int]:
    """The best score of `count` from `start` on, and which it is. Overwrites `products`."""
    for code in range(start, start + count if cosine else start):
        products[U(code)] /= math.sqrt(squares[U(code)] + 1e-300)
    score, winner = -math.inf, 0
    for code in range(count):
        if products[U(start + code)] > score:
            score, winner = products[U(start + code)], code
    return score, winner
