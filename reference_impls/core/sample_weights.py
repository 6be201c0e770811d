"""The scale of the rows' weights, for algorithms whose limits and penalties are amounts of weight."""

import numpy as np

from ..kernels.runtime.compiler import Array

_LEAST_MEAN = 0.1
_FLOAT32_NOISE = 1e-6


def weight_of_one_row(total: float, rows: int) -> float:
    """For a booster, given the weights' total and how many are not 0.

    As in the official libraries, a weight counts as that many rows. But weights far below 1 are shares, and a
    penalty of 1 would outweigh them all.
    """
    mean = total / rows
    return mean if mean < _LEAST_MEAN else 1.0


def as_cases(weights: Array) -> Array:
    """For C4.5, whose tests of significance need to know how many cases it has, whatever the weights' scale.

    Whole multiples of the lightest weight are repeated rows. Any others tell only how much each row matters.
    """
    positive = weights[weights > 0]
    multiples = weights / positive.min()
    counts = np.round(multiples)
    if np.allclose(multiples, counts, rtol=_FLOAT32_NOISE, atol=0):
        return np.asarray(counts)
    return np.asarray(weights / positive.mean())
