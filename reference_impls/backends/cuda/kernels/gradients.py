"""The kernels that work row by row: binning, gradients, sampling, and rounding gradients to integers."""

import numpy as np

from ....kernels.binning import bins
from ....kernels.boosted import gradients
from ....kernels.runtime.compiler import Array
from ....kernels.shared import feature_sampling, fixed_point
from .compiler import THREADS, cuda, kernel, ported, routine

# Columns of the sums that each block leaves.
GRADIENT, HESSIAN, ROWS, SQUARES, LARGEST_HESSIAN = range(5)

_search = ported(bins.search)
_uniform = ported(feature_sampling.uniform)
_rounded = ported(fixed_point.rounded)
_squared_error = ported(gradients.squared_error)
_logistic = ported(gradients.logistic)
_softmax = ported(gradients.softmax)
_rounded_hessian = ported(fixed_point.rounded_hessian)


@kernel
def bin_rows(
    flat: Array, strides: tuple[int, int], features: Array, edges: Array, starts: Array, by_row: Array
) -> None:
    value = cuda.local.array(1, np.float64)
    code = cuda.local.array(1, np.uint32)
    for row in range(cuda.grid(1), len(by_row), cuda.gridsize(1)):
        for column in range(len(features)):
            value[0] = flat[row * strides[0] + column * strides[1]]
            _search(value, edges[starts[column] : starts[column + 1]], features[column].bins, code)
            by_row[row, column] = code[0]


@kernel
def fill(values: Array, value: float) -> None:
    for at in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        values[at] = value


@kernel
def squared_error(targets: Array, scores: Array, out: Array) -> None:
    for row in range(cuda.grid(1), len(targets), cuda.gridsize(1)):
        _squared_error(targets[row : row + 1], scores[0][row : row + 1], out[0][2 * row :])


@kernel
def logistic(labels: Array, scores: Array, out: Array) -> None:
    odds = cuda.local.array(1, np.float32)
    for row in range(cuda.grid(1), len(labels), cuda.gridsize(1)):
        _logistic(labels[row : row + 1], scores[0][row : row + 1], odds, out[0][2 * row :])


@kernel
def softmax(labels: Array, scores: Array, hessian_factors: tuple[float, float], scratch: Array, out: Array) -> None:
    for row in range(cuda.grid(1), len(labels), cuda.gridsize(1)):
        _softmax(labels[row : row + 1], scores, row, hessian_factors, scratch[cuda.grid(1)], out)


@kernel
def sample(weights: Array, fraction: float, seed: int, out: Array) -> None:
    for row in range(cuda.grid(1), len(weights), cuda.gridsize(1)):
        out[row] = weights[row] if _uniform(seed, 0, row) < fraction else 0.0


@routine
def _leave_sums(thread_sums: tuple[float, float, float, float, float], sums: Array) -> None:
    """Add up the block's sums in thread order. Atomic additions of floats would differ from run to run."""
    block_sums = cuda.shared.array((THREADS, 5), np.float64)
    for column in range(5):
        block_sums[cuda.threadIdx.x, column] = thread_sums[column]
    cuda.syncthreads()
    for column in range(cuda.threadIdx.x, 5, THREADS):
        total = 0.0
        for thread in range(THREADS):
            value = block_sums[thread, column]
            total = max(total, value) if column == LARGEST_HESSIAN else total + value
        sums[cuda.blockIdx.x, column] = total


@routine
def _weighed(pairs: Array, weights: Array, first_order: bool, row: int) -> tuple[float, float]:
    """Return a row's weighted gradient and hessian, multiplied in float32 as on the CPU."""
    weight = weights[row]
    return np.float64(pairs[2 * row] * weight), np.float64(weight if first_order else pairs[2 * row + 1] * weight)


@kernel
def weigh(pairs: Array, weights: Array, first_order: bool, sums: Array) -> None:
    sizes = hessians = rows = squares = largest = 0.0
    for row in range(cuda.grid(1), len(weights), cuda.gridsize(1)):
        gradient, hessian = _weighed(pairs, weights, first_order, row)
        sizes += abs(gradient)
        hessians += hessian
        largest = max(largest, hessian)
        rows += weights[row] > 0
        squares += gradient * pairs[2 * row]
    _leave_sums((sizes, hessians, rows, squares, largest), sums)


@kernel
def to_integers(
    pairs: Array, weights: Array, first_order: bool, state: Array, units: tuple[float, float], out: Array, sums: Array
) -> None:
    gradients = hessians = 0.0
    for row in range(cuda.grid(1), len(weights), cuda.gridsize(1)):
        gradient, hessian = _weighed(pairs, weights, first_order, row)
        gradient = _rounded(gradient, state[0].gradient_step)
        hessian = _rounded_hessian(hessian, state[0].hessian_step, state[0].row_step > 0)
        out[2 * row] = gradient / units[0]
        out[2 * row + 1] = (hessian + state[0].row_step) / units[1]
        gradients += gradient
        hessians += hessian
    _leave_sums((gradients, hessians, 0.0, 0.0, 0.0), sums)
