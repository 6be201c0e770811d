"""Rounding gradients so that every sum of them is exact.

All gradients become multiples of one power of two, chosen so that their absolute total is below 2**53 such
steps. Adding any of them in float64 then never rounds. So a subtracted histogram equals a built one, an empty
bin is exactly zero, equal splits tie exactly, and no result depends on the number of threads. The step is
about the last bit of the total, which an ordinary float64 sum would lose anyway.

Exact sums also let a hessian carry a row count in its lowest bits, so that cells need no third number.
"""

import numpy as np

from ..runtime.compiler import Array, Record, U, inlined, kernel, reordered, routine

# The block size is fixed, so that the rounding step does not depend on the number of threads either.
BLOCK_ROWS = 16384

# These are the columns of `Workspace.block_sums`.
GRADIENT, HESSIAN, IN_BAG_ROWS, LARGEST_HESSIAN = range(4)

# The row count takes its bits from the hessian. Up to this many rows, a row of the mean hessian keeps eight bits.
_MAX_EXACT_ROWS = 2.0**21
# A longer table keeps its hessians' precision, and its row counts wrap round at this number.
_ROW_COUNT_MODULUS = 2.0**16


@inlined
def step_for(total: float) -> float:
    """Return a step of which the total is at most 2**51, so that rounding can't take a sum past 2**53."""
    return float(np.exp2(np.ceil(np.log2(total)) - 51))


@inlined
def choose_steps(state: Record, counting: bool) -> None:
    """Choose the rounding steps.

    With `counting`, hessians get a coarser step, and each row adds one fine `row_step` below it.
    """
    state.gradient_step = step_for(state.gradient)
    fine = step_for(state.hessian)
    span = np.exp2(np.ceil(np.log2(state.rows + 1.0)))
    if span > _MAX_EXACT_ROWS:
        span = _ROW_COUNT_MODULUS
    state.row_step = fine if counting else 0.0
    state.hessian_step = fine * span if counting else fine


@inlined
def count_rows(hessian: float, state: Record) -> float:
    """Return how many rows a hessian sum holds.

    If the count has wrapped round, return the fewest rows that could weigh so much.
    """
    span = state.hessian_step / state.row_step
    steps = hessian * (1 / state.hessian_step)  # The reciprocal is exact, and a loop computes it only once.
    counted = (steps - np.floor(steps)) * span
    fewest = np.ceil(hessian / (state.largest_hessian + state.hessian_step))
    wraps = np.ceil(max(fewest - counted, 0.0) / span)
    return float(counted + wraps * span)


@reordered
def add_up(gradients: Array, absolute: bool, sums: Array) -> None:
    gradient = hessian = 0.0
    for row in range(len(gradients) // 2):
        value = gradients[U(2 * row)]
        gradient += abs(value) if absolute else value
        hessian += gradients[U(2 * row + 1)]
    sums[GRADIENT] = gradient
    sums[HESSIAN] = hessian


@routine
def largest_hessian(gradients: Array) -> float:
    # Positive floats sort as integers do, and comparing integers vectorises.
    bits = gradients.view(np.int32)
    largest = np.int32(0)
    for row in range(len(bits) // 2):
        largest = max(largest, bits[U(2 * row + 1)])
    return float(np.int32(largest).view(np.float32))


@routine
def apply_weights(gradients: Array, weights: Array) -> int:
    """Multiply the gradients and hessians by the weights. Return the number of rows with a positive weight."""
    weighted_rows = 0
    for row in range(len(weights)):
        gradients[U(2 * row)] *= weights[row]
        gradients[U(2 * row + 1)] *= weights[row]
        weighted_rows += weights[row] > 0
    return weighted_rows


@inlined
def rounded(value: float, step: float) -> float:
    """Round to a multiple of `step`. Adding a large number and subtracting it again drops the lower bits."""
    shift = 1.5 * 2.0**52 * step
    return (value + shift) - shift


@inlined
def rounded_hessian(value: float, step: float, counting: bool) -> float:
    """Round a hessian, but with `counting` never down to zero.

    That step is coarse, and a leaf whose rows had lost all their curvature would overshoot.
    """
    return max(rounded(value, step), step * (counting & (value > 0)))


@routine
def round_to_steps(gradients: Array, gradient_step: float, hessian_step: float, counting: bool) -> None:
    for row in range(len(gradients) // 2):
        gradients[U(2 * row)] = rounded(gradients[U(2 * row)], gradient_step)
        gradients[U(2 * row + 1)] = rounded_hessian(gradients[U(2 * row + 1)], hessian_step, counting)


@kernel
def round_weights(weights: Array) -> None:
    """Round the weights of an impurity tree's rows. A weight below the last bit of the total becomes 0."""
    step = step_for(weights.sum())
    for row in range(len(weights)):
        weights[row] = rounded(weights[row], step)
