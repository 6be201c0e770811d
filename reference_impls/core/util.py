"""Arithmetic on arrays of indices."""

import numpy as np

from ..kernels.runtime.compiler import Array


def runs(starts: Array, sizes: Array) -> Array:
    """The positions in several runs, one run after another."""
    return np.asarray(np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))
