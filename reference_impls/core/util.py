"""Small helpers that several layers use."""

from typing import Any, cast

import numpy as np

from ..kernels.impurity.layout import CARTParams
from ..kernels.runtime.compiler import Array
from ..kernels.shared.feature_sampling import share_of_features
from ..kernels.shared.layout import UNLIMITED, TreeParams


def runs(starts: Array, sizes: Array) -> Array:
    """Return the positions in the ranges with these starts and sizes, one range after another."""
    return np.asarray(np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))


def limit(value: int | None) -> int:
    """Convert a parameter for which None means no limit to the integer that kernels take."""
    return UNLIMITED if value is None else min(int(value), UNLIMITED)


def for_kernels[Settings: (TreeParams, CARTParams)](settings: Settings) -> Settings:
    """Give each field its declared type: an integer in place of a float would compile every kernel again."""
    kinds = type(settings).__annotations__.values()
    return type(settings)(*(kind(value) for kind, value in zip(kinds, settings, strict=True)))


def count_features(count: int, fraction: float) -> int:
    """Return `fraction` of `count` by the kernels' rule, without compiling anything."""
    return int(cast(Any, share_of_features).py_func(count, fraction))


def sample_features(count: int, fraction: float, random: np.random.Generator) -> Array | None:
    """Draw a mask that keeps `fraction` of the features. None keeps them all."""
    if fraction == 1:
        return None
    return random.permutation(count) < count_features(count, fraction)


def most_leaves(params: TreeParams, rows: int) -> int:
    """Return the most leaves that a binary tree on so many rows can have."""
    return int(min(params.max_leaves, 2 ** min(params.max_depth, 32), rows))
