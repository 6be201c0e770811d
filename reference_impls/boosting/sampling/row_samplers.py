"""The row sampler's interface, uniform subsampling, and the adapter for a user's sampling function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ...kernels.runtime.compiler import Array
from ..custom_loss import by_row

# A sampling function gets the rows' weighted gradients and hessians. It returns a factor for each row's weight, where 0
# leaves the row out.
type SamplingFunction = Callable[[Array, Array, np.random.Generator], Array]


@runtime_checkable
class RowSampler(Protocol):
    @property
    def period(self) -> int:
        """A sample serves for this many rounds."""

    def row_weights(self, gradients: Array, weights: Array | None, random: np.random.Generator) -> Array | None:
        """Return a factor for each row's weight, 0 to leave the row out, or None to keep every row as it is."""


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
        rows = gradients.shape[1]
        if factors.shape != (rows,) or not 0 <= factors.min() <= factors.max() < np.inf:
            raise ValueError(f"A row sampler must return a finite factor, 0 or more, for each of the {rows:,} rows.")
        return factors
