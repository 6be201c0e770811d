"""Scoring the levels of an oblivious tree, and fitting its leaves."""

import numpy as np

from ....kernels.oblivious import leaves as on_leaves
from ....kernels.oblivious import scores as on_scores
from ....kernels.runtime.compiler import Array
from ....kernels.shared.layout import COLUMN_CELLS
from .compiler import THREADS, cuda, kernel, ported
from .histogram import SUMS_PER_FEATURE, read
from .partition import side_of

_accumulate = ported(on_scores.accumulate)
_score_split = ported(on_scores.score_split)
_choose_threshold = ported(on_scores.choose_threshold)
_add_up_leaves = ported(on_leaves.add_up_leaves)
_add_values = ported(on_leaves.add_values)


@kernel
def accumulate(histograms: Array, requests: Array, features: Array, units: tuple[float, float], lefts: Array) -> None:
    """Write the sums left of each threshold, and then the leaf's totals.

    There is a block for each feature of each leaf.
    """
    leaf = cuda.blockIdx.x // len(features)
    position = cuda.blockIdx.x % len(features)
    cells = cuda.shared.array(SUMS_PER_FEATURE, np.float64)
    bins = features[position].bins
    read(histograms, requests[leaf], features[position], units, cells)
    if cuda.threadIdx.x == 0:
        leaf_lefts = lefts[leaf, position]
        leaf_lefts[0, bins], leaf_lefts[1, bins] = _accumulate(cells, 0, bins, leaf_lefts, 0)


@kernel
def score(lefts: Array, leaves: int, features: Array, reg_lambda: float, cosine: bool, best: Array) -> None:
    """Find each feature's best threshold, with a block for each feature and a thread for each threshold.

    `lefts` is by output first.
    """
    position = cuda.blockIdx.x
    sums = cuda.shared.array((3, COLUMN_CELLS), np.float64)
    bins = features[position].bins
    for code in range(cuda.threadIdx.x, bins, THREADS):
        products = squares = right_weight = 0.0
        for leaf in range(leaves):
            for output in range(len(lefts)):
                leaf_lefts = lefts[output, leaf, position]
                left = (leaf_lefts[0, code], leaf_lefts[1, code])
                whole = (leaf_lefts[0, bins], leaf_lefts[1, bins])
                product, square = _score_split(left, whole, left, whole, reg_lambda)
                products += product
                squares += square
                right_weight += whole[1] - left[1]
        sums[0, code] = products
        sums[1, code] = squares
        sums[2, code] = right_weight
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        has_missing = sums[2, bins - 1] > 0
        best[position, 0], best[position, 1] = _choose_threshold(sums[0], sums[1], 0, bins - 1 + has_missing, cosine)


@kernel
def assign_leaves(by_row: Array, tests: Array, depth: int, leaves: Array) -> None:
    for row in range(cuda.grid(1), len(leaves), cuda.gridsize(1)):
        leaf = 0
        for level in range(depth):
            leaf |= side_of(by_row, row, tests[level]) << level
        leaves[row] = leaf


@kernel
def add_up_shares(leaves: Array, gradients: Array, weights: Array, labels: Array, shares: Array) -> None:
    """Sum by leaf. Each thread has a share of the rows and separate sums, so the order of addition is fixed."""
    rows = len(weights)
    for share in range(cuda.grid(1), len(shares), cuda.gridsize(1)):
        start = rows * share // len(shares)
        stop = rows * (share + 1) // len(shares)
        _add_up_leaves(leaves, start, stop, gradients, weights, labels, shares[share])


@kernel
def merge_shares(shares: Array, totals: Array) -> None:
    """Add up the shares, and reset them to 0."""
    for at in range(cuda.grid(1), len(totals), cuda.gridsize(1)):
        total = 0.0
        for share in range(len(shares)):
            total += shares[share, at]
            shares[share, at] = 0.0
        totals[at] = total


@kernel
def add_values(leaves: Array, values: Array, scores: Array) -> None:
    for row in range(cuda.grid(1), len(leaves), cuda.gridsize(1)):
        _add_values(leaves, row, row + 1, values, scores)
