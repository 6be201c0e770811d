"""The split that all the nodes of one level of an oblivious tree share."""

import functools
from dataclasses import dataclass, field

import numpy as np

from ..kernels.runtime.compiler import Array
from .ordered_target_statistics import Projection


@dataclass(frozen=True)
class LevelSplit:
    """A split on a feature of the table, or on one of a projection's target statistics."""

    projection: Projection | None
    # The index counts among the projection's statistics, or else among the user's features, since each permutation may
    # store the features in another order.
    index: int
    last_left_bin: int
    feature: np.void = field(compare=False)

    @functools.cached_property
    def bins(self) -> int:
        return int(self.feature["bins"])

    @property
    def missing_left(self) -> bool:
        """Missing values go left, unless the split sets them apart from all the other values."""
        return self.last_left_bin < self.bins - 1

    @functools.cached_property
    def right_bins(self) -> tuple[int, int]:
        """The first and the last bin that go right."""
        last = self.bins - 1 if self.missing_left else self.bins
        return self.last_left_bin + 1, last

    @property
    def left_set(self) -> Array:
        sides = np.append(np.arange(self.bins) <= self.last_left_bin, self.missing_left)
        return np.packbits(sides, bitorder="little")
