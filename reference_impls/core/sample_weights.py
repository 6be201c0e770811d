"""The scale of the rows' weights, for algorithms whose limits and penalties are amounts of weight."""

import numpy as np

from ..kernels.runtime.compiler import Array

_LEAST_MEAN = 0.1
_FLOAT32_NOISE = 1e-6


def weight_of_one_row(total: float, rows: int) -> float:
    """Return what a booster divides its weights by, given their total and how many are not 0.

    As in the official libraries, a weight counts as that many rows. But weights far below 1 are shares, and a penalty
    of 1 would outweigh them all.
    """
    mean = total / rows
    return mean if mean < _LEAST_MEAN else 1.0


def as_cases(weights: Array) -> Array:
    """Rescale weights to numbers of cases, which C4.5's tests of significance need.

    If every weight is a whole multiple of the lightest, the multiples count as repeated rows. Other weights are scaled
    to average 1.
    """
    positive = weights[weights > 0]
    multiples = weights / positive.min()
    counts = np.round(multiples)
    if np.allclose(multiples, counts, rtol=_FLOAT32_NOISE, atol=0):
        return np.asarray(counts)
    return np.asarray(weights / positive.mean())
