"""Gradients and hessians of the built-in losses, written so that the loops vectorise."""

import numpy as np

from ..runtime.compiler import Array, U, kernel, reordered

F32 = np.float32
TILE_ROWS = 512
MIN_HESSIAN = F32(1e-16)


@reordered
def power_of_two(exponent: float) -> np.float32:
    """Return 2 to the power of a whole number, by writing that into a float's exponent bits."""
    return np.int32((np.int32(exponent) + 127) << 23).view(np.float32)


@reordered
def _exp_in_place(values: Array) -> None:
    """Compute e**x to float32 precision, as 2**k × e**r. A call to the C library would not vectorise."""
    for i in range(len(values)):
        x = min(max(values[i], F32(-80)), F32(80)) * F32(1.442695041)
        k = np.floor(x + F32(0.5))
        r = (x - k) * F32(0.693147181)
        series = F32(1 / 5040)
        for coefficient in (F32(1 / 720), F32(1 / 120), F32(1 / 24), F32(1 / 6), F32(1 / 2), F32(1), F32(1)):
            series = series * r + coefficient
        values[i] = series * power_of_two(k)


@kernel
def squared_error(targets: Array, scores: Array, out: Array) -> None:
    for row in range(len(scores)):
        out[U(2 * row)] = scores[row] - targets[row]
        out[U(2 * row + 1)] = 1


@kernel
def logistic(labels: Array, scores: Array, odds: Array, out: Array) -> None:
    """Fill `out` with the gradients and hessians of the log-loss. `odds` is scratch for one tile of rows."""
    for start in range(0, len(labels), len(odds)):
        tile_labels = labels[start : start + len(odds)]
        tile_scores = scores[start:]
        pairs = out[2 * start :]
        for i in range(len(tile_labels)):
            odds[i] = -abs(tile_scores[i])
        _exp_in_place(odds[: len(tile_labels)])
        for i in range(len(tile_labels)):
            # Working from the smaller probability keeps its digits when the model is sure.
            likely = F32(1) / (F32(1) + odds[i])
            unlikely = odds[i] * likely
            error = unlikely if (tile_scores[i] > 0) == (tile_labels[i] > 0) else likely
            pairs[U(2 * i)] = error * F32(1 - 2 * tile_labels[i])
            pairs[U(2 * i + 1)] = max(likely * unlikely, MIN_HESSIAN)


@kernel
def softmax(
    labels: Array, scores: Array, first_row: int, hessian_factors: tuple[float, float], work: Array, out: Array
) -> None:
    """Fill `out` for the rows from `first_row` on. `work` is scratch for a tile: a row a class, and two more.

    The hessian is p(1 − p) times the first factor, plus |p − y| times the second.
    """
    variance_factor = F32(hessian_factors[0])
    error_factor = F32(hessian_factors[1])
    highest = work[-2]
    total = work[-1]
    for offset in range(0, len(labels), work.shape[1]):
        tile_labels = labels[offset : offset + work.shape[1]]
        start = first_row + offset
        size = len(tile_labels)
        for i in range(size):
            highest[i] = -np.inf
            total[i] = 0
        for label in range(len(scores)):
            tile_scores = scores[label][start:]
            for i in range(size):
                highest[i] = max(highest[i], F32(tile_scores[i]))
        for label in range(len(scores)):
            tile_scores = scores[label][start:]
            odds = work[label][:size]
            for i in range(size):
                odds[i] = tile_scores[i] - highest[i]
            _exp_in_place(odds)
            for i in range(size):
                total[i] += odds[i]
        for label in range(len(scores)):
            odds = work[label]
            pairs = out[label][2 * start :]
            for i in range(size):
                probability = odds[i] / total[i]
                error = probability - F32(tile_labels[i] == label)
                hessian = variance_factor * probability * (F32(1) - probability) + error_factor * abs(error)
                pairs[U(2 * i)] = error
                pairs[U(2 * i + 1)] = max(hessian, MIN_HESSIAN)
