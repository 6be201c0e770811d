"""Which rows and features a tree may learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ...kernels.runtime.compiler import Array
from ..custom_loss import by_row

# From the rows' gradients and hessians, weights included, to a factor for each row's weight: 0 leaves it out.
type SamplingFunction = Callable[[Array, Array, np.random.Generator], Array]


@runtime_checkable
class RowSampler(Protocol):
    @property
    def period(self) -> int:
        """A sample serves for this many rounds."""

    def row_weights(self, gradients: Array, weights: Array | None, random: np.random.Generator) -> Array | None:
        """A factor for each row's weight, 0 to leave it out. None keeps every row as it is."""


@dataclass(frozen=True)
class UniformRows:
    """Keeps each row with probability `fraction` (Friedman, 2002)."""

    fraction: float
    period: int = 1

    def row_weights(self, gradients: Array, weights: Array | None, random: np.random.Generator) -> Array | None:
        if self.fraction == 1:
            return None
        return np.asarray(random.random(len(gradients[0]), np.float32) < self.fraction)


@dataclass(frozen=True)
class CustomSampler:
    function: SamplingFunction
    period: int = 1

    def row_weights(self, gradients: Array, weights: Array | None, random: np.random.Generator) -> Array:
        weighted = gradients if weights is None else gradients * weights[:, np.newaxis]
        factors = np.asarray(self.function(by_row(weighted[..., 0]), by_row(weighted[..., 1]), random), np.float32)
        if factors.shape != (rows := gradients.shape[1],) or not 0 <= factors.min() <= factors.max() < np.inf:
            raise ValueError(f"A row sampler must return a finite factor, 0 or more, for each of the {rows:,} rows.")
        return factors


def sample_features(count: int, fraction: float, random: np.random.Generator) -> Array | None:
    """A mask that keeps `fraction` of the features, rounded down, and at least one. None keeps all."""
    return None if fraction == 1 else random.permutation(count) < max(int(count * fraction + 1e-9), 1)
